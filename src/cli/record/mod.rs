//! `windrig record`.

mod dashboard;
mod display;
mod signals;
mod wording;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::watch;

use super::console::{Console, Outcome, say};
use super::status::Status;
use display::Display;
use windrig::assess::Campaign;
use windrig::profile::Profile;
use windrig::record::preflight::{self, Finding, Grade, Preflight};
use windrig::record::{Operator, Trip, opening as rig};
use windrig::session::{Header, Origin, SessionWriter};
use windrig::stimulus::{Player, Programme, Schedule};
use windrig::store::printable;
use windrig::units::{Bearing, Seconds};
use windrig::wind::Coverage;

const DURATIONS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(2)..=Duration::from_secs(30 * 24 * 3600);

/// Check the rig, then record a trip until its time is up or you end it
///
/// Ctrl-C, or `q` on the dashboard, ends the trip with its closing burst and checksums. If the
/// terminal closes the trip goes on, and `windrig status` follows it.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A profile file, or the name of a built-in profile such as `simulated`
    profile: PathBuf,
    /// The new session's folder [default: a dated one, here or in the campaign]
    #[arg(long, value_name = "SESSION")]
    out: Option<PathBuf>,
    /// How long to record, such as 90s, 20m or 3h [default: until you end it]
    #[arg(long, value_parser = parse_duration)]
    duration: Option<Duration>,
    /// The place, in your own words
    #[arg(long, value_name = "TEXT")]
    site: Option<String>,
    /// The anemometer's bearing of head angle 0, in place of the profile's
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true, value_parser = parse_bearing)]
    zero_deg: Option<Bearing>,
    /// A folder of earlier sessions, whose coverage counts too
    #[arg(long, value_name = "DIR")]
    campaign: Option<PathBuf>,
    /// Record although preflight fails. Never overwrites a session or lifts a cable limit
    #[arg(long)]
    force: bool,
}

/// How to make a trip.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    /// The new session's folder.
    pub out: PathBuf,
    /// None for until the operator ends it.
    pub duration: Option<Duration>,
    /// The operator's name for the place.
    pub site: Option<String>,
    /// In place of the profile's.
    pub zero: Option<Bearing>,
    /// A folder of earlier sessions.
    pub campaign: Option<PathBuf>,
    /// Whether to record although preflight fails.
    pub force: bool,
    /// Whether to show only a progress bar, faults and failures.
    pub quiet: bool,
}

/// A trip's length, as typed.
pub(super) fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| DURATIONS.contains(duration));
    duration.ok_or("give a time with its unit, from 2s to 30days, such as 90s, 20m or 2h30m".into())
}

fn parse_bearing(text: &str) -> Result<Bearing, &'static str> {
    let degrees = text.parse().ok().filter(|degrees: &f64| degrees.abs() <= 360.0);
    degrees.map(Bearing::from_degrees).ok_or("give degrees from -360 to 360")
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { profile, out, duration, site, zero_deg: zero, campaign, force } = arguments;
    let profile = Profile::load(&profile)?;
    let out = out.unwrap_or_else(|| dated_folder(campaign.as_deref().unwrap_or(Path::new(""))));
    let options = Options { out, duration, site, zero, campaign, force, quiet: false };
    let folder = run_trip(profile, &options)?;
    let status = Status::of(Some(&folder), options.campaign.as_deref().filter(|folder| folder.is_dir()))?;
    console.result(&status, &status)?;
    let verdict = status.session.context("the new session has no verdict")?;
    if verdict.lost_data && std::io::stdout().is_terminal() {
        // A list of faults pushes the verdict off the top of a small screen.
        say(format_args!("\n{}", verdict.headline()));
    }
    Ok(Outcome::lossy_if(verdict.lost_data))
}

/// A name for a new session in `parent`, from the local time.
pub(super) fn dated_folder(parent: &Path) -> PathBuf {
    parent.join(chrono::Local::now().format("trip-%Y-%m-%d-%H%M%S").to_string())
}

