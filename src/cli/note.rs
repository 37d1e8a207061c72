//! `windrig note`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::console::{Console, Outcome};
use super::times::parse_place;
use windrig::control::{Refusal, check_note};
use windrig::record::{Added, Annotation, annotate};
use windrig::session::names;
use windrig::units::{Seconds, clock};

/// Add a note to a running trip, or to the corrections of one that has ended
///
/// It returns once the note is on the disk. The trip needs no `--serve` for this.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The session's folder
    session: PathBuf,
    /// What to note, in quotes if it is several words
    #[arg(value_parser = parse_note)]
    text: String,
    /// The time that it is about, such as 1:38 [default: now, or the trip's end]
    #[arg(long, value_name = "TIME", value_parser = parse_place)]
    at: Option<Seconds>,
}

pub(super) fn parse_note(text: &str) -> Result<String, Refusal> {
    check_note(text).map(|()| text.to_owned())
}

pub(super) fn corrections_of(session: &Path) -> String {
    session.join(names::CORRECTIONS).display().to_string()
}

/// Runs the command.
pub fn run(Arguments { session, text, at }: Arguments, console: Console) -> Result<Outcome> {
    let added = annotate(&session, Annotation::Note { text, at })?;
    let told = match added {
        Added::Journal => "Noted in the running trip.".to_owned(),
        Added::Corrections { start_s, .. } => {
            format!("Noted at {} in {}.", clock(start_s), corrections_of(&session))
        }
    };
    console.result(&added, told)?;
    Ok(Outcome::Complete)
}
