//! How the simulated devices behave.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Profile;

/// Settings of the simulated rig.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Simulation {
    /// Decides the weather, the acoustics and the noise.
    pub seed: Option<u64>,
}

impl Profile {
    pub(super) fn validate_simulation(&self) -> Result<()> {
        Ok(())
    }
}
