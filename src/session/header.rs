//! `session.toml`: what is known when a session begins. It is written once.

use std::path::Path;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::profile::Profile;
use crate::stimulus::BURST_VERSION;
use crate::store::version;
use crate::units::{Bearing, Seconds};

/// The version of the session format that this program writes.
pub const FORMAT_VERSION: u32 = 2;

/// How a session came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// By `record` or `clock-test`. Its logs are stamped with host time.
    Recorded,
    /// By `import`. Its "host time" is seconds from the first sample of one recording.
    Imported,
}

/// The contents of `session.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// Which burst waveforms were played.
    pub burst_version: u32,
    /// Random, so that a copy under another name is still known for the same session.
    pub id: String,
    /// The version of windrig that made it.
    pub program_version: String,
    /// How it came to be.
    pub origin: Origin,
    /// When recording began; unknown for an import without `--start`.
    pub started_utc: Option<DateTime<Utc>>,
    /// The operator's name for the place.
    pub site: Option<String>,
    /// Whether any device was simulated.
    pub simulated: bool,
    /// How long the trip was meant to last.
    pub planned_s: Option<Seconds>,
    /// The anemometer's bearing of head angle 0: from `--zero-deg`, or else the profile.
    pub zero_deg: Bearing,
    /// The profile as it was used, with the seed that was drawn.
    pub profile: Profile,
}

impl Header {
    /// The header of a new session, with a fresh id. Fill in the rest before it is written.
    pub fn new(origin: Origin, profile: Profile) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            burst_version: BURST_VERSION,
            id: hex::encode(rand::random::<[u8; 16]>()),
            program_version: crate::VERSION.to_owned(),
            origin,
            started_utc: None,
            site: None,
            simulated: false,
            planned_s: None,
            zero_deg: profile.zero(),
            profile,
        }
    }

    /// Parses the `text` of the file at `path`.
    pub(super) fn parse(text: &str, path: &Path) -> Result<Self> {
        let damaged =
            || format!("{} is damaged; restore it from another copy of the session", path.display());
        version::check_toml(text, path, "session", FORMAT_VERSION)?;
        let header: Self = toml::from_str(text).with_context(damaged)?;
        version::refuse_newer(path, "burst", header.burst_version, BURST_VERSION)?;
        header.profile.validate().with_context(damaged)?;
        Ok(header)
    }
}
