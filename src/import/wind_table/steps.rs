//! Typed steps, as of a fan, turned into readings.

use anyhow::{Context, Result, ensure};

use super::layout::Layout;
use super::number::Marks;
use super::options::Role;
use super::{Entry, Row, Values};
use crate::units::{Seconds, Span};

/// A step's readings are this far apart, which is well within the gap that is bridged.
const SPACING: Seconds = Seconds(1.0);
/// So long before a step ends its wind becomes unknown, so that it never blends into the next step's.
const BREAK: Seconds = Seconds(0.001);
const SHORTEST: Seconds = Seconds(0.1);
/// A longer step is a slip, such as milliseconds for seconds.
const LATEST: Seconds = Seconds(86_400.0);

/// The readings of the steps, for a recording of this `length`.
pub(super) fn rows(layout: &Layout, length: Seconds, remarks: &mut Vec<String>) -> Result<Vec<Row>> {
    let (mut typed, mut marks) = (Vec::new(), Marks::default());
    layout.for_each_row(remarks, |Entry { line, values, .. }| {
        let Values::Cells(cells) = values else { return Ok(()) };
        let (row, is_plausible) = cells.read().with_context(|| format!("line {line}"))?;
        ensure!(
            is_plausible && row.wind().is_some(),
            "line {line}: the step has no possible speed or angle; give 0 for still air, or delete the row"
        );
        let times = [Role::Seconds, Role::End].map(|role| cells.get(role).to_owned());
        times.iter().for_each(|time| marks.note(time, &cells));
        typed.push((line, times, row));
        Ok(())
    })?;
    let mut steps = Vec::new();
    for (line, [start, end], row) in typed {
        let seconds = |cell: &str, column: &str| {
            let time = marks.seconds(cell).filter(|time| (0.0..=LATEST.0).contains(&time.0));
            time.with_context(|| {
                format!(
                    "line {line}: {column} is {cell:?}; give seconds from the recording's start, up to {}",
                    LATEST.0
                )
            })
        };
        let span = Span::new(seconds(&start, "start_s")?, seconds(&end, "end_s")?);
        ensure!(
            span.length() >= SHORTEST,
            "line {line}: the step runs from {start} to {end}; end_s must be later"
        );
        steps.push((span, line, row));
    }
    steps.sort_by(|a, b| a.0.start.0.total_cmp(&b.0.start.0));
    for pair in steps.windows(2) {
        let ((earlier, first, _), (later, second, _)) = (pair[0], pair[1]);
        ensure!(
            earlier.end <= later.start,
            "the steps on lines {first} and {second} overlap; give each time one speed"
        );
    }
    ensure!(
        steps.first().is_some_and(|step| step.0.start < length),
        "no step lies within the recording's {:.1} s; count start_s and end_s from its first sample",
        length.0
    );
    let late = steps.iter().find(|step| step.0.end > length + SPACING);
    remarks.extend(
        late.map(|step| format!("from line {} on, the steps run past the recording's {length}", step.1)),
    );
    Ok(steps.into_iter().flat_map(|(span, _, row)| readings(span, row)).collect())
}

fn readings(span: Span, row: Row) -> impl Iterator<Item = Row> {
    let known = span.length().0 - 2.0 * BREAK.0;
    let count = (known / SPACING.0).ceil() as u32;
    let times =
        (0..=count).map(move |index| span.start + Seconds(known * f64::from(index) / f64::from(count)));
    times.map(move |time| row.at(time)).chain([Row::new(None, None, None).at(span.end - BREAK)])
}
