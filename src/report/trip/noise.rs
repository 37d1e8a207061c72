//! Wind noise by microphone, wind speed and wind angle.

use maud::{Markup, html};

use super::number;
use super::wind::{empty_map, map_cell};
use crate::measure::{Band, Design, Effort, LEAST_TIME, Measurement, Place};
use crate::report::measure::{caveats, verdict};
use crate::report::page::{figure, wide_figure};
use crate::report::plot::{Axis, Chart};
use crate::units::Mic;
use crate::wind::{Cell, Grid};

pub(super) fn section(measurement: &Measurement) -> Markup {
    let has_speeds = |design: &&Design| design.cells.keys().any(|place| place.bin.is_some());
    let designs: Vec<_> = measurement.designs.iter().filter(has_speeds).collect();
    let levels = || {
        designs.iter().flat_map(|design| design.cells.keys().filter_map(|&place| measured_db(design, place)))
    };
    let (low, high) = (levels().fold(f64::NAN, f64::min), levels().fold(f64::NAN, f64::max));
    let colour =
        Axis::new("Wind noise (dBFS)").range((low / 5.0).floor() * 5.0, (high / 5.0).floor() * 5.0 + 5.0);
    html! {
        @if measurement.designs.len() > 1 { p { strong { (verdict(measurement).join(" ")) } } }
        (caveats(measurement))
        @if !designs.is_empty() {
            p {
                "The unweighted level of the wind noise alone, from at most " (Effort::SAMPLE.most_wind) " of each trip. "
                code { "windrig measure" } " reads all of it, and adds spectra, intervals and sound pressure. "
                "A blank cell has less than " (LEAST_TIME) " of wind; a dot marks noise that is too weak to measure."
            }
        }
        @for design in &designs { (maps(design, &measurement.grid, &colour)) }
    }
}

fn measured_db(design: &Design, place: Place) -> Option<f64> {
    design.cells.get(&place)?.level(Band::Z).filter(|level| !level.is_ceiling()).map(|level| level.dbfs.0)
}

fn maps(design: &Design, grid: &Grid, colour: &Axis) -> Markup {
    let bins = design.cells.keys().filter_map(|place| place.bin).max().map_or(0, |bin| bin + 1);
    let angles = if design.prototype.mic_azimuth_deg.is_some() {
        "At 0° the wind blows straight at that microphone."
    } else {
        "The profile gives no mic_azimuth_deg, so 0° is the prototype's front."
    };
    html! {
        h3 { (design.name) }
        (wide_figure("By speed, over the angles that were met", "", &by_speed(design, bins)))
        @if design.cells.keys().any(|place| place.sector.is_some()) {
            p { (angles) }
            div.figures {
                @for mic in design.prototype.mics() {
                    (figure(&title(design, mic), &clipping(design, mic, grid), &map(design, mic, grid, bins, colour.clone())))
                }
            }
        } @else {
            @for mic in design.prototype.mics() {
                @let words = clipping(design, mic, grid);
                @if !words.is_empty() { p { (title(design, mic)) ": " (words) } }
            }
        }
    }
}

fn title(design: &Design, mic: Mic) -> String {
    let azimuth = design.prototype.azimuth(mic);
    let facing =
        azimuth.map(|azimuth| format!(", facing {}°", number(azimuth.degrees().rem_euclid(360.0), 0)));
    format!("Microphone {mic}{}", facing.unwrap_or_default())
}

fn clipping(design: &Design, mic: Mic, grid: &Grid) -> String {
    let mut clipped = design.cells.iter().filter(|(place, cell)| place.mic == mic && cell.is_clipped());
    let slowest = clipped.find_map(|(place, _)| place.speeds(grid));
    let words = slowest
        .map(|speeds| format!("It clips from {} m/s, so the levels there may be too low.", speeds.start.0));
    words.unwrap_or_default()
}

fn by_speed(design: &Design, bins: usize) -> Chart {
    let point = |place: Place| Some((design.cells.get(&place)?.speed?.0, measured_db(design, place)?));
    design.prototype.mics().fold(Chart::new("Wind speed (m/s)", "Wind noise (dBFS)"), |chart, mic| {
        chart.line(
            &format!("mic {mic}"),
            (0..bins).filter_map(|bin| point(Place { mic, bin: Some(bin), sector: None })),
        )
    })
}

fn map(design: &Design, mic: Mic, grid: &Grid, bins: usize, colour: Axis) -> Chart {
    let cells = grid.cells().filter(|cell| cell.bin < bins).map(|cell: Cell| {
        let place = Place { mic, bin: Some(cell.bin), sector: Some(cell.sector) };
        match measured_db(design, place) {
            Some(level) => map_cell(grid, cell, level, number(level, 0)),
            None => map_cell(
                grid,
                cell,
                f64::NAN,
                if design.cells.contains_key(&place) { "•" } else { "" }.to_owned(),
            ),
        }
    });
    empty_map(grid, bins, 190).heat(colour, cells)
}
