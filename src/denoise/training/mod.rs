//! Learning the three dictionaries and the noise statistics.

mod active_set;
mod examples;
mod optimal_directions;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::covariance::CovarianceSums;
use super::lag::Lag;
use super::spectrum::duration_of;
use super::{Model, Pair, PairFile, input};
use crate::audio::LengthFault;
use crate::progress::{Progress, Silent};
use crate::units::{Channel, Seconds};
use examples::Examples;

/// With less than a second there are no statistics to speak of.
const MIN_EXAMPLES: usize = 60;

/// What to learn from, and how much.
#[derive(Clone, Debug)]
pub struct Training {
    /// Files of clean speech. The first channel of each is used.
    pub speech: Vec<PathBuf>,
    /// Wind on both microphones, with no speech.
    pub noise: PairFile,
    /// The size of each dictionary.
    pub atoms: usize,
    /// How often coding and the dictionary update alternate.
    pub rounds: usize,
    /// Decides the examples that are drawn, and the first atoms.
    pub seed: u64,
}

/// How one dictionary turned out.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    pub name: &'static str,
    pub atoms: usize,
    /// How much sound it learned from.
    pub examples_s: Seconds,
    /// The mean number of atoms in an example's code.
    pub active_atoms: f64,
    /// The mean of the cost function, in each round.
    pub objectives: Vec<f64>,
}

/// What a training did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Learned {
    /// Speech, acoustic noise and contact noise.
    pub dictionaries: Vec<Fit>,
    /// Whether a file holds less than its header states.
    pub cut_short: bool,
    /// What the user should look into.
    pub warnings: Vec<String>,
}

impl Learned {
    fn note(&mut self, path: &std::path::Path, fault: Option<LengthFault>) {
        self.warnings.extend(fault.map(|fault| format!("{}: {fault}", path.display())));
        self.cut_short |= fault.is_some_and(LengthFault::is_loss);
    }
}

/// Learns a model. The same files and seed give the same one.
pub fn train(training: &Training, progress: &dyn Progress) -> Result<(Model, Learned)> {
    let random = &mut ChaCha8Rng::seed_from_u64(training.seed);
    let mut learned = Learned::default();
    progress.stage("reading");
    let (noise, statistics) =
        read_noise(&training.noise, random, &mut learned, progress).context("--noise")?;
    let speech = read_speech(&training.speech, random, &mut learned, progress).context("--speech")?;

    let sets = [("speech", speech), ("acoustic noise", noise.acoustic), ("contact noise", noise.contact)]
        .map(|(name, examples)| (name, examples.into_scaled()));
    for (name, examples) in &sets {
        let found = duration_of(examples.ncols());
        ensure!(
            examples.ncols() >= MIN_EXAMPLES,
            "there is only {found} of {name}; give at least a second, and two minutes if you can"
        );
        if examples.ncols() < training.atoms {
            learned.warnings.push(format!(
                "{found} of {name} is enough for only {} atoms; give two minutes if you can",
                examples.ncols()
            ));
        }
    }
    progress.begin(sets.iter().map(|set| (set.1.ncols() * training.rounds) as u64).sum());
    let [speech, acoustic, contact] = sets.map(|(name, examples)| {
        progress.stage(name);
        let (atoms, fit) = optimal_directions::learn(name, &examples, training, random, progress)?;
        learned.dictionaries.push(fit);
        anyhow::Ok(atoms)
    });
    let noise = Pair { acoustic: acoustic?, contact: contact? };
    Ok((Model { speech: speech?, noise, noise_covariance: statistics.mean() }, learned))
}

fn read_noise(
    file: &PairFile,
    random: &mut ChaCha8Rng,
    learned: &mut Learned,
    progress: &dyn Progress,
) -> Result<(Pair<Examples>, CovarianceSums)> {
    let (mut examples, mut statistics) = (Pair::<Examples>::default(), CovarianceSums::default());
    let facts = file.read(Lag(0), progress, |block| {
        for frame in block.pairs() {
            statistics.add(&frame);
            examples.acoustic.offer(&frame.acoustic, random);
            examples.contact.offer(&frame.contact, random);
        }
        Ok(())
    })?;
    file.check_alive(&facts, Pair { acoustic: true, contact: true }, "")?;
    ensure!(
        !statistics.are_copies(),
        "both channels of {} hold the same mono signal; give a recording of both microphones",
        file.path.display()
    );
    examples.acoustic.end_file();
    examples.contact.end_file();
    learned.note(&file.path, facts.length_fault);
    Ok((examples, statistics))
}

fn read_speech(
    files: &[PathBuf],
    random: &mut ChaCha8Rng,
    learned: &mut Learned,
    progress: &dyn Progress,
) -> Result<Examples> {
    let mut examples = Examples::default();
    progress.begin(files.len() as u64);
    for (index, path) in files.iter().enumerate() {
        progress.reach(index as u64);
        let facts = input::read(path, &[(Channel::from_index(0), Lag(0))], &Silent, |block| {
            block.spectra[0].iter().for_each(|spectrum| examples.offer(spectrum, random));
            Ok(())
        })?;
        ensure!(!facts.silent[0], "channel 1 of {} is silent; leave the file out", path.display());
        examples.end_file();
        learned.note(path, facts.length_fault);
    }
    Ok(examples)
}
