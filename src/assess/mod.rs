//! Judges a session once. Every command shows what is decided here, and decides nothing itself.
//!
//! [`prepare`] aligns a session and makes its one mask, from the journal, the alignment and the
//! microphones' responses. A [`Timeline`] holds that mask, and a [`Verdict`] the [`Finding`]s that
//! follow from it. Putting them into words is left to [`wording`](crate::wording).

mod campaign;
mod faults;
mod finding;
mod inspection;
mod mask;
mod other_jobs;
mod prepare;
#[cfg(test)]
mod tests;
mod timeline;
mod verdict;

pub use campaign::{Campaign, CampaignVerdict, repeated_recordings};
pub use faults::Fault;
pub use finding::{Finding, Problem, Severity, Told, has_loss};
pub use mask::logs::within as logged_exclusions;
pub use other_jobs::{of_clock_test, of_files, of_verification};
pub use prepare::{prepare, prepare_anew};
pub use timeline::Timeline;
pub use verdict::{Action, Note, State, Step, Tally, Verdict};
