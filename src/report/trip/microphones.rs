//! The health of each microphone.

use maud::{Markup, html};

use super::sound::Track;
use super::{Trip, mean, number};
use crate::dsp::median;
use crate::limits::WEAK;
use crate::report::page::{table, wide_figure};
use crate::report::plot::{Axis, Chart};
use crate::session::{Alignment, MicHealth};
use crate::units::{Dbfs, Mic};
use crate::wording::Alike;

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

/// A sentence that names the microphones which clip.
pub(super) fn clipping(trip: &Trip) -> Option<String> {
    let names: Vec<_> =
        examine(trip).into_iter().filter(|own| own.clipped_percent > 0.0).map(|own| own.name).collect();
    let advice = "which understates the strongest gusts; lower the gain before the next trip";
    (!names.is_empty()).then(|| format!("Clipping on {}, {advice}.", names.join(", ")))
}

fn examine(trip: &Trip) -> Vec<Health> {
    let mics = trip.sound.tracks.iter().flat_map(|track| track.prototype.mics().map(move |mic| (track, mic)));
    mics.map(|(track, mic)| health(trip, track, mic)).collect()
}

fn health(Trip { timeline, sound, verdict }: &Trip, track: &Track, mic: Mic) -> Health {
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
    let bursts = all.get(mic.index()).copied();
    let is_own = |own: &&crate::assess::Finding| {
        own.prototype.as_ref() == Some(name) && own.mic.is_none_or(|own| own == mic)
    };
    let mut findings: Vec<String> =
        Alike::among(verdict.findings.iter().filter(is_own)).iter().map(Alike::brief).collect();
    findings.extend(
        (clipped_percent > 0.0).then(|| format!("clips {:.2} % of the time", clipped_percent.max(0.01))),
    );
    Health { name: format!("{name} {mic}"), bursts, level, clipped_percent, findings }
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
    let levels = Axis::new("Level (dBFS)").including(usual - WEAK.0).including(usual + WEAK.0 / 2.0);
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
