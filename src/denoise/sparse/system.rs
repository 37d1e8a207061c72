//! The matrix `M` that turns a code into what the microphones hear, kept in its blocks.
//!
//! Each microphone hears the one speech dictionary through a gain for each bin, and a noise
//! dictionary of its own. With two, `M = [g₁ D_X, w₁ D₁, 0; g₂ D_X, 0, w₂ D₂]`. Applying the gains
//! after `D_X` takes half the work of the dense matrix.

use faer::Mat;
use realfft::num_complex::{Complex32, Complex64};

use super::shortlist::Shortlist;
use super::{add_product, product};
use crate::denoise::covariance::widen;
use crate::denoise::spectrum::energy;

pub(super) struct Dictionary {
    pub atoms: Mat<Complex32>,
    /// Stored, so that no product has to transpose it.
    adjoint: Mat<Complex32>,
    /// `D Dᴴ`.
    outer: Mat<Complex32>,
    /// Where its coefficients begin in a code.
    pub offset: usize,
}

/// Matrices hold a frame in each column. An *observation* stacks the microphones' weighted
/// spectra, and *sources* stack the spectra of the speech and of each microphone's noise.
pub(in crate::denoise) struct System {
    /// Speech, then each microphone's noise.
    pub(super) dictionaries: Vec<Dictionary>,
    weights: Vec<f32>,
    /// For each microphone, from the speech to it in each bin. They start as 1.
    pub transfers: Vec<Vec<Complex32>>,
    pub(super) bins: usize,
}

impl System {
    /// `microphones` gives the weight and the noise dictionary of each.
    pub fn new(speech: &Mat<Complex32>, microphones: &[(f32, &Mat<Complex32>)]) -> Self {
        let (mut dictionaries, mut offset) = (Vec::new(), 0);
        for atoms in std::iter::once(speech).chain(microphones.iter().map(|microphone| microphone.1)) {
            let adjoint = atoms.adjoint().to_owned();
            let outer = product(atoms.as_ref(), adjoint.as_ref());
            dictionaries.push(Dictionary { atoms: atoms.clone(), adjoint, outer, offset });
            offset += atoms.ncols();
        }
        let bins = speech.nrows();
        Self {
            dictionaries,
            weights: microphones.iter().map(|microphone| microphone.0).collect(),
            transfers: vec![vec![Complex32::ONE; bins]; microphones.len()],
            bins,
        }
    }

    /// The length of a code.
    pub fn atoms(&self) -> usize {
        self.dictionaries.iter().map(|dictionary| dictionary.atoms.ncols()).sum()
    }

    /// The observation of `frames` frames, from the value at (frame, microphone, bin).
    pub fn observe(&self, frames: usize, value: impl Fn(usize, usize, usize) -> Complex32) -> Mat<Complex32> {
        let mut observed = Mat::zeros(self.weights.len() * self.bins, frames);
        for frame in 0..frames {
            for (microphone, spectrum) in observed.col_as_slice_mut(frame).chunks_mut(self.bins).enumerate() {
                for (bin, out) in spectrum.iter_mut().enumerate() {
                    *out = value(frame, microphone, bin) * self.weights[microphone];
                }
            }
        }
        observed
    }

    /// What each dictionary makes of its part of the codes.
    pub fn sources(&self, codes: &Mat<Complex32>) -> Mat<Complex32> {
        let mut sources = Mat::zeros(self.dictionaries.len() * self.bins, codes.ncols());
        for (index, Dictionary { atoms, offset, .. }) in self.dictionaries.iter().enumerate() {
            let own = codes.subrows(*offset, atoms.ncols());
            add_product(sources.subrows_mut(index * self.bins, self.bins), 1.0, atoms.as_ref(), own);
        }
        sources
    }

    /// The same for codes that are mostly zeros, where adding the atoms in use beats a matrix product.
    pub fn sources_of_sparse(&self, codes: &Mat<Complex32>) -> Mat<Complex32> {
        Shortlist::of(self, codes, 0.0, 0.0).sources()
    }

    /// The observation that the sources add up to.
    pub fn mix(&self, sources: &Mat<Complex32>) -> Mat<Complex32> {
        let mut mixed = Mat::zeros(self.weights.len() * self.bins, sources.ncols());
        for frame in 0..sources.ncols() {
            let (speech, noises) = sources.col_as_slice(frame).split_at(self.bins);
            let microphones =
                mixed.col_as_slice_mut(frame).chunks_mut(self.bins).zip(noises.chunks(self.bins));
            for ((mixed, noise), (transfer, weight)) in
                microphones.zip(self.transfers.iter().zip(&self.weights))
            {
                for (((out, noise), gain), speech) in mixed.iter_mut().zip(noise).zip(transfer).zip(speech) {
                    *out = (gain * speech + noise) * weight;
                }
            }
        }
        mixed
    }

    /// The adjoint of [`Self::mix`]: how an observation pulls on each source.
    pub fn unmix(&self, observed: &Mat<Complex32>) -> Mat<Complex32> {
        let mut sources = Mat::zeros(self.dictionaries.len() * self.bins, observed.ncols());
        for frame in 0..observed.ncols() {
            let (speech, noises) = sources.col_as_slice_mut(frame).split_at_mut(self.bins);
            let microphones =
                observed.col_as_slice(frame).chunks(self.bins).zip(noises.chunks_mut(self.bins));
            for ((heard, noise), (transfer, weight)) in
                microphones.zip(self.transfers.iter().zip(&self.weights))
            {
                noise.iter_mut().zip(heard).for_each(|(noise, heard)| *noise = heard * weight);
                for ((speech, gain), noise) in speech.iter_mut().zip(transfer).zip(&*noise) {
                    *speech += gain.conj() * noise;
                }
            }
        }
        sources
    }

    /// `codes += scale × Mᴴ residual`.
    pub fn add_adjoint(&self, codes: &mut Mat<Complex32>, scale: f32, residual: &Mat<Complex32>) {
        let pulls = self.unmix(residual);
        for (index, Dictionary { adjoint, offset, .. }) in self.dictionaries.iter().enumerate() {
            let pull = pulls.subrows(index * self.bins, self.bins);
            add_product(codes.subrows_mut(*offset, adjoint.nrows()), scale, adjoint.as_ref(), pull);
        }
    }

    /// `M Mᴴ`.
    pub fn outer(&self) -> Mat<Complex64> {
        let place = |row: usize| (row / self.bins, row % self.bins);
        let gain =
            |microphone: usize, bin: usize| widen(self.transfers[microphone][bin] * self.weights[microphone]);
        let size = self.weights.len() * self.bins;
        Mat::from_fn(size, size, |row, column| {
            let ((one, i), (other, j)) = (place(row), place(column));
            let noise = if one == other { self.weights[one].powi(2) } else { 0.0 };
            gain(one, i) * gain(other, j).conj() * widen(self.dictionaries[0].outer[(i, j)])
                + widen(self.dictionaries[one + 1].outer[(i, j)] * noise)
        })
    }

    /// `|y - M c|² + λ Σ|c|`, summed over the frames.
    pub fn objective(&self, observed: &Mat<Complex32>, codes: &Mat<Complex32>, lambda: f32) -> f64 {
        let residual = observed - self.mix(&self.sources_of_sparse(codes));
        let frame_cost = |frame| {
            let length: f32 = codes.col_as_slice(frame).iter().map(|value| value.norm_sqr().sqrt()).sum();
            energy(residual.col_as_slice(frame)) + f64::from(lambda * length)
        };
        (0..codes.ncols()).map(frame_cost).sum()
    }
}
