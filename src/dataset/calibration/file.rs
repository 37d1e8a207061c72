//! `calibration.json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Calibration;
use crate::dataset::features::BANDS;
use crate::store::version;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    format_version: u32,
    bands_hz: Vec<u32>,
    /// For each session of the dataset, the session whose calibration it used.
    used: BTreeMap<String, String>,
    calibrations: Vec<Calibration>,
}

/// The calibrations in a file, or in the dataset at `path`.
pub fn read(path: &Path) -> Result<Vec<Calibration>> {
    let path = if path.is_dir() { &path.join(crate::dataset::names::CALIBRATION) } else { path };
    let remedy = "give the calibration.json of a dataset, as `windrig dataset` wrote it";
    let contents: Contents =
        version::parse(&crate::store::text::read(path)?, path, "calibration", FORMAT_VERSION, remedy)?;
    let sound = |calibration: &Calibration| {
        calibration.has_enough_calm()
            && calibration.mics.iter().enumerate().all(|(index, own)| {
                own.mic.index() == index && own.gains.iter().all(|gain| (1e-9..1e9).contains(gain))
            })
    };
    ensure!(
        contents.bands_hz == BANDS && contents.calibrations.iter().all(sound),
        "{} has impossible bands, microphones, gains or calm; {remedy}",
        path.display()
    );
    Ok(contents.calibrations)
}

/// Writes the calibrations that the named sessions used.
pub fn write(path: &Path, used: &[(&str, &Calibration)]) -> Result<()> {
    let distinct: BTreeMap<_, _> = used.iter().map(|&(_, one)| ((&one.session, &one.id), one)).collect();
    let contents = Contents {
        format_version: FORMAT_VERSION,
        bands_hz: BANDS.to_vec(),
        used: used.iter().map(|(name, one)| ((*name).to_owned(), one.session.clone())).collect(),
        calibrations: distinct.into_values().cloned().collect(),
    };
    std::fs::write(path, serde_json::to_string_pretty(&contents)? + "\n")
        .with_context(|| format!("cannot write {}", path.display()))
}
