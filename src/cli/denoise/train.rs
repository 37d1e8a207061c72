//! `windrig denoise train`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::{Channels, warn_of};
use crate::cli::console::{Console, Outcome, progress};
use windrig::denoise::{MAX_ATOMS, Model, Training, train};
use windrig::store::{StagedFile, starts_with};

const SOUND_EXTENSIONS: [&str; 8] = ["wav", "bwf", "rf64", "flac", "mp3", "ogg", "m4a", "mp4"];

/// Learn dictionaries of speech and noise, and the noise statistics
///
/// Record the noise with the microphones and gains that you will use. A few minutes of speech by
/// several talkers and two minutes of wind are enough; of more, a random 11 minutes are used.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Clean speech: sound files, or folders that are searched for them
    #[arg(long, value_name = "PATH", num_args = 1.., required = true)]
    speech: Vec<PathBuf>,
    /// Wind on both microphones, with no speech
    #[arg(long, value_name = "PAIR.wav")]
    noise: PathBuf,
    /// The dictionary file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    channels: Channels,
    /// Atoms in each of the three dictionaries
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_ATOMS as i64))]
    atoms: u16,
    /// Rounds of sparse coding and dictionary update
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rounds: u16,
    /// Decides the random choices; the same seed and files give the same dictionary
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { speech, noise, out, channels, atoms, rounds, seed } = arguments;
    let noise = channels.of(noise)?;
    let mut files = Vec::new();
    for path in speech {
        if path.is_dir() {
            let mut found = sound_files(&path).with_context(|| format!("cannot read {}", path.display()))?;
            // Wind that lies among the speech must not be learned as speech.
            let wind = noise.path.canonicalize().ok();
            found.retain(|file| wind.is_none() || file.canonicalize().ok() != wind);
            ensure!(
                !found.is_empty(),
                "{} holds no speech files ({})",
                path.display(),
                SOUND_EXTENSIONS.join(", ")
            );
            files.extend(found);
        } else {
            files.push(path);
        }
    }
    let staged = StagedFile::new(&out, |path| starts_with(path, Model::MARK))?;
    let training = Training { speech: files, noise, atoms: atoms.into(), rounds: rounds.into(), seed };
    let (model, learned) = train(&training, &progress("Training"))?;
    staged.commit_with(model.to_bytes())?;

    warn_of(&learned.warnings);
    let mut text = format!("Wrote {}:\n", out.display());
    for fit in &learned.dictionaries {
        writeln!(
            text,
            "  {}: {} atoms from {}, {:.1} in use per frame",
            fit.name, fit.atoms, fit.examples_s, fit.active_atoms
        )?;
    }
    console.of_sound(&learned, text, learned.cut_short)
}

/// The sound files in a folder and below, in order of name. Hidden ones, such as the `._` twins
/// that macOS leaves, are passed over.
fn sound_files(folder: &Path) -> Result<BTreeSet<PathBuf>, walkdir::Error> {
    let is_sound = |path: &Path| {
        path.extension().is_some_and(|own| SOUND_EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)))
    };
    let mut found = BTreeSet::new();
    for entry in
        WalkDir::new(folder).into_iter().filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden())
    {
        let entry = entry?;
        if !entry.file_type().is_dir() && is_sound(entry.path()) {
            found.insert(entry.into_path());
        }
    }
    Ok(found)
}
