//! `windrig measure`.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::console::{Console, Outcome, progress};
use windrig::assess::{Campaign, CampaignVerdict, Finding};
use windrig::measure::{Caveat, Certainty, Effort, Standing, measure, tables};
use windrig::report::measure::{COMMAND, render, verdict};
use windrig::store::{StagedFolder, printable};
use windrig::units::{Decibels, Speed};
use windrig::wording;

const PAGE: &str = "measure.html";

/// Measure wind noise by band, speed and angle, and say which design is quietest
///
/// Aligns first where that is needed. Writes levels.csv, response.csv, differences.csv, laws.csv,
/// coherence.csv, and the page measure.html, which opens with no network.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Session folders, or a folder of sessions; a design is pooled over the trips that it was on
    #[arg(required = true, value_name = "SESSION")]
    sessions: Vec<PathBuf>,
    /// A new folder for the results, or one that this command wrote before
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

/// A measurement that was written.
#[derive(Debug, Serialize)]
pub(super) struct Written {
    #[serde(serialize_with = "windrig::store::lossy_path")]
    pub page: PathBuf,
    pub simulated: bool,
    pub lost_data: bool,
    pub findings: Vec<Finding>,
    /// The result in sentences, the most important first.
    pub verdict: Vec<String>,
    pub designs: Vec<String>,
    /// The figures behind the verdict.
    pub standings: Vec<Figures>,
    pub caveats: Vec<Told>,
    /// On the sessions: what they lost, and which were left out.
    pub cautions: Vec<String>,
}

/// See [`Standing`]. Only a measured difference has an uncertainty.
#[derive(Debug, Serialize)]
pub(super) struct Figures {
    design: String,
    against: String,
    band: String,
    speed_from_mps: Option<Speed>,
    speed_to_mps: Option<Speed>,
    difference_db: Decibels,
    uncertainty_db: Option<Decibels>,
    bound: Option<&'static str>,
    net_db: Option<Decibels>,
    cost_at_4_khz_db: Option<Decibels>,
    clipped: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct Told {
    #[serde(flatten)]
    caveat: Caveat,
    message: String,
}

pub fn run(Arguments { sessions, out }: Arguments, console: Console) -> Result<Outcome> {
    let written = write(&sessions, &out)?;
    console.result(&written, &written)?;
    Ok(Outcome::of(&written.findings))
}

/// Measures sessions or campaigns into the folder `out`, and prints nothing.
pub(super) fn write(given: &[PathBuf], out: &Path) -> Result<Written> {
    let campaign = Campaign::gather(given)?;
    let staged = StagedFolder::new(out, COMMAND)?;
    let (timelines, errors) = super::report::timelines(&campaign)?;
    ensure!(timelines.iter().any(|timeline| timeline.aligned.is_some()), errors.join("\n"));
    let CampaignVerdict { lost_data, findings, left_out, .. } =
        CampaignVerdict::on(&timelines, &campaign).context("there is no session")?;
    let cautions: Vec<String> = wording::lines(&findings)
        .into_iter()
        .chain(left_out.iter().map(|why| format!("Left out: {why}.")))
        .collect();
    let simulated = campaign.sessions.iter().all(|session| session.header.simulated);

    let measurement = measure(&timelines, Effort::FULL, &progress("Measuring"))?;
    tables::write(&measurement, staged.path())?;
    fs::write(staged.path().join(PAGE), render(&measurement, simulated, &cautions)?)
        .with_context(|| format!("cannot write {PAGE}"))?;
    staged.commit()?;
    let told = |caveat: &Caveat| Told { message: caveat.to_string(), caveat: caveat.clone() };
    Ok(Written {
        page: out.join(PAGE),
        simulated,
        lost_data,
        findings,
        verdict: verdict(&measurement),
        designs: measurement.designs.iter().map(|design| design.name.clone()).collect(),
        standings: measurement.standings().iter().map(Figures::of).collect(),
        caveats: measurement.caveats.iter().map(told).collect(),
        cautions,
    })
}

impl Figures {
    fn of(standing: &Standing) -> Self {
        let (uncertainty_db, bound) = match standing.difference.certainty {
            Certainty::Within(half) => (Some(half), None),
            Certainty::AtMost => (None, Some("at_most")),
            Certainty::AtLeast => (None, Some("at_least")),
        };
        Self {
            design: standing.design.name.clone(),
            against: standing.against.name.clone(),
            band: standing.band.to_string(),
            speed_from_mps: standing.speeds.as_ref().map(|speeds| speeds.start),
            speed_to_mps: standing.speeds.as_ref().map(|speeds| speeds.end),
            difference_db: standing.difference.recorded,
            uncertainty_db,
            bound,
            net_db: standing.difference.net,
            cost_at_4_khz_db: standing.treble_cost(),
            clipped: standing.is_clipped,
        }
    }
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.simulated {
            writeln!(f, "Simulated, not measured:")?;
        }
        let remarks = self.cautions.iter().chain(self.caveats.iter().map(|told| &told.message));
        self.verdict.iter().chain(remarks).try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        writeln!(f, "Wrote {} and the tables beside it", self.page.display())
    }
}
