//! Cutting the wind into blocks, and dealing those so that no gust is in two splits.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::{Gust, Stretch};
use crate::dataset::{GUARD, Split};
use crate::dsp::median;
use crate::mix::chance::Chance;
use crate::mix::scan::{last_tick, tick_time};
use crate::units::{Seconds, Span};

/// With so many blocks, each split that is held out gets one of lighter wind and one of stronger.
const ENOUGH_BLOCKS: f64 = 14.0;
const LONGEST_BLOCK: Seconds = Seconds(60.0);

/// Stretches of one recording that start near each other, on all of its microphones.
struct Block {
    recording: usize,
    /// Those that lie a guard away from the next block.
    own: Range<usize>,
    /// Up to here they lie nearer, and count only if that block is of the same split.
    end: usize,
}

pub struct Blocks<'a> {
    recordings: Vec<&'a [Stretch]>,
    /// In order of recording and time.
    blocks: Vec<Block>,
    /// The runs of blocks that go to one split: each by itself, or all of a bundle.
    lots: Vec<Range<usize>>,
    length: Seconds,
    /// How long the wind lasts.
    pub usable: Seconds,
}

impl<'a> Blocks<'a> {
    /// Each recording's stretches have this `length`, and are in order of time. Recordings of one
    /// bundle follow each other.
    pub fn cut(recordings: impl Iterator<Item = (&'a [Stretch], Option<&'a Path>)>, length: Seconds) -> Self {
        let (recordings, bundles): (Vec<_>, Vec<_>) = recordings.unzip();
        let usable = Seconds(recordings.iter().map(|own| covered(own, length)).sum());
        let pitch = (usable.0 / ENOUGH_BLOCKS).min(LONGEST_BLOCK.0);
        let starts = last_tick(Seconds((pitch - length.0 - GUARD.0).max(length.0 / 2.0)));
        let mut blocks = Vec::new();
        for (recording, stretches) in recordings.iter().enumerate() {
            let mut first = 0;
            while let Some(opening) = stretches.get(first) {
                let own = first..stretches.partition_point(|own| own.tick <= opening.tick + starts);
                let clear = stretches[own.end - 1].span(length).end + GUARD;
                first = stretches.partition_point(|own| tick_time(own.tick) < clear);
                blocks.push(Block { recording, own, end: first });
            }
        }
        let bundle = |block: &Block| bundles[block.recording];
        let mut lots: Vec<Range<usize>> = Vec::new();
        for lot in blocks.chunk_by(|a, b| bundle(a).is_some() && bundle(a) == bundle(b)) {
            let first = lots.last().map_or(0, |last| last.end);
            lots.push(first..first + lot.len());
        }
        Self { recordings, blocks, lots, length, usable }
    }

    /// How many splits could each have wind of their own.
    pub fn count(&self) -> usize {
        self.lots.len()
    }

    /// The stretches of each of `splits`, which must be no more than the [`count`](Self::count).
    pub fn deal(&self, splits: &[Split], chance: &Chance) -> BTreeMap<Split, Vec<Gust<'a>>> {
        let of = |block: &Block| &self.recordings[block.recording][block.own.clone()];
        let parts = |lot: &Range<usize>| self.blocks[lot.clone()].iter().map(of);
        let strength = |lot: &Range<usize>| {
            let strengths = parts(lot).flatten().map(|own| own.class.strength());
            strengths.sum::<f64>() / parts(lot).map(<[_]>::len).sum::<usize>() as f64
        };
        let mut order: Vec<(usize, f64)> = self.lots.iter().map(strength).enumerate().collect();
        order.sort_by(|a, b| a.1.total_cmp(&b.1));

        // A scrap would give a small split the same wind over and over, and train needs the most.
        let room = |lot| parts(lot).map(|own| covered(own, self.length)).sum::<f64>() - self.length.0;
        let rooms: Vec<f64> = self.lots.iter().map(room).collect();
        let usual = median(rooms.iter().copied()).unwrap_or_default();
        let largest = (0..rooms.len()).max_by(|&a, &b| rooms[a].total_cmp(&rooms[b]));
        let reluctance = |&(place, _): &(usize, f64)| {
            if Some(place) == largest { 2 } else { u8::from(2.0 * rooms[place] < usual - 1e-6) }
        };
        let mut dealt = vec![Split::Train; self.blocks.len()];
        for (split, (place, _)) in
            chance.deal(&Vec::from_iter(order.iter().map(reluctance)), splits).into_iter().zip(&order)
        {
            dealt[self.lots[*place].clone()].fill(split);
        }

        let mut gusts = BTreeMap::<Split, Vec<Gust>>::new();
        for (place, block) in self.blocks.iter().enumerate() {
            let next = self.blocks.get(place + 1).filter(|next| next.recording == block.recording);
            let end =
                if next.is_none() || dealt[place + 1] == dealt[place] { block.end } else { block.own.end };
            let stretches = &self.recordings[block.recording][block.own.start..end];
            gusts.entry(dealt[place]).or_default().extend(stretches.iter().map(|own| (block.recording, own)));
        }
        gusts
    }
}

fn covered(stretches: &[Stretch], length: Seconds) -> f64 {
    Span::covered(stretches.iter().map(|stretch| stretch.span(length))).0
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::mix::chance::splits_for;
    use crate::mix::wind::stretches::Class;
    use crate::profile::Seed;
    use proptest::prelude::*;

    pub fn stretch(tick: u32, class: i8) -> Stretch {
        Stretch {
            tick,
            device: 0,
            mic: None,
            class: Class::Speed(class),
            weather: Default::default(),
            purity: None,
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]
        #[test]
        fn every_split_gets_wind_and_a_guard_lies_between_them(
            ticks in prop::collection::btree_set(0u32..20_000, 1..300),
            length in 0.5f64..20.0,
            seed: u64,
        ) {
            let stretches: Vec<Stretch> = ticks.into_iter().map(|tick| stretch(tick, (tick / 3000) as i8)).collect();
            let blocks = Blocks::cut([(&stretches[..], None)].into_iter(), Seconds(length));
            let dealt = blocks.deal(splits_for(blocks.count()), &Chance::new(Seed(seed)));
            prop_assert_eq!(dealt.len(), blocks.count().min(3));
            let mut all: Vec<_> = dealt.iter().flat_map(|(split, own)| own.iter().map(move |gust| (gust.1.tick, split))).collect();
            all.sort();
            for pair in all.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
                prop_assert!(tick_time(pair[1].0 - pair[0].0).0 >= length + GUARD.0 - 1e-9);
            }
        }
    }
}
