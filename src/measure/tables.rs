//! The CSV files. An empty cell is a value that is not known.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::Measurement;
use super::bands::Band;
use super::cells::Place;
use super::comparison::{Basis, Certainty};
use crate::store::spreadsheet_text;

type Table = csv::Writer<File>;
type Filling = fn(&Measurement, &mut Table) -> Result<()>;

const PLACE: &str = "mic,speed_from_mps,speed_to_mps,angle_deg,band";
const TABLES: [(&str, Filling); 5] = [
    ("levels.csv", levels),
    ("response.csv", response),
    ("differences.csv", differences),
    ("laws.csv", laws),
    ("coherence.csv", coherence),
];

pub fn write(measurement: &Measurement, folder: &Path) -> Result<()> {
    for (name, fill) in TABLES {
        let write = || {
            let mut file = File::create(folder.join(name))?;
            // Without this mark a spreadsheet takes UTF-8 for the local code page.
            if measurement.designs.iter().any(|design| !design.name.is_ascii()) {
                file.write_all("\u{feff}".as_bytes())?;
            }
            let mut table = Table::from_writer(file);
            fill(measurement, &mut table)?;
            anyhow::Ok(table.flush()?)
        };
        write().with_context(|| format!("cannot write {name}"))?;
    }
    Ok(())
}

fn row<'a>(table: &mut Table, cells: impl IntoIterator<Item = &'a str>) -> Result<()> {
    Ok(table.write_record(cells)?)
}

fn number(value: impl Into<Option<f64>>, decimals: usize) -> String {
    value.into().map(|value| format!("{value:.decimals$}")).unwrap_or_default()
}

/// Rounded up, so that none is zero.
fn uncertainty(value: Option<f64>) -> String {
    number(value.map(|value| (value * 100.0).ceil().max(1.0) / 100.0), 2)
}

fn place_cells(measurement: &Measurement, place: Place) -> [String; 4] {
    let (speeds, angle) = (place.speeds(&measurement.grid), place.angle(&measurement.grid));
    let plain = |value: Option<f64>| value.map(|value| (value + 0.0).to_string()).unwrap_or_default();
    [
        place.mic.to_string(),
        plain(speeds.as_ref().map(|speeds| speeds.start.0)),
        plain(speeds.map(|speeds| speeds.end.0)),
        plain(angle.map(|angle| angle.degrees())),
    ]
}

fn levels(measurement: &Measurement, table: &mut Table) -> Result<()> {
    let columns = "speed_mps,seconds,level_dbfs,uncertainty_db,upper_bound,equivalent_db,unit,clipped_share,gain_assumed";
    row(table, format!("prototype,{PLACE},{columns}").split(','))?;
    for design in &measurement.designs {
        let (name, setup, unit) =
            (spreadsheet_text(&design.name), &design.setup, design.setup.unit().to_string());
        for (&place, cell) in &design.cells {
            let [mic, from, to, angle] = &place_cells(measurement, place);
            let (speed, seconds) = (number(cell.speed.map(|speed| speed.0), 3), number(cell.time.0, 2));
            let clipped = number(cell.clipped_share, 4);
            for (band, level) in Band::all().filter_map(|band| Some((band, cell.level(band)?))) {
                let is_assumed = setup.has_twin()
                    && level.equivalent_db.is_some()
                    && band.nominal_hz().is_some()
                    && setup.gain(place.mic, band).is_none();
                let figures: [&str; 10] = [
                    &band.to_string(),
                    &speed,
                    &seconds,
                    &number(level.dbfs.0, 2),
                    &uncertainty(level.uncertainty.map(|half| half.0)),
                    &level.is_ceiling().to_string(),
                    &number(level.equivalent_db, 2),
                    &unit,
                    &clipped,
                    &is_assumed.to_string(),
                ];
                row(table, [&*name, mic, from, to, angle].into_iter().chain(figures))?;
            }
        }
    }
    Ok(())
}

fn response(measurement: &Measurement, table: &mut Table) -> Result<()> {
    row(table, "prototype,mic,band,gain_db".split(','))?;
    for design in &measurement.designs {
        for (mic, band) in design.prototype.mics().flat_map(|mic| Band::thirds().map(move |band| (mic, band)))
        {
            if let Some(gain) = design.setup.gain(mic, band) {
                row(
                    table,
                    [
                        &*spreadsheet_text(&design.name),
                        &mic.to_string(),
                        &band.to_string(),
                        &number(gain.0, 2),
                    ],
                )?;
            }
        }
    }
    Ok(())
}

fn differences(measurement: &Measurement, table: &mut Table) -> Result<()> {
    let columns =
        "difference_db,uncertainty_db,net_db,at_most_db,at_least_db,compared_on,seconds,clipped_share";
    row(table, format!("a,b,{PLACE},{columns}").split(','))?;
    for comparison in &measurement.comparisons {
        let [a, b] =
            [comparison.a, comparison.b].map(|design| spreadsheet_text(&measurement.designs[design].name));
        for (&place, cell) in &comparison.cells {
            let [mic, from, to, angle] = &place_cells(measurement, place);
            let (seconds, clipped) = (number(cell.time.0, 2), number(cell.clipped_share, 4));
            for (band, difference) in Band::all().filter_map(|band| Some((band, cell.difference(band)?))) {
                let half =
                    if let Certainty::Within(half) = difference.certainty { Some(half.0) } else { None };
                let bound = |kind: Certainty| {
                    number((difference.certainty == kind).then_some(difference.recorded.0), 2)
                };
                let figures: [&str; 9] = [
                    &band.to_string(),
                    &number(half.map(|_| difference.recorded.0), 2),
                    &uncertainty(half),
                    &number(half.and(difference.net).map(|net| net.0), 2),
                    &bound(Certainty::AtMost),
                    &bound(Certainty::AtLeast),
                    if cell.basis == Basis::SameFrames { "same_frames" } else { "same_cells" },
                    &seconds,
                    &clipped,
                ];
                row(table, [&*a, &*b, mic, from, to, angle].into_iter().chain(figures))?;
            }
        }
    }
    Ok(())
}

fn laws(measurement: &Measurement, table: &mut Table) -> Result<()> {
    let columns = "prototype,mic,band,exponent,exponent_uncertainty,level_at_5_mps_dbfs,equivalent_at_5_mps_db,unit,\
                   speed_from_mps,speed_to_mps";
    row(table, columns.split(','))?;
    for design in &measurement.designs {
        for ((mic, band), law) in &design.laws {
            let cells: [&str; 10] = [
                &spreadsheet_text(&design.name),
                &mic.to_string(),
                &band.to_string(),
                &number(law.exponent, 2),
                &uncertainty(Some(law.uncertainty)),
                &number(law.level.0, 2),
                &number(law.equivalent_db, 2),
                &design.setup.unit().to_string(),
                &number(law.speeds.start().0, 2),
                &number(law.speeds.end().0, 2),
            ];
            row(table, cells)?;
        }
    }
    Ok(())
}

fn coherence(measurement: &Measurement, table: &mut Table) -> Result<()> {
    row(table, "prototype,mic,other_mic,band,msc".split(','))?;
    for design in &measurement.designs {
        for coherence in &design.coherences {
            let [mic, other] = &coherence.pair.map(|mic| mic.to_string());
            for (band, squared) in Band::thirds().filter_map(|band| Some((band, coherence.at(band)?))) {
                row(
                    table,
                    [&*spreadsheet_text(&design.name), mic, other, &band.to_string(), &number(squared, 4)],
                )?;
            }
        }
    }
    Ok(())
}
