//! `windrig check`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::console::{Console, Outcome};
use super::record::parse_duration;
use windrig::profile::Profile;
use windrig::record::preflight::Grade;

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
    let Arguments { profile, duration, out } = arguments;
    let items = windrig::record::check(Profile::load(&profile)?, &out, duration.map(Into::into))?;
    let failures = items.iter().filter(|item| item.grade == Grade::Fail).count();
    let lines: String = items.iter().map(|item| format!("{item}\n")).collect();
    let summary = match failures {
        0 => "Ready to record.".to_owned(),
        _ => format!("Not ready: {failures} of {} items failed.", items.len()),
    };
    console.result(&json!({ "ready": failures == 0, "findings": items }), lines + &summary)?;
    Ok(if failures == 0 { Outcome::Complete } else { Outcome::Failed })
}
