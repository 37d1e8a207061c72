//! Removing wind noise by combining an acoustic microphone with a contact microphone.
//!
//! The dictionary methods and their baselines follow Tammen, Li, Doclo and Theverapperuma,
//! "Dictionary-based fusion of contact and acoustic microphones for wind noise reduction",
//! IWAENC 2022. `docs/denoise.md` gives the equations, and the choices that are this project's.

mod adaptive;
mod cleaning;
mod covariance;
mod filters;
mod fusion;
mod grid;
mod hum;
mod input;
mod lag;
mod model;
mod order;
mod output;
pub mod score;
mod sparse;
mod spectrum;
mod survey;
mod training;

pub use cleaning::{Cleaned, Method, Settings, clean};
pub use input::{Pair, PairFile};
pub use model::{MAX_ATOMS, Model};
pub use score::{Scores, score};
pub use sparse::Solver;
pub use training::{Fit, Learned, Training, train};
