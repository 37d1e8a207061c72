//! A trip from beginning to end: [`Prepared::new`] opens the rig and tries it, [`Prepared::accept`]
//! goes by what that found, and [`Trip::run`] records while [`Operator`]s watch and steer.
//! [`annotate`] and [`Replay`] work on a trip from outside, whether or not it still runs.

mod annotate;
mod countdown;
mod event_loop;
mod excerpt;
mod history;
mod letters;
mod listener;
mod meters;
mod monitor;
mod opening;
mod operator;
pub mod phrases;
pub mod preflight;
mod replay;
mod rig;
mod storage;
mod trip;
mod vetting;
mod view;

pub use annotate::{Added, Annotation, annotate};
pub use excerpt::capture_excerpt;
pub use meters::{Meter, MeterState};
pub use monitor::Monitor;
pub use operator::{Answer, Operator, Order, Receipt};
pub use replay::Replay;
pub use trip::{CampaignSoFar, Ended, Prepared, Request, Trip, check};
pub use view::View;
