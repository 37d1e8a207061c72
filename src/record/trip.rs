//! The steps of a trip, from a profile to a closed session.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::event_loop::{self, Start};
use super::operator::{Link, Operator};
use super::preflight::{self, Grade, Item, Preflight, Purpose};
use super::rig::Rig;
use super::{View, countdown, letters, opening};
use crate::assess::Campaign;
use crate::control::Phase;
use crate::profile::Profile;
use crate::session::{Header, Origin, SessionWriter};
use crate::stimulus::{Player, Programme, Schedule};
use crate::store::printable;
use crate::units::{Bearing, Seconds};
use crate::wind::Coverage;

/// What trip to make.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The new session's folder.
    pub out: PathBuf,
    /// None for until the operator ends it.
    pub duration: Option<Seconds>,
    /// How long to wait between preflight and the trip.
    pub delay: Option<Seconds>,
    /// Whether a simulated rig keeps real time, whatever its profile says.
    pub paced: bool,
    /// The operator's name for the place.
    pub site: Option<String>,
    /// In place of the profile's.
    pub zero: Option<Bearing>,
    /// A folder of earlier sessions.
    pub campaign: Option<PathBuf>,
    /// Whether to record although preflight fails.
    pub force: bool,
    pub purpose: Purpose,
}

/// What the earlier trips of a campaign bring to this one.
pub struct CampaignSoFar {
    pub sessions: usize,
    /// Why each folder that does not count does not.
    pub left_out: Vec<String>,
    pub coverage: Coverage,
}

impl CampaignSoFar {
    fn read(folder: &Path, profile: &Profile) -> Result<Self> {
        let campaign = Campaign::open(folder)?;
        let coverage = campaign.coverage(profile, profile.is_partly_simulated())?;
        Ok(Self { sessions: campaign.sessions.len(), left_out: campaign.left_out, coverage })
    }
}

/// A rig that is open and has been tried. Nothing has been written yet.
pub struct Prepared {
    request: Request,
    profile: Profile,
    programme: Option<Programme>,
    player: Option<Player>,
    rig: Rig,
    preflight: Preflight,
    campaign: Option<CampaignSoFar>,
    real_time: bool,
}

impl Prepared {
    /// Refuses first what can be refused without a device, and then runs preflight.
    pub fn new(profile: Profile, request: Request) -> Result<Self> {
        let Request { out, duration, .. } = &request;
        SessionWriter::check_vacant(out)?;
        let mut profile = opening::resolve(profile)?;
        if let Some(head) = &mut profile.head {
            head.mount.zero_deg = request.zero.or(head.mount.zero_deg);
        }
        let programme = profile.playback.as_ref().map(Programme::load).transpose()?;
        let player = match (&profile.playback, &programme, Schedule::of(&profile)) {
            (Some(playback), Some(programme), Some(schedule)) => {
                Some(Player::new(programme.clone(), schedule, playback.level_dbfs, *duration)?)
            }
            _ => None,
        };
        let read = |folder: &Path| {
            CampaignSoFar::read(folder, &profile)
                .with_context(|| format!("the campaign {}", folder.display()))
        };
        let campaign = request.campaign.as_deref().map(read).transpose()?;

        // With no end in sight, a rig that ran as fast as it can would fill the disk in minutes.
        let paced = request.paced
            || duration.is_none()
            || profile.simulation.as_ref().is_some_and(|simulation| simulation.paced);
        let (mut rig, of_settings) = opening::open(&mut profile, paced)?;
        let room = preflight::recordable_in(&*rig.disk, &profile, preflight::nearest_folder(out))?;
        ensure!(
            room.0 > 0.0,
            "the disk of {} is full; free some space, or give another `--out`",
            out.display()
        );
        let mut preflight = preflight::run(&mut rig, &profile, out, *duration, request.purpose)?;
        preflight.items.extend(of_settings);
        let real_time = paced || !profile.is_wholly_simulated();
        Ok(Self { request, profile, programme, player, rig, preflight, campaign, real_time })
    }

    /// What preflight found.
    pub fn items(&self) -> &[Item] {
        &self.preflight.items
    }

    pub fn campaign(&self) -> Option<&CampaignSoFar> {
        self.campaign.as_ref()
    }

