//! The keys of a console, as the characters that a terminal would send.

use std::io::{self, IsTerminal, stdin};
use std::time::Duration;

use crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};

const KEY_WAIT: Duration = Duration::from_millis(200);

/// Whether standard input is a console. Windows has no background jobs.
pub fn is_in_foreground() -> bool {
    stdin().is_terminal()
}

/// Standard input, of a console that is in raw mode.
pub struct Keyboard(());

impl Keyboard {
    /// Drops what was typed before.
    pub fn open() -> io::Result<Self> {
        while event::poll(Duration::ZERO)? {
            event::read()?;
        }
        Ok(Self(()))
    }

    /// The next key, if one is pressed within a fifth of a second.
    pub fn read(&mut self) -> io::Result<String> {
        let pressed = if event::poll(KEY_WAIT)? { event::read()?.as_key_event() } else { None };
        Ok(pressed.filter(|key| !key.is_release()).and_then(character).into_iter().collect())
    }
}

fn character(key: KeyEvent) -> Option<char> {
    // AltGr, with which some letters are typed, comes as Control and Alt together.
    let is_control = key.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL;
    match key.code {
        KeyCode::Char('c' | 'C') if is_control => Some('\u{3}'),
        KeyCode::Char(letter) if !is_control => Some(letter),
        KeyCode::Enter => Some('\r'),
        KeyCode::Backspace => Some('\u{8}'),
        KeyCode::Esc => Some('\u{1b}'),
        _ => None,
    }
}
