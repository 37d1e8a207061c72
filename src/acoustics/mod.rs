//! Each exposed microphone's response to the programme, and the wind that is left without it.
//!
//! The programme and distant sounds reach both prototypes coherently, and wind does not. So at each
//! frequency `wind = exposed - H × shielded`, where the [`Response`] `H` is learnt by least squares.
//! A [`Separator`] applies it, a [`Floor`] says what it leaves in still air, and [`follow`] finds
//! the stretches in which it does not hold.

mod floor;
mod history;
mod response;
mod separation;
#[cfg(test)]
mod tests;
mod twins;

pub use floor::{Floor, FloorCurve, FloorTally, Lingering};
pub use history::{Cause, Departure, Played, Scene, follow};
pub use response::{Response, Study};
pub use separation::{Exposed, Separated, Separator, Shelved};
pub use twins::{Rows, Twins};
