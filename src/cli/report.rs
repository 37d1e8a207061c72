//! `windrig report`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use super::console::{Console, Outcome, progress};
use windrig::assess::Campaign;
use windrig::assess::CampaignVerdict;
use windrig::assess::Timeline;
use windrig::report::page::was_made_by;
use windrig::report::trip::{self, Position};
use windrig::session::names;
use windrig::store::StagedFile;
use windrig::store::printable;
use windrig::{assess, wording};

/// Show a session or a campaign on one self-contained HTML page
///
/// Aligns first where that is needed. The page opens with no network. Exits with 3 if data was
/// lost or could not be aligned.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Session folders, or a folder of sessions; several make one page for the campaign
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<PathBuf>,
    /// The page [default: report.html in the session, or beside the sessions of a campaign]
    #[arg(long, value_name = "FILE.html", value_parser = PathBufValueParser::new().try_map(page_name))]
    out: Option<PathBuf>,
    /// Put the GNSS position on the page, for anyone who gets the page to see
    #[arg(long)]
    position: bool,
}

fn page_name(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_page = path.extension().is_none_or(|own| own.to_string_lossy().to_lowercase().starts_with("htm"));
    is_page
        .then_some(path)
        .ok_or("the report is HTML, so end its name in .html; a browser can print it as PDF")
}

/// A page that was written.
#[derive(Debug, Serialize)]
pub(super) struct Written {
    /// Where it is.
    #[serde(serialize_with = "windrig::store::lossy_path")]
    pub file: PathBuf,
    /// Why sessions could not be read, or could not be aligned and so are shown from their logs alone.
    pub unaligned: Vec<String>,
    /// What it says first.
    #[serde(flatten)]
    pub verdict: CampaignVerdict,
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let position = if arguments.position { Position::Shown } else { Position::Withheld };
    let written = write(&arguments.sessions, arguments.out.as_deref(), position)?;
    let Written { file, unaligned, verdict } = &written;
    let lines = (verdict.sessions.iter().map(|own| format!("{}: {}", own.session, own.headline())))
        .chain(wording::lines(&verdict.findings))
        .chain(verdict.left_out.iter().map(|why| format!("Left out: {why}")))
        .chain(unaligned.iter().cloned())
        .chain([format!("Wrote {}", file.display())]);
    console.result(&written, lines.map(|line| printable(&line) + "\n").collect::<String>())?;
    Ok(Outcome::of(&verdict.findings))
}

/// Writes the page for sessions or campaigns, and prints nothing.
pub(super) fn write(given: &[PathBuf], out: Option<&Path>, position: Position) -> Result<Written> {
    let campaign = Campaign::gather(given)?;
    let file = match (out, given) {
        (Some(file), _) => file.to_owned(),
        (None, [only]) => only.join(names::REPORT),
        (None, _) => beside(&campaign.sessions[0].folder)?,
    };
    let staged = StagedFile::new(&file, |path| was_made_by(path, trip::COMMAND))?;

    let (timelines, unaligned) = timelines(&campaign)?;
    let verdict = CampaignVerdict::on(&timelines, &campaign).context("there is no session")?;
    staged.commit_with(trip::render(&timelines, &verdict, position, &progress("Reporting"))?)?;
    Ok(Written { file, unaligned, verdict })
}

/// Each session's timeline, aligned first if need be, and why any could not be read or aligned.
pub(super) fn timelines(campaign: &Campaign) -> Result<(Vec<Timeline<'_>>, Vec<String>)> {
    let (mut timelines, mut errors) =
        (Vec::new(), Vec::from_iter(campaign.unreadable.iter().map(|own| own.1.clone())));
    for session in &campaign.sessions {
        let prepared = assess::prepare(session, &progress(format_args!("Aligning {}", session.name())));
        // The logs are all the more worth seeing when something is wrong with the audio.
        timelines.push(prepared.or_else(|error| {
            errors.push(format!("{} is shown from its logs alone: {error:#}", session.name()));
            Timeline::not_aligned(session)
        })?);
    }
    Ok((timelines, errors))
}

fn beside(session: &Path) -> Result<PathBuf> {
    Ok(if session.file_name().is_some() { session.to_owned() } else { session.canonicalize()? }
        .with_file_name(names::REPORT))
}