    /// Fails if preflight has failed and is not overruled.
    pub fn accept(self) -> Result<(Trip, Operator)> {
        let Self { request, profile, programme, player, rig, preflight, campaign, real_time } = self;
        let failed: Vec<_> = preflight.items.iter().filter(|item| item.grade == Grade::Fail).collect();
        if !failed.is_empty() && !request.force {
            bail!(
                "preflight failed ({}), and nothing was recorded; put that right, or add `--force` to record anyway",
                failed.iter().map(|item| &*item.name).collect::<Vec<_>>().join(", ")
            );
        }
        let header = Header {
            site: request.site,
            simulated: profile.is_partly_simulated(),
            planned_s: request.duration,
            zero_deg: request.zero.unwrap_or(profile.zero()),
            ..Header::new(Origin::Recorded, profile.clone())
        };
        let start = Start {
            duration: request.duration,
            player,
            coverage: campaign
                .map_or_else(|| Coverage::new(profile.coverage.grid()), |campaign| campaign.coverage),
            paused: false,
            forced: failed.into_iter().map(Item::on_one_line).collect(),
            standing: preflight.standing,
            sound_cards: preflight.sound_cards,
            profile,
        };
        let site = header.site.as_ref().map(|site| format!(" at {site}")).unwrap_or_default();
        let simulated = if header.simulated { " (simulated)" } else { "" };
        let cautions = preflight.items.iter().filter(|item| item.grade != Grade::Pass);
        let first = View {
            title: printable(&format!("{}{site}{simulated}", request.out.display())),
            cautions: cautions.map(Item::on_one_line).collect(),
            phase: if request.delay.is_some() { Phase::Waiting } else { Phase::Opening },
            starts_in_s: request.delay,
            planned_left_s: request.duration,
            coverage: start.coverage.clone(),
            ..View::of_rig(&start.profile)
        };
        let (link, operator) = Link::new(&start.profile, first);
        let (out, delay, for_letters) = (request.out, request.delay, operator.clone());
        Ok((Trip { real_time, out, delay, header, programme, start, rig, link, for_letters }, operator))
    }
}

/// A trip that is about to begin. Nothing has been written yet.
pub struct Trip {
    /// False for a simulated rig that runs as fast as it can.
    pub real_time: bool,
    out: PathBuf,
    delay: Option<Seconds>,
    header: Header,
    programme: Option<Programme>,
    start: Start,
    rig: Rig,
    link: Link,
    for_letters: Operator,
}

/// How a trip has left its session.
pub struct Ended {
    /// Where it is now; it may have been renamed.
    pub folder: PathBuf,
    /// How much audio is known to have reached the disk.
    pub saved: Seconds,
    /// Why it could not be closed, as when its disk was pulled.
    pub failure: Option<anyhow::Error>,
}

impl Trip {
    /// Waits for any delay, makes the session, records until the trip ends, and closes the session.
    pub fn run(self) -> Result<Ended> {
        let Self { out, delay, header, programme, mut start, mut rig, mut link, for_letters, .. } = self;
        if let Some(delay) = delay {
            countdown::run(delay, &mut start, &mut rig, &mut link)?;
        }
        let header = Header { started_utc: Some(rig.host.utc()), ..header };
        let session = SessionWriter::create(&out, &header, programme.as_ref())?;
        drop(programme);
        let place = session.place().clone();
        letters::collect(place.clone(), for_letters)?;
        let (saved, closed) = event_loop::run(start, rig, session, &mut link)?;
        Ok(Ended { folder: place.path(), saved, failure: closed.err() })
    }
}

/// Preflight alone, of whatever can be opened, for a trip of `duration` into `out`.
pub fn check(profile: Profile, out: &Path, duration: Option<Seconds>) -> Result<Vec<Item>> {
    let mut profile = opening::resolve(profile)?;
    let unplayable = profile.playback.as_ref().and_then(|playback| Programme::load(playback).err());
    let mut items = Vec::from_iter(unplayable.map(|error| Grade::Fail.of("stimulus", format!("{error:#}"))));
    match opening::open_what_is_there(&mut profile) {
        Ok((mut rig, of_opening)) => {
            items.extend(of_opening);
            items.extend(preflight::run(&mut rig, &profile, out, duration, Purpose::Wind)?.items);
        }
        Err(error) => items.push(Grade::Fail.of("devices", format!("{error:#}"))),
    }
    Ok(items)
}
