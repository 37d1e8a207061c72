//! Cards, prototypes and playback.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{
    Anemometer, BUILT_IN, Coverage, Gnss, Head, HeadDriver, Motion, Simulation, built_in, parse_toml,
};
use crate::audio::Encoding;
use crate::units::{Bearing, Channel, Dbfs, Mic, RelativeAngle, SampleRate};

/// The `device` of a card or speaker that the simulated rig provides.
pub const SIMULATED: &str = "simulated";

/// A whole rig.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// What people call the rig.
    pub name: String,
    /// The sound cards to record.
    #[serde(rename = "card", default, skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<Card>,
    /// The devices under test.
    #[serde(rename = "prototype")]
    pub prototypes: Vec<Prototype>,
    /// Without it there is no stimulus, and there are no bursts.
    pub playback: Option<Playback>,
    #[serde(default)]
    pub sync: Sync,
    pub anemometer: Option<Anemometer>,
    /// Without it the head angle is 0.
    pub head: Option<Head>,
    /// Without it the head is read but not turned.
    pub motion: Option<Motion>,
    /// The cells of wind speed and angle that a campaign wants filled.
    #[serde(default)]
    pub coverage: Coverage,
    /// A receiver that stamps the session with position and UTC.
    pub gnss: Option<Gnss>,
    /// How the simulated devices behave.
    pub simulation: Option<Simulation>,
}

/// A sound card: one clock, and one set of raw files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    /// Names its raw files.
    pub name: String,
    /// An id, a unique part of a name from `windrig devices`, or [`SIMULATED`].
    pub device: String,
    /// How many inputs to record.
    pub channels: u16,
    /// The rate to record at.
    pub rate_hz: SampleRate,
    /// Whether its samples are kept as 32-bit floats, which may pass full scale, rather than in 24
    /// bits. A trip sets this by itself for a card that is known to deliver floats.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub float: bool,
}

impl Card {
    /// Of its raw files.
    pub fn encoding(&self) -> Encoding {
        if self.float { Encoding::F32 } else { Encoding::I24 }
    }
}

/// Whether wind reaches a prototype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Shielded,
    /// In the open.
    Exposed,
}

/// A device under test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prototype {
    /// Names its aligned file.
    pub name: String,
    /// Whether wind reaches it.
    pub role: Role,
    /// The card that records it; none if it records by itself.
    pub card: Option<String>,
    /// Where its microphones are, in order, on the card or in its own file.
    pub channels: Vec<Channel>,
    /// Which way each microphone faces, from the prototype's front.
    pub mic_azimuth_deg: Option<Vec<RelativeAngle>>,
    /// The microphones whose coherence is taken together; see [`Self::pairs`].
    pub mic_pairs: Option<Vec<[Mic; 2]>>,
    /// For each microphone, the level at which it records 94 dB SPL at 1 kHz.
    pub mic_dbfs_at_94_db: Option<Vec<Dbfs>>,
}

impl Prototype {
    /// Its microphones, in order.
    pub fn mics(&self) -> impl Iterator<Item = Mic> + use<> {
        (0..self.channels.len()).map(Mic::from_index)
    }

    /// Which way `mic` faces, if the profile says.
    pub fn azimuth(&self, mic: Mic) -> Option<RelativeAngle> {
        self.mic_azimuth_deg.as_ref()?.get(mic.index()).copied()
    }

    /// The profile's pairs, or else neighbours in order. An odd microphone out has no partner.
    pub fn pairs(&self) -> Vec<[Mic; 2]> {
        let neighbours = || self.mics().collect::<Vec<_>>().as_chunks().0.to_vec();
        self.mic_pairs.clone().unwrap_or_else(neighbours)
    }
}

/// The speaker and what it plays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Playback {
    /// None when something else plays the file from `windrig stimulus`.
    pub device: Option<String>,
    /// Each gets the same signal.
    pub channels: u16,
    /// Played in order and looped; empty for the generated programme.
    #[serde(serialize_with = "lossy_paths")]
    pub stimulus: Vec<PathBuf>,
    /// RMS of the programme and of the bursts.
    pub level_dbfs: Dbfs,
}

