//! The verdict, and the facts of the set-up.

use maud::{Markup, html};

use super::{Position, Trip, gain, microphones, number};
use crate::assess::CampaignVerdict;
use crate::assess::Tally;
use crate::profile::Plan;
use crate::report::page::table;
use crate::session::{Event, Session};
use crate::wind::Coverage;
use crate::wording::{self, Alike};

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
    let verdict = trip.verdict;
    let cautions = Alike::among(&verdict.findings).into_iter().map(|alike| alike.to_string());
    let cautions: Vec<String> = cautions.chain(microphones::clipping(trip)).collect();
    html! {
        p {
            @if let Some(site) = &verdict.site { bdi { (site) } " · " }
            @if let Some(start) = verdict.started_utc { (start.format("%F %H:%M UTC")) " · " }
            (verdict.state)
            @if verdict.simulated { " · " strong { "simulated, not measured" } }
        }
        (banner(verdict.lost_data, &verdict.headline()))
        (totals(verdict.tally, &verdict.coverage))
        (list(&cautions))
    }
}

fn list(cautions: &[String]) -> Markup {
    html! { @if !cautions.is_empty() { ul { @for caution in cautions { li { (with_code(caution)) } } } } }
}

pub(super) fn campaign(trips: &[Trip], verdict: &CampaignVerdict) -> Markup {
    let losses = match verdict.sessions.iter().filter(|own| own.lost_data).count() {
        0 if verdict.lost_data => "A session cannot be read.".to_owned(),
        0 => "Nothing was lost.".to_owned(),
        lost => format!("Data was lost on {lost} of {} trips.", trips.len()),
    };
    // These make the pooled figures doubtful, so a reader must know them before coming to each trip.
    let doubts: Vec<String> =
        gain::caution(trips).into_iter().chain(wording::lines(&verdict.findings)).collect();
    html! {
        @if verdict.simulated { p { strong { "Simulated, not measured" } } }
        (banner(verdict.lost_data, &format!("{} {losses}", verdict.tally.sentence())))
        (totals(verdict.tally, &verdict.coverage))
        (list(&doubts))
        div.table { table {
            thead { tr { @for heading in ["Trip", "Usable", "Calm", "Findings"] { th { (heading) } } } }
            tbody { @for (index, own) in verdict.sessions.iter().enumerate() { tr {
                td {
                    a href={ "#trip-" (index + 1) } { (own.session) }
                    @if let Some(site) = &own.site { div.aside { (site) } }
                    @if let Some(start) = own.started_utc { div.aside { (start.format("%F %H:%M UTC")) } }
                }
                td.whole { (verdict.tally.spell(own.tally.usable_s)) }
                td.whole { (verdict.tally.spell(own.tally.calm_s)) }
                td { (wording::pressing(&own.findings).len()) @if own.lost_data { strong { ", data lost" } } @if !own.aligned { strong { ", not aligned" } } }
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
