//! Where a command's words go: results to standard output, everything else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use windrig::assess::{Finding, Problem, has_loss};
use windrig::progress::Progress;
use windrig::system::is_hangup;

/// How a command that did its job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// All is well: exit status 0.
    Complete,
    /// The command found that the job cannot be done, and its result says why: exit status 1.
    Failed,
    /// There is a finding of severity `loss`, and the result says which: exit status 3.
    Lossy,
}

impl Outcome {
    /// `Lossy` if any finding is a loss.
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        if has_loss(findings) { Self::Lossy } else { Self::Complete }
    }
}

/// Arguments that do not go together: exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// The user's choice between text and JSON.
#[derive(Clone, Copy, Debug)]
pub struct Console {
    /// Whether standard output is one JSON value.
    pub json: bool,
}

impl Console {
    /// As [`result`](Self::result), for a `value` that does not hold its `findings` itself.
    pub fn judged(self, value: &impl Serialize, text: impl Display, findings: &[Finding]) -> Result<Outcome> {
        let mut value = serde_json::to_value(value)?;
        value["findings"] = serde_json::to_value(findings)?;
        self.result(&value, text)?;
        Ok(Outcome::of(findings))
    }

    /// The same for a command that reads sound files, and has warned of any that `is_cut_short`.
    pub fn of_sound(self, value: &impl Serialize, text: impl Display, is_cut_short: bool) -> Result<Outcome> {
        self.judged(value, text, is_cut_short.then(|| Finding::new(Problem::InputCutShort)).as_slice())
    }

    /// Prints the command's result, as `value` or as `text`. A command calls this once.
    pub fn result(self, value: &impl Serialize, text: impl Display) -> Result<()> {
        let text = if self.json { serde_json::to_string_pretty(value)? } else { text.to_string() };
        match writeln!(std::io::stdout(), "{}", text.trim_end()) {
            // The reader has gone, as after `| head` or a closed terminal, but the job is done.
            Err(error) if error.kind() == ErrorKind::BrokenPipe || is_hangup(&error) => Ok(()),
            written => Ok(written?),
        }
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it survives a terminal that has closed.
pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// A bar on standard error, drawn only on a terminal. The job that is handed it sets its length.
pub fn progress(label: impl Display) -> Bar {
    let style = ProgressStyle::with_template("{prefix} {msg} [{wide_bar}] {percent:>3} %  {eta} left")
        .expect("the template is a constant")
        .progress_chars("=> ");
    Bar(ProgressBar::new(1)
        .with_style(style)
        .with_prefix(label.to_string())
        .with_finish(ProgressFinish::AndClear))
}

/// See [`progress`]. It is cleared when it is dropped.
pub struct Bar(pub ProgressBar);

impl Progress for Bar {
    fn stage(&self, name: &str) {
        self.0.set_message(name.to_owned());
    }

    fn begin(&self, steps: u64) {
        self.0.set_length(steps);
        self.0.reset();
    }

    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }

    fn reach(&self, steps: u64) {
        self.0.set_position(steps);
    }
}
