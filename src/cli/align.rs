//! `windrig align`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::console::{Console, Outcome, UsageError, progress, say};
use windrig::align::{Summary, align_files, align_session};
use windrig::session::Session;

/// Put all microphones, the wind and the head angle on one timeline
///
/// For sessions, finds the sync bursts, corrects each recorder's drift and lost frames, and writes
/// SESSION/aligned. With --out, does the same for plain recordings of one scene, which need no
/// bursts; the first file is the reference.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "windrig align <SESSION>...\n       windrig align <REFERENCE> <OTHER>... --out <DIR>"
)]
pub struct Arguments {
    /// Session folders, or sound files
    #[arg(required = true, value_name = "SESSION|FILE")]
    inputs: Vec<PathBuf>,
    /// The folder for aligned sound files
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// Runs the command.
pub fn run(Arguments { inputs, out }: Arguments, console: Console) -> Result<Outcome> {
    let usage = |message: &str| Err(UsageError(message.to_owned()).into());
    match (out, inputs.as_slice()) {
        (Some(_), _) if inputs.iter().any(|input| input.is_dir()) => {
            usage("--out is for sound files; a session is aligned into its own folder, so leave --out off")
        }
        (Some(out), [reference, others @ ..]) if !others.is_empty() => {
            let summary = align_files(reference, others, &out, &progress("align"))?;
            console.result(&summary, &summary)?;
            Ok(Outcome::lossy_if(summary.lost_data))
        }
        (Some(_), _) => {
            usage("give the reference file and at least one other: windrig align A.wav B.wav --out DIR")
        }
        (None, _) if inputs.iter().any(|input| input.is_file()) => {
            usage("sound files need a folder for the result: windrig align A.wav B.wav --out DIR")
        }
        (None, _) => sessions(&inputs, console),
    }
}

/// One session that cannot be aligned does not hold up the others.
fn sessions(folders: &[PathBuf], console: Console) -> Result<Outcome> {
    let mut summaries: Vec<Summary> = Vec::new();
    for folder in folders {
        match Session::open(folder).and_then(|session| align_session(&session, &progress(session.name()))) {
            Ok(summary) => summaries.push(summary),
            Err(error) if folders.len() == 1 => return Err(error),
            Err(error) => say(format_args!("error: {}: {error:#}", folder.display())),
        }
    }
    let text: Vec<String> = summaries.iter().map(Summary::to_string).collect();
    console.result(&serde_json::json!({ "sessions": summaries }), text.concat())?;
    if summaries.len() < folders.len() {
        bail!("{} of {} sessions could not be aligned", folders.len() - summaries.len(), folders.len());
    }
    Ok(Outcome::lossy_if(summaries.iter().any(|summary| summary.lost_data)))
}
