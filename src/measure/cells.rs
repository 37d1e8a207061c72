//! The cells in which levels are given: the coverage's, with more bins where the wind needs them.

use std::ops::Range;

use crate::assess::Timeline;
use crate::units::{Mic, RelativeAngle, Speed};
use crate::wind::Grid;

/// Each bin above the coverage's is about so much faster than the one before.
const FASTER: f64 = 1.25;

/// One microphone's cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub mic: Mic,
    /// None for a session without wind readings, which is measured as a whole.
    pub bin: Option<usize>,
    /// None for all angles together.
    pub sector: Option<usize>,
}

/// The latest session's cells, widened to hold all wind, and divided until no two typed steps of a session share a bin.
pub(super) fn grid(timelines: &[Timeline]) -> Option<Grid> {
    let mut grid = timelines.last()?.session.profile.coverage.grid();
    let fastest = timelines.iter().flat_map(speeds).fold(0.0, f64::max);
    while let Some(&Speed(top)) = grid.speed_edges.last().filter(|top| top.0 <= fastest) {
        grid.speed_edges.push(Speed((top * FASTER).ceil()));
    }
    for timeline in timelines.iter().filter(|timeline| is_stepped(timeline)) {
        let mut steps: Vec<f64> = speeds(timeline).collect();
        steps.sort_by(f64::total_cmp);
        steps.dedup();
        for pair in steps.windows(2) {
            if let Some(bin) = grid.bin(Speed(pair[0])).filter(|&bin| Some(bin) == grid.bin(Speed(pair[1]))) {
                grid.speed_edges.insert(bin + 1, Speed(pair[1]));
            }
        }
    }
    Some(grid)
}

fn speeds(timeline: &Timeline) -> impl Iterator<Item = f64> {
    timeline.wind.intervals().flat_map(|(_, first, second)| [first.speed.0, second.speed.0])
}

/// Whether its wind was typed as steps, and so never passes from one speed to another.
pub(super) fn is_stepped(timeline: &Timeline) -> bool {
    timeline.wind.intervals().all(|(_, first, second)| first.speed == second.speed)
}

impl Place {
    pub fn speeds(self, grid: &Grid) -> Option<Range<Speed>> {
        self.bin.map(|bin| grid.bin_range(bin)).map(|(from, to)| from..to)
    }

    pub fn angle(self, grid: &Grid) -> Option<RelativeAngle> {
        self.sector.map(|sector| grid.sector_centre(sector))
    }

    /// The cells that a frame in this one counts in: itself, and that of all angles.
    pub(super) fn and_all_angles(self) -> impl Iterator<Item = Self> {
        [Some(Self { sector: None, ..self }), self.sector.map(|_| self)].into_iter().flatten()
    }
}
