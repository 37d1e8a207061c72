//! The dictionary methods: joint sparse coding of one microphone or both, alternating with the
//! closed-form update of the transfer function.

use anyhow::Result;
use faer::Mat;
use rayon::prelude::*;
use realfft::num_complex::{Complex32, Complex64};

use super::covariance::{narrow, widen};
use super::sparse::{Coder, Round, System};
use super::spectrum::{BINS, Spectrum};
use super::survey::Survey;
use super::{Method, Model, Pair, Settings};
use crate::progress::Progress;

/// Frames that are solved together: enough for the matrix products to run at full speed.
const BATCH_FRAMES: usize = 64;
/// On scaled channels a real gain is near 1. Whitening gives wild ones where there is no speech,
/// and past this they would only spoil the arithmetic.
const MAX_TRANSFER_GAIN: f64 = 100.0;
/// The codes make up for most of a small error in a gain, so a least-squares step falls far short. The gain
/// goes so many steps further.
const FURTHER_STEPS: f64 = 3.0;
/// They cannot make up for a large error, so going further changes the gain by at most this share.
const FURTHEST_SHARE: f64 = 0.15;
/// Once the gains fit, the objective falls only by their growing while the speech fades. So later steps are plain.
const LONG_STEPS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Microphone {
    Acoustic,
    Contact,
}

impl<T> Pair<T> {
    fn of(&self, microphone: Microphone) -> &T {
        match microphone {
            Microphone::Acoustic => &self.acoustic,
            Microphone::Contact => &self.contact,
        }
    }
}

/// The sparse-coding problem of one recording.
pub(super) struct Fusion {
    system: System,
    microphones: Vec<Microphone>,
    /// The root of each channel's mean frame energy. Eta means nothing until both are divided by it.
    scale: Pair<f32>,
    lambda: f32,
    settings: Settings,
}

/// Some frames, separated.
pub(super) struct Separation {
    sources: Mat<Complex32>,
    /// The cost function, summed over the frames.
    pub objective: f64,
}

impl Fusion {
    pub fn new(model: &Model, survey: &Survey, settings: Settings) -> Self {
        let (shares, usual_lambda) = match settings.method {
            Method::Acoustic => (vec![(Microphone::Acoustic, 1.0)], 0.016),
            Method::Contact => (vec![(Microphone::Contact, 1.0)], 0.002),
            _ => {
                (vec![(Microphone::Acoustic, 1.0 - settings.eta), (Microphone::Contact, settings.eta)], 0.002)
            }
        };
        let weighted: Vec<_> =
            shares.iter().map(|&(one, share)| (share.sqrt(), model.noise.of(one))).collect();
        let energy = survey.whole.energy();
        let scale = |energy: f64| (energy.sqrt() as f32).max(1e-12);
        let mut fusion = Self {
            system: System::new(&model.speech, &weighted),
            microphones: shares.iter().map(|share| share.0).collect(),
            scale: Pair { acoustic: scale(energy.acoustic), contact: scale(energy.contact) },
            lambda: settings.lambda.unwrap_or(usual_lambda),
            settings,
        };
        if let Some(contact) = fusion.contact() {
            let rescale = f64::from(fusion.scale.acoustic / fusion.scale.contact);
            let initial = survey.transfer_function(&model.noise_covariance);
            fusion.system.transfers[contact] =
                initial.into_iter().map(|gain| bounded(gain * rescale)).collect();
        }
        fusion
    }

    fn contact(&self) -> Option<usize> {
        self.microphones.iter().position(|&microphone| microphone == Microphone::Contact)
    }

    /// The acoustic microphone alone has no transfer function to refine.
    fn rounds(&self) -> usize {
        if self.contact().is_some() { self.settings.rounds } else { 1 }
    }

