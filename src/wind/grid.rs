//! The cells of wind speed by wind angle.

use serde::Serialize;

use crate::units::{RelativeAngle, Seconds, Speed};

/// One speed bin of one angle sector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// From the slowest, counted from 0.
    pub bin: usize,
    /// From the one centred on -180 degrees or next above, counted from 0.
    pub sector: usize,
}

/// How wind is divided into cells. Sectors are centred on multiples of their width, so that wind
/// from straight ahead lies in the middle of one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Grid {
    /// The width of a sector, which divides 360.
    pub sector_deg: f64,
    /// The edges of the speed bins, rising. A bin holds its lower edge.
    #[serde(rename = "speed_edges_mps")]
    pub speed_edges: Vec<Speed>,
    /// How much usable time fills a cell.
    #[serde(rename = "per_cell_s")]
    pub per_cell: Seconds,
}

impl Grid {
    /// The number of speed bins.
    pub fn bins(&self) -> usize {
        self.speed_edges.len().saturating_sub(1)
    }

    /// The number of sectors.
    pub fn sectors(&self) -> usize {
        ((360.0 / self.sector_deg).round() as usize).clamp(1, 360)
    }

    /// The lower and upper edge of a bin.
    pub fn bin_range(&self, bin: usize) -> (Speed, Speed) {
        (self.speed_edges[bin], self.speed_edges[bin + 1])
    }

    /// The wind angle in the middle of a sector.
    pub fn sector_centre(&self, sector: usize) -> RelativeAngle {
        RelativeAngle::from_degrees((sector as f64 - self.front_sector() as f64) * self.sector_deg)
    }

    /// The bin that holds `speed`, if any does.
    pub fn bin(&self, speed: Speed) -> Option<usize> {
        let bin = self.speed_edges.partition_point(|&edge| edge <= speed).checked_sub(1)?;
        (bin < self.bins()).then_some(bin)
    }

    /// The cell that holds this wind, if any does.
    pub fn cell(&self, speed: Speed, angle: RelativeAngle) -> Option<Cell> {
        let from_front = (angle.degrees() / self.sector_deg + 0.5).floor();
        let sector = (from_front + self.front_sector() as f64).rem_euclid(self.sectors() as f64);
        sector.is_finite().then_some(Cell { bin: self.bin(speed)?, sector: sector as usize })
    }

    /// Every cell, bin by bin.
    pub fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let sectors = self.sectors();
        (0..self.bins()).flat_map(move |bin| (0..sectors).map(move |sector| Cell { bin, sector }))
    }

    fn front_sector(&self) -> usize {
        self.sectors() / 2
    }
}
