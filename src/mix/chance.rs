//! Seeded choices. Each depends on the seed and on its own name alone, in any version.

use std::fmt::Display;

use crate::dataset::{HELD_OUT_SHARE, Split, draw};
use crate::profile::Seed;

#[derive(Clone, Debug)]
pub struct Chance {
    seed: Seed,
    subject: String,
}

impl Chance {
    pub fn new(seed: Seed) -> Self {
        Self { seed, subject: "mix".to_owned() }
    }

    /// For the choices about one part.
    pub fn of(&self, part: impl Display) -> Self {
        Self { seed: self.seed, subject: format!("{} {part}", self.subject) }
    }

    /// From 0 up to 1.
    pub fn share(&self, name: impl Display) -> f64 {
        draw(self.seed, format_args!("{} {name}", self.subject))
    }

    pub fn between(&self, name: impl Display, [low, high]: [f64; 2]) -> f64 {
        low + self.share(name) * (high - low)
    }

    /// A key to shuffle by.
    pub fn rank(&self, name: impl Display) -> u64 {
        self.share(name).to_bits()
    }

    /// One share from each of `count` equal parts of 0 to 1, shuffled. So even a few span the range.
    pub fn spread(&self, name: impl Display, count: usize) -> Vec<f64> {
        let (own, mut parts) = (self.of(name), Vec::from_iter(0..count));
        parts.sort_by_cached_key(|part| own.rank(format_args!("order {part}")));
        parts.into_iter().map(|part| (part as f64 + own.share(part)) / count as f64).collect()
    }

    /// Gives each of `splits` some of the things, of which there must be as many at least. Every
    /// run of neighbours gives one to each split that is held out, so each gets all sorts if the
    /// things are in order of sort. Those with the least `reluctance` go first.
    pub fn deal(&self, reluctance: &[u8], splits: &[Split]) -> Vec<Split> {
        let (count, runs) = (reluctance.len(), held_out(reluctance.len()));
        let mut dealt = vec![Split::Train; count];
        for run in 0..runs {
            let mut places = Vec::from_iter(run * count / runs..(run + 1) * count / runs);
            places.sort_by_cached_key(|&place| (reluctance[place], self.rank(place)));
            places.into_iter().zip(splits[1..].iter().rev()).for_each(|(place, &split)| dealt[place] = split);
        }
        dealt
    }
}

/// How many of so many things each split that is held out gets.
pub fn held_out(count: usize) -> usize {
    ((count as f64 * HELD_OUT_SHARE).round() as usize).max(1)
}

/// The splits that so many things can fill, with train first.
pub fn splits_for(things: usize) -> &'static [Split] {
    match things {
        0 | 1 => &[Split::Train],
        2 => &[Split::Train, Split::Test],
        _ => &Split::ALL,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]
        #[test]
        fn a_deal_fills_every_split_and_spares_the_reluctant(count in 1usize..200, seed: u64) {
            let reluctance: Vec<u8> = (0..count).map(|place| u8::from(place == 0)).collect();
            let dealt = Chance::new(Seed(seed)).deal(&reluctance, splits_for(count));
            prop_assert_eq!(dealt[0], Split::Train);
            for split in &splits_for(count)[1..] {
                prop_assert_eq!(dealt.iter().filter(|own| *own == split).count(), held_out(count));
            }
        }

        #[test]
        fn a_spread_has_one_share_in_each_part(count in 0usize..50, seed: u64) {
            let mut shares = Chance::new(Seed(seed)).spread("ratio", count);
            shares.sort_by(f64::total_cmp);
            prop_assert!(shares.iter().map(|share| (share * count as f64) as usize).eq(0..count));
        }
    }
}
