//! A simulated rig behind the same traits as a real one: speaker, air, microphones, cards, wind,
//! head and host, each with its faults. Its truth is the profile's `[simulation]` table.
//!
//! It shares no signal processing with `align`, so that their mistakes cannot cancel.

mod card;
mod host;
mod instruments;
mod interpolation;
mod microphones;
mod script;
mod speaker;
mod weather;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub use host::{SimulatedDisk, SimulatedHost};

use crate::device::anemometer::Anemometer;
use crate::device::head::Head;
use crate::device::sound::{Capture, Playback};
use crate::profile::{Card, Profile, Simulation};
use crate::units::HostTime;
use instruments::Turntable;
use script::Script;
use speaker::Speaker;
use weather::Weather;

/// What the simulated devices share. Each works out its part only when asked, up to the time that
/// it is given, so the world runs on any clock.
pub struct World {
    profile: Profile,
    settings: Simulation,
    seed: u64,
    script: Arc<Script>,
    weather: Weather,
    speaker: RefCell<Speaker>,
    turntable: RefCell<Turntable>,
}

impl World {
    /// The rig of `profile`, switched on at `now`.
    pub fn new(profile: &Profile, now: HostTime) -> Rc<Self> {
        let settings = profile.simulation.clone().unwrap_or_default();
        let seed = settings.seed.unwrap_or_default();
        let script = Arc::new(Script::new(settings.faults.clone(), now));
        Rc::new(Self {
            profile: profile.clone(),
            seed,
            weather: Weather::new(settings.wind.clone(), seed),
            speaker: RefCell::new(Speaker::new(&settings, script.clone(), now)),
            turntable: RefCell::new(Turntable::new(profile, settings.head_deg_per_s, now)),
            script,
            settings,
        })
    }

    /// Preflight is over: the weather and the times of the faults count from `now`.
    pub fn begin_trip(&self, now: HostTime) {
        self.script.begin_trip(now);
    }

    /// One of the profile's cards.
    pub fn card(self: &Rc<Self>, card: &Card) -> Box<dyn Capture> {
        Box::new(card::SimulatedCard::new(self.clone(), card))
    }

    /// The speaker, which all simulated cards hear.
    pub fn speaker(self: &Rc<Self>) -> Box<dyn Playback> {
        Box::new(speaker::SpeakerLink(self.clone()))
    }

    /// An anemometer that reads `rate_hz` times a second.
    pub fn anemometer(self: &Rc<Self>, rate_hz: f64) -> Box<dyn Anemometer> {
        Box::new(instruments::SimulatedAnemometer::new(self.clone(), rate_hz))
    }

    /// The head, which turns the microphones in the wind.
    pub fn head(self: &Rc<Self>) -> Box<dyn Head> {
        Box::new(instruments::SimulatedHead::new(self.clone()))
    }
}
