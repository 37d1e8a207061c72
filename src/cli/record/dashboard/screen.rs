//! The layout, which fits 80 by 24. On a smaller terminal the coverage map gives way first, then
//! the meters; never the alarms.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::super::phones::Phones;
use super::keys::Keys;
use windrig::control::RaisedAlarm;
use windrig::record::{Meter, View, phrases};

const MIN_METER_WIDTH: usize = 26;
const METER_ROWS: usize = 8;

pub(super) fn draw(
    frame: &mut Frame,
    view: &View,
    keys: &Keys,
    phones: Option<&Phones>,
    answer: Option<&str>,
) {
    let top = top_lines(view, frame.area().width.into());
    let [top_area, body, key_area] =
        Layout::vertical([Constraint::Length(top.len() as u16), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    frame.render_widget(Paragraph::new(top), top_area);
    match (keys, phones) {
        (Keys::Inviting(link), Some(phones)) => draw_invitation(frame, body, view, phones, *link),
        _ => draw_trip(frame, body, view),
    }
    frame.render_widget(key_line(view, keys, phones.is_some(), answer, key_area.width.into()), key_area);
}

/// The notices stay, beside the code.
fn draw_invitation(frame: &mut Frame, area: Rect, view: &View, phones: &Phones, link: usize) {
    let invitation = &phones.invitations[link];
    let side = invitation.code[0].chars().count() as u16;
    let [caption_area, below] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let [code_area, text_area] =
        Layout::horizontal([Constraint::Length(side), Constraint::Fill(1)]).spacing(1).areas(below);
    frame.render_widget(Line::from(invitation.caption()), caption_area);
    let code = if usize::from(code_area.height) >= invitation.code.len() && code_area.width == side {
        // White on black whatever the terminal's theme, or the code would be a negative.
        let lit = |line: &String| Line::from(line.clone().fg(Color::Indexed(231)).bg(Color::Indexed(16)));
        Paragraph::new(Vec::from_iter(invitation.code.iter().map(lit)))
    } else {
        Paragraph::new("Enlarge the terminal to see the QR code.").wrap(Wrap { trim: true })
    };
    frame.render_widget(code, code_area);
    let is_last = link + 1 == phones.invitations.len();
    let key = if is_last { "Press l for the meters." } else { "Press l for another network's link." };
    let mut lines = notice_lines(view);
    lines.extend([Line::from(phones.advice.clone()), Line::from(key).bold(), Line::default()]);
    lines.extend(caution_lines(view));
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: true }), text_area);
}

fn draw_trip(frame: &mut Frame, area: Rect, view: &View) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut room = height;
    let mut notices = notice_lines(view);
    notices.extend(caution_lines(view));
    // With room for one more word, since lines break between words.
    let rows_of =
        |line: &Line| if line.width() <= width { 1 } else { (line.width() + 12).div_ceil(width.max(1)) };
    let mut take = |wanted: usize| {
        let given = wanted.min(room);
        room -= given;
        given
    };
    let meters = meter_lines(view, width);
    let most_for_notices = height.saturating_sub(meters.len() + 1).max(3);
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
    let coverage = coverage_lines(view, take(usize::MAX));

    let rows = [notice_rows, meter_rows].map(|rows| Constraint::Length(rows as u16));
    let [notice_area, meter_area, coverage_area] =
        Layout::vertical(rows.into_iter().chain([Constraint::Fill(1)])).areas(area);
    frame.render_widget(Paragraph::new(notices).wrap(Wrap { trim: true }), notice_area);
    frame.render_widget(Paragraph::new(meters), meter_area);
    frame.render_widget(Paragraph::new(coverage), coverage_area);
}

fn spread(left: &str, right: &str, width: usize) -> String {
    format!("{left}  {right:>room$}", room = width.saturating_sub(left.chars().count() + 2))
}

fn top_lines(view: &View, width: usize) -> Vec<Line<'static>> {
    let state = format!(" {} {}", phrases::phase(view), phrases::time(view));
    let alarms = match phrases::alarm_groups(view).len() {
        0 => "no alarms".to_owned(),
        1 => "1 ALARM".to_owned(),
        count => format!("{count} ALARMS"),
    };
    let (wind, head, burst) = (phrases::wind(view), phrases::motion(view), phrases::burst(view));
    vec![
        Line::from(spread(&state, &format!("{} ", phrases::supplies(view)), width)).reversed().bold(),
        Line::from(format!("Wind  {wind:<22} Head  {head}")).bold(),
        Line::from(spread(&format!("Sync  {burst}"), &alarms, width)),
    ]
}

fn notice_lines(view: &View) -> Vec<Line<'static>> {
    let prompt = view.prompt_deg.into_iter().map(|angle| format!(">> {} [Enter]", phrases::prompt(angle)));
    let bad = view
        .marked_bad
        .then(|| ">> This stretch is marked BAD, and will not be used. Press b to end it.".into());
    let alarm_line = |(alarm, more): (&RaisedAlarm, &[RaisedAlarm])| {
        let line = Line::from(format!(
            "{} {}",
            if alarm.active { "!! NOW" } else { "!! over" },
            phrases::alarm(view, alarm, more)
        ));
        if alarm.acknowledged { line } else { line.reversed().bold() }
    };
    prompt
        .chain(bad)
        .map(|text| Line::from(text).reversed().bold())
        .chain(phrases::alarm_groups(view).into_iter().map(alarm_line))
        .collect()
}

fn caution_lines(view: &View) -> impl Iterator<Item = Line<'static>> {
    view.cautions.iter().map(|caution| Line::from(format!("!  Preflight, {caution}")))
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
    let (reading, share) = phrases::meter(meter);
    let label = format!("{:>8.8} {:<2}", meter.prototype, meter.mic);
    let length = width.saturating_sub(label.chars().count() + 8);
    format!("{label}[{:<length$}]{reading:>4}  ", "#".repeat((share * length as f64).round() as usize))
}

fn coverage_lines(view: &View, room: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if view.has_anemometer {
        lines.push(Line::from(view.coverage.summary()).bold());
        lines.extend(
            Some(view.coverage.lines()).filter(|map| map.len() < room).into_iter().flatten().map(Line::from),
        );
    }
    lines.push(Line::from(format!("Meters are peak dBFS. Session {}", view.title)));
    if lines.len() < room {
        lines.insert(0, Line::default());
    }
    lines
}

fn key_line(view: &View, keys: &Keys, has_link: bool, answer: Option<&str>, width: usize) -> Line<'static> {
    let pause = if view.head_paused { "resume" } else { "pause" };
    let link = if has_link { "  l link" } else { "" };
    let answer = answer.map(|answer| format!("{answer}  ")).unwrap_or_default();
    let text = match keys {
        Keys::Ready | Keys::Inviting(_) => {
            format!("{answer}n note  b bad stretch  p {pause} head  s STOP head  a acknowledge  q end{link}")
        }
        Keys::Confirming => "End the trip? y ends it; any other key goes on".to_owned(),
        Keys::Typing(note) => {
            let label = "Note (Enter keeps, Esc drops): ";
            let hidden = (note.chars().count() + label.len() + 2).saturating_sub(width);
            format!("{label}{}_", note.chars().skip(hidden).collect::<String>())
        }
    };
    Line::from(format!(" {text:<width$}")).reversed()
}
