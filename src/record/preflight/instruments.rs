//! Preflight of the anemometer, the head and the GNSS receiver.

use chrono::{DateTime, Utc};

use super::Grade::{Fail, Pass, Warn};
use super::Item;
use crate::control::{Alarm, Event, Part, Symptom};
use crate::device::Trouble;
use crate::dsp::median;
use crate::profile::{Anemometer, CableLimits, Head, Profile};
use crate::record::rig::Rig;
use crate::session::{self, HeadReading};
use crate::units::{HeadAngle, HostTime, Seconds, Speed};
use crate::wind::Wind;
use crate::wording;

/// Long enough to count readings, and for a port's device to restart on being opened.
const LISTENING: Seconds = Seconds(3.0);
const MAX_LISTENING: Seconds = Seconds(5.0);
/// Longer than any driver takes to say why it has no angle.
const MAX_HEAD_SILENCE: Seconds = Seconds(7.0);
/// The share of the profile's rate, and of valid readings, below which the wind log is too thin.
const ENOUGH: f64 = 0.75;
/// More than the dead band of a coarse rotator, and too little to hurt anything.
const TRIAL_TURN_DEG: f64 = 5.0;
/// The turn is at least this many of the head's tolerances, or standing still would pass for it.
const TRIAL_TURN_TOLERANCES: f64 = 2.5;
/// A head that loses this many of its tolerances, on so short a turn, is going the wrong way.
const STRAY_TOLERANCES: f64 = 3.0;
/// Less than this towards the target is encoder jitter.
const HEADWAY_DEG: f64 = 0.2;
const MAX_CLOCK_ERROR: Seconds = Seconds(60.0);

enum HeadTrial {
    Unheard,
    /// It has come no nearer than `nearest_deg` to its target `since`.
    Turning {
        home: HeadAngle,
        target: HeadAngle,
        nearest_deg: f64,
        since: HostTime,
    },
    Done(Item),
}

pub(super) struct InstrumentTrial<'a> {
    profile: &'a Profile,
    began: HostTime,
    winds: Vec<(HostTime, Option<Wind>)>,
    wind_trouble: Option<Trouble>,
    head: HeadTrial,
    head_at: Option<HeadReading>,
    head_trouble: Option<Trouble>,
    head_range: Option<CableLimits>,
    /// Where it was, and where it should have gone, if it went the wrong way.
    strayed: Option<(HeadAngle, HeadAngle)>,
    prompt: Option<HeadAngle>,
    fix: Option<(HostTime, session::Event)>,
    gnss_trouble: Option<Trouble>,
}

impl<'a> InstrumentTrial<'a> {
    pub fn new(profile: &'a Profile, began: HostTime) -> Self {
        Self {
            profile,
            began,
            winds: Vec::new(),
            wind_trouble: None,
            head: HeadTrial::Unheard,
            head_at: None,
            head_trouble: None,
            head_range: None,
            strayed: None,
            prompt: None,
            fix: None,
            gnss_trouble: None,
        }
    }

    /// True once there is nothing more to wait for.
    pub fn step(&mut self, rig: &mut Rig, now: HostTime) -> bool {
        for (time, event) in rig.instrument_events(now) {
            match event {
                Event::Wind(wind, _) => {
                    self.winds.push((time, wind));
                    self.wind_trouble = None;
                }
                Event::AnemometerTrouble(message) => self.wind_trouble = Some(message),
                Event::HeadAt(reading) => (self.head_at, self.head_trouble) = (Some(reading), None),
                Event::HeadTrouble(message) | Event::MoveRefused(message) => {
                    self.head_trouble = Some(message)
                }
                Event::HeadRange(range) => self.head_range = Some(range),
                Event::HeadPrompt(angle) => self.prompt = angle,
                Event::Fix(position) => (self.fix, self.gnss_trouble) = (Some((time, position)), None),
                Event::GnssTrouble(message) => self.gnss_trouble = Some(message),
                _ => {}
            }
        }
        let waited = now - self.began;
        let has_wind = waited > if self.winds.len() >= 3 { LISTENING } else { MAX_LISTENING };
        let has_head = self.profile.head.as_ref().is_none_or(|head| self.step_head(head, rig, now));
        let has_fix = self.profile.gnss.is_none() || self.fix.is_some() || waited > LISTENING;
        (self.profile.anemometer.is_none() || has_wind) && has_head && has_fix
    }

