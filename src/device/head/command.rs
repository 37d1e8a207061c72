//! A lab's own program, spoken to by lines on its standard input and output.
//!
//! It is sent `read`, `turn <degrees>` and `stop`. It answers `read` with `angle <degrees>`, and may
//! answer anything with `error <text>`. `hardware-notes.md` has the whole protocol.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout};

use super::task::{ANSWER_WAIT, Driver};
use crate::device::serial::{Lines, printable};
use crate::device::{ProgramFailure, Trouble, platform};
use crate::profile::{CommandKeys, Reversed};
use crate::units::HeadAngle;

const RESTART_WAIT: Duration = Duration::from_secs(2);
/// A program that owes an answer for this long has hung, and is started afresh.
const HUNG_AFTER: Duration = Duration::from_secs(30);
/// For the program to carry out a last stop and leave, once its input has ended.
const EXIT_WAIT: Duration = Duration::from_secs(1);

pub struct Program {
    name: String,
    arguments: Vec<String>,
    reversed: Reversed,
    running: Option<Running>,
    /// Why it is not running, and since when.
    failure: Option<(Instant, Trouble)>,
}

struct Running {
    child: Child,
    input: ChildStdin,
    output: (ChildStdout, Lines),
    log: Option<(ChildStderr, Lines)>,
    last_logged: String,
    /// When the `read` was sent that is still unanswered.
    asked_at: Option<Instant>,
}

enum Answer {
    Angle(HeadAngle),
    Error(String),
}

fn parse(line: &[u8]) -> Option<Answer> {
    let line = printable(line);
    match line.split_once(' ')? {
        ("angle", value) => value
            .trim()
            .parse()
            .ok()
            .filter(|degrees: &f64| degrees.abs() < 1e6)
            .map(HeadAngle)
            .map(Answer::Angle),
        ("error", text) => Some(Answer::Error(text.to_owned())),
        _ => None,
    }
}

impl Running {
    fn start(name: &str, arguments: &[String]) -> Result<Self> {
        let mut command = Command::new(name);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // It survives Ctrl-C, and so can still be told to stop the head.
        platform::detach(command.as_std_mut());
        let mut child = command.kill_on_drop(true).spawn()?;
        Ok(Self {
            input: child.stdin.take().context("it has no input")?,
            output: (child.stdout.take().context("it has no output")?, Lines::default()),
            log: child.stderr.take().map(|log| (log, Lines::default())),
            last_logged: String::new(),
            asked_at: None,
            child,
        })
    }

    /// The next answer; none if the program has closed its output.
    async fn answer(&mut self) -> Option<Answer> {
        let (mut output, mut log) = ([0; 4096], [0; 4096]);
        loop {
            tokio::select! {
                biased;
                Some(count) = async { Some(self.log.as_mut()?.0.read(&mut log).await.unwrap_or(0)) } => {
                    self.log.take_if(|_| count == 0);
                    let last = self.log.as_mut().and_then(|(_, lines)| lines.push(&log[..count]).pop());
                    if let Some(line) = last {
                        self.last_logged = printable(&line);
                    }
                }
                count = self.output.0.read(&mut output) => {
                    let lines = self.output.1.push(&output[..count.ok().filter(|&count| count > 0)?]);
                    // An error matters more than an angle, and the last angle more than earlier ones.
                    let answers = lines.iter().filter_map(|line| parse(line));
                    if let Some(answer) = answers.max_by_key(|answer| matches!(answer, Answer::Error(_))) {
                        return Some(answer);
                    }
                }
            }
        }
    }
}

impl Program {
    pub fn new(keys: &CommandKeys) -> Result<Self> {
        let (name, arguments) = keys.program()?;
        Ok(Self {
            name: name.clone(),
            arguments: arguments.to_vec(),
            reversed: keys.reversed.unwrap_or_default(),
            running: None,
            failure: None,
        })
    }

    fn running(&mut self) -> Result<&mut Running, Trouble> {
        if let Some((_, failure)) = self.failure.as_ref().filter(|(time, _)| time.elapsed() < RESTART_WAIT) {
            return Err(failure.clone());
        }
        let running = self.running.take().map_or_else(|| Running::start(&self.name, &self.arguments), Ok);
        let running =
            running.map_err(|error| self.fail(ProgramFailure::NotStarted { cause: error.to_string() }))?;
        Ok(self.running.insert(running))
    }

    /// Ends the program, which is started again later.
    fn fail(&mut self, how: ProgramFailure) -> Trouble {
        let last_words =
            self.running.take().map(|running| running.last_logged).filter(|line| !line.is_empty());
        let failure = Trouble::ProgramFailed { program: self.name.clone(), how, last_words };
        self.failure = Some((Instant::now(), failure.clone()));
        failure
    }

    async fn send(&mut self, line: &str) -> Result<(), Trouble> {
        let line = format!("{line}\n");
        match timeout(ANSWER_WAIT, self.running()?.input.write_all(line.as_bytes())).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(self.fail(ProgramFailure::NotReading)),
        }
    }
}

impl Driver for Program {
    async fn read(&mut self) -> Result<Option<HeadAngle>, Trouble> {
        // One question at a time, or a slow program's answers would grow ever staler.
        match self.running()?.asked_at {
            None => self.send("read").await?,
            Some(time) if time.elapsed() > HUNG_AFTER => return Err(self.fail(ProgramFailure::Hung)),
            Some(_) => {}
        }
        let running = self.running()?;
        let asked_at = *running.asked_at.get_or_insert_with(Instant::now);
        // A short wait, so that a stop is never kept behind it.
        let Ok(answer) = timeout(ANSWER_WAIT / 6, running.answer()).await else {
            if asked_at.elapsed() < ANSWER_WAIT {
                return Ok(None);
            }
            return Err(Trouble::ProgramSilent);
        };
        running.asked_at = None;
        match answer {
            Some(Answer::Angle(angle)) => Ok(Some(HeadAngle(self.reversed.apply(angle.0)))),
            Some(Answer::Error(words)) => Err(Trouble::ProgramSays { words }),
            None => Err(self.fail(ProgramFailure::Ended)),
        }
    }

    async fn turn_to(&mut self, target: HeadAngle) -> Result<(), Trouble> {
        self.send(&format!("turn {:.2}", self.reversed.apply(target.0))).await
    }

    async fn stop(&mut self) -> Result<(), Trouble> {
        self.send("stop").await
    }

    async fn close(&mut self) {
        if let Some(Running { mut child, input, output: _output, log: _log, .. }) = self.running.take() {
            drop(input);
            timeout(EXIT_WAIT, child.wait()).await.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]

        #[test]
        fn no_answer_gives_an_impossible_angle_or_reaches_the_terminal_raw(
            line in "(angle|error) (nan|inf|[-0-9.e]{1,8}|[\\x00-\\x7f]{0,20})"
        ) {
            match parse(line.as_bytes()) {
                Some(Answer::Angle(angle)) => prop_assert!(angle.0.is_finite()),
                Some(Answer::Error(text)) => prop_assert!(!text.contains(char::is_control)),
                None => {}
            }
        }
    }
}
