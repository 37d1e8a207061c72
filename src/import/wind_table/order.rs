//! Putting readings in order of time.

use anyhow::{Result, bail};

use super::Row;
use crate::units::Seconds;

/// Several readings may share a stamp of whole seconds. A coarser stamp cannot place them.
const COARSEST_SHARED_STAMP: Seconds = Seconds(1.001);
/// A table with more steps back in time than this is sorted by something else.
const MAX_JOINED_LOGS: usize = 10;
/// Logs that take turns this often, for each of them, cover the same time.
const TURNS_PER_LOG: usize = 8;

/// Sorts the rows, and settles those that share a time.
pub(super) fn put_in_order(rows: &mut Vec<Row>, remarks: &mut Vec<String>) -> Result<()> {
    let steps_back = rows.windows(2).filter(|pair| pair[1].time < pair[0].time);
    let restarts: Vec<u32> = steps_back.map(|pair| pair[1].line).take(MAX_JOINED_LOGS).collect();
    let is_reversed = !restarts.is_empty() && rows.is_sorted_by(|a, b| a.time >= b.time);
    let was_in_order = restarts.is_empty() || is_reversed;
    if is_reversed {
        rows.reverse();
    } else if !was_in_order {
        rows.sort_unstable_by(|a, b| a.time.0.total_cmp(&b.time.0).then(a.line.cmp(&b.line)));
        if restarts.len() < MAX_JOINED_LOGS && take_turns(rows, &restarts) {
            bail!(
                "at line {} the time goes back, and what follows overlaps the readings before; if the logger was \
                 restarted, add the time that had passed, and if two logs were joined, keep one",
                restarts[0]
            );
        }
    }
    let Some(clash) = rows.windows(2).find(|pair| pair[0].time == pair[1].time && pair[0] != pair[1]) else {
        rows.dedup();
        return Ok(());
    };
    let steps = rows.windows(2).map(|pair| (pair[1].time - pair[0].time).0).filter(|&step| step > 0.0);
    let resolution = steps.fold(f64::INFINITY, f64::min);
    if !was_in_order || resolution > COARSEST_SHARED_STAMP.0 {
        bail!(
            "different readings share one time, {} s into the recording; if a spreadsheet dropped the seconds, \
             format the column to show them and save it again; if two logs were joined, keep one",
            clash[0].time.0
        );
    }
    for group in rows.chunk_by_mut(|a, b| a.time == b.time) {
        let step = resolution / group.len() as f64;
        group.iter_mut().enumerate().for_each(|(index, row)| row.time += Seconds(index as f64 * step));
    }
    remarks.push(format!("readings that share a time are spread evenly over {}", Seconds(resolution)));
    Ok(())
}

/// Whether the logs that begin on these lines cover the same time, with other readings.
fn take_turns(sorted: &[Row], restarts: &[u32]) -> bool {
    let logs =
        || sorted.chunk_by(|a, b| a == b).map(|same| restarts.partition_point(|&line| line <= same[0].line));
    logs().zip(logs().skip(1)).filter(|(a, b)| a != b).count() > TURNS_PER_LOG * (restarts.len() + 1)
}