    fn step_head(&mut self, settings: &Head, rig: &mut Rig, now: HostTime) -> bool {
        let Some(head) = &mut rig.head else { return true };
        let trouble = |usual: &str| in_words(&self.head_trouble, usual);
        let mut turn = |home, from: HeadAngle, target: HeadAngle| {
            head.turn_to(now, target);
            HeadTrial::Turning { home, target, nearest_deg: (target.0 - from.0).abs(), since: now }
        };
        self.head = match (&self.head, self.head_at.map(|reading| reading.angle)) {
            (HeadTrial::Done(_), _) => return true,
            (HeadTrial::Unheard, _) if self.prompt.is_some() => HeadTrial::Done(Warn.of(
                "head",
                "turned by hand, so its angles are not measured; do as the prompts ask, and confirm each turn",
            )),
            (HeadTrial::Unheard, None) if now - self.began > MAX_HEAD_SILENCE => {
                HeadTrial::Done(Fail.of("head", trouble("it reports no angle; check its power, cable and address")))
            }
            (HeadTrial::Unheard, Some(angle)) => match self.trial_target(settings, angle) {
                Ok(target) => turn(angle, angle, target),
                Err(item) => HeadTrial::Done(item),
            },
            (&HeadTrial::Turning { home, target, .. }, Some(angle)) if (angle.0 - target.0).abs() <= settings.tolerance_deg() => {
                if target == home {
                    HeadTrial::Done(Pass.of("head", format!("turned a little and back, and reports {:.1}°", angle.0)))
                } else {
                    turn(home, angle, home)
                }
            }
            (&HeadTrial::Turning { home, target, nearest_deg, .. }, Some(angle)) if (angle.0 - target.0).abs() < nearest_deg - HEADWAY_DEG => {
                HeadTrial::Turning { home, target, nearest_deg: (angle.0 - target.0).abs(), since: now }
            }
            (&HeadTrial::Turning { target, nearest_deg, .. }, Some(at)) if (at.0 - target.0).abs() > nearest_deg + STRAY_TOLERANCES * settings.tolerance_deg() => {
                head.stop(now);
                self.strayed = Some((at, target));
                let alarm = Alarm::new(Part::RIG, Symptom::HeadStrayed { at, target });
                HeadTrial::Done(Fail.of("head", wording::alarm(&alarm).to_string()))
            }
            (&HeadTrial::Turning { target, since, .. }, Some(angle)) if now - since > Seconds::from(settings.stall_after()) => {
                head.stop(now);
                let found = format!("told to turn to {:.1}°, it is at {:.1}°", target.0, angle.0);
                HeadTrial::Done(Fail.of("head", format!("{found}: {}", trouble("check its motor's power, and what may block it"))))
            }
            _ => return false,
        };
        matches!(self.head, HeadTrial::Done(_))
    }

    /// Where to turn for the trial, or else what is found without turning.
    fn trial_target(&self, settings: &Head, angle: HeadAngle) -> Result<HeadAngle, Item> {
        let unturned = |why: &str| format!("reports {:.1}°; not turned, since {why}", angle.0);
        let Some((limits, motion)) = settings.limits().zip(self.profile.motion.as_ref()) else {
            return Err(Pass.of("head", unturned("the profile has no [motion]")));
        };
        let tolerance_deg = settings.tolerance_deg();
        if limits.excess_deg(angle) > tolerance_deg {
            let remedy = "that is beyond the cable limits; free the cables and bring it inside, or correct `limits_deg`";
            return Err(Fail.of("head", unturned(remedy)));
        }
        for target in motion.extremes(settings) {
            if let Some(range) = self.head_range.filter(|range| !range.contains(target)) {
                return Err(Fail.of(
                    "head",
                    unturned(&wording::trouble(&Trouble::BeyondRange { target, range }).to_string()),
                ));
            }
        }
        let limits = self.head_range.map_or(limits, |range| CableLimits {
            lowest: range.clamp(limits.lowest),
            highest: range.clamp(limits.highest),
        });
        let inwards = (limits.lowest.0 + limits.highest.0) / 2.0 - angle.0;
        let turn_deg = TRIAL_TURN_DEG.max(TRIAL_TURN_TOLERANCES * tolerance_deg);
        let target = limits.clamp(HeadAngle(angle.0 + turn_deg.copysign(inwards)));
        if !settings.turns_freely()
            || !limits.contains(angle)
            || (target.0 - angle.0).abs() <= 2.0 * tolerance_deg
        {
            return Err(Warn.of("head", unturned("it cannot make a small move here; watch its first one")));
        }
        Ok(target)
    }

