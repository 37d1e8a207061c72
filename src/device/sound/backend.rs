//! The only file that knows cpal, whose reporting of dropouts changes between versions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, anyhow};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, ErrorKind, SizedSample, StreamConfig};

use super::DRIVER_BUFFER;
use super::naming::{SoundDevice, choose};
use super::rings::{CaptureOutlet, PlaybackInlet, capture_ring, playback_ring};
use super::stream::{Facts, OpenError, Pulse, Stream};
use crate::device::platform::CardError;
use crate::device::{HostClock, SoundTrouble, platform};
use crate::profile::Card;
use crate::units::{Frames, HostTime, SampleRate, Seconds};

/// Latency does not matter here and dropouts do, so periods are as long as the device allows. cpal
/// makes its buffer of two, and its default can be as short as 64 frames.
const PERIODS_PER_BUFFER: [u32; 8] = [2, 4, 8, 16, 32, 64, 128, 256];
/// Faster than a time service ever slews the host's clock against a stream's.
const MAX_SLEW: f64 = 1e-3;

/// The sound devices that the system lists.
pub fn devices() -> Result<Vec<SoundDevice>> {
    Ok(listed()?.into_iter().map(|listed| listed.0).collect())
}

/// The id of the device on which the system plays by default.
pub fn usual_output() -> Result<String> {
    let device = cpal::default_host().default_output_device().and_then(|device| device.id().ok());
    Ok(device.context("this computer has no default sound output")?.to_string())
}

fn listed() -> Result<Vec<(SoundDevice, cpal::Device)>> {
    let describe = |device: cpal::Device| {
        let (id, name) = (device.id().ok()?.to_string(), device.description().ok()?.name().to_owned());
        Some((
            SoundDevice { id, name, input: device.supports_input(), output: device.supports_output() },
            device,
        ))
    };
    let mut listed: Vec<_> = cpal::default_host()
        .devices()
        .context("cannot list the sound devices")?
        .filter_map(describe)
        .collect();
    for (named, device) in listed.clone() {
        if let Some(id) =
            platform::lasting_id(&named.id).filter(|id| listed.iter().all(|other| other.0.id != *id))
        {
            listed.push((SoundDevice { id, ..named }, device));
        }
    }
    Ok(listed)
}

/// The id and the device that `wanted` means, among those that suit.
pub(super) fn find(wanted: &str, suits: fn(&SoundDevice) -> bool) -> Result<(String, cpal::Device)> {
    let (names, mut devices): (Vec<_>, Vec<_>) =
        listed()?.into_iter().filter(|listed| suits(&listed.0)).unzip();
    let id = choose(&names, wanted)?.id.clone();
    let index = names.iter().take_while(|name| name.id != id).count();
    Ok((id, devices.swap_remove(index)))
}

fn on_error(pulse: &Arc<Pulse>) -> impl FnMut(cpal::Error) + Send + 'static {
    let pulse = pulse.clone();
    move |error| match error.kind() {
        ErrorKind::Xrun => pulse.overrun.store(true, Relaxed),
        ErrorKind::DeviceNotAvailable | ErrorKind::StreamInvalidated => pulse.gone.store(true, Relaxed),
        // A healthy sound server gives these too. A stream is dead only when its callbacks stop.
        _ => {}
    }
}

/// What was built, and the size that it was asked for.
fn with_longest_period<T>(
    rate: SampleRate,
    channels: u16,
    build: impl Fn(StreamConfig) -> Result<T, cpal::Error>,
) -> Result<(T, Frames), cpal::Error> {
    for periods in PERIODS_PER_BUFFER {
        let size = rate.frames(DRIVER_BUFFER).0 as u32 / periods;
        match build(StreamConfig { channels, sample_rate: rate.0, buffer_size: BufferSize::Fixed(size) }) {
            Err(error) if error.kind() == ErrorKind::UnsupportedConfig => {}
            built => return Ok((built?, Frames(size.into()))),
        }
    }
    Err(ErrorKind::UnsupportedConfig.into())
}

