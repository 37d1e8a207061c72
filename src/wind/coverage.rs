//! Usable seconds per cell of wind speed by wind angle.

use std::ops::Sub;

use serde::Serialize;

use super::{Blend, Cell, Grid, Series, Wind, wind_angle};
use crate::units::{Bearing, HeadAngle, RelativeAngle, Seconds, Span, Speed};

/// The text map fits a bordered panel of an 80-column terminal.
const MAP_COLUMNS: usize = 78;
const CELL_COLUMNS: usize = 5;

/// How long each wind has been recorded. Angles are those of the exposed prototype's front.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coverage {
    #[serde(flatten)]
    grid: Grid,
    sector_centres_deg: Vec<RelativeAngle>,
    /// By bin, then by sector.
    seconds: Vec<Vec<Seconds>>,
    #[serde(rename = "above_top_s")]
    above_top: Seconds,
}

impl Coverage {
    /// Nothing recorded yet.
    pub fn new(grid: Grid) -> Self {
        Self {
            sector_centres_deg: (0..grid.sectors()).map(|sector| grid.sector_centre(sector)).collect(),
            seconds: vec![vec![Seconds(0.0); grid.sectors()]; grid.bins()],
            above_top: Seconds(0.0),
            grid,
        }
    }

    /// Its cells.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Counts `time` of one wind.
    pub fn add(&mut self, speed: Speed, angle: RelativeAngle, time: Seconds) {
        if let Some(cell) = self.grid.cell(speed, angle) {
            self.seconds[cell.bin][cell.sector] += time;
        } else if self.grid.speed_edges.last().is_some_and(|&top| speed >= top) {
            self.above_top += time;
        }
    }

    /// Counts the part of `usable` (in order, not overlapping) in which wind and head angle are
    /// both known. Without `head`, the head angle is 0.
    pub fn add_readings<T: Copy + PartialOrd + Sub<Output = Seconds>>(
        &mut self,
        wind: &Series<T, Wind>,
        head: Option<&Series<T, HeadAngle>>,
        zero: Bearing,
        usable: &[Span<T>],
    ) {
        for (interval, first, second) in wind.intervals() {
            let after = &usable[usable.partition_point(|span| span.end <= interval.start)..];
            for piece in after.iter().map_while(|span| span.intersect(interval)) {
                let angle = head.map_or(Some(HeadAngle(0.0)), |head| {
                    Some(head.at(piece.start)?.blend(head.at(piece.end)?, 0.5))
                });
                if let Some(angle) = angle {
                    self.add_between([first, second], zero, angle, piece.length());
                }
            }
        }
    }

    /// Counts the `time` between two readings. Each gets half: their mean would blunt the gusts.
    pub fn add_between(&mut self, readings: [Wind; 2], zero: Bearing, head: HeadAngle, time: Seconds) {
        for Wind { speed, from } in readings {
            if let Some(from) = from {
                self.add(
                    speed,
                    wind_angle(from, zero, head, RelativeAngle::default()),
                    Seconds(time.0 / 2.0),
                );
            }
        }
    }

    /// The usable time in a cell.
    pub fn seconds(&self, cell: Cell) -> Seconds {
        self.seconds[cell.bin][cell.sector]
    }

    /// The time that a cell still lacks.
    pub fn missing(&self, cell: Cell) -> Seconds {
        Seconds((self.grid.per_cell - self.seconds(cell)).0.max(0.0))
    }

    /// Usable time in wind too fast for the top bin.
    pub fn above_top(&self) -> Seconds {
        self.above_top
    }

    /// How many cells lack nothing.
    pub fn full_cells(&self) -> usize {
        self.grid.cells().filter(|&cell| self.is_full(cell)).count()
    }

    /// Whether every cell is full.
    pub fn is_complete(&self) -> bool {
        self.grid.cells().all(|cell| self.is_full(cell))
    }

    /// One line, such as `12 of 60 cells full, 31.5 min missing`.
    pub fn summary(&self) -> String {
        let missing = Seconds(self.grid.cells().map(|cell| self.missing(cell).0).sum());
        let mut summary = format!("{} of {} cells full", self.full_cells(), self.grid.cells().count());
        if missing.0 > 0.0 {
            summary += &format!(", {missing} missing");
        }
        if self.above_top.0 >= 1.0 {
            summary += &format!(", {} above the top bin", self.above_top);
        }
        summary
    }