/// Runs preflight and then the trip. Returns where the session is once it has been closed.
pub(super) fn run_trip(profile: Profile, options: &Options) -> Result<PathBuf> {
    SessionWriter::check_vacant(&options.out)?;
    let mut profile = rig::resolve(profile)?;
    if let Some(head) = &mut profile.head {
        head.zero_deg = options.zero.or(head.zero_deg);
    }
    let duration = options.duration.map(Seconds::from);
    let programme = profile.playback.as_ref().map(Programme::load).transpose()?;
    let player = player(&profile, programme.clone(), duration)?;
    let coverage = earlier_coverage(&profile, options)?;

    signals::listen()?;
    // With no end in sight, a rig that ran as fast as it can would fill the disk in minutes.
    let paced = duration.is_none() || profile.simulation.as_ref().is_some_and(|simulation| simulation.paced);
    let (mut rig, of_settings) = rig::open(&profile, paced)?;
    let room = preflight::recordable_in(&*rig.disk, &profile, preflight::nearest_folder(&options.out))?;
    ensure!(
        room.0 > 0.0,
        "the disk of {} is full; free some space, or give another `--out`",
        options.out.display()
    );
    let Preflight { mut findings, standing } = preflight::run(&mut rig, &profile, &options.out, duration)?;
    findings.extend(of_settings);
    let forced = weigh(&findings, options)?;

    let header = Header {
        started_utc: Some(rig.host.utc()),
        site: options.site.clone(),
        simulated: profile.is_partly_simulated(),
        planned_s: duration,
        zero_deg: options.zero.unwrap_or(profile.zero()),
        ..Header::new(Origin::Recorded, profile.clone())
    };
    let ((command, commands), (view, views)) = (mpsc::channel(), watch::channel(None));
    let _signals_end_the_trip = signals::forward_to(command.clone());
    let session = SessionWriter::create(&options.out, &header, programme.as_ref())?;
    let place = session.place().clone();
    let real_time = paced || !profile.is_wholly_simulated();
    let display = Display::new(&header, &findings, options, real_time).start(views, command)?;
    let outcome = Trip { profile, duration, player, coverage, forced, standing }.run(
        rig,
        session,
        Operator { commands, view },
    );
    // A display that failed has not harmed the trip.
    let _ = display.join();
    outcome.map(|()| place.path())
}

fn player(
    profile: &Profile,
    programme: Option<Programme>,
    duration: Option<Seconds>,
) -> Result<Option<Player>> {
    let (Some(playback), Some(programme), Some(schedule)) =
        (&profile.playback, programme, Schedule::of(profile))
    else {
        return Ok(None);
    };
    Player::new(programme, schedule, playback.level_dbfs, duration).map(Some)
}

fn earlier_coverage(profile: &Profile, options: &Options) -> Result<Coverage> {
    let Some(folder) = &options.campaign else { return Ok(Coverage::new(profile.coverage.grid())) };
    let in_campaign = || format!("the campaign {}", folder.display());
    let campaign = Campaign::open(folder).with_context(in_campaign)?;
    campaign
        .left_out
        .iter()
        .for_each(|why| say(format_args!("Left out of the campaign: {}", printable(why))));
    let coverage = campaign.coverage(profile, profile.is_partly_simulated()).with_context(in_campaign)?;
    if campaign.sessions.is_empty() {
        say(format_args!(
            "There is no session in {} yet, so this trip starts a new campaign.",
            folder.display()
        ));
    } else {
        say(format_args!("Campaign so far: {}", coverage.summary()));
    }
    Ok(coverage)
}

/// Shows the findings, and returns the failures that `--force` overrides.
fn weigh(findings: &[Finding], options: &Options) -> Result<Vec<String>> {
    findings.iter().filter(|finding| !options.quiet || finding.grade == Grade::Fail).for_each(say);
    let failed: Vec<_> = findings.iter().filter(|finding| finding.grade == Grade::Fail).collect();
    if !failed.is_empty() && !options.force {
        bail!(
            "preflight failed ({}), and nothing was recorded; put that right, or add `--force` to record anyway",
            failed.iter().map(|finding| &*finding.item).collect::<Vec<_>>().join(", ")
        );
    }
    Ok(failed.into_iter().map(wording::finding).collect())
}
