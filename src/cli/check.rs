//! `windrig check`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::console::{Console, Outcome};
use super::record::parse_duration;
use windrig::profile::Profile;
use windrig::record::opening as rig;
use windrig::record::preflight::{self, Grade};
use windrig::stimulus::Programme;

/// Try the rig for a few seconds: one pass, warn or fail line for each item
///
/// Plays one burst, and turns the head a few degrees and back. `record` does the same first.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A profile file, or the name of a built-in profile
    profile: PathBuf,
    /// The planned trip, to weigh disk and battery against, such as 3h
    #[arg(long, value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Where the session will go, to try that disk
    #[arg(long, value_name = "SESSION", default_value = ".")]
    out: PathBuf,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let profile = rig::resolve(Profile::load(&arguments.profile)?)?;
    let unplayable = profile.playback.as_ref().and_then(|playback| Programme::load(playback).err());
    let mut findings: Vec<_> =
        unplayable.map(|error| Grade::Fail.of("stimulus", format!("{error:#}"))).into_iter().collect();
    match rig::open_what_is_there(&profile) {
        Ok((mut rig, of_opening)) => {
            let duration = arguments.duration.map(Into::into);
            findings.extend(of_opening);
            findings.extend(preflight::run(&mut rig, &profile, &arguments.out, duration)?.findings);
        }
        Err(error) => findings.push(Grade::Fail.of("devices", format!("{error:#}"))),
    }
    let failures = findings.iter().filter(|finding| finding.grade == Grade::Fail).count();
    let lines: String = findings.iter().map(|finding| format!("{finding}\n")).collect();
    let summary = match failures {
        0 => "Ready to record.".to_owned(),
        _ => format!("Not ready: {failures} of {} items failed.", findings.len()),
    };
    console.result(&json!({ "ready": failures == 0, "findings": findings }), lines + &summary)?;
    Ok(if failures == 0 { Outcome::Complete } else { Outcome::Failed })
}
