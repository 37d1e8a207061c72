//! `windrig record`.

mod dashboard;
mod display;
mod phones;
mod signals;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::console::{Console, Outcome, say};
use super::status::Status;
use display::Display;
use phones::Phones;
use windrig::assess::{Finding, Problem};
use windrig::control::Command;
use windrig::profile::Profile;
use windrig::record::preflight::{Grade, Purpose};
use windrig::record::{CampaignSoFar, Ended, Prepared, Request};
use windrig::remote::{Address, Door, Epilogue};
use windrig::session::Ending;
use windrig::store::printable;
use windrig::units::{Bearing, Seconds};

const DURATIONS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(2)..=Duration::from_secs(30 * 24 * 3600);
/// Preflight vouches for the rig, the disk and the battery as they are now.
const MAX_DELAY: Seconds = Seconds(3600.0);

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
    /// Wait so long after preflight, to walk away, such as 30s or 2m
    #[arg(long, value_name = "LENGTH", value_parser = parse_delay)]
    delay: Option<Seconds>,
    /// Serve a page from which a phone can run the trip
    ///
    /// ADDRESS is this computer's on the rig's network, such as 192.168.4.1 or 192.168.4.1:8080,
    /// or 0.0.0.0 for all its networks. Without it, only this computer can open the page. The
    /// link is secret, but not encrypted.
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "localhost")]
    serve: Option<Address>,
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
    /// How long to wait after preflight.
    pub delay: Option<Seconds>,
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
    pub purpose: Purpose,
}

/// A trip's length, as typed.
pub(super) fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| DURATIONS.contains(duration));
    duration.ok_or("give a time with its unit, from 2s to 30days, such as 90s, 20m or 2h30m".into())
}

fn parse_delay(text: &str) -> Result<Seconds, &'static str> {
    let delay = humantime::parse_duration(text).ok().map(Seconds::from).filter(|delay| *delay <= MAX_DELAY);
    delay.ok_or("give a time with its unit, up to 1h, such as 30s or 2m")
}

fn parse_bearing(text: &str) -> Result<Bearing, &'static str> {
    let degrees = text.parse().ok().filter(|degrees: &f64| degrees.abs() <= 360.0);
    degrees.map(Bearing::from_degrees).ok_or("give degrees from -360 to 360")
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    let Arguments { profile, out, duration, delay, serve, site, zero_deg: zero, campaign, force } = arguments;
    let profile = Profile::load(&profile)?;
    let out = out.unwrap_or_else(|| dated_folder(campaign.as_deref().unwrap_or(Path::new(""))));
    let options = Options { out, duration, delay, site, zero, campaign, force, ..Options::default() };
    let Attended { ended, phones, was_interrupted } =
        attend(profile, &options, serve.map(Door::open).transpose()?)?;
    let judged = ended.and_then(|ended| judge(ended, &options, console));
    if let Some(phones) = phones {
        let epilogue =
            judged.as_ref().map_or_else(|error| Epilogue::of_failure(error, &[]), |own| own.1.clone());
        // Whoever sent a signal is here, or is shutting down; and an error is printed only after this.
        phones.take_leave(epilogue, was_interrupted || judged.is_err());
    }
    judged.map(|(outcome, _)| outcome)
}

/// Prints the verdict, and returns it for the phones.
fn judge(ended: Ended, options: &Options, console: Console) -> Result<(Outcome, Epilogue)> {
    let Ended { folder, saved, failure } = ended;
    if let Some(failure) = failure {
        return tell_of_lost_disk(&folder, saved, &failure, console);
    }
    let status = Status::of(Some(&folder), options.campaign.as_deref().filter(|folder| folder.is_dir()))?;
    console.result(&status, &status)?;
    let verdict = status.session.context("the new session has no verdict")?;
    if verdict.lost_data && std::io::stdout().is_terminal() {
        // A list of faults pushes the verdict off the top of a small screen.
        say(format_args!("\n{}", verdict.headline()));
    }
    Ok((Outcome::of(&verdict.findings), Epilogue::of(&verdict)))
}

/// A name for a new session in `parent`, from the local time.
pub(super) fn dated_folder(parent: &Path) -> PathBuf {
    parent.join(chrono::Local::now().format("trip-%Y-%m-%d-%H%M%S").to_string())
}

/// Runs preflight and then the trip. Returns where the session is once it has been closed.
pub(super) fn run_trip(profile: Profile, options: &Options) -> Result<PathBuf> {
    let Ended { folder, failure, .. } = attend(profile, options, None)?.ended?;
    failure.map_or(Ok(folder), Err)
}

/// A trip that got past preflight.
struct Attended {
    ended: Result<Ended>,
    phones: Option<Phones>,
    /// Whether a signal came.
    was_interrupted: bool,
}

/// Shows a trip, and passes keys, signals and the phones' commands on to it.
fn attend(profile: Profile, options: &Options, door: Option<Door>) -> Result<Attended> {
    let Options { out, duration, delay, site, zero, campaign, force, quiet, purpose } = options.clone();
    signals::listen()?;
    // Nobody could follow a simulated rig that ran as fast as it can.
    let (duration, paced) = (duration.map(Seconds::from), door.is_some());
    let request = Request { out, duration, delay, paced, site, zero, campaign, force, purpose };
    let prepared = Prepared::new(profile, request)?;
    if let Some((so_far, folder)) = prepared.campaign().zip(options.campaign.as_deref()) {
        tell_of_campaign(so_far, folder);
    }
    prepared.items().iter().filter(|item| !quiet || item.grade == Grade::Fail).for_each(say);

    let (trip, operator) = prepared.accept()?;
    let for_signals = operator.clone();
    // A trip that takes no more commands is taking its checksums, and is left to finish.
    let signals = signals::Forwarding::to(move || drop(for_signals.send(Command::Interrupt)));
    let phones = door.map(|door| Phones::invite(door, operator.clone())).transpose()?;
    let display = Display { operator, phones: phones.clone(), brief: quiet || !trip.real_time }.start()?;
    let ended = trip.run();
    // A display that failed has not harmed the trip.
    let _ = display.join();
    Ok(Attended { ended, phones, was_interrupted: signals.has_come() })
}

fn tell_of_campaign(so_far: &CampaignSoFar, folder: &Path) {
    so_far.left_out.iter().for_each(|why| say(format_args!("Left out of the campaign: {}", printable(why))));
    if so_far.sessions == 0 {
        say(format_args!(
            "There is no session in {} yet, so this trip starts a new campaign.",
            folder.display()
        ));
    } else {
        say(format_args!("Campaign so far: {}", so_far.coverage.summary()));
    }
}

/// The verdict on a session that could not be closed. What can still be read of it may be only in
/// the system's memory, so this goes by what is known to have been written through.
fn tell_of_lost_disk(
    folder: &Path,
    saved: Seconds,
    failure: &anyhow::Error,
    console: Console,
) -> Result<(Outcome, Epilogue)> {
    say(format_args!("{failure:#}"));
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let findings = [Finding::new(Problem::DiskLost { saved_s: saved }).of_session(&name)];
    let verdict =
        json!({ "ending": Ending::WriteFailed, "lost_data": true, "saved_s": saved, "findings": findings });
    console.result(&verdict, windrig::wording::lines(&findings).concat())?;
    Ok((Outcome::of(&findings), Epilogue::of_failure(failure, &findings)))
}
