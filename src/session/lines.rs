//! Reading the append-only logs, which a crash may have left with a torn last line.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};

/// What `parse` makes of each finished line after the first `skipped`. A log that does not exist
/// is empty. A damaged line is left out with a warning, since the rest of a trip is worth having.
pub(super) fn read<T>(path: &Path, skipped: usize, parse: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let mut file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        opened => BufReader::new(opened.with_context(cannot_read)?),
    };
    let (mut values, mut damaged, mut line) = (Vec::new(), Vec::new(), Vec::new());
    for number in 1.. {
        line.clear();
        file.read_until(b'\n', &mut line).with_context(cannot_read)?;
        if !line.ends_with(b"\n") {
            break;
        }
        if number > skipped {
            match str::from_utf8(line.trim_ascii_end()).ok().and_then(&parse) {
                Some(value) => values.push(value),
                None => damaged.push(number),
            }
        }
    }
    if let Some(first) = damaged.first() {
        tracing::warn!(
            "{}: {} damaged line(s) left out, first line {first}; `windrig verify` tells whether this copy is intact",
            path.display(),
            damaged.len()
        );
    }
    Ok(values)
}
