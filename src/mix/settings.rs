//! Everything that the user may choose about mixtures.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::variation::{SPEEDS, least_passed};
use crate::profile::Seed;
use crate::units::{Decibels, SampleRate, Seconds};

const MOST_MIXTURES: usize = 1_000_000;
/// Beyond this, 24 bits no longer hold the weaker part well.
const FARTHEST_RATIO: Decibels = Decibels(60.0);
pub(super) const LOWEST_RATE: SampleRate = SampleRate(8000);

/// The range of the ratio of speech to wind, written `-10..20`, or as one number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ratios(pub Decibels, pub Decibels);

impl FromStr for Ratios {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let (lowest, highest) = text.split_once("..").unwrap_or((text, text));
        let most = FARTHEST_RATIO.0;
        // In `0...5` the dots could be divided in two ways.
        let level = |text: &str| {
            text.trim().parse().ok().filter(|db: &f64| db.abs() <= most && !text.starts_with('.'))
        };
        match (level(lowest), level(highest)) {
            (Some(lowest), Some(highest)) if lowest <= highest => {
                Ok(Self(Decibels(lowest), Decibels(highest)))
            }
            _ => Err(format!("give the lowest and the highest ratio in dB, such as -10..20, within ±{most}")),
        }
    }
}

impl fmt::Display for Ratios {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.0.0, self.1.0)
    }
}

/// How mixtures are made.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    /// The exposed prototypes to take wind from; the first of each session if empty.
    pub exposed: Vec<String>,
    /// Whether a prototype's microphones stay together, as the channels of each file.
    pub all_mics: bool,
    /// None for as many as the wind fills.
    pub count: Option<usize>,
    pub length_s: Seconds,
    pub snr_db: Ratios,
    /// None for the rate of the wind.
    pub rate_hz: Option<SampleRate>,
    pub seed: Seed,
    /// How many folders above a speech file its talker's is; none goes by the layout.
    pub talker_level: Option<usize>,
    /// Whether there are validation and test splits.
    pub holdout: bool,
    /// The share of the mixtures that is clipped.
    pub clip: f64,
    /// The share that has no wind.
    pub windless: f64,
    /// The share of the others whose wind comes and goes.
    pub spells: f64,
    /// Whether each source gets a random speed and colour.
    pub vary: bool,
    /// Whether a file that is shorter than a mixture is repeated.
    #[serde(rename = "loop")]
    pub repeat: bool,
    /// The licence to state; none states none.
    pub licence: Option<String>,
    /// Whom the card credits, in the user's words.
    pub credits: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            exposed: Vec::new(),
            all_mics: false,
            count: None,
            length_s: Seconds(4.0),
            snr_db: Ratios(Decibels(-10.0), Decibels(20.0)),
            rate_hz: None,
            seed: Seed(0),
            talker_level: None,
            holdout: true,
            clip: 0.0,
            windless: 0.0,
            spells: 0.0,
            vary: false,
            repeat: false,
            licence: None,
            credits: Vec::new(),
        }
    }
}

impl Settings {
    /// Refuses values outside the limits.
    pub fn validate(&self) -> Result<()> {
        let (length, count) = (self.length_s.0, self.count.unwrap_or(1));
        ensure!((0.5..=60.0).contains(&length), "--length is {length} s; give 500ms to 60s");
        ensure!((1..=MOST_MIXTURES).contains(&count), "--count is {count}; give 1 to {MOST_MIXTURES}");
        let rate = self.rate_hz.unwrap_or(LOWEST_RATE);
        ensure!(
            (LOWEST_RATE.0..=192_000).contains(&rate.0),
            "--rate is {rate}; give {} to 192000",
            LOWEST_RATE.0
        );
        for (flag, share) in [("clip", self.clip), ("windless", self.windless), ("spells", self.spells)] {
            ensure!(
                (0.0..=1.0).contains(&share),
                "--{flag} is {share}; give a share from 0 to 1, such as 0.25"
            );
        }
        Ok(())
    }

    /// The share of a source's power at `hz` that is sure to reach the files.
    pub(super) fn passed(&self, hz: f64) -> f64 {
        match self.rate_hz {
            Some(rate) if 2.0 * hz > rate.hz() => 0.0,
            _ if self.vary => least_passed(hz),
            _ => 1.0,
        }
    }

    /// The least and the most of a source that one mixture takes.
    pub(super) fn taken(&self) -> [Seconds; 2] {
        let speeds = if self.vary { SPEEDS } else { [1.0; 2] };
        speeds.map(|speed| Seconds(speed * self.length_s.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn ratios_read_back_as_they_are_written(a in -60f64..60.0, b in -60f64..60.0) {
            let ratios = Ratios(Decibels(a.min(b)), Decibels(a.max(b)));
            prop_assert_eq!(ratios.to_string().parse(), Ok(ratios));
        }
    }

    #[test]
    fn one_ratio_is_a_range_and_doubtful_ones_are_refused() {
        assert_eq!("-5".parse(), Ok(Ratios(Decibels(-5.0), Decibels(-5.0))));
        for text in ["20..-10", "0...5", "nan", "..5", "0..90", "0,5", ""] {
            assert!(text.parse::<Ratios>().is_err(), "{text}");
        }
    }
}
