//! How the simulated devices behave. These settings are also the truth that tests compare with.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{AnemometerDriver, Head, Profile, Role, SIMULATED};
use crate::units::{Bearing, Decibels, Frames, Mic, Ppm, SampleRate, Seconds, Speed};

const MAX_PPM: f64 = 1000.0;
const MAX_FAULTS: usize = 1000;
const MAX_FAULT_LENGTH: Seconds = Seconds(7.0 * 24.0 * 3600.0);

/// Settings of the simulated rig.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Simulation {
    /// Decides the weather and the noise. Without it every trip draws its own.
    pub seed: Option<u64>,
    /// Whether to run in real time rather than as fast as possible.
    pub paced: bool,
    /// The speaker's clock against the host's.
    pub speaker_ppm: Ppm,
    /// From leaving the host to leaving the speaker.
    #[serde(with = "humantime_serde")]
    pub speaker_latency: Duration,
    /// How fast the head turns.
    pub head_deg_per_s: f64,
    /// The space for the session, if it is to be less than the real disk's.
    pub disk_mb: Option<u64>,
    /// How long the battery lasts; without it the host is on mains.
    #[serde(with = "humantime_serde")]
    pub battery: Option<Duration>,
    pub wind: SimulatedWind,
    /// The cards' clocks. A card that is not listed keeps the host's time.
    #[serde(rename = "card", skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<SimulatedCard>,
    /// By name, the prototypes that differ from a bare device.
    #[serde(rename = "prototype", skip_serializing_if = "BTreeMap::is_empty")]
    pub prototypes: BTreeMap<String, SimulatedPrototype>,
    /// What goes wrong, and when.
    #[serde(rename = "fault", skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            seed: None,
            paced: false,
            speaker_ppm: Ppm(31.0),
            speaker_latency: Duration::from_millis(180),
            head_deg_per_s: 30.0,
            disk_mb: None,
            battery: None,
            wind: SimulatedWind::default(),
            cards: Vec::new(),
            prototypes: BTreeMap::new(),
            faults: Vec::new(),
        }
    }
}

/// Spells of gusty, veering wind, each followed by a calm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SimulatedWind {
    /// The median speed while it blows.
    pub speed_mps: Speed,
    /// The standard deviation of the speed's logarithm.
    pub gustiness: f64,
    /// The mean direction.
    pub from_deg: Bearing,
    /// The standard deviation of the direction.
    pub veer_deg: f64,
    /// How long each spell of wind lasts.
    #[serde(with = "humantime_serde")]
    pub blows: Duration,
    /// How long each calm lasts.
    #[serde(with = "humantime_serde")]
    pub calm: Duration,
}

impl Default for SimulatedWind {
    fn default() -> Self {
        Self {
            speed_mps: Speed(4.0),
            gustiness: 0.3,
            from_deg: Bearing::from_degrees(20.0),
            veer_deg: 35.0,
            blows: Duration::from_secs(22),
            calm: Duration::from_secs(23),
        }
    }
}

/// How a simulated design differs from a bare device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SimulatedPrototype {
    /// How much less wind noise it makes.
    pub wind_attenuation_db: Decibels,
    /// On wind and sound alike, as from a less sensitive microphone.
    pub gain_db: Decibels,
    /// Where its screen has taken 3 dB off the sound, which then falls by 6 dB an octave.
    pub treble_corner_hz: Option<f64>,
}

/// A simulated card's clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SimulatedCard {
    /// As in its `[[card]]`.
    pub name: String,
    /// Its mean rate against the host's clock.
    #[serde(default)]
    pub ppm: Ppm,
    /// The amplitude of a sinusoidal change in that rate, as from sun and cloud.
    #[serde(default)]
    pub wander_ppm: Ppm,
    /// The period of that change.
    #[serde(default = "usual_wander_period", with = "humantime_serde")]
    pub wander_period: Duration,
}

fn usual_wander_period() -> Duration {
    Duration::from_secs(600)
}

impl SimulatedCard {
    /// Its true rate against the host's clock, this far into the trip.
    pub fn ppm_at(&self, time: Seconds) -> Ppm {
        let phase = std::f64::consts::TAU * time.0 / self.wander_period.as_secs_f64();
        Ppm(self.ppm.0 + self.wander_ppm.0 * phase.sin())
    }
}

