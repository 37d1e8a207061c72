//! Dealing sessions, or blocks of them, to the train, validation and test splits.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::features::CONTEXT_FRAMES;
use super::settings::{Settings, SplitBy, SplitRule};
use crate::profile::Seed;
use crate::units::{Seconds, Span};

/// With this many sessions, they are split whole unless the user says otherwise.
pub const ENOUGH_SESSIONS: usize = 5;
/// The share of the validation split, and that of the test split.
pub const HELD_OUT_SHARE: f64 = 0.15;
/// A short session gets shorter blocks, up to this many, so that one block is about that share.
const FEWEST_BLOCKS: usize = 7;
const SHORTEST_BLOCK: Seconds = Seconds(8.0);
/// No frame of one split depends on audio this close to that of another.
pub const GUARD: Seconds = Seconds(2.0);

/// One of the three parts of a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// To fit models to.
    Train,
    /// To choose between models.
    Validation,
    /// To score the chosen one.
    Test,
}

impl Split {
    /// All three, in order.
    pub const ALL: [Self; 3] = [Self::Train, Self::Validation, Self::Test];

    /// Its spelling in the table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        }
    }

    fn drawn(draw: f64) -> Self {
        match draw {
            _ if draw < HELD_OUT_SHARE => Self::Validation,
            _ if draw < 1.0 - HELD_OUT_SHARE => Self::Train,
            _ => Self::Test,
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The frames of one session that each split gets. The others are guards.
pub type Shares = Vec<(Range<usize>, Split)>;

/// A number from 0 up to 1 that depends on nothing but its arguments, in any version.
pub fn draw(seed: Seed, key: impl fmt::Display) -> f64 {
    let digest = Sha256::digest(format!("{seed} {key}"));
    digest[..6].iter().rev().fold(0.0, |sum, &byte| (sum + f64::from(byte)) / 256.0)
}

impl SplitRule {
    /// What is split whole when there are so many `sessions`.
    pub fn unit(self, sessions: usize) -> SplitBy {
        self.by.unwrap_or(if sessions >= ENOUGH_SESSIONS { SplitBy::Session } else { SplitBy::Block })
    }
}

/// The split of each session. Unless the user asked for this unit, which promises that sessions do
/// not affect each other, a split that drew nothing takes the session that came nearest to it.
pub fn deal_sessions(ids: &[&str], rule: SplitRule) -> Vec<Split> {
    let draws: Vec<f64> = ids.iter().map(|id| draw(rule.seed, id)).collect();
    let mut splits: Vec<Split> = draws.iter().copied().map(Split::drawn).collect();
    for (split, middle) in [(Split::Train, 0.5), (Split::Validation, 0.0), (Split::Test, 1.0)] {
        if rule.by.is_some() || splits.contains(&split) {
            continue;
        }
        let spare = |index: &usize| splits.iter().filter(|&&other| other == splits[*index]).count() > 1;
        let distance = |index: &usize| (draws[*index] - middle).abs();
        if let Some(nearest) = (0..ids.len()).filter(spare).min_by(|a, b| distance(a).total_cmp(&distance(b)))
        {
            splits[nearest] = split;
        }
    }
    splits
}

/// Cuts a session into blocks that hold equal parts of its `usable` time, and deals them.
pub fn deal_blocks(usable: &[Span], key: &str, settings: &Settings) -> Shares {
    let total = Span::covered(usable.iter().copied()).0;
    let fewest = FEWEST_BLOCKS.min((total / SHORTEST_BLOCK.0) as usize).max(1);
    let count = ((total / settings.split.block.as_secs_f64()).round() as usize).max(fewest);
    let held_out = if count < 3 { 0 } else { ((count as f64 * HELD_OUT_SHARE).round() as usize).max(1) };
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_cached_key(|block| draw(settings.split.seed, format_args!("{key} {block}")).to_bits());
    let mut splits = vec![Split::Train; count];
    for (rank, &block) in order[..2 * held_out].iter().enumerate() {
        splits[block] = if rank < held_out { Split::Test } else { Split::Validation };
    }

    let reach = CONTEXT_FRAMES.max(settings.labels.smooth / 2);
    let (mut shares, mut start) = (Shares::new(), 0);
    for block in (1..count).filter(|&block| splits[block] != splits[block - 1]) {
        let (edge, half) = (time_after(usable, total * block as f64 / count as f64), Seconds(GUARD.0 / 2.0));
        let guard = settings.frames.touching(Span::new(edge - half, edge + half));
        shares.push((start..guard.start.saturating_sub(reach), splits[block - 1]));
        start = guard.end + reach;
    }
    shares.push((start..usize::MAX, splits[count - 1]));
    shares
}

/// When `wanted` seconds of `usable` time have passed.
fn time_after(usable: &[Span], mut wanted: f64) -> Seconds {
    for span in usable {
        if wanted <= span.length().0 {
            return span.start + Seconds(wanted);
        }
        wanted -= span.length().0;
    }
    usable.last().map_or(Seconds(0.0), |last| last.end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]
        #[test]
        fn blocks_fill_every_split_and_keep_a_guard(seconds in 30f64..20_000.0, hole in 1f64..5000.0, seed: u64) {
            let settings = Settings { split: SplitRule { seed: Seed(seed), ..Default::default() }, ..Default::default() };
            let usable = [(0.0, 5.0), (5.0 + hole, seconds + hole)].map(|(a, b)| Span::new(a, b).map(Seconds));
            let shares = deal_blocks(&usable, "key", &settings);
            for split in Split::ALL {
                prop_assert!(shares.iter().any(|(frames, own)| *own == split && frames.len() > 400));
            }
            for pair in shares.windows(2) {
                let apart = (pair[1].0.start - (pair[0].0.end - 1)) * 512;
                prop_assert!(apart >= 96_000 + 2048 + 2 * CONTEXT_FRAMES * 512);
            }
        }

        #[test]
        fn five_sessions_fill_every_split(seed: u64) {
            let splits = deal_sessions(&["a", "b", "c", "d", "e"], SplitRule { seed: Seed(seed), ..Default::default() });
            prop_assert!(Split::ALL.iter().all(|split| splits.contains(split)));
        }

        #[test]
        fn asked_for_by_name_a_sessions_split_ignores_the_others(seed: u64) {
            let rule = SplitRule { by: Some(SplitBy::Session), seed: Seed(seed), ..Default::default() };
            prop_assert_eq!(deal_sessions(&["a", "b", "c", "d", "e"], rule)[2], deal_sessions(&["c"], rule)[0]);
        }
    }

    #[test]
    fn the_draw_is_the_start_of_a_sha_256_digest() {
        let digest = hex::encode(Sha256::digest("7 roof"));
        assert_eq!(
            draw(Seed(7), "roof") * 2f64.powi(48),
            u64::from_str_radix(&digest[..12], 16).unwrap() as f64
        );
    }
}
