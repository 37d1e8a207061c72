//! A view in the words that the dashboard, the status line and the phone share.

use super::{Meter, MeterState, View};
use crate::control::motion::MotionState;
use crate::control::{Part, Phase, RaisedAlarm};
use crate::store::printable;
use crate::units::{HeadAngle, Mic, Seconds, clock};
use crate::wording::{Phrase, alarm_of_mics};

/// A meter is empty at this level.
const METER_FLOOR_DBFS: f64 = -72.0;

pub fn phase(view: &View) -> &'static str {
    match view.phase {
        Phase::Waiting => "WAITING",
        Phase::Opening => "STARTING",
        Phase::Recording => "RECORDING",
        Phase::Closing => "CLOSING BURST",
        Phase::Unwinding => "HEAD RETURNING",
        Phase::Ended => "TAKING CHECKSUMS",
    }
}

/// The time so far, and what is to come.
pub fn time(view: &View) -> String {
    let so_far = view.starts_in_s.is_none().then(|| clock(view.recorded_s));
    so_far.into_iter().chain(time_left(view)).collect::<Vec<_>>().join(", ")
}

pub fn time_left(view: &View) -> Option<String> {
    let whole = |time: Seconds| clock(Seconds(time.0.ceil()));
    let to_start = view.starts_in_s.map(|left| format!("{} to start", whole(left)));
    to_start.or(view.planned_left_s.map(|left| format!("{} left", whole(left))))
}

pub fn supplies(view: &View) -> String {
    let disk = view.disk_left_s.map(|left| format!("disk {left}"));
    let battery = view.battery.map(|battery| match battery.left {
        Some(left) => format!("battery {:.0} % ({left})", battery.percent),
        None => {
            format!("battery {:.0} %{}", battery.percent, if battery.discharging { "" } else { " (mains)" })
        }
    });
    disk.into_iter().chain(battery).collect::<Vec<_>>().join("  ")
}

pub fn wind(view: &View) -> String {
    if !view.has_anemometer {
        return "no anemometer".into();
    }
    let Some(speed) = view.wind_speed_mps else { return "unknown".into() };
    let from = view.wind_from_deg.map(|from| format!(" from {:.0}°", from.degrees()));
    format!("{:.1} m/s{}", speed.0, from.unwrap_or_default())
}

pub fn head(view: &View) -> String {
    view.head_deg.map_or("unknown".into(), degrees)
}

fn degrees(angle: HeadAngle) -> String {
    // Adding zero turns -0 into 0.
    format!("{}°", angle.0.round() + 0.0)
}

/// Where the head is, and what it is doing.
pub fn motion(view: &View) -> String {
    let seconds = |time: Seconds| format!("{} s", time.0.max(0.0).ceil());
    let angle = head(view);
    match view.motion {
        MotionState::NoHead => "none".to_owned(),
        MotionState::Waiting => "angle not known yet".to_owned(),
        MotionState::Turning(target) => format!("{angle}, turning to {}", degrees(target)),
        MotionState::Settling(at) => format!("settling at {}", degrees(at)),
        MotionState::Holding { angle, left: None } => format!("at {}", degrees(angle)),
        MotionState::Holding { angle, left: Some(left) } => {
            format!("at {}, {} left", degrees(angle), seconds(left))
        }
        MotionState::Becalmed(at) => format!("at {}, waiting for wind", degrees(at)),
        MotionState::Sated(at) => format!("at {}, this wind fills no cell", degrees(at)),
        MotionState::Paused(Some(at)) => format!("paused at {}", degrees(at)),
        MotionState::Paused(None) => format!("{angle}, paused"),
        MotionState::Stalled { retry_in: Some(time) } => {
            format!("{angle}, stalled, next try in {}", seconds(time))
        }
        MotionState::Stalled { retry_in: None } => format!("{angle}, stalled; free it, then resume"),
        MotionState::Lost => "not answering".to_owned(),
    }
}

pub fn prompt(angle: HeadAngle) -> String {
    format!("Turn the head to {}°", angle.0 + 0.0)
}

pub fn burst(view: &View) -> String {
    if !view.has_speaker {
        return "not played by windrig".into();
    }
    let Some(burst) = &view.burst else { return "no burst yet".into() };
    let heard = burst.heard_by;
    format!(
        "{} heard by {heard} of {}, {:.0} s ago",
        burst.number,
        view.meters.len(),
        (view.now - burst.played).0
    )
}

/// What a meter reads, and how full it is, from 0 to 1.
pub fn meter(meter: &Meter) -> (String, f64) {
    let reading = match (meter.state, meter.peak_dbfs) {
        (MeterState::Gone, _) | (_, None) => "GONE".to_owned(),
        (MeterState::Clipped, _) => "CLIP".to_owned(),
        (MeterState::Deaf, _) => "DEAF".to_owned(),
        (MeterState::Working, Some(peak)) => format!("{:.0}", peak.0.max(-144.0)),
    };
    (reading, meter.peak_dbfs.map_or(0.0, |peak| (1.0 - peak.0 / METER_FLOOR_DBFS).clamp(0.0, 1.0)))
}

/// The alarms, the most pressing first, in groups of the microphones of a prototype that failed alike,
/// which would otherwise fill the screen. Each group is its first alarm and the rest.
pub fn alarm_groups(view: &View) -> Vec<(&RaisedAlarm, &[RaisedAlarm])> {
    let alike = |a: &RaisedAlarm, b: &RaisedAlarm| {
        mic_of(a).zip(mic_of(b)).is_some_and(|(a, b)| a.0 == b.0)
            && (&a.alarm.evidence, a.active, a.acknowledged) == (&b.alarm.evidence, b.active, b.acknowledged)
    };
    let mut groups: Vec<_> = view.alarms.chunk_by(alike).rev().filter_map(<[_]>::split_first).collect();
    groups.sort_by_key(|(alarm, _)| (alarm.acknowledged, !alarm.active));
    groups
}

fn mic_of(raised: &RaisedAlarm) -> Option<(&str, Mic)> {
    if let Part::Mic { prototype, mic } = &raised.alarm.part { Some((prototype, *mic)) } else { None }
}

/// Of `first` and `more` of its group, with the time at which it began.
pub fn alarm(view: &View, first: &RaisedAlarm, more: &[RaisedAlarm]) -> Phrase {
    let more: Vec<Mic> = more.iter().filter_map(|raised| Some(mic_of(raised)?.1)).collect();
    let Phrase { what, remedy } = alarm_of_mics(&first.alarm, &more);
    let again = if first.count > 1 { format!(" ({} times)", first.count) } else { String::new() };
    let began = clock(view.time_of(first.since));
    Phrase { what: format!("{began}{again} {}", printable(&what)), remedy: remedy.as_deref().map(printable) }
}