/// Something that goes wrong on the simulated rig.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub kind: Mishap,
    /// How far into the trip. Without it, the fault is already there during preflight.
    #[serde(default, with = "humantime_serde")]
    pub at: Option<Duration>,
    /// For how long. Without this or `frames`, for good.
    #[serde(default, with = "humantime_serde")]
    pub lasts: Option<Duration>,
    /// For how many frames of the card or the speaker.
    pub frames: Option<Frames>,
    /// The card; without it, every card.
    pub card: Option<String>,
    /// The prototype of a dead microphone, or the only exposed one that a swap shelters.
    pub prototype: Option<String>,
    /// The dead microphone; without it, all of the prototype's.
    pub mic: Option<Mic>,
    /// The size of a wall clock's step; positive is forwards.
    pub by_s: Option<Seconds>,
}

impl Fault {
    /// How long it lasts on a device that runs at `rate`; none if for good.
    pub fn length(&self, rate: SampleRate) -> Option<Seconds> {
        self.frames.map(|frames| rate.seconds(frames)).or(self.lasts.map(Seconds::from))
    }
}

/// The faults that can be injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mishap {
    /// A card loses frames and reports nothing.
    Drop,
    /// A card loses frames and reports an overrun.
    Overrun,
    /// A card is gone.
    CardUnplugged,
    /// A card's callbacks stop without an error.
    CardStalled,
    /// Every channel of a card is a copy of its first.
    CopiedChannels,
    /// A microphone gives only its own noise.
    DeadMic,
    /// The wind reaches the shielded prototype and not the exposed one.
    SwappedPrototypes,
    /// The speaker pauses, and goes on where it was.
    SpeakerStall,
    /// The speaker leaves out a stretch.
    SpeakerSkip,
    /// The speaker takes the sound but is silent, as when asleep.
    SpeakerMute,
    /// The playback device is gone.
    SpeakerUnplugged,
    /// The anemometer's port is gone.
    AnemometerUnplugged,
    /// The anemometer sends nothing.
    AnemometerSilent,
    /// The anemometer sends only invalid readings.
    AnemometerGarbled,
    /// The head does not answer.
    HeadUnreachable,
    /// The head answers but does not turn.
    HeadStalled,
    /// Writes to the disk do not return.
    DiskStall,
    /// Writes to the disk fail.
    DiskError,
    Suspend,
    /// The wall clock is set.
    WallClockStep,
    /// The recorder dies without closing anything.
    PowerCut,
}

impl Profile {
    /// For each device of the rig, whether it is simulated.
    fn simulated_devices(&self) -> impl Iterator<Item = bool> {
        (self.cards.iter().map(|card| card.device == SIMULATED))
            .chain(self.playback.iter().filter_map(|playback| Some(playback.device.as_ref()? == SIMULATED)))
            .chain(self.anemometer.iter().map(|sensor| sensor.driver == AnemometerDriver::Simulated))
            .chain(self.head.iter().map(Head::is_simulated))
            .chain(self.gnss.iter().map(|_| false))
    }

    /// Whether any device is simulated.
    pub fn is_partly_simulated(&self) -> bool {
        self.simulated_devices().any(|simulated| simulated)
    }

    /// Whether every device is simulated, so that the host and its clock can be too.
    pub fn is_wholly_simulated(&self) -> bool {
        self.simulated_devices().all(|simulated| simulated)
    }

    pub(super) fn validate_simulation(&self) -> Result<()> {
        let Some(simulation) = &self.simulation else { return Ok(()) };
        settings_are_possible(simulation).context("[simulation]")?;
        for (index, card) in simulation.cards.iter().enumerate() {
            self.has_card(&card.name).context("[[simulation.card]]")?;
            ensure!(
                simulation.cards[..index].iter().all(|earlier| earlier.name != card.name),
                "[[simulation.card]]: `{}` is listed twice; keep one",
                card.name
            );
        }
        for name in simulation.prototypes.keys() {
            ensure!(
                self.prototype(name).is_some(),
                "[simulation.prototype]: there is no prototype `{name}`; give the `name` of a [[prototype]]"
            );
        }
        for (index, fault) in simulation.faults.iter().enumerate() {
            self.fault_is_possible(fault)
                .with_context(|| format!("[[simulation.fault]] number {}", index + 1))?;
        }
        Ok(())
    }

