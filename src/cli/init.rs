//! `windrig init`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::console::{Console, Outcome};
use windrig::profile::{BUILT_IN, built_in};
use windrig::store::StagedFile;

/// Write a commented profile, to edit for your rig
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(default_value = "rig.toml")]
    file: PathBuf,
    /// The built-in profile to start from
    #[arg(long, value_name = "NAME", default_value = "rooftop",
          value_parser = PossibleValuesParser::new(BUILT_IN.iter().map(|profile| profile.0)))]
    from: String,
}

/// Runs the command.
pub fn run(Arguments { file, from }: Arguments, console: Console) -> Result<Outcome> {
    let text = built_in(&from).with_context(|| format!("there is no built-in profile `{from}`"))?;
    let is_unedited = |file: &Path| {
        fs::read_to_string(file).is_ok_and(|text| BUILT_IN.iter().any(|profile| profile.1 == text))
    };
    StagedFile::new(&file, is_unedited)?.commit_with(text)?;
    let advice = format!(
        "Wrote {}. Edit it (`windrig devices` lists what is connected), then try it with `windrig check`.",
        file.display()
    );
    console.result(&json!({ "file": file.to_string_lossy(), "from": from }), advice)?;
    Ok(Outcome::Complete)
}
