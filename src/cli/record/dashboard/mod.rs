//! The operator's screen. It uses no colour, which sunlight washes out, and never beeps, which
//! would be recorded.

mod keys;
mod screen;

use std::io::{IsTerminal, Stderr, stderr, stdin};
use std::mem::ManuallyDrop;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcgetpgrp, tcsetattr};
use tokio::sync::watch::Receiver;

use super::display::Display;
use keys::Keys;
use windrig::control::Command;
use windrig::record::View;

/// How long a read waits for a key, in tenths of a second, and so how often the screen is drawn.
const KEY_WAIT_TENTHS: u8 = 2;
/// ALSA writes its own complaints to the terminal, which only a whole redraw removes.
const REDRAW_EVERY: Duration = Duration::from_secs(5);

/// Whether this process has a terminal to itself. A background job that changed the terminal's
/// mode would be stopped.
pub(super) fn is_possible() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb") && is_in_foreground()
}

/// Whether standard input is a terminal, and this process its foreground job.
pub(super) fn is_in_foreground() -> bool {
    tcgetpgrp(stdin()) == Ok(rustix::process::getpgrp())
}

/// Runs until the trip ends or the terminal fails.
pub(super) fn run(
    display: &Display,
    views: &Receiver<Option<View>>,
    commands: &Sender<Command>,
) -> Result<()> {
    let _restored = RawTerminal::enter()?;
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
        // crossterm's own reader spins for ever once the terminal has closed.
        let mut typed = [0; 1024];
        let count = rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut typed))?;
        ensure!(is_possible(), "the terminal has closed");
        for command in keys.take_in(&String::from_utf8_lossy(&typed[..count])) {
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
        let mut mode = tcgetattr(stdin())?;
        mode.special_codes[SpecialCodeIndex::VMIN] = 0;
        mode.special_codes[SpecialCodeIndex::VTIME] = KEY_WAIT_TENTHS;
        // Keys that were pressed during preflight are not commands.
        tcsetattr(stdin(), OptionalActions::Flush, &mode)?;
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
