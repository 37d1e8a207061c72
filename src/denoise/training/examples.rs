//! A fair sample of the frames of any amount of sound, in bounded memory.

use faer::Mat;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use realfft::num_complex::Complex32;

use crate::denoise::spectrum::{BINS, Spectrum, energy};

/// About eleven minutes, in 82 MB.
const MAX_EXAMPLES: usize = 40_000;
/// A frame with less of its file's mean energy is a pause.
const MIN_ENERGY_SHARE: f64 = 0.01;

#[derive(Default)]
pub(super) struct Examples {
    /// Each with the number of its file.
    kept: Vec<(usize, Spectrum)>,
    offered: usize,
    /// The mean frame energy of each finished file.
    file_energies: Vec<f64>,
    open_energy: f64,
    open_frames: usize,
}

impl Examples {
    /// Every frame that is not digital silence has the same chance of being kept.
    pub fn offer(&mut self, spectrum: &Spectrum, random: &mut ChaCha8Rng) {
        let energy = energy(spectrum);
        if energy == 0.0 {
            return;
        }
        self.open_energy += energy;
        self.open_frames += 1;
        self.offered += 1;
        let example = (self.file_energies.len(), *spectrum);
        if self.kept.len() < MAX_EXAMPLES {
            self.kept.push(example);
        } else if let Some(place) = self.kept.get_mut(random.random_range(0..self.offered)) {
            *place = example;
        }
    }

    pub fn end_file(&mut self) {
        self.file_energies.push(self.open_energy / self.open_frames.max(1) as f64);
        (self.open_energy, self.open_frames) = (0.0, 0);
    }

    /// A column for each frame that is no pause, with every file scaled to a mean energy of 1.
    pub fn into_scaled(mut self) -> Mat<Complex32> {
        self.kept.retain(|(file, spectrum)| energy(spectrum) >= MIN_ENERGY_SHARE * self.file_energies[*file]);
        let scales: Vec<_> = self.file_energies.iter().map(|energy| energy.sqrt() as f32).collect();
        Mat::from_fn(BINS, self.kept.len(), |bin, column| {
            self.kept[column].1[bin] / scales[self.kept[column].0]
        })
    }
}