    pub fn median_speed(&self) -> Option<Speed> {
        median(self.winds.iter().filter_map(|reading| Some(reading.1?.speed.0))).map(Speed)
    }

    pub fn items(&self, utc: DateTime<Utc>, now: HostTime) -> Vec<Item> {
        let mut items = vec![match &self.profile.anemometer {
            Some(settings) => self.wind_item(settings),
            None => Warn.of(
                "wind",
                "the profile has no [anemometer], so nothing tells calm from wind; import a log later",
            ),
        }];
        if let HeadTrial::Done(item) = &self.head {
            items.push(item.clone());
        }
        items.extend(self.profile.gnss.as_ref().map(|_| self.gnss_item(utc, now)));
        items
    }

    fn wind_item(&self, settings: &Anemometer) -> Item {
        let [(first, _), .., (last, _)] = self.winds[..] else {
            let usual = "check its power and cable, and the profile's `port`, `baud` and `driver`";
            return Fail.of("wind", format!("no readings: {}", in_words(&self.wind_trouble, usual)));
        };
        let (count, valid) =
            (self.winds.len(), self.winds.iter().filter(|reading| reading.1.is_some()).count());
        let rate_hz = (count - 1) as f64 / (last - first).0;
        match self.median_speed().filter(|_| valid as f64 >= ENOUGH * count as f64) {
            None => Fail.of("wind", format!("only {valid} of {count} readings are valid; clear the sensor's paths of water, ice and dirt")),
            Some(_) if rate_hz < ENOUGH * settings.rate_hz => Fail.of(
                "wind",
                format!("{rate_hz:.1} readings a second, not {}; set the sensor's rate, or correct `rate_hz`", settings.rate_hz),
            ),
            Some(speed) => Pass.of("wind", format!("{:.1} m/s, {rate_hz:.1} readings a second", speed.0)),
        }
    }

    fn gnss_item(&self, utc: DateTime<Utc>, now: HostTime) -> Item {
        let Some((time, session::Event::Position { utc: true_utc, .. })) = &self.fix else {
            let usual = "give it a view of the sky; the trip is stamped when one comes";
            return Warn.of("GNSS", format!("no fix: {}", in_words(&self.gnss_trouble, usual)));
        };
        let error =
            true_utc.map(|true_utc| Seconds(((utc - true_utc).as_seconds_f64() - (now - *time).0).abs()));
        match error.filter(|&error| error > MAX_CLOCK_ERROR) {
            Some(error) => Warn
                .of("GNSS", format!("it has a fix, and the computer's clock is {error} out; set the clock")),
            None => Pass.of("GNSS", "it has a fix"),
        }
    }

    pub fn standing(self) -> impl Iterator<Item = Event> {
        (self.wind_trouble.map(Event::AnemometerTrouble).into_iter())
            .chain(self.head_trouble.map(Event::HeadTrouble))
            .chain(self.strayed.map(|(at, target)| Event::HeadStrayed { at, target }))
            .chain([Event::HeadPrompt(self.prompt)])
            .chain(self.gnss_trouble.map(Event::GnssTrouble))
    }
}

fn in_words(trouble: &Option<Trouble>, otherwise: &str) -> String {
    trouble.as_ref().map_or(otherwise.to_owned(), |trouble| wording::trouble(trouble).to_string())
}
