//! The layout, which fits 80 by 24. On a smaller terminal the coverage map gives way first, then
//! the meters; never the alarms.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::super::display::Display;
use super::super::wording;
use super::keys::Keys;
use windrig::control::RaisedAlarm;
use windrig::record::{Meter, MeterState, View};

const METER_FLOOR_DBFS: f64 = -72.0;
const MIN_METER_WIDTH: usize = 26;
const METER_ROWS: usize = 8;

pub(super) fn draw(frame: &mut Frame, display: &Display, view: &View, cautions: &[String], keys: &Keys) {
    let Rect { width, height, .. } = frame.area();
    let (width, height) = (usize::from(width), usize::from(height));
    let top = top_lines(display, view, width);
    let mut room = height.saturating_sub(top.len() + 1);
    let mut notices = notice_lines(view);
    notices.extend(cautions.iter().map(|caution| Line::from(format!("!  Preflight, {caution}"))));
    // With room for one more word, since lines break between words.
    let rows_of =
        |line: &Line| if line.width() <= width { 1 } else { (line.width() + 12).div_ceil(width.max(1)) };
    let mut take = |wanted: usize| {
        let given = wanted.min(room);
        room -= given;
        given
    };
    let meters = meter_lines(view, width);
    let most_for_notices = height.saturating_sub(top.len() + meters.len() + 2).max(3);
    // The last lose their advice before any is left out.
    for index in (1..notices.len()).rev() {
        if notices.iter().map(rows_of).sum::<usize>() > most_for_notices {
            let text: String = notices[index].to_string().chars().take(width).collect();
            notices[index] = Line::from(text).style(notices[index].style);
        }
    }
    while notices.len() > 1 && notices.iter().map(rows_of).sum::<usize>() > most_for_notices {
        notices.pop();
    }
    let notice_rows = take(notices.iter().map(rows_of).sum());
    let meter_rows = take(meters.len());
    let coverage = coverage_lines(display, view, take(usize::MAX));

    let rows = [top.len(), notice_rows, meter_rows].map(|rows| Constraint::Length(rows as u16));
    let [top_area, notice_area, meter_area, coverage_area, key_area] =
        Layout::vertical(rows.into_iter().chain([Constraint::Fill(1), Constraint::Length(1)]))
            .areas(frame.area());
    frame.render_widget(Paragraph::new(top), top_area);
    frame.render_widget(Paragraph::new(notices).wrap(Wrap { trim: true }), notice_area);
    frame.render_widget(Paragraph::new(meters), meter_area);
    frame.render_widget(Paragraph::new(coverage), coverage_area);
    frame.render_widget(key_line(view, keys, width), key_area);
}

fn spread(left: &str, right: &str, width: usize) -> String {
    format!("{left}  {right:>room$}", room = width.saturating_sub(left.chars().count() + 2))
}

fn top_lines(display: &Display, view: &View, width: usize) -> Vec<Line<'static>> {
    let state = format!(" {} {}", wording::phase(view), wording::time(view));
    let alarms = match wording::alarm_groups(view).len() {
        0 => "no alarms".to_owned(),
        1 => "1 ALARM".to_owned(),
        count => format!("{count} ALARMS"),
    };
    let wind = if display.has_anemometer { wording::wind(view) } else { "no anemometer".into() };
    let head = wording::motion(view);
    let burst = if display.has_speaker { wording::burst(view) } else { "not played by windrig".into() };
    vec![
        Line::from(spread(&state, &format!("{} ", wording::supplies(view)), width)).reversed().bold(),
        Line::from(format!("Wind  {wind:<22} Head  {head}")).bold(),
        Line::from(spread(&format!("Sync  {burst}"), &alarms, width)),
    ]
}

fn notice_lines(view: &View) -> Vec<Line<'static>> {
    let prompt = view.prompt_deg.into_iter().map(|angle| format!(">> {}", wording::prompt(angle)));
    let bad = view
        .marked_bad
        .then(|| ">> This stretch is marked BAD, and will not be used. Press b to end it.".into());
    let mut alarms: Vec<_> =
        wording::alarm_groups(view).into_iter().rev().filter_map(<[_]>::split_first).collect();
    alarms.sort_by_key(|(alarm, _)| (alarm.acknowledged, !alarm.active));
    let alarm_line = |(alarm, more): (&RaisedAlarm, &[RaisedAlarm])| {
        let line = Line::from(format!(
            "{} {}",
            if alarm.active { "!! NOW" } else { "!! over" },
            wording::alarm(view, alarm, more)
        ));
        if alarm.acknowledged { line } else { line.reversed().bold() }
    };
    prompt
        .chain(bad)
        .map(|text| Line::from(text).reversed().bold())
        .chain(alarms.into_iter().map(alarm_line))
        .collect()
}

fn meter_lines(view: &View, width: usize) -> Vec<Line<'static>> {
    let columns = view.meters.len().div_ceil(METER_ROWS).clamp(1, (width / MIN_METER_WIDTH).max(1));
    let rows = view.meters.len().div_ceil(columns);
    let row = |row| {
        let meters = view.meters.iter().skip(row).step_by(rows);
        Line::from(meters.map(|meter| meter_text(meter, width / columns)).collect::<String>())
    };
    (0..rows).map(row).collect()
}

fn meter_text(meter: &Meter, width: usize) -> String {
    let reading = match (meter.state, meter.peak_dbfs) {
        (MeterState::Gone, _) | (_, None) => "GONE".to_owned(),
        (MeterState::Clipped, _) => "CLIP".to_owned(),
        (MeterState::Deaf, _) => "DEAF".to_owned(),
        (MeterState::Working, Some(peak)) => format!("{:.0}", peak.0.max(-144.0)),
    };
    let label = format!("{:>8.8} {:<2}", meter.prototype, meter.mic);
    let length = width.saturating_sub(label.chars().count() + 8);
    let share = meter.peak_dbfs.map_or(0.0, |peak| (1.0 - peak.0 / METER_FLOOR_DBFS).clamp(0.0, 1.0));
    format!("{label}[{:<length$}]{reading:>4}  ", "#".repeat((share * length as f64).round() as usize))
}

fn coverage_lines(display: &Display, view: &View, room: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if display.has_anemometer {
        lines.push(Line::from(view.coverage.summary()).bold());
        lines.extend(
            Some(view.coverage.lines()).filter(|map| map.len() < room).into_iter().flatten().map(Line::from),
        );
    }
    lines.push(Line::from(format!("Meters are peak dBFS. Session {}", display.title)));
    if lines.len() < room {
        lines.insert(0, Line::default());
    }
    lines
}

fn key_line(view: &View, keys: &Keys, width: usize) -> Line<'static> {
    let pause = if view.head_paused { "resume" } else { "pause" };
    let commands = format!("n note  b bad stretch  p {pause} head  s STOP head  a acknowledge  q end");
    let text = match keys {
        Keys::Ready => commands,
        Keys::Noted => format!("Noted.  {commands}"),
        Keys::Confirming => "End the trip? y ends it; any other key goes on".to_owned(),
        Keys::Typing(note) => {
            let label = "Note (Enter keeps, Esc drops): ";
            let hidden = (note.chars().count() + label.len() + 2).saturating_sub(width);
            format!("{label}{}_", note.chars().skip(hidden).collect::<String>())
        }
    };
    Line::from(format!(" {text:<width$}")).reversed()
}
