//! The keys of a terminal. crossterm's own reader spins for ever once the terminal has closed.

use std::io::{self, stdin};

use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcgetpgrp, tcsetattr};

/// How long a read waits for a key, in tenths of a second.
const KEY_WAIT_TENTHS: u8 = 2;

/// Whether standard input is a terminal, and this process its foreground job. A background job
/// that read the terminal or changed its mode would be stopped.
pub fn is_in_foreground() -> bool {
    tcgetpgrp(stdin()) == Ok(rustix::process::getpgrp())
}

/// Standard input, of a terminal that is in raw mode.
pub struct Keyboard(());

impl Keyboard {
    /// Drops what was typed before.
    pub fn open() -> io::Result<Self> {
        let mut mode = tcgetattr(stdin())?;
        mode.special_codes[SpecialCodeIndex::VMIN] = 0;
        mode.special_codes[SpecialCodeIndex::VTIME] = KEY_WAIT_TENTHS;
        tcsetattr(stdin(), OptionalActions::Flush, &mode)?;
        Ok(Self(()))
    }

    /// What is typed within a fifth of a second, if anything.
    pub fn read(&mut self) -> io::Result<String> {
        let mut typed = [0; 1024];
        let count = rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut typed))?;
        Ok(String::from_utf8_lossy(&typed[..count]).into_owned())
    }
}
