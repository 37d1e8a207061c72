//! Which recorder lost audio, where and how much, as jumps in the timing show it.

mod click;
mod early_bursts;
mod jumps;

pub use early_bursts::shortfalls;
pub use jumps::losses_from_jumps;
