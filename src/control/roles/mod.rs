//! Tells from the sound alone which prototype is in the wind, in preflight and during the trip.
//!
//! Wind makes rumble, but so do traffic and the programme's bass. Those are sound, whose long waves
//! reach neighbouring microphones alike, whereas each microphone has eddies of its own. Levels are
//! taken against that at which each microphone hears the speaker, so a deaf one does not pass for
//! a sheltered one.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::ledger::Ledger;
use super::{Part, Symptom};
use crate::dsp::{mean_square, median};
use crate::limits::{FAILED, MORE_RUMBLE, RUMBLE_HZ};
use crate::profile::{Profile, Prototype, Role};
use crate::session::{Event, FaultKind, Reason};
use crate::units::{Dbfs, Decibels, HostTime, Mic, Seconds, Speed};
use crate::wind::CALM;

/// How many values a second of [`MicRumble::rumble`] has.
pub const RUMBLE_RATE_HZ: f64 = 2.0 * RUMBLE_HZ;
/// Stands in for the speaker's level where no burst has told it.
const USUAL_SOUND: Dbfs = Dbfs(-64.0);
/// Against the speaker's level, less rumble than this may be self-noise, or a gale's leak.
const TELLING_RUMBLE: Decibels = Decibels(-6.0);
/// Rumble is sound if another microphone explains more than this share of it. Close neighbours
/// share some of their eddies. Other prototypes share none, but may filter the sound differently.
const SHARED_NEARBY: f64 = 0.7;
const SHARED_AFAR: f64 = 0.15;
/// When one of several designs is swapped, the others stay in the wind, and one may hear somewhat
/// more of it than the shielded prototype. One that hears this much more shows a shield at work.
const SHELTER: Decibels = Decibels(15.0);
/// No microphone in the open is quiet in such a wind.
const STRONG_WIND: Speed = Speed(4.0);
/// It takes this many judgements to raise or end the alarm, so that a knock does neither.
const VOTES: usize = 4;
/// A longer wait for the next starts the count afresh.
const VOTE_LIFE: Seconds = Seconds(60.0);

/// By prototype and microphone, the level at which the bursts, and so the programme, are heard.
pub type UsualLevels = BTreeMap<(String, Mic), Dbfs>;

/// What one microphone has picked up in the last second or so.
#[derive(Clone, Debug, PartialEq)]
pub struct MicRumble {
    pub prototype: String,
    pub mic: Mic,
    pub peak: Dbfs,
    /// The steps between short means, which pass the rumble and neither the bursts nor an offset.
    /// Those of all microphones end at the same time.
    pub rumble: Vec<f32>,
}

/// What a stretch of sound says of the roles.
#[derive(Clone, Debug, PartialEq)]
pub enum Roles {
    /// An exposed prototype has this much more wind than the shielded.
    Right(Decibels),
    /// The wind is strong, and the shielded prototype has none of it, though no other has much.
    Sheltered,
    /// The shielded prototype has wind, and `excess` more of it than the `sheltered` exposed one.
    Swapped {
        sheltered: String,
        excess: Decibels,
    },
    /// The shielded prototype has about as much wind as the others.
    Alike,
    Unclear,
}

/// A working microphone, with its rumble against the speaker's level.
struct Working<'a> {
    sound: &'a MicRumble,
    rumble_db: f64,
}

/// A prototype, by its middle microphone, so that one which crackles does not speak for it.
struct Hearing<'a> {
    prototype: &'a Prototype,
    rumble_db: f64,
    is_wind: bool,
}

impl Roles {
    pub fn judge(profile: &Profile, mics: &[MicRumble], usual: &UsualLevels, wind: Option<Speed>) -> Self {
        let working = working(mics, usual);
        let mut hearings: Vec<_> =
            profile.prototypes.iter().filter_map(|prototype| Hearing::of(prototype, &working)).collect();
        hearings.sort_by(|a, b| a.rumble_db.total_cmp(&b.rumble_db));
        let with_role = |role| hearings.iter().filter(move |hearing| hearing.prototype.role == role);
        let (Some(shielded), Some(quietest), Some(loudest)) = (
            with_role(Role::Shielded).next_back(),
            with_role(Role::Exposed).next(),
            with_role(Role::Exposed).next_back(),
        ) else {
            return Self::Unclear;
        };
        let designs = profile.prototypes.iter().filter(|prototype| prototype.role == Role::Exposed).count();
        let lead = Decibels(loudest.rumble_db - shielded.rumble_db);
        let excess = Decibels(shielded.rumble_db - quietest.rumble_db);
        let is_sheltered = lead > if designs > 1 { SHELTER } else { MORE_RUMBLE };
        if is_sheltered && loudest.is_wind {
            Self::Right(lead)
        } else if !is_sheltered && shielded.is_wind && wind.is_none_or(|wind| wind >= CALM) {
            if excess > MORE_RUMBLE {
                Self::Swapped { sheltered: quietest.prototype.name.clone(), excess }
            } else {
                Self::Alike
            }
        } else if shielded.rumble_db < TELLING_RUMBLE.0 && wind >= Some(STRONG_WIND) {
            Self::Sheltered
        } else {
            Self::Unclear
        }
    }
}

