//! What an operator can ask of a trip, whether from the terminal, a phone or a shell.
//!
//! No command names an angle to turn to, or a limit. None is a toggle, so that two operators who
//! want the same thing do not undo each other.

use serde::{Deserialize, Serialize};

use crate::units::{HeadAngle, Seconds};

/// By the time that a hand reaches the key, the tram has been there for a while.
pub const REACTION: Seconds = Seconds(5.0);
pub const MAX_NOTE_LETTERS: usize = 1000;
/// How far back a bad stretch may begin.
pub const MAX_LOOK_BACK: Seconds = Seconds(24.0 * 3600.0);
/// After this long the operator has been told that a command failed, and no longer expects it.
const MAX_DELAY: Seconds = Seconds(5.0);

/// What the operator can ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Command {
    Note {
        text: String,
    },
    /// The stretch that ends now must not be used.
    Mark {
        last_s: Seconds,
        note: Option<String>,
    },
    /// A stretch that must not be used has begun.
    Bad {
        #[serde(default = "reaction")]
        ago_s: Seconds,
    },
    /// That stretch is over.
    Good,
    /// Keep the head where its move ends.
    Pause,
    /// Let the head go on with its plan.
    Resume,
    /// Stop the head at once.
    Stop,
    /// The head has been turned as prompted.
    Confirm {
        /// The prompt that the operator saw; none for whichever there is.
        angle_deg: Option<HeadAngle>,
    },
    /// Alarms have been seen.
    Acknowledge {
        /// The [`number`](super::RaisedAlarm::number) of the last of them; none for all.
        through: Option<u32>,
    },
    /// End the trip.
    End,
    /// Ctrl-C: end the trip, and once its audio has ended, stop the head's return.
    #[serde(skip)]
    Interrupt,
}

fn reaction() -> Seconds {
    REACTION
}

/// Why a command was not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    EmptyNote,
    LongNote,
    /// A stretch has no length, or is too long.
    WrongLength,
    /// It was so long on its way that it may no longer be wanted.
    Late,
    /// The head is not waiting to be turned, or not to that angle.
    NotPrompted,
    NotBegun,
    Over,
    /// Too many commands are waiting.
    Busy,
    /// The journal could not be written.
    NotSaved,
}

impl Command {
    /// Whether it only says something about the recording. It then holds for the moment at which
    /// it was given, however late it comes.
    pub fn is_annotation(&self) -> bool {
        matches!(self, Self::Note { .. } | Self::Mark { .. })
    }

    /// Whether it is done only once the journal has reached the disk.
    pub fn is_journaled(&self) -> bool {
        self.is_annotation() || matches!(self, Self::Bad { .. } | Self::Good)
    }

    /// Refuses what no trip would do, if it was given `age` ago.
    pub fn check(&self, age: Seconds) -> Result<(), Refusal> {
        let is_within = |length: Seconds| (Seconds(0.0)..=MAX_LOOK_BACK).contains(&length);
        match self {
            Self::Note { text } => check_note(text),
            Self::Mark { last_s, .. } if last_s.0 == 0.0 || !is_within(*last_s) => Err(Refusal::WrongLength),
            Self::Mark { note, .. } => note.as_deref().map_or(Ok(()), check_note),
            Self::Bad { ago_s } if !is_within(*ago_s) => Err(Refusal::WrongLength),
            Self::Bad { .. } | Self::Good | Self::Resume | Self::Confirm { .. } | Self::End
                if age > MAX_DELAY =>
            {
                Err(Refusal::Late)
            }
            _ => Ok(()),
        }
    }
}

/// Refuses a note that is empty or too long.
pub fn check_note(text: &str) -> Result<(), Refusal> {
    match text.trim().chars().count() {
        0 => Err(Refusal::EmptyNote),
        1..=MAX_NOTE_LETTERS => Ok(()),
        _ => Err(Refusal::LongNote),
    }
}
