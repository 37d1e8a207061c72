//! The page that `windrig measure` writes.

mod listen;
mod plots;
mod words;

use anyhow::Result;
use maud::{Markup, html};

pub use words::verdict;

use super::page::{Page, Section, figure, number, sections, svg_figure, table, with_code};
use crate::measure::{Band, Design, LAW_SPEED, Level, Measurement, Unit};
use plots::Plots;

/// The command that writes these pages, for [`was_made_by`](super::page::was_made_by).
pub const COMMAND: &str = "measure";

/// The one quantity in which the page shows all designs.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Equivalent(Unit),
    Recorded,
}

impl Scale {
    /// Equivalent levels, if all designs have them in one unit.
    fn common_to(designs: &[Design]) -> Self {
        let own = |design: &Design| {
            let (setup, unit) = (&design.setup, design.setup.unit());
            let is_referred =
                if setup.has_twin() { setup.sensitivity().is_some() } else { unit == Unit::SoundPressure };
            if is_referred { Self::Equivalent(unit) } else { Self::Recorded }
        };
        let scales = designs.iter().filter(|design| !design.cells.is_empty()).map(own);
        scales.reduce(|a, b| if a == b { a } else { Self::Recorded }).unwrap_or(Self::Recorded)
    }

    fn of(self, level: Level) -> f64 {
        if self == Self::Recorded { level.dbfs.0 } else { level.equivalent_db.unwrap_or(f64::NAN) }
    }

    fn unit(self) -> Unit {
        if let Self::Equivalent(unit) = self { unit } else { Unit::FullScale }
    }

    fn label(self) -> String {
        format!(
            "{} ({})",
            if self == Self::Recorded { "Wind noise" } else { "Equivalent level" },
            self.unit()
        )
    }

    fn explanation(self) -> &'static str {
        match self {
            Self::Equivalent(Unit::SoundPressure) => {
                "Levels are equivalent sound pressures: of the wanted sound that would be as loud as the wind noise. \
                 So a less sensitive design gains nothing."
            }
            Self::Equivalent(Unit::FullScale) => {
                "Levels are equivalent: those at which the shielded twin would record wanted sound that is as loud as \
                 the wind noise. So a less sensitive design gains nothing. For dB SPL, run `windrig calibrate` on the twin."
            }
            Self::Recorded => "Levels are as they were recorded. For dB SPL, run `windrig calibrate`.",
        }
    }
}

/// What the measurement had to do without, as a list.
pub(super) fn caveats(measurement: &Measurement) -> Markup {
    html! {
        @if !measurement.caveats.is_empty() {
            ul { @for caveat in &measurement.caveats { li { (with_code(&caveat.to_string())) } } }
        }
    }
}

/// The `cautions` on the sessions stand right under the verdict.
pub fn render(measurement: &Measurement, simulated: bool, cautions: &[String]) -> Result<String> {
    let designs = &measurement.designs;
    let mut bins: Vec<_> =
        designs.iter().flat_map(|design| design.cells.keys().map(|place| place.bin)).collect();
    bins.sort_unstable();
    bins.dedup();
    let plots = Plots { measurement, scale: Scale::common_to(designs), bins };
    let listening =
        (!measurement.excerpts.is_empty()).then(|| listen::section(&measurement.excerpts)).transpose()?;
    let parts = [
        ("levels", "Levels", Some(levels(&plots))),
        ("spectra", "Spectra", Some(spectra(&plots))),
        ("angle", "Wind angle", angles(&plots)),
        ("speed", "Wind speed", speeds(&plots)),
        ("response", "Response", responses(&plots)),
        ("coherence", "Coherence", coherences(&plots)),
        ("listen", "Listen", listening),
        ("method", "Method", Some(method(designs))),
    ];
    let parts: Vec<Section> =
        parts.into_iter().filter_map(|(anchor, heading, body)| Some((anchor, heading, body?))).collect();
    let verdict = verdict(measurement);
    Ok(Page::new(COMMAND, "Wind noise").render(html! {
        div.verdict { @for (index, sentence) in verdict.iter().enumerate() {
            div { @if index == 0 { strong { (sentence) } } @else { (sentence) } }
        } }
        @if simulated { p { strong { "Simulated, not measured." } } }
        @for caution in cautions { p.warning { (with_code(caution)) } }
        (caveats(measurement))
        @if !plots.bins.is_empty() { (sections(&parts)) }
    }))
}

