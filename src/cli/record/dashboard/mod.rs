//! The operator's screen. It uses no colour, which sunlight washes out, and never beeps, which
//! would be recorded.

mod keys;
mod screen;

use std::io::{IsTerminal, Stderr, stderr};
use std::mem::ManuallyDrop;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use tokio::sync::watch::Receiver;

use super::display::Display;
use keys::Keys;
use windrig::control::Command;
use windrig::device::platform::{Keyboard, is_in_foreground};
use windrig::record::View;

/// ALSA writes its own complaints to the terminal, which only a whole redraw removes.
const REDRAW_EVERY: Duration = Duration::from_secs(5);

/// Whether this process has a terminal to itself.
pub(super) fn is_possible() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb") && is_in_foreground()
}

/// Runs until the trip ends or the terminal fails.
pub(super) fn run(
    display: &Display,
    views: &Receiver<Option<View>>,
    commands: &Sender<Command>,
) -> Result<()> {
    let _restored = RawTerminal::enter()?;
    // Keys that were pressed during preflight are not commands.
    let mut keyboard = Keyboard::open()?;
    // Dropping it would print an error, and so panic, if the terminal has closed.
    let mut terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stderr()))?);
    let (mut keys, mut redrawn) = (Keys::default(), Instant::now());
    let mut cautions = &display.cautions[..];
    while views.has_changed().is_ok() {
        if redrawn.elapsed() > REDRAW_EVERY {
            redraw(&mut terminal)?;
            redrawn = Instant::now();
        }
        // Cloned, so that the trip never waits for this thread's lock.
        let view = views.borrow().clone();
        if let Some(view) = view {
            terminal.draw(|frame| screen::draw(frame, display, &view, cautions, &keys))?;
        }
        let typed = keyboard.read()?;
        ensure!(is_possible(), "the terminal has closed");
        for command in keys.take_in(&typed) {
            if command == Command::Acknowledge {
                cautions = &[];
            }
            let _ = commands.send(command);
        }
    }
    Ok(())
}

fn redraw(terminal: &mut Terminal<CrosstermBackend<Stderr>>) -> Result<()> {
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
