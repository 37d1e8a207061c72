//! The verdict, and the facts of the set-up.

use std::path::Path;

use maud::{Markup, html};

use super::{Position, Trip, gain, microphones, noise, number};
use crate::assess::CampaignVerdict;
use crate::assess::Tally;
use crate::profile::Plan;
use crate::report::page::table;
use crate::session::{Event, Session};
use crate::store::shell_word;
use crate::wind::Coverage;

fn banner(lost_data: bool, text: &str) -> Markup {
    html! { p class=(if lost_data { "warning" } else { "verdict" }) { strong { (text) } } }
}

fn totals(tally: Tally, coverage: &Coverage) -> Markup {
    html! {
        dl.totals {
            div { dt { "Recorded" } dd { (tally.spell(tally.recorded_s)) } }
            div { dt { "Usable" } dd { (tally.spell(tally.usable_s)) } }
            div { dt { "Calm, for calibration" } dd { (tally.spell(tally.calm_s)) } }
            div { dt { "Coverage cells full" } dd { (coverage.full_cells()) " of " (coverage.grid().cells().count()) } }
        }
    }
}

/// A sentence in which backticks mark commands.
pub(super) fn with_code(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

pub(super) fn verdict(trip: &Trip) -> Markup {
    let Trip { verdict, timeline, .. } = trip;
    // The folder goes by its name alone, since the path to it is nobody else's business.
    let folder = shell_word(Path::new(&verdict.session));
    let mut cautions = verdict.cautions(timeline.session, &folder);
    if !verdict.aligned {
        let words = "The session could not be aligned, so this page shows only what its logs tell";
        cautions.insert(0, format!("{words}; `windrig align {folder}` says why."));
    }
    cautions.extend(
        verdict.forced.iter().map(|failure| format!("Recorded although the preflight failed: {failure}")),
    );
    cautions.extend(noise::caution(trip));
    cautions.extend(microphones::caution(trip));
    html! {
        p {
            @if let Some(site) = &verdict.site { bdi { (site) } " · " }
            @if let Some(start) = verdict.started_utc { (start.format("%F %H:%M UTC")) " · " }
            (verdict.state)
            @if verdict.simulated { " · " strong { "simulated, not measured" } }
        }
        (banner(verdict.lost_data || !verdict.aligned, &verdict.headline()))
        (totals(verdict.tally, &verdict.coverage))
        (list(&cautions))
    }
}

fn list(cautions: &[String]) -> Markup {
    html! { @if !cautions.is_empty() { ul { @for caution in cautions { li { (with_code(caution)) } } } } }
}

/// What makes the pooled figures doubtful, which a reader must know before coming to each trip.
fn doubts(trips: &[Trip]) -> Vec<String> {
    let own = trips.iter().flat_map(|trip| {
        let cautions = noise::caution(trip).into_iter().chain(microphones::caution(trip));
        cautions.map(move |caution| format!("Trip {}: {caution}", trip.verdict.session))
    });
    gain::caution(trips).into_iter().chain(own).collect()
}

pub(super) fn campaign(trips: &[Trip], verdict: &CampaignVerdict) -> Markup {
    let unaligned = verdict.sessions.iter().filter(|own| !own.aligned).count();
    let losses = match (verdict.sessions.iter().filter(|own| own.lost_data).count(), unaligned) {
        (0, 0) => "Nothing was lost.".to_owned(),
        (0, _) => format!("{unaligned} of {} trips could not be aligned.", trips.len()),
        (lost, 0) => format!("Data was lost on {lost} of {} trips.", trips.len()),
        (lost, _) => {
            format!("Data was lost on {lost} of {} trips, and {unaligned} could not be aligned.", trips.len())
        }
    };
    html! {
        @if verdict.simulated { p { strong { "Simulated, not measured" } } }
        (banner(verdict.lost_data || unaligned > 0, &format!("{} {losses}", verdict.tally.sentence())))
        (totals(verdict.tally, &verdict.coverage))
        (list(&doubts(trips)))
        div.table { table {
            thead { tr { @for heading in ["Trip", "Usable", "Calm", "Faults"] { th { (heading) } } } }
            tbody { @for (index, own) in verdict.sessions.iter().enumerate() { tr {
                td {
                    a href={ "#trip-" (index + 1) } { (own.session) }
                    @if let Some(site) = &own.site { div.aside { (site) } }
                    @if let Some(start) = own.started_utc { div.aside { (start.format("%F %H:%M UTC")) } }
                }
                td.whole { (verdict.tally.spell(own.tally.usable_s)) }
                td.whole { (verdict.tally.spell(own.tally.calm_s)) }
                td { (own.faults.len()) @if own.lost_data { strong { ", data lost" } } @if !own.aligned { strong { ", not aligned" } } }
            } } }
        } }
    }
}

pub(super) fn set_up(trip: &Trip, position: Position) -> Markup {
    let session = trip.timeline.session;
    let mut rows = vec![
        ("Rig", session.profile.name.clone()),
        ("Motion", plan(session)),
        ("Bearing of head angle 0", format!("{}°", number(session.zero().degrees(), 1))),
        (
            "Corrections",
            if trip.verdict.corrected { "corrections.toml is applied" } else { "none" }.to_owned(),
        ),
        ("Recorded with", format!("windrig {}", session.header.program_version)),
        ("Session id", session.header.id.clone()),
    ];
    rows.extend(last_fix(session).map(|fix| match position {
        Position::Shown => ("Position", fix),
        Position::Withheld => ("Position", "withheld; --position shows it".to_owned()),
    }));
    table(&["Item", "Value"], rows.into_iter().map(|(item, value)| vec![item.to_owned(), value]))
}

fn plan(session: &Session) -> String {
    let Some(motion) = &session.profile.motion else { return "no plan".to_owned() };
    let angles: Vec<_> = motion.angles().into_iter().map(|angle| number(angle, 0) + "°").collect();
    match motion.plan {
        Plan::Fixed => format!("fixed, at head angle {}", angles.join(", ")),
        Plan::Steps => format!("steps, through head angles {}", angles.join(", ")),
        Plan::Track => format!("track, holding the wind at {}", angles.join(", ")),
        Plan::Cover => "cover, going after the missing cells".to_owned(),
    }
}

fn last_fix(session: &Session) -> Option<String> {
    session.journal.iter().rev().find_map(|entry| match entry.event {
        Event::Position { latitude_deg, longitude_deg, .. } => {
            Some(format!("latitude {latitude_deg:.5}°, longitude {longitude_deg:.5}°"))
        }
        _ => None,
    })
}