fn speed_name(plots: &Plots, bin: Option<usize>) -> String {
    words::speeds(bin.map(|bin| plots.measurement.grid.bin_range(bin)).map(|(from, to)| from..to))
}

/// The designs that clip in a speed bin, as a caption.
fn clipping(plots: &Plots, bin: Option<usize>) -> String {
    let clips =
        |design: &&Design| design.cells.iter().any(|(place, cell)| place.bin == bin && cell.is_clipped());
    let names: Vec<_> =
        plots.measurement.designs.iter().filter(clips).map(|design| design.name.as_str()).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("Clipped, so not to be relied on: {}.", names.join(", "))
    }
}

fn levels(plots: &Plots) -> Markup {
    let designs = &plots.measurement.designs;
    let headings: Vec<_> = ["Wind", "Mean", "Time"]
        .into_iter()
        .chain(designs.iter().map(|design| design.name.as_str()))
        .collect();
    let row = |bin: Option<usize>, band: Band| {
        let entry = |design: &Design| {
            let mark = if design.cells_at(bin, None).any(|cell| cell.is_clipped()) { " clipped" } else { "" };
            design.mean_level(bin, None, band).map(|level| words::spell(plots.scale.of(level), level) + mark)
        };
        let range = |values: Vec<f64>, decimals: usize, unit: &str| {
            let ends = [f64::min, f64::max]
                .map(|pick| values.iter().copied().reduce(pick).map(|end| number(end, decimals)));
            match ends {
                [Some(low), Some(high)] if low != high => format!("{low}–{high} {unit}"),
                [end, _] => end.map(|end| format!("{end} {unit}")).unwrap_or_default(),
            }
        };
        let speeds = designs.iter().filter_map(|design| Some(design.mean_speed(bin?)?.0)).collect();
        let times =
            designs.iter().flat_map(|design| design.cells_at(bin, None)).map(|cell| cell.time.0).collect();
        let facts = [speed_name(plots, bin), range(speeds, 1, "m/s"), range(times, 0, "s")];
        facts.into_iter().chain(designs.iter().map(|design| entry(design).unwrap_or_default())).collect()
    };
    html! {
        p {
            (with_code(plots.scale.explanation()))
            " The page gives the mean power of each design's microphones; the CSV files give each by itself. "
            "After ± and in pale bands is the 95 % interval. Wind that is too weak to measure gets only a ceiling: ≤ or ▽."
        }
        @for (band, name) in [(Band::A, "A-weighted"), (Band::Z, "Unweighted")] {
            h4 { (name) ", in " (plots.scale.unit()) }
            (table(&headings, plots.bins.iter().map(|&bin| row(bin, band))))
        }
    }
}

fn spectra(plots: &Plots) -> Markup {
    let differences: Vec<_> =
        plots.bins.iter().filter_map(|&bin| Some((bin, plots.difference(bin)?))).collect();
    html! {
        div.figures { @for &bin in &plots.bins { (figure(&speed_name(plots, bin), &clipping(plots, bin), &plots.spectrum(bin))) } }
        @if !differences.is_empty() {
            h3 { "Differences" }
            div.figures { @for (bin, chart) in &differences[differences.len().saturating_sub(2)..] {
                (figure(&speed_name(plots, *bin), &clipping(plots, *bin), chart))
            } }
        }
    }
}

