//! The page that `windrig report` writes, for one session or a campaign.

mod clocks;
mod gain;
mod gust;
mod microphones;
mod noise;
mod sound;
mod summary;
mod time_axis;
mod timeline;
mod wind;

use anyhow::Result;
use maud::{Markup, html};

use super::page::{Page, Section, number, sections};
use crate::assess::CampaignVerdict;
use crate::assess::Timeline;
use crate::assess::Verdict;
use crate::measure::{Effort, measure};
use crate::progress::Progress;
use sound::Sound;

/// The command that writes these pages, for [`was_made_by`](super::page::was_made_by).
pub const COMMAND: &str = "report";

/// All that the page shows of one session.
struct Trip<'a> {
    timeline: &'a Timeline<'a>,
    verdict: &'a Verdict,
    sound: Sound,
}

/// Whether the page says where a session was recorded. Pages get sent around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// The GNSS position stays in the session.
    Withheld,
    /// It is on the page.
    Shown,
}

/// The page for `timelines`, on which `verdict` was given.
pub fn render(
    timelines: &[Timeline],
    verdict: &CampaignVerdict,
    position: Position,
    progress: &dyn Progress,
) -> Result<String> {
    progress.begin(timelines.iter().map(|timeline| sound::sample_count(timeline) as u64).sum());
    let mut trips = Vec::new();
    for (timeline, verdict) in timelines.iter().zip(&verdict.sessions) {
        trips.push(Trip { timeline, verdict, sound: Sound::sample(timeline, progress)? });
    }
    let measurement = measure(timelines, Effort::SAMPLE, progress)?;
    let wind = [
        ("wind", "Wind and coverage", wind::section(timelines, &verdict.coverage)),
        ("noise", "Wind noise", noise::section(&measurement)),
        ("gust", "Strongest gust", gust::section(&trips)?),
    ];
    let left_out = html! { @for why in &verdict.left_out { p.warning { "Left out: " (why) "." } } };
    let (title, body) = match &trips[..] {
        [trip] => (format!("Report on {}", trip.verdict.session), one_trip(trip, wind, left_out, position)),
        _ => (
            format!("Campaign of {} trips", trips.len()),
            campaign(&trips, verdict, wind, left_out, position),
        ),
    };
    Ok(Page::new(COMMAND, &title).render(body))
}

fn one_trip(trip: &Trip, wind: [Section; 3], left_out: Markup, position: Position) -> Markup {
    let mut all = vec![("timeline", "Timeline", timeline::section(trip))];
    all.extend(wind);
    all.extend([
        ("clocks", "Clocks", clocks::section(trip)),
        ("microphones", "Microphones", microphones::section(trip)),
        ("set-up", "Set-up", summary::set_up(trip, position)),
    ]);
    html! { (summary::verdict(trip)) (left_out) (sections(&all)) }
}

fn campaign(
    trips: &[Trip],
    verdict: &CampaignVerdict,
    wind: [Section; 3],
    left_out: Markup,
    position: Position,
) -> Markup {
    html! {
        (summary::campaign(trips, verdict))
        (left_out)
        (sections(&wind))
        @for (index, trip) in trips.iter().enumerate() {
            h2 id={ "trip-" (index + 1) } { (trip.verdict.session) }
            (summary::verdict(trip))
            h3 { "Timeline" } (timeline::section(trip))
            h3 { "Clocks" } (clocks::section(trip))
            h3 { "Microphones" } (microphones::section(trip))
            h3 { "Set-up" } (summary::set_up(trip, position))
        }
    }
}

/// The mean of `values`; NaN, which plots leave out, if there are none.
fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
