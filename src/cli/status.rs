//! `windrig status`.

use std::fmt;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::console::{Console, Outcome, say};
use windrig::assess::Campaign;
use windrig::assess::CampaignVerdict;
use windrig::assess::State;
use windrig::assess::Verdict;
use windrig::session::Session;
use windrig::store::printable;
use windrig::units::clock;

const FOLLOW_EVERY: Duration = Duration::from_secs(2);
/// Where lines pile up, as in a log, the figures come only on every so many looks.
const LOOKS_PER_LOGGED_LINE: usize = 15;

/// Show a running or ended session's usable minutes, calm minutes, findings and coverage
///
/// Changes nothing, so it is safe to run during a trip. Exits with 3 if data
/// was lost.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The session's folder
    #[arg(required_unless_present = "campaign")]
    session: Option<PathBuf>,
    /// Report progress, faults and notes until the trip ends, and then give its verdict
    #[arg(long, short, requires = "session")]
    follow: bool,
    /// Add up the sessions in this folder, with SESSION if that is given
    #[arg(long, value_name = "DIR")]
    campaign: Option<PathBuf>,
}

/// The verdict on a session, on a campaign, or on both.
#[derive(Serialize)]
pub(super) struct Status {
    #[serde(flatten)]
    pub session: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    campaign: Option<CampaignVerdict>,
}

impl Status {
    /// The campaign counts the session too, wherever that is.
    pub fn of(session: Option<&Path>, campaign: Option<&Path>) -> Result<Self> {
        let session = session.map(Session::open).transpose()?;
        Ok(Self {
            session: session.as_ref().map(Verdict::of).transpose()?,
            campaign: campaign.map(|folder| add_up(folder, session)).transpose()?,
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.session.iter().try_for_each(|verdict| writeln!(f, "{verdict}"))?;
        self.campaign.iter().try_for_each(|verdict| write!(f, "{verdict}"))
    }
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { mut session, follow, mut campaign } = arguments;
    if campaign.is_none() {
        campaign = session.take_if(|folder| Campaign::is_one(folder));
    }
    if let Some(folder) = session.as_ref().filter(|_| follow) {
        follow_trip(folder)?;
    }
    let status = Status::of(session.as_deref(), campaign.as_deref())?;
    console.result(&status, &status)?;
    let findings =
        status.session.map(|verdict| verdict.findings).or(status.campaign.map(|verdict| verdict.findings));
    Ok(Outcome::of(findings.iter().flatten()))
}

fn add_up(folder: &Path, session: Option<Session>) -> Result<CampaignVerdict> {
    ensure!(folder.is_dir(), "there is no folder {}; give the one that holds the sessions", folder.display());
    let mut campaign = Campaign::open(folder)?;
    match session {
        Some(session) => {
            campaign.keep(session.header.simulated);
            campaign.add(session);
        }
        None => campaign.prefer_real(),
    }
    let why = campaign.unreadable.first().map(|(_, error)| error).or(campaign.left_out.first());
    campaign.verdict()?.with_context(|| match why {
        Some(why) => why.clone(),
        None => format!(
            "{} holds no session; give the folder that the sessions are directly in",
            folder.display()
        ),
    })
}

fn follow_trip(folder: &Path) -> Result<()> {
    let line = indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    let mut told = std::collections::HashSet::new();
    for look in 0.. {
        let verdict = Verdict::of(&Session::open(folder)?)?;
        if verdict.state != State::Running {
            break;
        }
        for news in news(&verdict).filter(|news| told.insert(news.clone())) {
            line.suspend(|| say(printable(&news)));
        }
        let figures = format!(
            "{}  usable {}, calm {}, {} fault(s), {} cell(s) full",
            clock(verdict.tally.recorded_s),
            verdict.tally.usable_s,
            verdict.tally.calm_s,
            verdict.faults.len(),
            verdict.coverage.full_cells()
        );
        if std::io::stderr().is_terminal() {
            line.set_message(figures);
        } else if look % LOOKS_PER_LOGGED_LINE == 0 {
            say(figures);
        }
        std::thread::sleep(FOLLOW_EVERY);
    }
    Ok(())
}

fn title(fault: &windrig::assess::Fault) -> String {
    let device = fault.device.as_ref().map(|device| format!(" ({device})"));
    windrig::wording::fault_title(fault.kind).to_owned() + &device.unwrap_or_default()
}

fn news(verdict: &Verdict) -> impl Iterator<Item = String> {
    let faults = verdict.faults.iter().flat_map(|fault| {
        let began = format!(
            "{}  FAULT {}: {}",
            clock(fault.start_s),
            title(fault),
            fault.told.as_deref().unwrap_or_default()
        );
        let over = fault.end_s.filter(|&end| end > fault.start_s);
        [began].into_iter().chain(over.map(|end| format!("{}  over: {}", clock(end), title(fault))))
    });
    faults.chain(verdict.notes.iter().map(|note| format!("{}  note: {}", clock(note.time_s), note.text)))
}
