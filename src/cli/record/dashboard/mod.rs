//! The operator's screen. It uses no colour, which sunlight washes out, and never beeps, which
//! would be recorded.

mod keys;
mod screen;

use std::io::{BufWriter, IsTerminal, Stderr, stderr};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};

use super::phones::Phones;
use keys::{Keys, Shown};
use windrig::control::Command;
use windrig::device::platform::{Keyboard, is_in_foreground};
use windrig::record::{Operator, Order, Receipt};

/// ALSA writes its own complaints to the terminal, which only a whole redraw removes.
const REDRAW_EVERY: Duration = Duration::from_secs(5);
/// How long the answer to a command stays on the screen.
const ANSWER_STAYS: Duration = Duration::from_secs(5);
/// Longer than the trip takes to show what it has done.
const VIEW_LAG: Duration = Duration::from_millis(250);

/// Whether this process has a terminal to itself.
pub(super) fn is_possible() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb") && is_in_foreground()
}

/// Runs until the trip ends or the terminal fails.
pub(super) fn run(operator: &Operator, phones: Option<&Phones>) -> Result<()> {
    let _restored = RawTerminal::enter()?;
    // Keys that were pressed during preflight are not commands.
    let mut keyboard = Keyboard::open()?;
    // Dropping it would print an error, and so panic, if the terminal has closed.
    let mut terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(BufWriter::new(stderr())))?);
    let (mut redrawn, mut answers) = (Instant::now(), Answers::default());
    // The dashboard covers the link that was printed, so it shows that until a phone has come.
    let mut awaited = phones;
    let mut keys = if phones.is_some() { Keys::Inviting(0) } else { Keys::Ready };
    let mut shown = Shown { links: phones.map_or(0, |phones| phones.invitations.len()), ..Shown::default() };
    let (mut commanded_at, mut typing_since) = (None::<Instant>, None::<Instant>);
    while !operator.is_over() {
        if redrawn.elapsed() > REDRAW_EVERY {
            redraw(&mut terminal)?;
            redrawn = Instant::now();
        }
        if awaited.take_if(|phones| phones.server.has_been_opened()).is_some()
            && matches!(keys, Keys::Inviting(_))
        {
            keys = Keys::Ready;
        }
        let view = operator.view();
        terminal.draw(|frame| screen::draw(frame, &view, &keys, phones, answers.latest()))?;
        (shown.prompt, shown.last_alarm) = (view.prompt_deg, view.last_alarm());
        // A key that is pressed twice in quick succession must undo itself.
        if commanded_at.is_none_or(|time| time.elapsed() > VIEW_LAG) {
            (shown.marked_bad, shown.head_paused) = (view.marked_bad, view.head_paused);
        }
        let typed = keyboard.read()?;
        ensure!(is_possible(), "the terminal has closed");
        for command in keys.take_in(&typed, &mut shown) {
            let is_note = matches!(command, Command::Note { .. });
            // A note is about the moment at which it was begun.
            let age = typing_since.take_if(|_| is_note).map(|time| time.elapsed()).unwrap_or_default();
            answers.awaited.push((is_note, operator.send(Order { age: age.into(), ..command.into() })));
            commanded_at = Some(Instant::now());
        }
        typing_since = matches!(keys, Keys::Typing(_)).then(|| typing_since.unwrap_or_else(Instant::now));
    }
    Ok(())
}

/// What became of the commands that were typed.
#[derive(Default)]
struct Answers {
    /// Each with whether it is a note, of which the view shows nothing.
    awaited: Vec<(bool, Receipt)>,
    latest: Option<(Instant, String)>,
}

impl Answers {
    fn latest(&mut self) -> Option<&str> {
        self.awaited.retain_mut(|(is_note, receipt)| {
            let Some(answer) = receipt.take() else { return true };
            match answer {
                Ok(()) if *is_note => self.latest = Some((Instant::now(), "Noted.".into())),
                Ok(()) => {}
                Err(refusal) => self.latest = Some((Instant::now(), format!("NOT DONE: {refusal}."))),
            }
            false
        });
        self.latest.as_ref().filter(|(time, _)| time.elapsed() < ANSWER_STAYS).map(|(_, text)| text.as_str())
    }
}

fn redraw(terminal: &mut Terminal<CrosstermBackend<BufWriter<Stderr>>>) -> Result<()> {
    // Unlike `clear`, this does not ask the terminal for its cursor and wait for the answer.
    Ok(terminal.resize(terminal.size()?.into())?)
}

/// Puts the terminal back as it was when dropped.
struct RawTerminal;

impl RawTerminal {
    fn enter() -> Result<Self> {
        terminal::enable_raw_mode()?;
        let entered = Self;
        execute!(stderr(), EnterAlternateScreen)?;
        Ok(entered)
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        let _ = execute!(stderr(), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
