//! What each jump in the timing is, and which recorder lost or gained audio, where and how much.

mod cause;
mod changeover;
mod click;
mod early_bursts;
mod filler;
mod inquiry;
mod sources;
mod unmatched;

pub use early_bursts::shortfalls;
pub use inquiry::Inquiry;
pub use unmatched::unmatched;
