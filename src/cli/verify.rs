//! `windrig verify`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::console::{Console, Outcome, progress};
use windrig::assess::Campaign;
use windrig::session::verify::Verification;

/// Check sessions' raw audio and logs against their checksums
///
/// Names each file that is damaged or missing, and then exits with 3. Files that were open at a
/// crash have no checksum: they are listed as unsealed, which is no failure.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Session folders, or folders of sessions
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<PathBuf>,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let (mut checked, mut errors) = (Vec::new(), Vec::new());
    for folder in Campaign::expand(&arguments.sessions)? {
        match Verification::of(&folder, &progress(format_args!("Verifying {}", folder.display()))) {
            Ok(verification) => checked.push(verification),
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    anyhow::ensure!(!checked.is_empty(), errors.join("\n"));
    let sound = errors.is_empty() && checked.iter().all(Verification::is_sound);
    let text: String = checked.iter().map(ToString::to_string).collect();
    console.result(
        &json!({ "sound": sound, "sessions": checked, "errors": errors }),
        text + &errors.join("\n"),
    )?;
    Ok(if errors.is_empty() { Outcome::lossy_if(!sound) } else { Outcome::Failed })
}