/// A session keeps these only to be read by people, and a folder's name need not be Unicode.
fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

impl Default for Playback {
    fn default() -> Self {
        Self { device: None, channels: 2, stimulus: Vec::new(), level_dbfs: Dbfs(-26.0) }
    }
}

/// The number from which a trip's bursts are drawn. It fits a TOML integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// A new seed, short enough to copy by hand.
    pub fn draw() -> Self {
        Self(rand::random_range(100_000_000..1_000_000_000))
    }
}

impl std::str::FromStr for Seed {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.parse::<i64>().ok().and_then(|number| u64::try_from(number).ok());
        number.map(Self).ok_or("a seed is a whole number from 0 to 2^63 - 1")
    }
}

impl std::fmt::Display for Seed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// The sync bursts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Sync {
    /// Burst `k` starts at `k` times this.
    #[serde(with = "humantime_serde")]
    pub every: Duration,
    /// Without it every trip draws its own.
    pub seed: Option<Seed>,
}

impl Default for Sync {
    fn default() -> Self {
        Self { every: Duration::from_secs(30), seed: None }
    }
}

impl Profile {
    /// A rig that has nothing but prototypes which record by themselves.
    pub fn of_prototypes(name: &str, prototypes: Vec<Prototype>) -> Self {
        Self {
            name: name.to_owned(),
            cards: Vec::new(),
            prototypes,
            playback: None,
            sync: Sync::default(),
            anemometer: None,
            head: None,
            motion: None,
            coverage: Coverage::default(),
            gnss: None,
            simulation: None,
        }
    }

    /// Reads and validates a file, or the built-in profile of that name. The paths of the stimulus
    /// and of a head's program come back relative to the working folder.
    pub fn load(file_or_name: &Path) -> Result<Self> {
        let name = file_or_name.display();
        let text = if file_or_name.is_file() {
            crate::store::text::read(file_or_name)?
        } else if let Some(text) = file_or_name.to_str().and_then(built_in) {
            text.to_owned()
        } else {
            bail!(
                "{name} is neither a profile file nor a built-in profile ({}); `windrig init` writes one",
                BUILT_IN.iter().map(|profile| profile.0).collect::<Vec<_>>().join(", ")
            );
        };
        let mut profile = Self::parse(&text).with_context(|| format!("profile {name}"))?;
        let folder = file_or_name.parent().unwrap_or(Path::new(""));
        for file in profile.playback.iter_mut().flat_map(|playback| &mut playback.stimulus) {
            *file = folder.join(&*file);
        }
        if let Some(Head { driver: HeadDriver::Command(keys), .. }) = &mut profile.head
            && let Some(program) =
                keys.command.first_mut().filter(|program| program.contains(std::path::is_separator))
        {
            *program = folder.join(&*program).to_string_lossy().into_owned();
        }
        Ok(profile)
    }

    /// Parses and validates a profile's text.
    pub fn parse(text: &str) -> Result<Self> {
        let profile: Self = parse_toml(text)?;
        profile.validate()?;
        Ok(profile)
    }

    /// The prototype of that name.
    pub fn prototype(&self, name: &str) -> Option<&Prototype> {
        self.prototypes.iter().find(|prototype| prototype.name == name)
    }

    /// The first prototype with that role.
    pub fn first(&self, role: Role) -> Option<&Prototype> {
        self.prototypes.iter().find(|prototype| prototype.role == role)
    }

    /// The prototypes that `card` records.
    pub fn prototypes_on<'a>(&'a self, card: &'a str) -> impl Iterator<Item = &'a Prototype> {
        self.prototypes.iter().filter(move |prototype| prototype.card.as_deref() == Some(card))
    }

    /// The anemometer's bearing of head angle 0.
    pub fn zero(&self) -> Bearing {
        self.head.as_ref().and_then(|head| head.mount.zero_deg).unwrap_or_default()
    }
}