fn running(stream: cpal::Stream, asked: Frames, id: String, rate: SampleRate, pulse: Arc<Pulse>) -> Stream {
    let slack = rate.seconds(platform::slack(asked, Frames(stream.buffer_size().unwrap_or_default().into())));
    Stream { _running: Box::new(stream), facts: Facts { id, hardware: None, slack }, pulse }
}

/// Turns a stream's timestamps, which count from its own creation, into host time.
///
/// A callback runs some time after its stamp was taken, and much later if reading was slow. So the
/// two clocks are taken to differ by the least that they have lately seemed to.
#[derive(Default)]
struct StreamClock {
    /// The latest stamp, and what the time that the host has been awake then exceeded it by.
    offset: Option<(Seconds, Seconds)>,
}

impl StreamClock {
    /// The host time of `stamp`, given in a callback that runs `now`. Streams stop while the host sleeps.
    fn host_time(&mut self, stamp: Seconds, now: HostTime, asleep: Seconds) -> HostTime {
        let seeming = now.0 - asleep.0 - stamp.0;
        // Some drivers' stamps stand still, and then say nothing.
        let most = self
            .offset
            .filter(|&(earlier, _)| earlier < stamp)
            .map_or(seeming, |(earlier, offset)| offset.0 + MAX_SLEW * (stamp - earlier).0);
        let (_, offset) = *self.offset.insert((stamp, Seconds(seeming.min(most))));
        HostTime(0.0) + stamp + offset + asleep
    }
}

pub(super) fn start_capture(
    id: String,
    device: &cpal::Device,
    card: &Card,
    clock: &HostClock,
) -> Result<(Stream, CaptureOutlet), OpenError> {
    let (rate, pulse) = (card.rate_hz, Arc::new(Pulse::default()));
    let build = |config| match card.float {
        true => capture::<f32>(device, config, card, clock, &pulse),
        false => capture::<i32>(device, config, card, clock, &pulse),
    };
    let own =
        platform::OPENS_ALL_INPUTS.then(|| Some(device.default_input_config().ok()?.channels())).flatten();
    // Asked for one channel, a system gives the mean of all inputs.
    let channels = own.unwrap_or(card.channels.max(2));
    if channels < card.channels {
        return Err(OpenError::Unfit(SoundTrouble::OtherFormat { rate, channels }));
    }
    let built = match with_longest_period(rate, channels, build) {
        Err(_) if card.channels == 1 && own.is_none() => with_longest_period(rate, 1, build),
        built => built,
    };
    let ((stream, outlet), asked) = built.map_err(|error| {
        explain(&error, &id, rate, own.unwrap_or(card.channels), || {
            offer(device.supported_input_configs().into_iter().flatten())
        })
    })?;
    Ok((running(stream, asked, id, rate, pulse), outlet))
}

fn capture<T: SizedSample + bytemuck::Pod>(
    device: &cpal::Device,
    config: StreamConfig,
    card: &Card,
    clock: &HostClock,
    pulse: &Arc<Pulse>,
) -> Result<(cpal::Stream, CaptureOutlet), cpal::Error> {
    let (mut inlet, outlet) = capture_ring(card, config.channels, card.float);
    let (clock, own, mut stream_clock) = (clock.clone(), pulse.clone(), StreamClock::default());
    let on_audio = move |samples: &[T], info: &cpal::InputCallbackInfo| {
        let (now, stamp, overran) = (clock(), info.timestamp(), own.overrun.swap(false, Relaxed));
        if overran {
            // A stream that is restarted may restart its clock.
            stream_clock = StreamClock::default();
        }
        let since_creation = stamp.callback.saturating_duration_since(cpal::StreamInstant::ZERO);
        let stamped = stream_clock.host_time(since_creation.into(), now, platform::asleep());
        let age = Seconds::from(stamp.callback.saturating_duration_since(stamp.capture));
        inlet.push(bytemuck::cast_slice(samples), stamped - age, now, overran);
        own.callbacks.fetch_add(1, Relaxed);
    };
    let stream = device.build_input_stream(config, on_audio, on_error(pulse), None)?;
    stream.play().map(|()| (stream, outlet))
}

