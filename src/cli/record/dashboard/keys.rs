//! Turns what is typed into commands.

use windrig::control::{Command, MAX_NOTE_LETTERS, REACTION};
use windrig::units::HeadAngle;

const CONTROL_C: char = '\u{3}';
const ESCAPE: char = '\u{1b}';
const BACKSPACES: [char; 2] = ['\u{8}', '\u{7f}'];

/// What the screen shows, on which the meaning of some keys depends.
#[derive(Debug, Default)]
pub(super) struct Shown {
    pub marked_bad: bool,
    pub head_paused: bool,
    pub prompt: Option<HeadAngle>,
    pub last_alarm: u32,
    /// How many links there are to show.
    pub links: usize,
}

/// What the next key means.
#[derive(Debug, Default, PartialEq)]
pub(super) enum Keys {
    /// A command.
    #[default]
    Ready,
    /// A command; and the link of this index is shown meanwhile.
    Inviting(usize),
    /// More of this note.
    Typing(String),
    /// Whether to end the trip, since a sleeve can press one key.
    Confirming,
}

impl Keys {
    /// Takes what one read of the terminal gave.
    pub fn take_in(&mut self, typed: &str, shown: &mut Shown) -> Vec<Command> {
        // An arrow key is an escape and letters, all at once, which must not pass for commands.
        let keys = match typed.split_once(ESCAPE) {
            Some((before, after)) if !after.is_empty() => before,
            _ => typed,
        };
        // Ending the trip keeps a note that is being typed.
        let press = |key| {
            let note = (key == CONTROL_C && matches!(self, Self::Typing(_))).then(|| self.press('\r', shown));
            [note.flatten(), self.press(key, shown)]
        };
        keys.chars().flat_map(press).flatten().collect()
    }

    fn press(&mut self, key: char, shown: &mut Shown) -> Option<Command> {
        match (std::mem::take(self), key) {
            (_, CONTROL_C) | (Self::Confirming, 'y' | 'Y') => Some(Command::Interrupt),
            (Self::Confirming, 's' | 'S' | ' ') => Some(Command::Stop),
            (Self::Confirming, _) | (_, ESCAPE) => None,
            (Self::Typing(text), '\r' | '\n') => (!text.trim().is_empty()).then_some(Command::Note { text }),
            (Self::Typing(mut note), _) => {
                if BACKSPACES.contains(&key) {
                    note.pop();
                } else if !key.is_control() && note.chars().count() < MAX_NOTE_LETTERS {
                    note.push(key);
                }
                *self = Self::Typing(note);
                None
            }
            (Self::Inviting(link), 'l' | 'L') => {
                *self = if link + 1 < shown.links { Self::Inviting(link + 1) } else { Self::Ready };
                None
            }
            (Self::Ready | Self::Inviting(_), _) => self.command(key.to_ascii_lowercase(), shown),
        }
    }

    fn command(&mut self, key: char, shown: &mut Shown) -> Option<Command> {
        let toggle = |state: &mut bool, [on, off]: [Command; 2]| {
            *state = !*state;
            Some(if *state { on } else { off })
        };
        match key {
            'n' => *self = Self::Typing(String::new()),
            'q' => *self = Self::Confirming,
            'l' if shown.links > 0 => *self = Self::Inviting(0),
            'b' => return toggle(&mut shown.marked_bad, [Command::Bad { ago_s: REACTION }, Command::Good]),
            'p' => return toggle(&mut shown.head_paused, [Command::Pause, Command::Resume]),
            's' | ' ' => {
                shown.head_paused = true;
                return Some(Command::Stop);
            }
            'a' => return Some(Command::Acknowledge { through: Some(shown.last_alarm) }),
            '\r' | '\n' => {
                return shown.prompt.take().map(|angle| Command::Confirm { angle_deg: Some(angle) });
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(reads: &[&str]) -> Vec<Command> {
        let (mut keys, mut shown) = (Keys::default(), Shown { links: 1, ..Shown::default() });
        reads.iter().flat_map(|read| keys.take_in(read, &mut shown)).collect()
    }

    fn note(text: &str) -> Command {
        Command::Note { text: text.into() }
    }

    #[test]
    fn the_letters_of_a_note_are_not_commands() {
        assert_eq!(
            typed(&["n", "bus passeq\u{7f}s ü\r", "b"]),
            [note("bus passes ü"), Command::Bad { ago_s: REACTION }]
        );
        assert_eq!(typed(&["nbus", "\u{1b}", "pp"]), [Command::Pause, Command::Resume]);
    }

    #[test]
    fn one_stray_key_does_not_end_a_trip() {
        assert_eq!(typed(&["q", "q", "y"]), []);
        assert_eq!(typed(&["q", "y"]), [Command::Interrupt]);
        assert_eq!(typed(&["nhalf a note\u{3}"]), [note("half a note"), Command::Interrupt]);
    }

    #[test]
    fn the_head_can_be_stopped_while_the_link_is_shown() {
        assert_eq!(typed(&["l", "s", "p"]), [Command::Stop, Command::Resume]);
    }

    #[test]
    fn arrow_keys_are_ignored() {
        assert_eq!(typed(&["\u{1b}[A", "\u{1b}[B"]), []);
    }
}
