//! The profile: a TOML file that describes a rig, and the rules that it must meet.

mod built_in;
mod instruments;
mod motion;
mod rig;
mod simulation;
mod syntax;
mod validate;

pub use built_in::{BUILT_IN, built_in};
pub use instruments::*;
pub use motion::*;
pub use rig::{Card, Playback, Profile, Prototype, Role, SIMULATED, Seed, Sync};
pub use simulation::*;
pub use syntax::parse_toml;
pub use validate::check_name;
