//! The wind rose, the coverage map, and what is missing from it.

use maud::{Markup, html};

use super::number;
use crate::assess::Timeline;
use crate::report::page::{figure, svg_figure, table};
use crate::report::plot::{self, Axis, Chart, Rose};
use crate::units::{Seconds, Speed};
use crate::wind::{Cell, Coverage, Grid};

const ROSE_SECTORS: usize = 16;
/// The least height of a row of a map, and the height of all but its rows, in pixels.
const MAP_ROW: u32 = 17;
const MAP_MARGINS: u32 = 52;

pub(super) fn section(timelines: &[Timeline], coverage: &Coverage) -> Markup {
    let grid = coverage.grid();
    let Some((rose, caption)) = rose(timelines, grid) else {
        return html! { p { "There are no wind readings." } };
    };
    let map_caption = format!(
        "Settled, unexcluded seconds. A cell is full (✓) at {}. At 0° the wind meets the exposed prototype's front.",
        grid.per_cell
    );
    html! {
        div.figures {
            (svg_figure("Where the wind came from", &caption, &rose.svg()))
            (figure("Coverage", &map_caption, &map(coverage)))
        }
        (missing(coverage))
    }
}

/// The name of a speed bin. The one after the last holds all that is faster.
pub(super) fn bin_name(grid: &Grid, bin: usize) -> String {
    match (grid.speed_edges[bin].0, grid.speed_edges.get(bin + 1)) {
        (low, Some(Speed(high))) => format!("{low}–{high}"),
        (low, None) => format!("≥ {low}"),
    }
}

/// An empty map of `bins` speed bins by the grid's sectors, which grows until each bin's name has room.
pub(super) fn empty_map(grid: &Grid, bins: usize, least_height: u32) -> Chart {
    let half = grid.sector_deg / 2.0;
    let (first, last) = (grid.sector_centre(0).degrees(), grid.sector_centre(grid.sectors() - 1).degrees());
    let ticks = [-180.0, -90.0, 0.0, 90.0, 180.0].map(|angle| (angle, number(angle, 0)));
    let speeds = Axis::categories("Wind speed (m/s)", (0..bins).map(|bin| bin_name(grid, bin)));
    Chart::new(Axis::new("Wind angle (°)").range(first - half, last + half).ticks(ticks), speeds)
        .height(least_height.max(MAP_MARGINS + MAP_ROW * bins as u32))
}

/// The place of `cell` on such a map.
pub(super) fn map_cell(grid: &Grid, cell: Cell, value: f64, text: String) -> plot::Cell {
    let (centre, half, row) =
        (grid.sector_centre(cell.sector).degrees(), grid.sector_deg / 2.0, cell.bin as f64);
    plot::Cell { x: (centre - half, centre + half), y: (row - 0.5, row + 0.5), value, text }
}

fn rose(timelines: &[Timeline], grid: &Grid) -> Option<(Rose, String)> {
    let mut petals = vec![vec![0.0; grid.speed_edges.len()]; ROSE_SECTORS];
    let (mut total, mut weak, mut run, mut peak) = (0.0, 0.0, 0.0, 0.0f64);
    for timeline in timelines {
        for (span, wind, _) in
            timeline.wind.intervals().filter(|(span, ..)| timeline.span.contains(span.start))
        {
            let length = span.length().0;
            (total, run, peak) = (total + length, run + length * wind.speed.0, peak.max(wind.speed.0));
            match (grid.speed_edges.iter().rposition(|&edge| edge <= wind.speed), wind.from) {
                (Some(layer), Some(from)) => {
                    petals[(from.degrees() / 360.0 * ROSE_SECTORS as f64).round() as usize % ROSE_SECTORS]
                        [layer] += length;
                }
                _ => weak += length,
            }
        }
    }
    (total > 0.0).then(|| {
        petals.iter_mut().flatten().for_each(|time| *time *= 100.0 / total);
        let layers = (0..grid.speed_edges.len()).map(|bin| bin_name(grid, bin) + " m/s").collect();
        let caption = format!(
            "Share of the time, by bearing from the anemometer's north. Mean {:.1} m/s, peak {peak:.1} m/s. \
             For {:.0} % of the time the wind was below {} m/s or had no direction.",
            run / total,
            100.0 * weak / total,
            grid.speed_edges[0].0
        );
        (Rose { layers, petals }, caption)
    })
}

fn map(coverage: &Coverage) -> Chart {
    let grid = coverage.grid();
    let cells = grid.cells().map(|cell| match coverage.seconds(cell).0 {
        0.0 => map_cell(grid, cell, f64::NAN, String::new()),
        seconds if coverage.missing(cell).0 <= 0.0 => map_cell(grid, cell, seconds, "✓".to_owned()),
        seconds @ ..1.0 => map_cell(grid, cell, seconds, "<1".to_owned()),
        seconds => map_cell(grid, cell, seconds, number(seconds.floor(), 0)),
    });
    empty_map(grid, grid.bins(), 280).heat(Axis::new("Time (s)").range(0.0, grid.per_cell.0), cells)
}

fn missing(coverage: &Coverage) -> Markup {
    let grid = coverage.grid();
    let row = |bin: usize| {
        let lacks = |sector: usize| coverage.missing(Cell { bin, sector }).0;
        let lacking: Vec<usize> = (0..grid.sectors()).filter(|&sector| lacks(sector) > 0.0).collect();
        let time = Seconds(lacking.iter().map(|&sector| lacks(sector)).sum());
        (!lacking.is_empty()).then(|| vec![bin_name(grid, bin), time.to_string(), angles(grid, &lacking)])
    };
    html! {
        h3 { "What is missing" }
        @if coverage.is_complete() { p { "Nothing: every cell is full." } } @else {
            (table(&["Speed (m/s)", "Still needed", "At wind angles"], (0..grid.bins()).filter_map(row)))
        }
        @if coverage.above_top().0 > 0.0 {
            p.aside { "Another " (coverage.above_top()) " of wind was faster than the fastest cells." }
        }
    }
}

/// Sectors in words, with neighbours joined.
fn angles(grid: &Grid, sectors: &[usize]) -> String {
    if sectors.len() == grid.sectors() {
        return "all".to_owned();
    }
    let name = |sector: usize| format!("{}°", grid.sector_centre(sector).degrees() + 0.0).replace('-', "−");
    let runs = sectors.chunk_by(|a, b| a + 1 == *b).map(|run| match *run {
        [first, .., last] => format!("{} to {}", name(first), name(last)),
        _ => name(run[0]),
    });
    runs.collect::<Vec<_>>().join(", ")
}
