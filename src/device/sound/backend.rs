//! The only file that knows cpal, whose reporting of dropouts changes between versions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, anyhow};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, ErrorKind, SizedSample, StreamConfig};

use super::naming::{SoundDevice, choose};
use super::rings::{CaptureOutlet, PlaybackInlet, capture_ring, playback_ring};
use crate::device::HostClock;
use crate::units::{SampleRate, Seconds};

/// Latency does not matter here and dropouts do, so periods are as long as the device allows, up
/// to a quarter of a second. cpal's default can be as short as 64 frames.
const PERIODS_PER_SECOND: [u32; 7] = [4, 8, 16, 32, 64, 128, 256];

/// Signs of life from a stream's callbacks. Errors only set flags, since they can come in floods.
#[derive(Default)]
pub(super) struct Pulse {
    pub callbacks: AtomicU64,
    pub gone: AtomicBool,
    overrun: AtomicBool,
}

/// A running stream, which stops when this is dropped.
pub(super) struct Stream {
    _stream: cpal::Stream,
    pub id: String,
    pub pulse: Arc<Pulse>,
}

/// The sound devices that the system lists.
pub fn devices() -> Result<Vec<SoundDevice>> {
    Ok(listed()?.into_iter().map(|listed| listed.0).collect())
}

fn listed() -> Result<Vec<(SoundDevice, cpal::Device)>> {
    let describe = |device: cpal::Device| {
        let (id, name) = (device.id().ok()?.to_string(), device.description().ok()?.name().to_owned());
        Some((
            SoundDevice { id, name, input: device.supports_input(), output: device.supports_output() },
            device,
        ))
    };
    Ok(cpal::default_host()
        .devices()
        .context("cannot list the sound devices")?
        .filter_map(describe)
        .collect())
}

fn find(wanted: &str, suits: fn(&SoundDevice) -> bool) -> Result<(String, cpal::Device)> {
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

fn with_longest_period<T>(
    rate: SampleRate,
    channels: u16,
    build: impl Fn(StreamConfig) -> Result<T, cpal::Error>,
) -> Result<T, cpal::Error> {
    for periods in PERIODS_PER_SECOND {
        match build(StreamConfig {
            channels,
            sample_rate: rate.0,
            buffer_size: BufferSize::Fixed(rate.0 / periods),
        }) {
            Err(error) if error.kind() == ErrorKind::UnsupportedConfig => {}
            built => return built,
        }
    }
    Err(ErrorKind::UnsupportedConfig.into())
}

pub(super) fn start_capture(
    wanted: &str,
    rate: SampleRate,
    channels: u16,
    clock: &HostClock,
) -> Result<(Stream, CaptureOutlet)> {
    let (id, device) = find(wanted, |device| device.input)?;
    let pulse = Arc::new(Pulse::default());
    let build = |config| {
        let (mut inlet, outlet) = capture_ring(rate, channels);
        let (clock, own) = (clock.clone(), pulse.clone());
        let on_audio = move |samples: &[i32], info: &cpal::InputCallbackInfo| {
            // A stream's timestamps count from its own creation, and stop while the host sleeps;
            // only their difference is of use.
            let (now, stamp) = (clock(), info.timestamp());
            let age = Seconds::from(stamp.callback.saturating_duration_since(stamp.capture));
            inlet.push(samples, now - age, now, own.overrun.swap(false, Relaxed));
            own.callbacks.fetch_add(1, Relaxed);
        };
        let stream = device.build_input_stream(config, on_audio, on_error(&pulse), None)?;
        stream.play().map(|()| (stream, outlet))
    };
    let (stream, outlet) = with_longest_period(rate, channels, build).map_err(|error| {
        explain(&error, &id, rate, channels, || offer(device.supported_input_configs().into_iter().flatten()))
    })?;
    Ok((Stream { _stream: stream, id, pulse }, outlet))
}

pub(super) fn start_playback(
    wanted: &str,
    channels: u16,
    clock: &HostClock,
) -> Result<(Stream, PlaybackInlet)> {
    let (id, device) = find(wanted, |device| device.output)?;
    let (rate, pulse) = (SampleRate::STANDARD, Arc::new(Pulse::default()));
    // A Bluetooth link may take nothing but 16 bits.
    let build = |config| {
        play::<i32>(&device, config, clock, &pulse).or_else(|_| play::<i16>(&device, config, clock, &pulse))
    };
    let (stream, inlet) = with_longest_period(rate, channels, build).map_err(|error| {
        explain(&error, &id, rate, channels, || {
            offer(device.supported_output_configs().into_iter().flatten())
        })
    })?;
    Ok((Stream { _stream: stream, id, pulse }, inlet))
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
) -> anyhow::Error {
    match error.kind() {
        ErrorKind::UnsupportedConfig | ErrorKind::InvalidInput => anyhow!(
            "{id} cannot do {channels} channels at {rate} in 32-bit words{}; correct the profile's `channels` or \
             `rate_hz`, or set `device` to the card's `plughw` id from `windrig devices`",
            offer().map(|offer| format!(" (it offers {offer})")).unwrap_or_default()
        ),
        ErrorKind::DeviceBusy => anyhow!(
            "{id} is in use; close the other recorder, or switch the card off in the desktop's sound settings"
        ),
        ErrorKind::PermissionDenied => anyhow!("{id} may not be opened; add this user to the group `audio`"),
        ErrorKind::DeviceNotAvailable => anyhow!("{id} is not there; plug it in and switch it on"),
        _ => anyhow!(
            "cannot open {id} ({error}); check that it is connected, or choose another from `windrig devices`"
        ),
    }
}
