//! Spectrograms of the strongest gust, shielded beside exposed.

use anyhow::Result;
use maud::{Markup, html};

use super::sound::{self, SAMPLE_FRAMES, Spectrum, Track};
use super::{Trip, mean, time_axis};
use crate::audio::Take;
use crate::dsp::quantile;
use crate::profile::Role;
use crate::report::page::figure;
use crate::report::plot::{Axis, Chart};
use crate::session::Reason;
use crate::units::clock;
use crate::units::{Channel, Dbfs, Mic, Seconds, Span, Speed};

/// Enough for a gust to rise and fall.
const SHOWN: Seconds = Seconds(8.0);
const COLUMNS: usize = 340;
const ROWS: usize = 200;
const LOWEST_HZ: f64 = 20.0;
const HIGHEST_HZ: f64 = 20_000.0;
const RANGE_DB: f64 = 80.0;

struct Gust<'a> {
    trip: &'a Trip<'a>,
    /// The number of the sample of sound at its peak.
    sample: usize,
    /// Without wind readings, the gust is known only by its noise.
    speed: Option<Speed>,
    noise: f64,
}

pub(super) fn section(trips: &[Trip]) -> Result<Markup> {
    let strength = |gust: &Gust| (gust.speed, gust.noise);
    let strongest =
        trips.iter().flat_map(candidates).reduce(|a, b| if strength(&b) > strength(&a) { b } else { a });
    match strongest {
        Some(gust) => gust.render(trips.len() > 1),
        None => Ok(html! { p { "There is no usable aligned audio to show." } }),
    }
}

/// The compared prototypes that have audio, shielded first.
fn tracks<'a>(trip: &'a Trip) -> Vec<&'a Track> {
    [Role::Shielded, Role::Exposed]
        .into_iter()
        .filter_map(|role| trip.sound.track(trip.timeline, role))
        .collect()
}

fn candidates<'a>(trip: &'a Trip<'a>) -> Vec<Gust<'a>> {
    let Some(&track) = tracks(trip).last() else { return Vec::new() };
    let candidate = |sample: usize| Gust {
        trip,
        sample,
        speed: trip.timeline.wind.at(trip.sound.times[sample]).map(|wind| wind.speed),
        noise: mean(track.samples[sample].iter().map(|mic| mic.low_power)),
    };
    trip.sound.within(&trip.timeline.usable()).into_iter().map(candidate).collect()
}

impl Gust<'_> {
    fn time(&self) -> Seconds {
        self.trip.sound.times[self.sample]
    }

    /// Of the microphones that are usable at the peak, the one that the gust hits hardest.
    fn mic(&self, tracks: &[&Track]) -> Mic {
        let timeline = self.trip.timeline;
        let usable = |mic: &Mic| {
            let clear = timeline.clear(&timeline.compared(), *mic, Reason::spoils_audio);
            clear.iter().any(|span| span.contains(self.time()))
        };
        let noise =
            |mic: &Mic| tracks.last().map_or(0.0, |track| track.samples[self.sample][mic.index()].low_power);
        let pairs = tracks.iter().map(|track| track.prototype.channels.len()).min().unwrap_or(0);
        let mics = (0..pairs).map(Mic::from_index).filter(usable);
        mics.max_by(|a, b| noise(a).total_cmp(&noise(b))).unwrap_or(Mic::from_index(0))
    }

    fn render(&self, name_the_trip: bool) -> Result<Markup> {
        let Trip { timeline, verdict, .. } = self.trip;
        let Some(aligned) = &timeline.aligned else { return Ok(html! {}) };
        let (tracks, spectrum) = (tracks(self.trip), Spectrum::new(aligned.alignment.rate_hz));
        let start = Seconds((self.time().0 - SHOWN.0 / 2.0).min((timeline.span.end - SHOWN).0).max(0.0));
        let span = Span::new(start, Seconds((start + SHOWN).0.min(timeline.span.end.0)));
        let (mic, highest_hz) = (self.mic(&tracks), HIGHEST_HZ.min(spectrum.rate.hz() / 2.0));
        let mut pictures = Vec::new();
        for track in &tracks {
            pictures.push(spectrogram(
                &sound::open(aligned, &track.prototype)?,
                mic,
                span,
                &spectrum,
                highest_hz,
            )?);
        }
        let loudest =
            quantile(pictures.iter().flatten().flatten().map(|&level| level.into()), 0.999).unwrap_or(0.0);
        let top = (loudest / 5.0).ceil() * 5.0;
        let chart = |rows| {
            let ticks =
                [(30.0, "30"), (100.0, "100"), (300.0, "300"), (1e3, "1k"), (3e3, "3k"), (1e4, "10k")];
            let frequency = Axis::new("Frequency (Hz)").log().range(LOWEST_HZ, highest_hz).ticks(ticks);
            let level = Axis::new("Level (dBFS/Hz)").range(top - RANGE_DB, top);
            Chart::new(time_axis::labelled(span), frequency).raster(level, rows)
        };
        let mut bursts = timeline.mask.iter().filter(|exclusion| exclusion.reason == Reason::SyncBurst);
        let burst = bursts.find_map(|exclusion| exclusion.span.intersect(span));
        Ok(html! {
            p {
                @match self.speed {
                    Some(speed) => { "The fastest wind in usable time, " (format!("{:.1} m/s", speed.0)) }
                    None => { "With no wind readings, this is the loudest low-frequency noise in usable time" }
                }
                ", at " (clock(self.time())) @if name_the_trip { " of trip " (verdict.session) }
                ". Microphone " (mic) " heard the most of it."
                @if let Some(burst) = burst {
                    " The block of noise near " (clock(Seconds(burst.start.0.round()))) " is a sync burst."
                }
            }
            div.figures {
                @for (track, rows) in tracks.iter().zip(pictures) { (figure(&title(track, mic), "", &chart(rows))) }
            }
        })
    }
}

fn title(Track { prototype, .. }: &Track, mic: Mic) -> String {
    let role = if prototype.role == Role::Shielded { "Shielded" } else { "Exposed" };
    let name = if prototype.name.eq_ignore_ascii_case(role) {
        String::new()
    } else {
        format!(" ({})", prototype.name)
    };
    format!("{role}{name}, microphone {mic}")
}

/// Power densities in decibels, in rows from `highest_hz` down on a logarithmic scale.
fn spectrogram(
    take: &Take,
    mic: Mic,
    span: Span,
    spectrum: &Spectrum,
    highest_hz: f64,
) -> Result<Vec<Vec<f32>>> {
    let bin_above = |row: usize| {
        let hz = highest_hz * (LOWEST_HZ / highest_hz).powf(row as f64 / ROWS as f64);
        ((hz / spectrum.bin_hz()).round() as usize).min(SAMPLE_FRAMES / 2)
    };
    let (mut rows, mut frames) = (vec![Vec::new(); ROWS], vec![0.0; SAMPLE_FRAMES]);
    for column in 0..COLUMNS {
        let time = span.start + Seconds(span.length().0 * (column as f64 + 0.5) / COLUMNS as f64);
        take.read_rows(spectrum.first_frame(time), &[Channel::from_index(mic.index())], &mut frames)?;
        let powers: Vec<f32> = spectrum.powers(&mut frames).collect();
        for (index, row) in rows.iter_mut().enumerate() {
            let power =
                mean(powers[bin_above(index + 1)..=bin_above(index)].iter().map(|&power| power.into()));
            row.push(Dbfs::from_power(power / spectrum.bin_hz()).0 as f32);
        }
    }
    Ok(rows)
}