pub(super) fn start_playback(
    wanted: &str,
    channels: u16,
    clock: &HostClock,
) -> Result<(Stream, PlaybackInlet), OpenError> {
    let (id, device) = find(wanted, |device| device.output)?;
    let (rate, pulse) = (SampleRate::STANDARD, Arc::new(Pulse::default()));
    // A Bluetooth link may take nothing but 16 bits.
    let build = |config| {
        play::<i32>(&device, config, clock, &pulse).or_else(|_| play::<i16>(&device, config, clock, &pulse))
    };
    let ((stream, inlet), asked) = with_longest_period(rate, channels, build).map_err(|error| {
        explain(&error, &id, rate, channels, || {
            offer(device.supported_output_configs().into_iter().flatten())
        })
    })?;
    Ok((running(stream, asked, id, rate, pulse), inlet))
}

fn play<T: SizedSample + Default + cpal::FromSample<f32>>(
    device: &cpal::Device,
    config: StreamConfig,
    clock: &HostClock,
    pulse: &Arc<Pulse>,
) -> Result<(cpal::Stream, PlaybackInlet), cpal::Error> {
    let (inlet, mut outlet) = playback_ring(config.channels);
    let (clock, own) = (clock.clone(), pulse.clone());
    let on_room = move |out: &mut [T], info: &cpal::OutputCallbackInfo| {
        let stamp = info.timestamp();
        outlet.fill(out, clock() + stamp.playback.saturating_duration_since(stamp.callback), T::from_sample);
        own.callbacks.fetch_add(1, Relaxed);
    };
    let stream = device.build_output_stream(config, on_room, on_error(pulse), None)?;
    stream.play().map(|()| (stream, inlet))
}

/// What a device says that it can do.
fn offer(configs: impl Iterator<Item = cpal::SupportedStreamConfigRange>) -> Option<String> {
    let configs: Vec<_> = configs.collect();
    Some(format!(
        "{} to {} channels at {} to {} Hz",
        configs.iter().map(|config| config.channels()).min()?,
        configs.iter().map(|config| config.channels()).max()?,
        configs.iter().map(|config| config.min_sample_rate()).min()?,
        configs.iter().map(|config| config.max_sample_rate()).max()?
    ))
}

fn explain(
    error: &cpal::Error,
    id: &str,
    rate: SampleRate,
    channels: u16,
    offer: impl FnOnce() -> Option<String>,
) -> OpenError {
    let error = match error.kind() {
        ErrorKind::UnsupportedConfig | ErrorKind::InvalidInput => {
            return OpenError::Failed(anyhow!(
                "{id} cannot do {channels} channels at {rate} in 32-bit words{}; correct the profile's `channels` or \
                 `rate_hz`, or {}",
                offer().map(|offer| format!(" (it offers {offer})")).unwrap_or_default(),
                platform::ADVICE.exact_format
            ));
        }
        ErrorKind::DeviceBusy => CardError::Busy,
        ErrorKind::PermissionDenied => CardError::Forbidden,
        ErrorKind::DeviceNotAvailable => CardError::Absent,
        _ => CardError::Other(error.to_string()),
    };
    OpenError::of(error, id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_read_does_not_move_a_timestamp_and_a_sleep_does() {
        let mut clock = StreamClock::default();
        for (stamp, now, asleep, expected) in [
            (1.0, 101.0, 0.0, 101.0),
            (1.5, 101.8, 0.0, 101.5),
            (2.0, 102.0, 0.0, 102.0),
            (2.5, 162.5, 60.0, 162.5),
            (2.5, 163.0, 60.0, 163.0),
        ] {
            let time = clock.host_time(Seconds(stamp), HostTime(now), Seconds(asleep));
            assert!((time.0 - expected).abs() < 0.001, "{time:?} for {expected}");
        }
    }
}
