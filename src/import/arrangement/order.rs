//! The order in time of one track's parts.

use anyhow::{Result, ensure};

use super::{are_stamped, is_as_long, listed, names};
use crate::import::source::Source;
use crate::units::Seconds;

const DAY: Seconds = Seconds(86_400.0);
/// Some recorders stamp by a clock of whole seconds, or at film's rate, which is 0.1 % off.
const STAMP_SLACK: Seconds = Seconds(2.0);
const STAMP_DRIFT: f64 = 0.002;
/// The full parts of a split take are as long as each other to within this share.
const FULL_PART_SLACK: f64 = 0.01;

/// Whether their stamps tell when each began.
pub(super) fn have_own_stamps(parts: &[&Source]) -> bool {
    are_stamped(parts) && parts.iter().any(|part| part.start() != parts[0].start())
}

/// Puts the parts in order by their stamps, or else by their names, and says so.
pub(super) fn sort(parts: &mut Vec<&Source>, warnings: &mut Vec<String>) -> Result<()> {
    let has_own_stamps = have_own_stamps(parts);
    let (sorted, evidence) =
        if has_own_stamps { (by_stamps(parts), "stamps") } else { (by_names(parts, warnings), "names") };
    if !is_same_order(parts, &sorted) {
        warnings.push(format!(
            "the parts are put in the order of their {evidence}: {}; --join parts keeps the order given",
            listed(&sorted)
        ));
        *parts = sorted;
    }
    parts.windows(2).filter(|_| has_own_stamps).try_for_each(|pair| check_stamps(pair[0], pair[1], warnings))
}

/// Refuses a file that cannot be the next part after the `last` that a session holds.
pub(in crate::import) fn check_sequel(
    last: &Source,
    next: &Source,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let both = [last, next];
    let is_stamped = are_stamped(&both);
    let is_other_track =
        names::track_number(last).zip(names::track_number(next)).is_some_and(|(a, b)| a != b);
    let has_own_stamp = is_stamped && last.start() != next.start();
    ensure!(
        has_own_stamp || !((is_stamped || is_other_track) && is_as_long(last.duration, next.duration)),
        "{} seems to be another track of {}; import all tracks at once, into a new folder, or give --join parts",
        next.path.display(),
        last.path.display()
    );
    let is_earlier = match has_own_stamp {
        true => !is_same_order(&both, &by_stamps(&both)),
        false => names::in_order(&both).is_some_and(|sorted| !is_same_order(&both, &sorted)),
    };
    ensure!(
        !is_earlier,
        "{} seems to come before {}; import all parts at once, into a new folder, or give --join parts",
        next.path.display(),
        last.path.display()
    );
    if has_own_stamp { check_stamps(last, next, warnings) } else { Ok(()) }
}

fn is_same_order(one: &[&Source], other: &[&Source]) -> bool {
    one.iter().zip(other).all(|(a, b)| a.is_same_file(b))
}

/// How long after the end of `first` its successor begins, or zero if the stamps cannot tell that from nothing.
fn pause(first: &Source, second: &Source) -> Seconds {
    let between =
        (second.start().unwrap_or_default() - first.start().unwrap_or_default()).0.rem_euclid(DAY.0);
    let length = first.recorded_length().0;
    let slack = (STAMP_SLACK.0 + STAMP_DRIFT * length).min(length / 2.0);
    Seconds(Some(between - length % DAY.0).filter(|pause| pause.abs() > slack).unwrap_or(0.0))
}

fn by_stamps<'a>(parts: &[&'a Source]) -> Vec<&'a Source> {
    let runs_on = |order: &[&Source]| order.windows(2).all(|pair| pause(pair[0], pair[1]).0 == 0.0);
    let mut sorted = parts.to_vec();
    sorted.sort_by_key(|part| (&part.slate.date, part.slate.start));
    // Stamps begin again at midnight, while the date may stay that of the take.
    let rotations = (0..parts.len()).map(|first| [&sorted[first..], &sorted[..first]].concat());
    let unbroken = [parts.to_vec()].into_iter().chain(rotations).find(|order| runs_on(order));
    unbroken.unwrap_or(sorted)
}

fn check_stamps(first: &Source, second: &Source, warnings: &mut Vec<String>) -> Result<()> {
    let (pause, both) =
        (pause(first, second), format!("{} and {}", first.path.display(), second.path.display()));
    ensure!(
        pause.0 >= 0.0 || first.slate.date != second.slate.date,
        "by their stamps, {both} overlap by {}, so they are not parts of one take; if they are from two devices, \
         give each its own name, and otherwise give --join parts or --join tracks",
        Seconds(-pause.0)
    );
    if pause.0 != 0.0 {
        warnings.push(format!(
            "by their stamps, {} lie between {both}, which are joined without that time; if a part is missing, \
             import all of them into a new folder",
            Seconds(pause.0.rem_euclid(DAY.0))
        ));
    }
    Ok(())
}

/// Names count only where the lengths bear them out: a recorder fills every part but the last.
fn by_names<'a>(parts: &[&'a Source], warnings: &mut Vec<String>) -> Vec<&'a Source> {
    let Some(sorted) = names::in_order(parts) else {
        let is_early = |pair: &&[&Source]| {
            pair[0].recorded_length().0 < (1.0 - FULL_PART_SLACK) * pair[1].recorded_length().0
        };
        warnings.extend(parts.windows(2).find(is_early).map(|pair| {
            format!(
                "{} are joined in that order, though the first is the shorter, as a recorder's last part is; if it \
                 is wrong, import into a new folder",
                listed(pair)
            )
        }));
        return parts.to_vec();
    };
    warnings.extend(sorted.windows(2).find(|pair| names::skip_a_number(pair[0], pair[1])).map(|pair| {
        format!(
            "by their numbers, a part may be missing between {}; if so, import all into a new folder",
            listed(pair)
        )
    }));
    if is_same_order(parts, &sorted) {
        return sorted;
    }
    let excess = |part: &Source| part.recorded_length().0 / sorted[0].recorded_length().0 - 1.0;
    let is_full = |part: &&Source| excess(part).abs() <= FULL_PART_SLACK;
    if sorted
        .split_last()
        .is_some_and(|(last, full)| full.iter().all(is_full) && excess(last) <= FULL_PART_SLACK)
    {
        return sorted;
    }
    warnings.push(format!(
        "the parts are joined in the order given, which is not that of their names: {}; if it is wrong, import \
         into a new folder",
        listed(parts)
    ));
    parts.to_vec()
}
