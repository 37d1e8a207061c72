//! `windrig mark`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ArgGroup;

use super::console::{Console, Outcome, UsageError};
use super::note::{corrections_of, parse_note};
use super::times::{parse_length, parse_place};
use windrig::record::{Added, Annotation, annotate};
use windrig::units::{Seconds, Span, clock};

/// Mark a stretch of a running or ended trip as bad, so that it is not used
///
/// It returns once the mark is on the disk. The trip needs no `--serve` for this. The audio
/// itself is kept.
#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("stretch").args(["last", "from"]).required(true))]
pub struct Arguments {
    /// The session's folder
    session: PathBuf,
    /// So long up to now, or up to the trip's end, such as 30s
    #[arg(long, value_name = "LENGTH", value_parser = parse_length, conflicts_with = "to")]
    last: Option<Seconds>,
    /// Where the stretch begins, such as 1:38
    #[arg(long, value_name = "TIME", value_parser = parse_place, requires = "to")]
    from: Option<Seconds>,
    /// Where it ends
    #[arg(long, value_name = "TIME", value_parser = parse_place)]
    to: Option<Seconds>,
    /// Why it is bad
    #[arg(long, value_name = "TEXT", value_parser = parse_note)]
    note: Option<String>,
}

/// Runs the command.
pub fn run(Arguments { session, last, from, to, note }: Arguments, console: Console) -> Result<Outcome> {
    let annotation = match (last, from.zip(to)) {
        (Some(length), _) => Annotation::Last { length, note },
        (_, Some((from, to))) if from < to => Annotation::Stretch { span: Span::new(from, to), note },
        _ => bail!(UsageError("`--to` must be later than `--from`".into())),
    };
    let added = annotate(&session, annotation)?;
    let told = match added {
        Added::Journal => format!("Marked the last {} of the running trip as bad.", last.unwrap_or_default()),
        Added::Corrections { start_s, end_s } => {
            format!("Marked {} to {} as bad, in {}.", clock(start_s), clock(end_s), corrections_of(&session))
        }
    };
    console.result(&added, told)?;
    Ok(Outcome::Complete)
}
