//! The health of each microphone.

use maud::{Markup, html};

use super::sound::Track;
use super::{Trip, mean, number};
use crate::dsp::median;
use crate::report::page::{table, wide_figure};
use crate::report::plot::{Axis, Chart};
use crate::session::{Alignment, MicHealth, Reason};
use crate::units::{Dbfs, Decibels, Mic, Span};

/// Microphones on different sides of a prototype hear the speaker a few decibels apart, but not this far.
const WEAK_BY: Decibels = Decibels(10.0);
/// Quieter than any working microphone's own noise.
const SILENT: Dbfs = Dbfs(-110.0);

struct Health {
    name: String,
    bursts: Option<MicHealth>,
    level: Option<Dbfs>,
    clipped_percent: f64,
    findings: Vec<String>,
}

pub(super) fn section(trip: &Trip) -> Markup {
    let Some(alignment) = trip.timeline.aligned.as_ref().map(|aligned| &aligned.alignment) else {
        return html! { p { "The session is not aligned." } };
    };
    let level = |level: Option<Dbfs>| level.map_or("–".to_owned(), |level| number(level.0, 1));
    let row = |health: Health| {
        let bursts = health.bursts.filter(|_| !alignment.bursts.is_empty());
        vec![
            health.name,
            if health.findings.is_empty() { "good".to_owned() } else { health.findings.join("; ") },
            bursts.map_or("–".to_owned(), |own| {
                format!("{} of {}", own.bursts_heard, alignment.bursts.len())
            }),
            level(bursts.and_then(|own| own.burst_level_dbfs)),
            level(health.level),
            health.bursts.map(|own| own.channel.to_string()).unwrap_or_default(),
        ]
    };
    let caption = "The median, with a bar as long as the largest departure from it. Twins should agree.";
    let headings = ["Microphone", "State", "Bursts heard", "Burst (dBFS)", "Mean (dBFS)", "Channel"];
    html! {
        @if !alignment.bursts.is_empty() {
            (wide_figure("Burst level by microphone", caption, &burst_levels(trip, alignment)))
        }
        (table(&headings, examine(trip).into_iter().map(row)))
        p.aside {
            "Levels and clipping come from an excerpt of " (format!("{:.0} ms", trip.sound.length.0 * 1e3)) " every "
            (trip.sound.spacing) ". Clipped audio is flagged, not excluded."
        }
    }
}

/// A sentence that names the microphones which need a look.
pub(super) fn caution(trip: &Trip) -> Option<String> {
    let unwell: Vec<_> = examine(trip).into_iter().filter(|health| !health.findings.is_empty()).collect();
    let clipped = unwell.iter().any(|health| health.clipped_percent > 0.0);
    let advice = if clipped {
        " Clipping understates the strongest gusts; lower the gain before the next trip."
    } else {
        ""
    };
    let findings = unwell.iter().map(|health| format!("{} ({})", health.name, health.findings.join("; ")));
    match unwell.len() {
        0 => None,
        1..=3 => Some(format!("Look at microphone {}.{advice}", findings.collect::<Vec<_>>().join(", "))),
        count => Some(format!("{count} microphones need a look; see their table below.{advice}")),
    }
}

fn examine(trip: &Trip) -> Vec<Health> {
    let mics = trip.sound.tracks.iter().flat_map(|track| track.prototype.mics().map(move |mic| (track, mic)));
    mics.map(|(track, mic)| health(trip, track, mic)).collect()
}

fn health(Trip { timeline, sound, .. }: &Trip, track: &Track, mic: Mic) -> Health {
    let name = &track.prototype.name;
    let aligned = timeline.aligned.as_ref().and_then(|aligned| aligned.alignment.prototypes.get(name));
    let all = aligned.map_or(&[][..], |own| &own.mics);
    let samples: Vec<_> = sound
        .recorded(timeline, name, mic)
        .into_iter()
        .map(|index| track.samples[index][mic.index()])
        .collect();
    let level =
        (!samples.is_empty()).then(|| Dbfs::from_power(mean(samples.iter().map(|sample| sample.power))));
    let clipped_percent = 100.0 * mean(samples.iter().map(|sample| f64::from(u8::from(sample.clipped))));
    let dead = timeline.mask.iter().filter(|own| own.reason == Reason::DeadMic && own.applies_to(name, mic));
    let dead = Span::covered(dead.map(|exclusion| exclusion.span));

    let bursts = all.get(mic.index()).copied();
    let mut findings = Vec::new();
    findings.extend((dead.0 > 0.0).then(|| format!("dead for {dead}")));
    findings.extend(
        level.map_or(Some("no audio"), |level| (level < SILENT).then_some("silent")).map(str::to_owned),
    );
    if findings.is_empty() {
        findings.extend(bursts.and_then(|own| against_neighbours(own, all)));
    }
    findings.extend(
        (clipped_percent > 0.0).then(|| format!("clips {:.2} % of the time", clipped_percent.max(0.01))),
    );
    Health { name: format!("{name} {mic}"), bursts, level, clipped_percent, findings }
}

fn against_neighbours(own: MicHealth, all: &[MicHealth]) -> Option<String> {
    if own.bursts_heard * 2 < all.iter().map(|other| other.bursts_heard).max()? {
        return Some("misses most bursts".to_owned());
    }
    let usual = Dbfs(median(all.iter().filter_map(|other| Some(other.burst_level_dbfs?.0)))?);
    let lack = usual - own.burst_level_dbfs?;
    (lack >= WEAK_BY).then(|| format!("{:.0} dB weaker than the others", lack.0))
}

fn burst_levels(trip: &Trip, alignment: &Alignment) -> Chart {
    let names = trip.sound.tracks.iter().map(|track| &track.prototype.name);
    let prototypes: Vec<_> = names.filter_map(|name| alignment.prototypes.get_key_value(name)).collect();
    let most = prototypes.iter().map(|(_, own)| own.mics.len()).max().unwrap_or(0);
    let numbers = (0..most).step_by(most.div_ceil(12).max(1)).map(|index| (index as f64, index + 1));
    let mics = Axis::new("Microphone").range(-0.5, most as f64 - 0.5).ticks(numbers);
    // A scale that fits the data would make a decibel's spread look alarming.
    let all =
        prototypes.iter().flat_map(|(_, own)| &own.mics).filter_map(|mic| Some(mic.burst_level_dbfs?.0));
    let usual = median(all).unwrap_or(f64::NAN);
    let levels = Axis::new("Level (dBFS)").including(usual - WEAK_BY.0).including(usual + WEAK_BY.0 / 2.0);
    let mut chart = Chart::new(mics, levels).height(180);
    for (place, &(name, own)) in prototypes.iter().enumerate() {
        let beside = 0.5 * ((place as f64 + 0.5) / prototypes.len() as f64 - 0.5);
        let point = |(index, mic): (usize, &MicHealth)| {
            let usual = mic.burst_level_dbfs?;
            let levels =
                alignment.bursts.iter().filter_map(|burst| *burst.heard.get(name)?.levels_dbfs.get(index)?);
            Some((
                index as f64 + beside,
                usual.0,
                levels.map(|level| (level - usual).0.abs()).fold(0.0, f64::max),
            ))
        };
        chart = chart.error_bars(name, own.mics.iter().enumerate().filter_map(point));
    }
    chart
}
