//! `windrig verify`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::console::{Console, Outcome, UsageError, progress};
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
    /// What SESSION is a copy of. This also compares the corrections, unsealed files and your own files
    #[arg(long, value_name = "ORIGINAL")]
    against: Option<PathBuf>,
}

impl Arguments {
    /// Each session with its original. Those of a campaign are paired by name.
    fn pairs(self) -> Result<Vec<(PathBuf, Option<PathBuf>)>> {
        match (self.against, &self.sessions[..]) {
            (None, given) => Ok(Campaign::expand(given)?.into_iter().map(|folder| (folder, None)).collect()),
            (Some(original), [copy]) if Campaign::is_one(&original) => {
                let pair = |own: PathBuf| (copy.join(own.file_name().unwrap_or_default()), Some(own));
                Ok(Campaign::expand(&[original])?.into_iter().map(pair).collect())
            }
            (original, [copy]) => Ok(vec![(copy.clone(), original)]),
            _ => Err(UsageError(
                "--against compares one copy; give one session, or one folder of sessions".into(),
            )
            .into()),
        }
    }
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let (mut checked, mut errors) = (Vec::new(), Vec::new());
    for (folder, original) in arguments.pairs()? {
        let bar = progress(format_args!("Verifying {}", folder.display()));
        let verification = match original {
            Some(original) => Verification::against(&folder, &original, &bar),
            None => Verification::of(&folder, &bar),
        };
        match verification {
            Ok(verification) => checked.push(verification),
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    anyhow::ensure!(!checked.is_empty(), errors.join("\n"));
    let sound = errors.is_empty() && checked.iter().all(Verification::is_sound);
    let text: String = checked.iter().map(ToString::to_string).collect();
    let findings: Vec<_> = checked.iter().flat_map(windrig::assess::of_verification).collect();
    let value = json!({ "sound": sound, "sessions": checked, "errors": errors });
    let outcome = console.judged(&value, text + &errors.join("\n"), &findings)?;
    Ok(if errors.is_empty() { outcome } else { Outcome::Failed })
}
