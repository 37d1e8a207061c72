//! Capture straight from a kernel driver.
//!
//! ALSA's `plug` layer will make any format out of any other, by resampling, mixing and clipping.
//! So the hardware is asked what it can do, and `plug` is then asked for just that, which leaves it
//! nothing to do but widen and interleave the samples.

use alsa::pcm::{Access, Format, Frames, HwParams, PCM};
use alsa::{Direction, ValueOr};
use rustix::io::Errno;

use crate::device::SoundTrouble;
use crate::device::platform::{CardError, CardReading, HardwareFormat};
use crate::units::{HostTime, SampleRate, Seconds};

/// Best first, each with its bits. Floats come first, since only they go past full scale.
const FORMATS: [(Format, u16); 11] = [
    (Format::FloatLE, 32),
    (Format::FloatBE, 32),
    (Format::S32LE, 32),
    (Format::S32BE, 32),
    (Format::S243LE, 24),
    (Format::S243BE, 24),
    (Format::S24LE, 24),
    (Format::S24BE, 24),
    (Format::S203LE, 20),
    (Format::S16LE, 16),
    (Format::S16BE, 16),
];
const MAX_CHANNELS: u16 = 256;
/// Only the period that is being filled cannot ride out a stall.
const PERIODS: Frames = 8;
const WAIT_MS: u32 = 250;
/// If asking for the card's position takes longer, the thread was held up, and it asks again.
const PROMPT_ANSWER: Seconds = Seconds(0.0005);
const MAX_ASKINGS: usize = 4;

/// The `CARD=…,DEV=…` of an id that leads to a kernel driver with no sound server in between.
fn place(id: &str) -> Option<&str> {
    id.strip_prefix("alsa:plughw:").or_else(|| id.strip_prefix("alsa:hw:"))
}

/// For an id that has a card's number, that with its name, which survives replugging. Not every
/// configuration of ALSA lists those.
pub fn lasting_id(id: &str) -> Option<String> {
    let (kind, rest) = id.split_once("CARD=").filter(|_| place(id).is_some())?;
    let (number, device) = rest.split_once(',')?;
    let control = alsa::Ctl::from_card(&alsa::Card::new(number.parse().ok()?), false).ok()?;
    Some(format!("{kind}CARD={},{device}", control.card_info().ok()?.get_id().ok()?))
}

/// A card that is capturing.
pub struct DirectCard {
    pcm: PCM,
    period: Vec<i32>,
    pub format: HardwareFormat,
    /// How long it can be left unread.
    pub slack: Seconds,
}

impl DirectCard {
    /// Opens at least `channels` at exactly `rate`, with as much of `buffer` as the driver has, and
    /// only in `earlier` format if there is one. None if `id` is not a card's own.
    pub fn open(
        id: &str,
        rate: SampleRate,
        channels: u16,
        buffer: Seconds,
        earlier: Option<HardwareFormat>,
    ) -> Result<Option<Self>, CardError> {
        let Some(place) = place(id) else { return Ok(None) };
        let hardware = PCM::new(&format!("hw:{place}"), Direction::Capture, true)?;
        let (format, subdevice) =
            (choose_format(&hardware, rate, channels, earlier)?, hardware.info()?.get_subdevice());
        drop(hardware);

        let pcm = PCM::new(&format!("plughw:{place},SUBDEV={subdevice}"), Direction::Capture, true)?;
        configure(&pcm, format, rate.frames(buffer).0 as Frames)?;
        let (buffer, period) = pcm.get_params()?;
        pcm.start()?;
        Ok(Some(Self {
            pcm,
            period: vec![0; period as usize * usize::from(format.channels)],
            format,
            slack: rate.seconds(crate::units::Frames(buffer - period)),
        }))
    }

