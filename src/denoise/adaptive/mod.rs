//! The default method, which removes only what there is evidence to call wind.
//!
//! A network judges what share of each band and frame is wind. That share of the acoustic signal is
//! replaced by the speech that the contact microphone predicts there, and the rest is not touched. So
//! a contact microphone that is loose, dead or deaf to a whisper has no say where there is no wind.

mod cues;
mod network;

use std::ops::Range;

use rayon::prelude::*;

use super::Pair;
use super::hum::Hum;
use super::input::Block;
use super::spectrum::Spectrum;
use cues::{Evidence, USUAL_REACH, bins_of};
use network::Network;

/// Twenty seconds are cleaned at once.
const STRETCH_FRAMES: usize = 1280;
/// The sound on either side of them that is taken into account. What lies further off hardly matters.
const MARGIN_FRAMES: usize = USUAL_REACH * 3 / 2;
/// So many frames go through the network together, which keeps its values in the cache.
const TILE_FRAMES: usize = 160;

/// Holds frames back until the sound after them is known.
pub(super) struct Adaptive {
    network: Network,
    hum: Hum,
    held: Pair<Vec<Spectrum>>,
    /// How many of those are only the margin before the next stretch.
    done: usize,
}

impl Adaptive {
    pub fn new() -> Self {
        Self { network: Network::built_in(), hum: Hum::new(), held: Pair::default(), done: 0 }
    }

    /// The speech of the frames that are ready, and after the last block that of all.
    pub fn push(&mut self, block: &Block) -> Vec<Spectrum> {
        self.held.acoustic.extend(&block.spectra[0]);
        self.held.contact.extend(&block.spectra[1]);
        let mut speech = Vec::new();
        loop {
            let (held, end) = (self.held.acoustic.len(), self.done + STRETCH_FRAMES);
            if held == self.done || (held < end + MARGIN_FRAMES && !block.is_last) {
                return speech;
            }
            let end = end.min(held);
            speech.extend(self.clean(self.done..end));
            self.done = end.min(MARGIN_FRAMES);
            self.held.acoustic.drain(..end - self.done);
            self.held.contact.drain(..end - self.done);
        }
    }

    fn clean(&self, stretch: Range<usize>) -> Vec<Spectrum> {
        let known = ..self.held.acoustic.len().min(stretch.end + MARGIN_FRAMES);
        let air = &self.held.acoustic[known];
        let Evidence { cues, usual, momentary } =
            Evidence::of(air, &self.hum.removed_from(&self.held.contact[known]));
        let mut speech = air[stretch.clone()].to_vec();
        speech.par_chunks_mut(TILE_FRAMES).enumerate().for_each(|(tile, spectra)| {
            let first = stretch.start + tile * TILE_FRAMES;
            let judged = self.network.judge(&cues, first..first + spectra.len());
            for ((frame, spectrum), bands) in (first..).zip(spectra).zip(judged) {
                for (band, shares) in bands.iter().enumerate() {
                    for bin in bins_of(band) {
                        let told =
                            usual[frame][bin] * shares.usual + momentary[frame][bin] * shares.momentary;
                        spectrum[bin] += (told - spectrum[bin]) * shares.wind;
                    }
                }
            }
        });
        speech
    }
}
