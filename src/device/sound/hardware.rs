//! What an ALSA card's converters really run at. The `plug` layer hides that: it will make
//! 16 channels at 48 kHz out of anything.

use std::path::PathBuf;

use crate::units::SampleRate;

/// The format that the kernel's driver delivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareFormat {
    /// Frames per second.
    pub rate: SampleRate,
    pub channels: u16,
    /// Bits in a sample.
    pub bits: u16,
}

/// The format of the card `id` while it is capturing; none if the id names no card directly.
pub(super) fn capture_format(id: &str) -> Option<HardwareFormat> {
    parse(&std::fs::read_to_string(parameters_path(id)?).ok()?)
}

/// Whether `id` leads to a kernel driver with no sound server in between.
pub(super) fn is_direct(id: &str) -> bool {
    parameters_path(id).is_some()
}

fn parameters_path(id: &str) -> Option<PathBuf> {
    let place = id.strip_prefix("alsa:plughw:CARD=").or_else(|| id.strip_prefix("alsa:hw:CARD="))?;
    let (card, device) = place.split_once(",DEV=")?;
    let prefix = if card.parse::<u32>().is_ok() { "card" } else { "" };
    Some(format!("/proc/asound/{prefix}{card}/pcm{device}c/sub0/hw_params").into())
}

fn parse(parameters: &str) -> Option<HardwareFormat> {
    let value =
        |key: &str| parameters.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    let format = value("format:")?;
    let bits = format.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok());
    Some(HardwareFormat {
        rate: SampleRate(value("rate:")?.parse().ok()?),
        channels: value("channels:")?.parse().ok()?,
        // Only `FLOAT_LE` has no number in its name.
        bits: bits.unwrap_or(32),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_parameters_give_the_true_format() {
        let text =
            "access: MMAP_INTERLEAVED\nformat: S24_3LE\nsubformat: STD\nchannels: 2\nrate: 44100 (44100/1)\n";
        assert_eq!(parse(text), Some(HardwareFormat { rate: SampleRate(44_100), channels: 2, bits: 24 }));
        assert_eq!(parse("closed\n"), None);
    }

    #[test]
    fn only_a_card_named_directly_has_parameters() {
        let path = |id| parameters_path(id).map(|path| path.display().to_string());
        assert_eq!(path("alsa:plughw:CARD=Box1,DEV=0").unwrap(), "/proc/asound/Box1/pcm0c/sub0/hw_params");
        assert_eq!(path("alsa:hw:CARD=2,DEV=1").unwrap(), "/proc/asound/card2/pcm1c/sub0/hw_params");
        assert_eq!(path("alsa:default"), None);
    }
}
