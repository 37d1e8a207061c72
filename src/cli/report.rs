//! `windrig report`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::Serialize;

use super::console::{Console, Outcome, progress};
use windrig::align::ensure_aligned;
use windrig::assess::Campaign;
use windrig::assess::CampaignVerdict;
use windrig::assess::Timeline;
use windrig::report::page::was_made_by;
use windrig::report::trip::{self, Position};
use windrig::session::{Session, names};
use windrig::store::StagedFile;
use windrig::store::printable;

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
        .chain(verdict.left_out.iter().map(|why| format!("Left out: {why}")))
        .chain(unaligned.iter().cloned())
        .chain([format!("Wrote {}", file.display())]);
    console.result(&written, lines.map(|line| printable(&line) + "\n").collect::<String>())?;
    Ok(Outcome::lossy_if(verdict.lost_data || !unaligned.is_empty()))
}

/// Writes the page for sessions or campaigns, and prints nothing.
pub(super) fn write(given: &[PathBuf], out: Option<&Path>, position: Position) -> Result<Written> {
    let (mut campaign, mut unaligned) = gather(given)?;
    let file = match (out, given) {
        (Some(file), _) => file.to_owned(),
        (None, [only]) => only.join(names::REPORT),
        (None, _) => beside(&campaign.sessions[0].folder)?,
    };
    campaign.prefer_real();
    let staged = StagedFile::new(&file, |path| was_made_by(path, trip::COMMAND))?;

    let mut timelines = Vec::new();
    for session in &campaign.sessions {
        timelines.push(
            match ensure_aligned(session, &progress(format_args!("Aligning {}", session.name()))) {
                Ok(aligned) => Timeline::aligned(session, aligned),
                // The logs are all the more worth seeing when something is wrong with the audio.
                Err(error) => {
                    unaligned.push(format!("{} is shown from its logs alone: {error:#}", session.name()));
                    Timeline::logged(session)?
                }
            },
        );
    }
    let verdict =
        CampaignVerdict::on(&timelines, campaign.left_out.clone()).context("there is no session")?;
    staged.commit_with(trip::render(&timelines, &verdict, position, &progress("Reporting"))?)?;
    Ok(Written { file, unaligned, verdict })
}

/// The sessions, and why any could not be read. One such must not hide the rest of its campaign.
pub(super) fn gather(given: &[PathBuf]) -> Result<(Campaign, Vec<String>)> {
    let (mut campaign, mut unread) = (Campaign::default(), Vec::new());
    // `campaign/*` also brings the files that lie beside the sessions, such as the last report.
    let has_folder = given.iter().any(|path| path.is_dir());
    for path in given.iter().filter(|path| !(has_folder && path.is_file())) {
        for folder in Campaign::expand(std::slice::from_ref(path))? {
            match Session::open(&folder) {
                Ok(session) => campaign.add(session),
                Err(error) if folder == *path => return Err(error),
                Err(error) => {
                    let name = folder.file_name().unwrap_or_default().display();
                    campaign.left_out.push(format!("{name} cannot be read"));
                    unread.push(format!("{error:#}"));
                }
            }
        }
    }
    ensure!(!campaign.sessions.is_empty(), "no session can be read: {}", unread.join("; "));
    Ok((campaign, unread))
}

fn beside(session: &Path) -> Result<PathBuf> {
    Ok(if session.file_name().is_some() { session.to_owned() } else { session.canonicalize()? }
        .with_file_name(names::REPORT))
}
