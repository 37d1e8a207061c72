//! The features by name: what each means and which sets it belongs to.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::framing::{Framing, LOW_BANDS};

/// One number that a detector may know about a frame of one microphone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Feature {
    /// Sign changes per sample.
    Zcr,
    /// The root mean square of the raw frame.
    Rms,
    /// The centroid of the magnitude spectrum below 3 kHz.
    Ssc,
    /// Coherence with the partner up to 750 Hz.
    Msc,
    /// ln(ZCR + 1/frame).
    LogZcr,
    /// ln(SSC + 1).
    LogSsc,
    /// ln(1.001 - coherence) in a low band, over 3 frames.
    Incoherence3(usize),
    /// The same over 9 frames.
    Incoherence9(usize),
    /// The logarithm of a low band's power over the partner's.
    PairLevel(usize),
    /// The logarithm of a low band's share of the power up to 3 kHz.
    BandShare(usize),
    /// A ratio within the seconds around the frame. It is in no table.
    Context(Context),
}

/// The features that a detector is fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FeatureSet {
    /// Level-free features of the seconds around a frame, which tell wind from other rumble
    Context,
    /// Level-free features, which hold up when the wanted sound is louder or quieter
    Robust,
    /// The four classic features: zero-crossing rate, RMS, centroid and coherence
    Published,
}

impl FeatureSet {
    /// Its features; with `mono`, a choice that needs no partner.
    pub fn features(self, mono: bool) -> Vec<Feature> {
        use Feature::*;
        let member = |feature: &Feature| match (self, feature) {
            _ if mono && feature.needs_partner() => false,
            (Self::Context, _) => feature.is_context() || feature.needs_partner(),
            (_, Feature::Context(_)) => false,
            (Self::Published, _) => matches!(feature, Zcr | Rms | Ssc | Msc),
            (Self::Robust, BandShare(_)) => mono,
            (Self::Robust, _) => !matches!(feature, Zcr | Rms | Ssc),
        };
        Feature::known().filter(member).collect()
    }
}

impl Feature {
    /// Every feature of a dataset's table, in the order of its columns.
    pub fn all() -> impl Iterator<Item = Self> {
        let families = [Self::Incoherence3, Self::Incoherence9, Self::PairLevel, Self::BandShare];
        [Self::Zcr, Self::Rms, Self::Ssc, Self::Msc, Self::LogZcr, Self::LogSsc]
            .into_iter()
            .chain(families.into_iter().flat_map(|family| (0..LOW_BANDS).map(family)))
    }

    /// The context features, and then those of the table.
    pub fn known() -> impl Iterator<Item = Self> {
        Context::all().map(Self::Context).chain(Self::all())
    }

    /// Whether it can only be measured from the sound.
    pub fn is_context(self) -> bool {
        matches!(self, Self::Context(_))
    }

    /// Whether it compares two microphones.
    pub fn needs_partner(self) -> bool {
        matches!(self, Self::Msc | Self::Incoherence3(_) | Self::Incoherence9(_) | Self::PairLevel(_))
    }

    /// The values that its histogram shows. That of RMS is drawn in dBFS.
    pub fn usual_range(self) -> Range<f32> {
        match self {
            Self::Zcr => 0.0..0.4,
            Self::Rms => -100.0..0.0,
            Self::Ssc => 0.0..2000.0,
            Self::Msc => 0.0..1.0,
            Self::LogZcr => -8.0..0.0,
            Self::LogSsc => 4.0..8.0,
            Self::Incoherence3(_) | Self::Incoherence9(_) => -7.0..0.0,
            Self::PairLevel(_) => -5.0..5.0,
            Self::BandShare(_) => -10.0..0.0,
            Self::Context(_) => -90.0..90.0,
        }
    }
}

impl fmt::Display for Feature {
    /// The name of its column. A low band is named by its lowest bin in hertz.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let standard = Framing::default();
        let banded = |family, band| {
            format!("{family}_{:.0}", standard.low_band_bins(band).start as f64 * standard.bin_hz())
        };
        match *self {
            Self::Zcr => f.pad("zcr"),
            Self::Rms => f.pad("rms"),
            Self::Ssc => f.pad("ssc_hz"),
            Self::Msc => f.pad("msc"),
            Self::LogZcr => f.pad("log_zcr"),
            Self::LogSsc => f.pad("log_ssc"),
            Self::Incoherence3(band) => f.pad(&banded("incoherence3", band)),
            Self::Incoherence9(band) => f.pad(&banded("incoherence9", band)),
            Self::PairLevel(band) => f.pad(&banded("pair_level", band)),
            Self::BandShare(band) => f.pad(&banded("band_share", band)),
            Self::Context(context) => f.pad(context.name()),
        }
    }
}

impl From<Feature> for String {
    fn from(feature: Feature) -> Self {
        feature.to_string()
    }
}

impl TryFrom<String> for Feature {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        Self::known()
            .find(|feature| feature.to_string() == name)
            .ok_or_else(|| format!("unknown feature {name:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sets_have_their_sizes_and_the_mono_ones_need_no_partner() {
        for (set, paired, mono) in [(FeatureSet::Published, 4, 3), (FeatureSet::Robust, 30, 11)] {
            assert_eq!((set.features(false).len(), set.features(true).len()), (paired, mono));
            assert!(!set.features(true).iter().any(|feature| feature.needs_partner()));
        }
    }
}