    pub fn coder(&self) -> Result<Coder<'_>> {
        Coder::new(self.settings.solver, &self.system, self.lambda, Round::ONLY)
    }

    /// Alternates between coding `frames` and refining the transfer function, and returns the last coding.
    pub fn solve(&mut self, frames: &[Pair<Spectrum>], progress: &dyn Progress) -> Result<Vec<Separation>> {
        self.alternate(frames, self.rounds(), progress)
    }

    /// The same without the last coding, for when only the transfer function is wanted of `frames`.
    pub fn fit_transfer(&mut self, frames: &[Pair<Spectrum>], progress: &dyn Progress) -> Result<()> {
        self.alternate(frames, self.rounds() - 1, progress).map(drop)
    }

    fn alternate(
        &mut self,
        frames: &[Pair<Spectrum>],
        codings: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<Separation>> {
        progress.begin((codings * frames.len()) as u64);
        let mut states: Vec<_> = frames.chunks(BATCH_FRAMES).map(|batch| self.fresh_state(batch)).collect();
        let (count, mut separations) = (self.rounds(), Vec::new());
        for index in 0..codings {
            let coder = Coder::new(self.settings.solver, &self.system, self.lambda, Round { index, count })?;
            separations = (frames.par_chunks(BATCH_FRAMES).zip(&mut states))
                .map(|(batch, state)| self.separate_batch(&coder, batch, state))
                .inspect(|separation| progress.advance(separation.sources.ncols() as u64))
                .collect();
            if index + 1 < count {
                self.refine_transfer(frames, &separations, index < LONG_STEPS);
            }
        }
        Ok(separations)
    }

    /// Codes `frames` with the transfer function as it stands.
    pub fn separate(&self, coder: &Coder, frames: &[Pair<Spectrum>]) -> Vec<Separation> {
        (frames.par_chunks(BATCH_FRAMES))
            .map(|batch| self.separate_batch(coder, batch, &mut self.fresh_state(batch)))
            .collect()
    }

    /// The speech of each frame, at the acoustic microphone's level.
    pub fn speech(&self, separation: &Separation) -> Vec<Spectrum> {
        let sources = &separation.sources;
        let spectrum = |frame| std::array::from_fn(|bin| sources[(bin, frame)] * self.scale.acoustic);
        (0..sources.ncols()).map(spectrum).collect()
    }

    fn fresh_state(&self, batch: &[Pair<Spectrum>]) -> Mat<Complex32> {
        Mat::zeros(self.system.atoms(), batch.len())
    }

    fn separate_batch(
        &self,
        coder: &Coder,
        batch: &[Pair<Spectrum>],
        state: &mut Mat<Complex32>,
    ) -> Separation {
        let observed = self.system.observe(batch.len(), |frame, index, bin| {
            batch[frame].of(self.microphones[index])[bin] / self.scale.of(self.microphones[index])
        });
        let codes = coder.solve(&observed, state);
        Separation {
            sources: self.system.sources_of_sparse(&codes),
            objective: self.system.objective(&observed, &codes, self.lambda),
        }
    }

    /// In each bin, steps to or past the least-squares gain from the speech to the contact signal less its noise.
    fn refine_transfer(&mut self, frames: &[Pair<Spectrum>], separations: &[Separation], is_long: bool) {
        let Some(contact) = self.contact() else { return };
        let mut sums = vec![(Complex64::ZERO, 0.0); BINS];
        let columns = separations
            .iter()
            .flat_map(|one| (0..one.sources.ncols()).map(|at| one.sources.col_as_slice(at)));
        for (frame, sources) in frames.iter().zip(columns) {
            for (bin, (cross, power)) in sums.iter_mut().enumerate() {
                let heard = frame.contact[bin] / self.scale.contact - sources[(contact + 1) * BINS + bin];
                *cross += widen(heard * sources[bin].conj());
                *power += f64::from(sources[bin].norm_sqr());
            }
        }
        for (gain, (cross, power)) in self.system.transfers[contact].iter_mut().zip(sums) {
            if power > 0.0 {
                let fitted = cross / power;
                *gain = bounded(if is_long { beyond(widen(*gain), fitted) } else { fitted });
            }
        }
    }
}

/// Where a gain goes from `former`, if its least-squares value is `fitted`.
fn beyond(former: Complex64, fitted: Complex64) -> Complex64 {
    fitted + at_most((fitted - former) * FURTHER_STEPS, FURTHEST_SHARE * fitted.norm())
}

fn bounded(gain: Complex64) -> Complex32 {
    narrow(at_most(gain, MAX_TRANSFER_GAIN))
}

fn at_most(value: Complex64, size: f64) -> Complex64 {
    if value.norm() > size { value * (size / value.norm()) } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_goes_on_past_a_small_step_and_does_not_swing_after_a_wild_start() {
        let next = |former: f64, fitted: f64| beyond(former.into(), fitted.into()).re;
        assert!((next(2.0, 2.01) - 2.04).abs() < 1e-9);
        assert!((next(40.0, 2.0) - 1.7).abs() < 1e-9);
        assert_eq!(next(1.0, 0.0), 0.0);
    }
}
