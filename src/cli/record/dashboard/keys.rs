//! Turns what is typed into commands.

use windrig::control::Command;

const CONTROL_C: char = '\u{3}';
const ESCAPE: char = '\u{1b}';
const BACKSPACES: [char; 2] = ['\u{8}', '\u{7f}'];
const MAX_NOTE_BYTES: usize = 1000;

/// What the next key means.
#[derive(Debug, Default, PartialEq)]
pub(super) enum Keys {
    /// A command.
    #[default]
    Ready,
    /// A command; and the operator is told that the note was taken.
    Noted,
    /// More of this note.
    Typing(String),
    /// Whether to end the trip, since a sleeve can press one key.
    Confirming,
}

impl Keys {
    /// Takes what one read of the terminal gave.
    pub fn take_in(&mut self, typed: &str) -> Vec<Command> {
        // An arrow key is an escape and letters, all at once, which must not pass for commands.
        let keys = match typed.split_once(ESCAPE) {
            Some((before, after)) if !after.is_empty() => before,
            _ => typed,
        };
        // Ending the trip keeps a note that is being typed.
        let press = |key| {
            let note = (key == CONTROL_C && matches!(self, Self::Typing(_))).then(|| self.press('\r'));
            [note.flatten(), self.press(key)]
        };
        keys.chars().flat_map(press).flatten().collect()
    }

    fn press(&mut self, key: char) -> Option<Command> {
        match (std::mem::take(self), key) {
            (_, CONTROL_C) | (Self::Confirming, 'y' | 'Y') => Some(Command::End),
            (Self::Confirming, 's' | 'S' | ' ') => Some(Command::StopHead),
            (Self::Confirming, _) | (_, ESCAPE) => None,
            (Self::Typing(note), '\r' | '\n') => {
                let note = Some(note.trim().to_owned()).filter(|note| !note.is_empty())?;
                *self = Self::Noted;
                Some(Command::Note(note))
            }
            (Self::Typing(mut note), _) => {
                if BACKSPACES.contains(&key) {
                    note.pop();
                } else if !key.is_control() && note.len() < MAX_NOTE_BYTES {
                    note.push(key);
                }
                *self = Self::Typing(note);
                None
            }
            (Self::Ready | Self::Noted, _) => self.command(key.to_ascii_lowercase()),
        }
    }

    fn command(&mut self, key: char) -> Option<Command> {
        match key {
            'n' => *self = Self::Typing(String::new()),
            'q' => *self = Self::Confirming,
            'b' => return Some(Command::ToggleBad),
            'p' => return Some(Command::TogglePause),
            's' | ' ' => return Some(Command::StopHead),
            'a' => return Some(Command::Acknowledge),
            '\r' | '\n' => return Some(Command::ConfirmHead),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(reads: &[&str]) -> Vec<Command> {
        let mut keys = Keys::default();
        reads.iter().flat_map(|read| keys.take_in(read)).collect()
    }

    #[test]
    fn the_letters_of_a_note_are_not_commands() {
        assert_eq!(
            typed(&["n", "bus passeq\u{7f}s ü\r", "b"]),
            [Command::Note("bus passes ü".into()), Command::ToggleBad]
        );
        assert_eq!(typed(&["nbus", "\u{1b}", "p"]), [Command::TogglePause]);
    }

    #[test]
    fn one_stray_key_does_not_end_a_trip() {
        assert_eq!(typed(&["q", "q", "y"]), []);
        assert_eq!(typed(&["q", "y"]), [Command::End]);
        assert_eq!(typed(&["nhalf a note\u{3}"]), [Command::Note("half a note".into()), Command::End]);
    }

    #[test]
    fn arrow_keys_are_ignored() {
        assert_eq!(typed(&["\u{1b}[A", "\u{1b}[B"]), []);
    }
}
