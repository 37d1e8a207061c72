//! The threads, queues and event loop that join the controller, the devices and the session.

mod excerpt;
mod listener;
mod meters;
pub mod opening;
pub mod preflight;
mod rig;
mod storage;
mod trip;
mod view;

pub use excerpt::capture_excerpt;
pub use meters::Meter;
pub use rig::Rig;
pub use trip::{Operator, Trip};
pub use view::View;
