//! The phrases that the dashboard and the status line share.

use windrig::control::{Alarm, Phase, Reception};
use windrig::record::View;
use windrig::record::preflight::Finding;
use windrig::session::FaultKind;
use windrig::store::printable;
use windrig::units::Seconds;
use windrig::units::clock;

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
    let left = view.planned_left.map(|left| format!(", {} left", clock(Seconds(left.0.ceil()))));
    clock(view.recorded) + &left.unwrap_or_default()
}

pub(super) fn supplies(view: &View) -> String {
    let disk = view.disk_left.map(|left| format!("disk {left}"));
    let battery = view.battery.map(|battery| match battery.left {
        Some(left) => format!("battery {:.0} % ({left})", battery.percent),
        None => {
            format!("battery {:.0} %{}", battery.percent, if battery.discharging { "" } else { " (mains)" })
        }
    });
    disk.into_iter().chain(battery).collect::<Vec<_>>().join("  ")
}

pub(super) fn wind(view: &View) -> String {
    let Some(wind) = view.wind else { return "unknown".into() };
    let from = wind.from.map(|from| format!(" from {:.0}°", from.degrees()));
    format!("{:.1} m/s{}", wind.speed.0, from.unwrap_or_default())
}

pub(super) fn head(view: &View) -> String {
    view.head.map_or("unknown".into(), |angle| format!("{:.0}°", angle.0.round() + 0.0))
}

pub(super) fn burst(view: &View) -> String {
    let Some(burst) = &view.burst else { return "no burst yet".into() };
    let heard = burst.mics.values().filter(|&&reception| reception == Reception::Heard).count();
    format!(
        "{} heard by {heard} of {}, {:.0} s ago",
        burst.number,
        view.meters.len(),
        (view.now - burst.played).0
    )
}

/// With one alarm for the microphones of a prototype that failed alike, which would otherwise fill the screen.
pub(super) fn merged_alarms(view: &View) -> Vec<Alarm> {
    fn parts(alarm: &Alarm) -> Option<(&str, &str, &str)> {
        let device = alarm.device.as_ref().filter(|_| alarm.kind == FaultKind::DeadMic)?;
        let (prototype, mic) = device.rsplit_once(" mic ")?;
        Some((prototype, mic, alarm.message.strip_prefix(device)?))
    }
    let alike = |a: &Alarm, b: &Alarm| {
        let same_fault = parts(a).zip(parts(b)).is_some_and(|(a, b)| (a.0, a.2) == (b.0, b.2));
        same_fault && (a.active, a.acknowledged) == (b.active, b.acknowledged)
    };
    let merge = |group: &[Alarm]| match parts(&group[0]).filter(|_| group.len() > 1) {
        Some((prototype, _, fault)) => {
            let mics: Vec<&str> = group.iter().filter_map(|alarm| Some(parts(alarm)?.1)).collect();
            Alarm { message: format!("{prototype} mics {}{fault}", mics.join(",")), ..group[0].clone() }
        }
        None => group[0].clone(),
    };
    view.alarms.chunk_by(alike).map(merge).collect()
}

pub(super) fn alarm(view: &View, alarm: &Alarm) -> String {
    let again = if alarm.count > 1 { format!(" ({} times)", alarm.count) } else { String::new() };
    format!(
        "{}{again} {}",
        clock(Seconds((view.recorded - (view.now - alarm.since)).0.max(0.0))),
        printable(&alarm.message)
    )
}

/// On one line, though the message may list commands one below the other.
pub(super) fn finding(finding: &Finding) -> String {
    let lines: Vec<_> = finding.message.lines().map(str::trim).collect();
    printable(&format!("{}: {}", finding.item, lines.join("  ")))
}