    /// Waits a little for the next period.
    pub fn read(&mut self, clock: &dyn Fn() -> HostTime) -> CardReading<'_> {
        match self.try_read(clock).map_err(|error| errno(&error)) {
            Ok(Some((samples, captured))) => CardReading::Audio(&self.period[..samples], captured),
            Ok(None) | Err(Errno::AGAIN | Errno::INTR) => CardReading::NothingYet,
            // An overrun, or a sleep of the host.
            Err(Errno::PIPE | Errno::STRPIPE)
                if self.pcm.prepare().and_then(|()| self.pcm.start()).is_ok() =>
            {
                CardReading::Overrun
            }
            Err(_) => CardReading::Gone,
        }
    }

    fn try_read(&mut self, clock: &dyn Fn() -> HostTime) -> alsa::Result<Option<(usize, HostTime)>> {
        if !self.pcm.wait(Some(WAIT_MS))? {
            return Ok(None);
        }
        // The time is taken before the read, which may be slow.
        let captured = self.oldest_captured(clock)?;
        let frames = self.pcm.io_bytes().readi(bytemuck::cast_slice_mut(&mut self.period))?;
        Ok((frames > 0).then_some((frames * usize::from(self.format.channels), captured)))
    }

    /// When the oldest unread frame was captured.
    fn oldest_captured(&self, clock: &dyn Fn() -> HostTime) -> alsa::Result<HostTime> {
        let mut askings = 1;
        loop {
            let (asked, (_, delay), answered) = (clock(), self.pcm.avail_delay()?, clock());
            if answered - asked < PROMPT_ANSWER || askings == MAX_ASKINGS {
                return Ok(asked - Seconds(delay as f64 / self.format.rate.hz()));
            }
            askings += 1;
        }
    }
}

fn choose_format(
    hardware: &PCM,
    rate: SampleRate,
    channels: u16,
    earlier: Option<HardwareFormat>,
) -> Result<HardwareFormat, CardError> {
    let any = HwParams::any(hardware)?;
    let with_enough_channels = |&(format, bits): &(Format, u16)| {
        let narrowed = any.clone();
        narrowed.set_format(format).and_then(|()| narrowed.set_rate(rate.0, ValueOr::Nearest)).ok()?;
        let channels =
            (channels..=MAX_CHANNELS).find(|&count| narrowed.test_channels(count.into()).is_ok())?;
        Some(HardwareFormat {
            rate,
            channels,
            bits,
            float: matches!(format, Format::FloatLE | Format::FloatBE),
        })
    };
    let offered: Vec<_> = FORMATS.iter().filter_map(with_enough_channels).collect();
    let trouble = match (offered.first(), earlier) {
        (Some(&best), None) => return Ok(best),
        (_, Some(earlier)) if offered.contains(&earlier) => return Ok(earlier),
        (Some(best), Some(_)) => SoundTrouble::ChangedFormat { channels: best.channels, bits: best.bits },
        (None, _) => SoundTrouble::OtherFormat {
            rate: SampleRate(any.set_rate_near(rate.0, ValueOr::Nearest)?),
            channels: any.set_channels_near(channels.into())? as u16,
        },
    };
    Err(CardError::Unfit(trouble))
}

fn configure(pcm: &PCM, format: HardwareFormat, buffer: Frames) -> alsa::Result<()> {
    let settings = HwParams::any(pcm)?;
    settings.set_rate_resample(false)?;
    settings.set_access(Access::RWInterleaved)?;
    settings.set_format(if format.float { Format::float() } else { Format::s32() })?;
    settings.set_channels(format.channels.into())?;
    settings.set_rate(format.rate.0, ValueOr::Nearest)?;
    let buffer = settings.set_buffer_size_near(buffer)?;
    settings.set_period_size_near(buffer / PERIODS, ValueOr::Nearest)?;
    pcm.hw_params(&settings)
}

fn errno(error: &alsa::Error) -> Errno {
    Errno::from_raw_os_error(error.errno().abs().clamp(1, 4095))
}

impl From<alsa::Error> for CardError {
    fn from(error: alsa::Error) -> Self {
        match errno(&error) {
            Errno::BUSY | Errno::AGAIN => Self::Busy,
            Errno::PERM | Errno::ACCESS => Self::Forbidden,
            Errno::NODEV | Errno::NOENT => Self::Absent,
            _ => Self::Other(error.to_string()),
        }
    }
}
