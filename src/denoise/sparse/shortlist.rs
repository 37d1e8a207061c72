//! The few atoms that each frame uses or is about to use, and products with those alone.

use std::ops::Range;

use faer::Mat;
use realfft::num_complex::Complex32;

use super::kernels::{add_all_scaled, add_scaled, inner_products};
use super::{System, shrink};

/// So many atoms stay in the cache while every frame takes what it needs of them.
const TILE: usize = 128;

/// One atom in one frame.
struct Entry {
    /// Within its dictionary.
    atom: usize,
    code: Complex32,
    state: Complex32,
}

/// A frame's entries from one tile.
struct Group {
    dictionary: usize,
    frame: usize,
    entries: Range<usize>,
}

pub(super) struct Shortlist<'a> {
    system: &'a System,
    frames: usize,
    threshold: f32,
    groups: Vec<Group>,
    entries: Vec<Entry>,
}

impl<'a> Shortlist<'a> {
    /// The entries of `state` that are larger than `least`. A code is a state shrunk by `threshold`.
    pub fn of(system: &'a System, state: &Mat<Complex32>, least: f32, threshold: f32) -> Self {
        let (mut groups, mut entries) = (Vec::new(), Vec::new());
        for (dictionary, own) in system.dictionaries.iter().enumerate() {
            for first in (0..own.atoms.ncols()).step_by(TILE) {
                for frame in 0..state.ncols() {
                    let values = &state.col_as_slice(frame)[own.offset..][first..own.atoms.ncols()];
                    let start = entries.len();
                    entries.extend(
                        ((first..first + TILE).zip(values))
                            .filter(|(_, state)| state.norm_sqr() > least * least)
                            .map(|(atom, &state)| Entry { atom, state, code: shrink(state, threshold) }),
                    );
                    groups.push(Group { dictionary, frame, entries: start..entries.len() });
                }
            }
        }
        Self { system, frames: state.ncols(), threshold, groups, entries }
    }

    /// What each dictionary makes of its codes.
    pub fn sources(&self) -> Mat<Complex32> {
        let System { dictionaries, bins, .. } = self.system;
        let (mut sources, mut terms) = (Mat::zeros(dictionaries.len() * bins, self.frames), Vec::new());
        for group in &self.groups {
            let atoms = &dictionaries[group.dictionary].atoms;
            let source = &mut sources.col_as_slice_mut(group.frame)[group.dictionary * bins..][..*bins];
            let used =
                self.entries[group.entries.clone()].iter().filter(|entry| entry.code != Complex32::ZERO);
            terms.clear();
            terms.extend(used.map(|entry| (entry.code, atoms.col_as_slice(entry.atom))));
            let (fours, rest) = terms.as_chunks::<4>();
            fours.iter().for_each(|&four| add_all_scaled(source, four));
            rest.iter().for_each(|&(code, atom)| add_scaled(source, code, atom));
        }
        sources
    }

    /// Moves each state towards its code, by `share` of the way.
    pub fn relax(&mut self, share: f32) {
        self.entries.iter_mut().for_each(|entry| entry.state += (entry.code - entry.state) * share);
    }

    /// Makes the codes those of the states plus `Mᴴ pending`.
    pub fn recode(&mut self, pending: &Mat<Complex32>) {
        let (System { dictionaries, bins, .. }, pulls) = (self.system, self.system.unmix(pending));
        for group in &self.groups {
            let atoms = &dictionaries[group.dictionary].atoms;
            let pull = &pulls.col_as_slice(group.frame)[group.dictionary * bins..][..*bins];
            for four in self.entries[group.entries.clone()].chunks_mut(4) {
                let own = [0, 1, 2, 3].map(|at: usize| atoms.col_as_slice(four[at.min(four.len() - 1)].atom));
                for (entry, product) in four.iter_mut().zip(inner_products(own, pull)) {
                    entry.code = shrink(entry.state + product, self.threshold);
                }
            }
        }
    }

    /// Puts the states back where they came from.
    pub fn store(self, state: &mut Mat<Complex32>) {
        for group in self.groups {
            let own =
                &mut state.col_as_slice_mut(group.frame)[self.system.dictionaries[group.dictionary].offset..];
            self.entries[group.entries].iter().for_each(|entry| own[entry.atom] = entry.state);
        }
    }
}