/// Those that hear the speaker about as they should. A dead one would pass for sheltered.
fn working<'a>(mics: &'a [MicRumble], usual: &UsualLevels) -> Vec<Working<'a>> {
    let typical = median(usual.values().map(|level| level.0)).map_or(USUAL_SOUND, Dbfs);
    let work = |sound: &'a MicRumble| {
        let usual = usual.get(&(sound.prototype.clone(), sound.mic)).copied().unwrap_or(typical);
        let rumble = Dbfs::from_power(mean_square(&sound.rumble)) - usual;
        (usual - sound.peak < FAILED).then_some(Working { sound, rumble_db: rumble.0 })
    };
    mics.iter().filter(|sound| !sound.rumble.is_empty()).filter_map(work).collect()
}

impl<'a> Hearing<'a> {
    fn of(prototype: &'a Prototype, working: &[Working]) -> Option<Self> {
        let (mut own, others): (Vec<_>, Vec<_>) =
            working.iter().partition(|mic| mic.sound.prototype == prototype.name);
        own.sort_by(|a, b| a.rumble_db.total_cmp(&b.rumble_db));
        let middle = own.remove(own.len().checked_sub(1)? / 2);
        let shared_with = |other: &&Working| explained_share(&middle.sound.rumble, &other.sound.rumble);
        // A lone microphone has only those of other prototypes to go by, and wind may bury some of them.
        let is_sound = match median(own.iter().map(shared_with)) {
            Some(share) => share > SHARED_NEARBY,
            None => others.iter().any(|other| shared_with(other) > SHARED_AFAR),
        };
        let is_wind = middle.rumble_db > TELLING_RUMBLE.0 && !is_sound;
        Some(Self { prototype, rumble_db: middle.rumble_db, is_wind })
    }
}

/// The share of the power of `own` that `other` explains, at any gain and phase. The slope of
/// `other` stands for it a quarter of a cycle on.
fn explained_share(own: &[f32], other: &[f32]) -> f64 {
    let (mut power, mut fits) = (0.0, [(0.0, 0.0); 2]);
    for (own, near) in own.iter().rev().skip(1).zip(other.windows(3).rev()) {
        let own = f64::from(*own);
        power += own * own;
        for ((product, energy), other) in fits.iter_mut().zip([near[1], near[2] - near[0]].map(f64::from)) {
            (*product, *energy) = (*product + own * other, *energy + other * other);
        }
    }
    fits.iter().map(|(product, energy)| product * product / (power * energy).max(f64::MIN_POSITIVE)).sum()
}

/// Raises the alarm, and excludes all since the roles were last seen to be right.
pub(super) struct RolesWatch {
    right_at: HostTime,
    /// When each judgement began that speaks for raising the alarm or, once it is raised, for ending it.
    votes: Vec<HostTime>,
}

impl RolesWatch {
    pub fn new(started: HostTime) -> Self {
        Self { right_at: started, votes: Vec::new() }
    }

    pub fn may_be_swapped(&self, ledger: &Ledger) -> bool {
        ledger.is_active(FaultKind::RolesSwapped) || !self.votes.is_empty()
    }

    /// `roles` were judged by the sound from `since` on.
    pub fn seen(&mut self, since: HostTime, roles: Roles, ledger: &mut Ledger) {
        match (roles, ledger.is_active(FaultKind::RolesSwapped)) {
            (Roles::Alike | Roles::Unclear, _) => {}
            (Roles::Swapped { .. }, true) => self.votes.clear(),
            (Roles::Swapped { sheltered, excess }, false) => {
                if self.vote(since).is_some() {
                    ledger.raise(
                        self.right_at,
                        Part::RIG,
                        Symptom::WindOnShielded { sheltered, excess_db: excess },
                    );
                    ledger.log(self.right_at, Event::Exclude(Reason::RolesSwapped.into()));
                }
            }
            (Roles::Right(_) | Roles::Sheltered, true) => {
                if let Some(sure_from) = self.vote(since) {
                    ledger.clear(sure_from, FaultKind::RolesSwapped, &Part::RIG);
                    ledger.log(sure_from, Event::Include(Reason::RolesSwapped.into()));
                    self.right_at = since;
                }
            }
            (Roles::Right(_) | Roles::Sheltered, false) => (self.right_at, self.votes) = (since, Vec::new()),
        }
    }

    /// Once there are enough votes, the time of the second: the change may lie within the first.
    fn vote(&mut self, since: HostTime) -> Option<HostTime> {
        if self.votes.last().is_some_and(|&last| since - last > VOTE_LIFE) {
            self.votes.clear();
        }
        self.votes.push(since);
        (self.votes.len() == VOTES).then(|| std::mem::take(&mut self.votes)[1])
    }
}