fn angles(plots: &Plots) -> Option<Markup> {
    let polars: Vec<_> =
        plots.bins.iter().filter_map(|&bin| Some((bin, plots.polar(bin, Band::A)?))).collect();
    let unaimed =
        plots.measurement.designs.iter().filter(|design| design.prototype.mic_azimuth_deg.is_none());
    let unaimed: Vec<_> = unaimed.map(|design| design.name.as_str()).collect();
    (!polars.is_empty()).then(|| html! {
        p {
            "A-weighted. At 0° the wind blows straight at a microphone, and at 90° from its right."
            @if !unaimed.is_empty() { " With no " code { "mic_azimuth_deg" } ", 0° is the front of " (unaimed.join(", ")) "." }
        }
        div.figures { @for (bin, polar) in &polars { (svg_figure(&speed_name(plots, *bin), &clipping(plots, *bin), &polar.svg())) } }
    })
}

fn speeds(plots: &Plots) -> Option<Markup> {
    let row = |design: &Design, mic| {
        let laws = [Band::A, Band::Z].map(|band| design.laws.get(&(mic, band)));
        let figures = laws.into_iter().flat_map(|law| {
            let level = law.and_then(|law| {
                if plots.scale == Scale::Recorded { Some(law.level.0) } else { law.equivalent_db }
            });
            let is_inside = law.is_some_and(|law| law.speeds.contains(&LAW_SPEED));
            [
                law.map(|law| format!("{} ± {}", number(law.exponent, 2), number(law.uncertainty, 2))),
                level.map(|level| number(level, 1) + if is_inside { "" } else { " (extrapolated)" }),
            ]
        });
        let cells =
            [design.name.clone(), format!("{mic}")].into_iter().chain(figures.map(Option::unwrap_or_default));
        laws.iter().any(Option::is_some).then(|| cells.collect())
    };
    let designs = plots.measurement.designs.iter();
    let rows: Vec<_> =
        designs.flat_map(|design| design.prototype.mics().filter_map(move |mic| row(design, mic))).collect();
    let [a, z] = ["A", "Z"].map(|band| format!("{band} at {} m/s ({})", LAW_SPEED.0, plots.scale.unit()));
    (plots.bins.iter().flatten().count() > 1).then(|| html! {
        div.figures {
            (figure("A-weighted", "", &plots.by_speed(Band::A)))
            (figure("Unweighted", "", &plots.by_speed(Band::Z)))
        }
        @if !rows.is_empty() {
            p { "Pressure goes with speed to the power of the exponent; each 1 of it is 6 dB for a doubling. Clipped cells and ceilings are left out." }
            (table(&["Design", "Mic", "A exponent", &a, "Z exponent", &z], rows))
        }
    })
}

fn responses(plots: &Plots) -> Option<Markup> {
    let caption = "What each design makes of the programme in still air. Ripples are mostly the echoes at its place on the rig. \
                   Where the programme has too little sound, equivalent levels take the gain of the nearest band shown here.";
    Some(super::page::wide_figure("", caption, &plots.responses()?))
}

fn coherences(plots: &Plots) -> Option<Markup> {
    let charts = plots.coherences();
    (!charts.is_empty()).then(|| html! {
        p {
            "The magnitude-squared coherence of the wind noise at a pair of microphones, over all speeds, in the bands "
            "where it could be measured. Sound has nearly 1, so the lower it is, the better a pair tells wind from sound."
        }
        div.figures { @for (title, chart) in &charts { (figure(title, "", chart)) } }
    })
}

fn method(designs: &[Design]) -> Markup {
    let row = |design: &Design| {
        let taken_out =
            if design.setup.has_twin() { "the programme and the background" } else { "the background" };
        vec![
            design.name.clone(),
            design.prototype.channels.len().to_string(),
            design.trips.join(", "),
            taken_out.to_owned(),
        ]
    };
    html! {
        (table(&["Design", "Mics", "Trips", "Taken out"], designs.iter().map(row)))
        p {
            @if designs.iter().any(|design| design.setup.has_twin()) {
                "What the shielded twin hears is filtered by each microphone's response to it, and subtracted. "
            }
            "What is left in still air is the background, and its power is subtracted from the wind's. Intervals come from "
            "the scatter between blocks of five seconds, and from the background's own error. They leave out the errors of the "
            "anemometer and the calibrator, and the echoes that colour the response at each place on the rig. A full-scale sine is −3 dBFS. No conformance with any standard is claimed."
        }
    }
}