    fn has_card(&self, name: &str) -> Result<()> {
        let known = self.cards.iter().any(|card| card.name == name);
        ensure!(known, "there is no card `{name}`; give the `name` of a [[card]]");
        Ok(())
    }

    fn fault_is_possible(&self, fault: &Fault) -> Result<()> {
        use Mishap::*;
        fault.card.as_deref().map_or(Ok(()), |card| self.has_card(card))?;
        ensure!(fault.lasts.is_none() || fault.frames.is_none(), "give `lasts` or `frames`, not both");
        let length = fault.length(SampleRate::STANDARD);
        ensure!(length.is_none_or(|length| length <= MAX_FAULT_LENGTH), "it lasts over a week; shorten it");
        match fault.kind {
            Drop | Overrun | SpeakerStall | SpeakerSkip | DiskStall | Suspend => ensure!(
                fault.at.is_some() && length.is_some(),
                "this kind needs a time and a size; give `at`, and `lasts` or `frames`"
            ),
            WallClockStep => ensure!(
                fault.by_s.is_some_and(|step| step.0.abs() < 1e10),
                "a wall clock step needs its size; give `by_s`, such as -3600"
            ),
            PowerCut => ensure!(fault.at.is_some(), "a power cut needs a time; give `at`"),
            DeadMic => {
                let Some(prototype) = fault.prototype.as_deref().and_then(|name| self.prototype(name)) else {
                    bail!("a dead microphone needs `prototype`, the `name` of a [[prototype]]");
                };
                let count = prototype.channels.len();
                ensure!(fault.mic.is_none_or(|mic| mic.index() < count), "give a `mic` from 1 to {count}");
            }
            SwappedPrototypes => ensure!(
                (fault.prototype.as_deref())
                    .is_none_or(|name| self.prototype(name).is_some_and(|named| named.role == Role::Exposed)),
                "`prototype` is the one that goes into the windshield; give the `name` of an exposed one"
            ),
            _ => {}
        }
        let of_the_host = matches!(fault.kind, DiskStall | DiskError | Suspend | WallClockStep | PowerCut);
        ensure!(
            !of_the_host || self.is_wholly_simulated(),
            "the host is simulated only when every device is; remove this fault, or the real devices"
        );
        Ok(())
    }
}

fn settings_are_possible(simulation: &Simulation) -> Result<()> {
    let within = |key: &str, value: f64, lowest: f64, highest: f64| {
        ensure!((lowest..=highest).contains(&value), "`{key}` is {value}; give {lowest} to {highest}");
        Ok(())
    };
    within("speaker_ppm", simulation.speaker_ppm.0, -MAX_PPM, MAX_PPM)?;
    within("speaker_latency (seconds)", simulation.speaker_latency.as_secs_f64(), 0.0, 1.0)?;
    within("head_deg_per_s", simulation.head_deg_per_s, 1.0, 360.0)?;
    within("wind.speed_mps", simulation.wind.speed_mps.0, 0.0, 25.0)?;
    within("wind.gustiness", simulation.wind.gustiness, 0.0, 1.0)?;
    within("wind.from_deg", simulation.wind.from_deg.degrees(), 0.0, 360.0)?;
    within("wind.veer_deg", simulation.wind.veer_deg, 0.0, 360.0)?;
    for card in &simulation.cards {
        within("card.ppm", card.ppm.0, -MAX_PPM, MAX_PPM)?;
        within("card.wander_ppm", card.wander_ppm.0, 0.0, MAX_PPM)?;
        within("card.wander_period (seconds)", card.wander_period.as_secs_f64(), 10.0, 1e6)?;
    }
    for (name, design) in &simulation.prototypes {
        let key = |key: &str| format!("prototype.{name}.{key}");
        within(&key("wind_attenuation_db"), design.wind_attenuation_db.0, -20.0, 80.0)?;
        within(&key("gain_db"), design.gain_db.0, -60.0, 30.0)?;
        design
            .treble_corner_hz
            .map_or(Ok(()), |hz| within(&key("treble_corner_hz"), hz, 1000.0, 20_000.0))?;
    }
    ensure!(simulation.faults.len() <= MAX_FAULTS, "there are over {MAX_FAULTS} faults; give fewer");
    Ok(())
}
