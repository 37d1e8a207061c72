//! How much wind noise each design makes, by band, speed and angle, and which design is quietest.
//!
//! [`crate::acoustics`] takes the programme out. What still air leaves of the rest is the
//! background, which is subtracted; wind that is not clearly above all that could be mistaken for
//! it gets a ceiling. Nothing here judges a session: the mask says what may be used.

mod background;
mod bands;
mod caveat;
mod cells;
mod comparison;
mod design;
mod frames;
mod gust;
mod law;
mod pool;
mod purity;
mod ranking;
mod ratio;
mod setup;
mod subject;
mod survey;
pub mod tables;
mod tally;
mod tone;
mod weather;
mod workers;

use anyhow::{Context, Result};

pub use bands::Band;
pub use caveat::{Caveat, Lack};
pub use cells::Place;
pub use comparison::{Basis, Certainty, Comparison, Contrast, Difference};
pub use design::{Coherence, Design};
pub use gust::Excerpt;
pub use law::{LAW_SPEED, Law};
pub use purity::{Content, Purity};
pub use ranking::{Standing, TREBLE_HZ};
pub use setup::{CALIBRATOR_DB_SPL, Setup, Unit};
pub use tally::{Cell, LEAST_TIME, Level};
pub use tone::{NoTone, Round, Tone, ToneMeter};

use crate::acoustics::Study;
use crate::assess::Timeline;
use crate::progress::Progress;
use crate::units::Seconds;
use crate::wind::Grid;
use survey::Survey;

/// How much of each session is read.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    study: Study,
    /// More wind than this is sampled evenly.
    pub most_wind: Seconds,
}

impl Effort {
    pub const FULL: Self = Self { study: Study::THOROUGH, most_wind: Seconds(f64::INFINITY) };
    /// For a first look at hours of sound.
    pub const SAMPLE: Self =
        Self { study: Study { most_sound: Seconds(300.0), ..Study::THOROUGH }, most_wind: Seconds(1200.0) };
}

/// The wind noise of some sessions.
pub struct Measurement {
    pub grid: Grid,
    /// In the order of the profiles.
    pub designs: Vec<Design>,
    /// Of each two designs that have a cell in common.
    pub comparisons: Vec<Comparison>,
    pub excerpts: Vec<Excerpt>,
    pub caveats: Vec<Caveat>,
}

/// Measures timelines, which are in order of their start.
pub fn measure(timelines: &[Timeline], effort: Effort, progress: &dyn Progress) -> Result<Measurement> {
    let grid = cells::grid(timelines).context("there is no session to measure")?;
    let mut survey = Survey::new(&grid, effort);
    for (number, timeline) in timelines.iter().enumerate() {
        survey
            .add(number, timeline, progress)
            .with_context(|| format!("cannot measure {}", timeline.session.name()))?;
    }
    let Survey { pools, side_by_side, gusts, mut caveats, .. } = survey;
    let mut add =
        |prototype: String, lack| caveats.push(Caveat { session: None, prototype: Some(prototype), lack });
    pools.iter().filter(|pool| pool.is_mixed()).for_each(|pool| add(pool.name.clone(), Lack::Agreement));
    let designs: Vec<_> = pools.into_iter().map(Design::of).collect();
    designs
        .iter()
        .filter(|design| design.cells.is_empty())
        .for_each(|design| add(design.name.clone(), Lack::Wind));
    let mut comparisons = Vec::new();
    for (a, b) in (0..designs.len()).flat_map(|a| (a + 1..designs.len()).map(move |b| (a, b))) {
        let (comparison, first, second) =
            (Comparison::of(&designs, a, b, &side_by_side), &designs[a], &designs[b]);
        if !comparison.cells.is_empty() {
            comparisons.push(comparison);
        } else if first.prototype.name != second.prototype.name && !first.setup.is_comparable(&second.setup) {
            add(format!("{} and {}", first.name, second.name), Lack::CommonReference);
        }
    }
    let excerpts = gust::excerpts(&gusts, &designs, timelines)?;
    Ok(Measurement { grid, designs, comparisons, excerpts, caveats })
}
