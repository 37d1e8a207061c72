//! The few atoms that each frame uses or is about to use, and products with those alone.

use std::mem::take;
use std::ops::Range;

use faer::Mat;
use pulp::{Arch, Simd, WithSimd};
use realfft::num_complex::Complex32;

use super::kernels::{add_terms, inner_products};
use super::{System, shrink};

/// So many atoms stay in the cache while every frame takes what it needs of them.
const TILE: usize = 128;
/// So many atoms' sums fit the registers.
const SWEEP: usize = 4;

/// One atom in one frame.
struct Entry {
    /// Within its dictionary.
    atom: usize,
    code: Complex32,
    state: Complex32,
}

/// A frame's entries from one tile.
struct Group {
    frame: usize,
    entries: Range<usize>,
}

pub(super) struct Shortlist<'a> {
    system: &'a System,
    frames: usize,
    threshold: f32,
    /// For each dictionary.
    groups: Vec<Vec<Group>>,
    entries: Vec<Entry>,
}

impl<'a> Shortlist<'a> {
    /// The entries of `state` that are larger than `least`. A code is a state shrunk by `threshold`.
    pub fn of(system: &'a System, state: &Mat<Complex32>, least: f32, threshold: f32) -> Self {
        let (mut groups, mut entries) = (Vec::new(), Vec::new());
        let mut chosen = [0; TILE];
        for own in &system.dictionaries {
            let mut own_groups = Vec::new();
            for first in (0..own.atoms.ncols()).step_by(TILE) {
                for frame in 0..state.ncols() {
                    let values = &state.col_as_slice(frame)[own.offset..][..own.atoms.ncols()];
                    let (start, mut count) = (entries.len(), 0);
                    for (atom, value) in (first..first + TILE).zip(&values[first..]) {
                        // A branch here would be guessed wrong too often.
                        chosen[count] = atom;
                        count += usize::from(value.norm_sqr() > least * least);
                    }
                    let entry = |&atom: &usize| Entry {
                        atom,
                        state: values[atom],
                        code: shrink(values[atom], threshold),
                    };
                    entries.extend(chosen[..count].iter().map(entry));
                    own_groups.push(Group { frame, entries: start..entries.len() });
                }
            }
            groups.push(own_groups);
        }
        Self { system, frames: state.ncols(), threshold, groups, entries }
    }

    /// What each dictionary makes of its codes.
    pub fn sources(&self) -> Mat<Complex32> {
        let System { dictionaries, bins, .. } = self.system;
        let mut sources = Mat::zeros(dictionaries.len() * bins, self.frames);
        let mut parts = [(); 2].map(|()| Mat::zeros(*bins, self.frames));
        for (index, (own, groups)) in dictionaries.iter().zip(&self.groups).enumerate() {
            Arch::new().dispatch(Summing {
                atoms: &own.atoms,
                groups,
                entries: &self.entries,
                parts: &mut parts,
            });
            let [direct, turned] = &mut parts;
            for frame in 0..self.frames {
                let source = &mut sources.col_as_slice_mut(frame)[index * bins..][..*bins];
                let parts = direct.col_as_slice_mut(frame).iter_mut().zip(turned.col_as_slice_mut(frame));
                for (sum, (direct, turned)) in source.iter_mut().zip(parts) {
                    *sum = take(direct) - quarter_back(take(turned));
                }
            }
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
        let mut parts = [(); 2].map(|()| Mat::zeros(*bins, self.frames));
        for (index, (own, groups)) in dictionaries.iter().zip(&self.groups).enumerate() {
            let [direct, turned] = &mut parts;
            for frame in 0..self.frames {
                let pull = &pulls.col_as_slice(frame)[index * bins..][..*bins];
                direct.col_as_slice_mut(frame).copy_from_slice(pull);
                turned
                    .col_as_slice_mut(frame)
                    .iter_mut()
                    .zip(pull)
                    .for_each(|(out, &pull)| *out = quarter_back(pull));
            }
            Arch::new().dispatch(Pulling {
                atoms: &own.atoms,
                groups,
                entries: &mut self.entries,
                parts: &parts,
            });
        }
        self.entries
            .iter_mut()
            .for_each(|entry| entry.code = shrink(entry.state + entry.code, self.threshold));
    }

    /// Puts the states back where they came from.
    pub fn store(self, state: &mut Mat<Complex32>) {
        for (dictionary, groups) in self.system.dictionaries.iter().zip(self.groups) {
            for group in groups {
                let own = &mut state.col_as_slice_mut(group.frame)[dictionary.offset..];
                self.entries[group.entries].iter().for_each(|entry| own[entry.atom] = entry.state);
            }
        }
    }
}

/// `-i value`.
#[inline(always)]
fn quarter_back(value: Complex32) -> Complex32 {
    Complex32::new(value.im, -value.re)
}

/// Adds up one dictionary's atoms by their codes.
struct Summing<'a> {
    atoms: &'a Mat<Complex32>,
    groups: &'a [Group],
    entries: &'a [Entry],
    parts: &'a mut [Mat<Complex32>; 2],
}

impl WithSimd for Summing<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let [direct, turned] = self.parts;
        let mut terms = [(Complex32::ZERO, &[][..]); TILE];
        for group in self.groups {
            let mut count = 0;
            for entry in &self.entries[group.entries.clone()] {
                // A branch here would be guessed wrong too often.
                terms[count] = (entry.code, self.atoms.col_as_slice(entry.atom));
                count += usize::from(entry.code.norm_sqr() > 0.0);
            }
            let (direct, turned) =
                (direct.col_as_slice_mut(group.frame), turned.col_as_slice_mut(group.frame));
            let (sweeps, rest) = terms[..count].as_chunks::<SWEEP>();
            for &terms in sweeps {
                add_terms(simd, [direct, turned], terms);
            }
            for &term in rest {
                add_terms(simd, [direct, turned], [term]);
            }
        }
    }
}

/// Leaves in each code of one dictionary how its frame pulls on its atom.
struct Pulling<'a> {
    atoms: &'a Mat<Complex32>,
    groups: &'a [Group],
    entries: &'a mut [Entry],
    parts: &'a [Mat<Complex32>; 2],
}

impl WithSimd for Pulling<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for group in self.groups {
            let pull = [self.parts[0].col_as_slice(group.frame), self.parts[1].col_as_slice(group.frame)];
            for entries in self.entries[group.entries.clone()].chunks_mut(SWEEP) {
                let mut atoms = [self.atoms.col_as_slice(entries[0].atom); SWEEP];
                for (atom, entry) in atoms.iter_mut().zip(&*entries) {
                    *atom = self.atoms.col_as_slice(entry.atom);
                }
                for (entry, product) in entries.iter_mut().zip(inner_products(simd, atoms, pull)) {
                    entry.code = product;
                }
            }
        }
    }
}
