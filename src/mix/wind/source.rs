//! What the card and the tables say of a recording.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::units::Seconds;

/// A session or a plain recording that had wind to give.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WindSource {
    /// As the tables' `session` has it, which in `mix.json` is without its folders.
    pub name: String,
    /// A session's id, and a plain file's checksum.
    pub id: Option<String>,
    pub sha256: Option<String>,
    pub rig: Option<String>,
    pub started_utc: Option<DateTime<Utc>>,
    pub simulated: bool,
    pub prototypes: Vec<String>,
    pub twin: Option<String>,
    pub length_s: Seconds,
    /// How much of it could be drawn from.
    pub usable_s: Seconds,
    /// How many mixtures have its wind.
    pub count: usize,
}
