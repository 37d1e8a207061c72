//! What goes into each mixture.

use std::collections::BTreeMap;

use super::chance::{Chance, held_out};
use super::settings::{Ratios, Settings};
use super::speech::Speech;
use super::wind::{Gust, choose};
use crate::dataset::Split;
use crate::units::{Decibels, Seconds};

/// One mixture.
pub struct Entry<'a> {
    /// From 1, through all splits.
    pub number: usize,
    pub split: Split,
    /// The place of its file, and where in that it starts.
    pub speech: Option<(usize, Seconds)>,
    pub wind: Option<Gust<'a>>,
    pub snr: Decibels,
    pub is_spell: bool,
    pub is_clipped: bool,
}

impl Entry<'_> {
    /// For the choices that are left to those who make it.
    pub fn chance(&self, settings: &Settings) -> Chance {
        Chance::new(settings.seed).of(self.number)
    }
}

/// How many of `count` mixtures each of `splits` gets. There must be one for each.
pub fn divide(count: usize, splits: &[Split]) -> Vec<(Split, usize)> {
    let train = count - (splits.len() - 1) * held_out(count);
    splits.iter().map(|&split| (split, if split == Split::Train { train } else { held_out(count) })).collect()
}

/// `drawn` are each split's speech files, which have been heard.
pub fn plan<'a>(
    counts: &[(Split, usize)],
    mut gusts: BTreeMap<Split, Vec<Gust<'a>>>,
    speech: Option<(&Speech, Vec<Vec<usize>>)>,
    settings: &Settings,
) -> Vec<Entry<'a>> {
    let (mut entries, Ratios(lowest, highest)) = (Vec::new(), settings.snr_db);
    for (place, &(split, count)) in counts.iter().enumerate() {
        let chance = Chance::new(settings.seed).of(split);
        let picks = |name: &str, share: f64, count: usize| {
            let picked = (share * count as f64).round();
            chance.spread(name, count).into_iter().map(move |own| own * (count as f64) < picked)
        };
        let windless: Vec<bool> = picks("windless", settings.windless, count).collect();
        let windy = windless.iter().filter(|&&is_windless| !is_windless).count();
        let gusts = choose(gusts.remove(&split).unwrap_or_default(), windy, settings.length_s, &chance);
        let mut winds =
            gusts.into_iter().zip(chance.spread("ratio", windy)).zip(picks("spell", settings.spells, windy));
        for (turn, is_clipped) in picks("clip", settings.clip, count).enumerate() {
            let wind = if windless[turn] { None } else { winds.next() };
            let speech = speech.as_ref().and_then(|(speech, drawn)| {
                let (file, share) = (drawn[place][turn], chance.of(turn).share("start"));
                Some((file, speech.files[file].heard.as_ref()?.start(share, settings)))
            });
            let (share, is_spell) = wind.map_or((0.0, false), |((_, share), is_spell)| (share, is_spell));
            entries.push(Entry {
                number: entries.len() + 1,
                split,
                speech,
                wind: wind.map(|((gust, _), _)| gust),
                snr: Decibels(lowest.0 + share * (highest.0 - lowest.0)),
                is_spell,
                is_clipped,
            });
        }
    }
    entries
}
