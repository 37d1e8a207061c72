//! The phrases that the dashboard and the status line share.

use windrig::control::motion::MotionState;
use windrig::control::{Part, Phase, RaisedAlarm};
use windrig::record::View;
use windrig::store::printable;
use windrig::units::{HeadAngle, Mic, Seconds, clock};
use windrig::wording::{Phrase, alarm_of_mics};

pub(super) fn phase(view: &View) -> &'static str {
    match view.phase {
        Phase::Opening => "STARTING",
        Phase::Recording => "RECORDING",
        Phase::Closing => "CLOSING BURST",
        Phase::Unwinding => "HEAD RETURNING",
        Phase::Ended => "TAKING CHECKSUMS",
    }
}

pub(super) fn time(view: &View) -> String {
    let left = view.planned_left_s.map(|left| format!(", {} left", clock(Seconds(left.0.ceil()))));
    clock(view.recorded_s) + &left.unwrap_or_default()
}

pub(super) fn supplies(view: &View) -> String {
    let disk = view.disk_left_s.map(|left| format!("disk {left}"));
    let battery = view.battery.map(|battery| match battery.left {
        Some(left) => format!("battery {:.0} % ({left})", battery.percent),
        None => {
            format!("battery {:.0} %{}", battery.percent, if battery.discharging { "" } else { " (mains)" })
        }
    });
    disk.into_iter().chain(battery).collect::<Vec<_>>().join("  ")
}

pub(super) fn wind(view: &View) -> String {
    let Some(speed) = view.wind_speed_mps else { return "unknown".into() };
    let from = view.wind_from_deg.map(|from| format!(" from {:.0}°", from.degrees()));
    format!("{:.1} m/s{}", speed.0, from.unwrap_or_default())
}

pub(super) fn head(view: &View) -> String {
    view.head_deg.map_or("unknown".into(), degrees)
}

fn degrees(angle: HeadAngle) -> String {
    // Adding zero turns -0 into 0.
    format!("{}°", angle.0.round() + 0.0)
}

/// Where the head is, and what it is doing.
pub(super) fn motion(view: &View) -> String {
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

pub(super) fn prompt(angle: HeadAngle) -> String {
    format!("Turn the head to {}° [Enter]", angle.0 + 0.0)
}

pub(super) fn burst(view: &View) -> String {
    let Some(burst) = &view.burst else { return "no burst yet".into() };
    let heard = burst.heard_by;
    format!(
        "{} heard by {heard} of {}, {:.0} s ago",
        burst.number,
        view.meters.len(),
        (view.now - burst.played).0
    )
}

/// The alarms, in groups of the microphones of a prototype that failed alike, which would otherwise
/// fill the screen.
pub(super) fn alarm_groups(view: &View) -> Vec<&[RaisedAlarm]> {
    let alike = |a: &RaisedAlarm, b: &RaisedAlarm| {
        mic_of(a).zip(mic_of(b)).is_some_and(|(a, b)| a.0 == b.0)
            && (&a.alarm.evidence, a.active, a.acknowledged) == (&b.alarm.evidence, b.active, b.acknowledged)
    };
    view.alarms.chunk_by(alike).collect()
}

fn mic_of(raised: &RaisedAlarm) -> Option<(&str, Mic)> {
    if let Part::Mic { prototype, mic } = &raised.alarm.part { Some((prototype, *mic)) } else { None }
}

/// Of `first` and `more` of its group, with the time at which it began.
pub(super) fn alarm(view: &View, first: &RaisedAlarm, more: &[RaisedAlarm]) -> Phrase {
    let more: Vec<Mic> = more.iter().filter_map(|raised| Some(mic_of(raised)?.1)).collect();
    let Phrase { what, remedy } = alarm_of_mics(&first.alarm, &more);
    let again = if first.count > 1 { format!(" ({} times)", first.count) } else { String::new() };
    let began = clock(view.recorded_s - (view.now - first.since));
    Phrase { what: format!("{began}{again} {}", printable(&what)), remedy: remedy.as_deref().map(printable) }
}