    /// A heading and a line for each bin, fastest first, in ASCII. A cell shows its share in percent,
    /// or where sectors are too many for that, one character: `.`, tenths, or `#` for full.
    pub fn lines(&self) -> Vec<String> {
        let label = |bin| {
            let (low, high) = self.grid.bin_range(bin);
            format!("{}-{}", low.0, high.0)
        };
        let margin = (0..self.grid.bins()).map(|bin| label(bin).len()).fold("m/s".len(), usize::max);
        let width = (MAP_COLUMNS.saturating_sub(margin + 1) / self.grid.sectors()).clamp(1, CELL_COLUMNS);
        let row = |bin| {
            let cells = (0..self.grid.sectors()).map(|sector| self.cell_text(Cell { bin, sector }, width));
            format!("{:>margin$} {}", label(bin), cells.collect::<String>())
        };
        let heading = format!("{:>margin$} {}", "m/s", self.angle_scale(width));
        std::iter::once(heading).chain((0..self.grid.bins()).rev().map(row)).collect()
    }

    fn is_full(&self, cell: Cell) -> bool {
        self.seconds(cell) >= self.grid.per_cell
    }

    fn cell_text(&self, cell: Cell, width: usize) -> String {
        let share = self.seconds(cell).0 / self.grid.per_cell.0;
        let text = match (share, width == CELL_COLUMNS) {
            (1.0.., true) => "full".to_owned(),
            (1.0.., false) => "#".to_owned(),
            (..0.01, _) => ".".to_owned(),
            (_, true) => format!("{}%", (100.0 * share).floor()),
            (_, false) => (10.0 * share).floor().to_string(),
        };
        format!("{text:>width$}")
    }

    /// Narrow cells have room for a label only now and then; it begins above its cell's character.
    fn angle_scale(&self, width: usize) -> String {
        let labels = self.sector_centres_deg.iter().map(|centre| format!("{:.0}", centre.degrees()));
        if width == CELL_COLUMNS {
            return labels.map(|label| format!("{label:>width$}")).collect::<String>() + " deg";
        }
        let step = (self.grid.sectors() / 4).max(CELL_COLUMNS.div_ceil(width));
        let labels = labels.step_by(step).map(|label| format!("{label:<0$}", step * width));
        format!("{}{} deg", " ".repeat(width - 1), labels.collect::<String>().trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coverage(sector_deg: f64) -> Coverage {
        let speed_edges = [1.0, 2.0, 4.0].map(Speed).to_vec();
        Coverage::new(Grid { sector_deg, speed_edges, per_cell: Seconds(10.0) })
    }

    #[test]
    fn every_angle_falls_in_the_sector_centred_nearest_to_it() {
        for sector_deg in [5.0, 22.5, 30.0, 40.0, 120.0, 360.0] {
            let grid = coverage(sector_deg).grid;
            for degrees in (-360..360).map(|half| f64::from(half) / 2.0) {
                let centre = grid.sector_centre(grid.cell(Speed(1.0), degrees.into()).unwrap().sector);
                assert!(
                    RelativeAngle::from_degrees(degrees - centre.degrees()).degrees().abs()
                        <= sector_deg / 2.0
                );
            }
        }
    }

    #[test]
    fn only_usable_time_with_a_known_head_counts_and_at_the_measured_angle() {
        let times = |end: u8| (0..=end).map(|second| Seconds(second.into()));
        let wind =
            Series::new(times(20).map(|time| (time, Wind::checked(Speed(3.0), Some(100.0)))).collect());
        let head = Series::new(times(10).map(|time| (time, Some(HeadAngle(-20.0)))).collect());
        let usable =
            [(0.5, 2.25), (2.5, 2.75), (8.0, 20.0)].map(|(start, end)| Span::new(start, end).map(Seconds));
        let mut counted = coverage(30.0);
        counted.add_readings(&wind, Some(&head), 30.0.into(), &usable);
        let mut expected = coverage(30.0);
        expected.add(Speed(3.0), 90.0.into(), Seconds(4.0));
        assert_eq!(counted, expected);
    }

    #[test]
    fn the_summary_and_the_map_tell_full_cells_and_wind_beyond_the_bins() {
        let mut trip = coverage(90.0);
        for (speed, angle, time) in [(1.5, 0.0, 12.0), (3.0, 170.0, 4.0), (0.5, 0.0, 9.0), (4.0, 0.0, 3.0)] {
            trip.add(Speed(speed), angle.into(), Seconds(time));
        }
        assert_eq!(trip.summary(), "1 of 8 cells full, 66.0 s missing, 3.0 s above the top bin");
        assert_eq!(
            trip.lines(),
            ["m/s  -180  -90    0   90 deg", "2-4   40%    .    .    .", "1-2     .    . full    ."]
        );
    }

    #[test]
    fn the_map_fits_a_terminal_however_narrow_the_sectors() {
        for sector_deg in [5.0, 10.0, 15.0, 20.0, 22.5, 24.0, 30.0] {
            assert!(
                coverage(sector_deg).lines().iter().all(|line| line.len() <= MAP_COLUMNS),
                "{sector_deg}"
            );
        }
    }
}
