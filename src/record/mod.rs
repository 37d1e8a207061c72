//! A trip from beginning to end: [`Prepared::new`] opens the rig and tries it, [`Prepared::begin`]
//! makes the session, and [`Trip::run`] records while an [`Operator`] watches and steers.

mod event_loop;
mod excerpt;
mod listener;
mod meters;
mod opening;
pub mod preflight;
mod rig;
mod storage;
mod trip;
mod vetting;
mod view;

pub use excerpt::capture_excerpt;
pub use meters::{Meter, MeterState};
pub use trip::{CampaignSoFar, Ended, Operator, Prepared, Request, Trip, check};
pub use view::View;
