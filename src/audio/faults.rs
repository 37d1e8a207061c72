//! What can be wrong with a sound file.

use std::fmt;
use std::path::Path;

use crate::units::Seconds;

/// A header whose stated length is not what the file holds. All that it holds is read.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LengthFault {
    /// Audio is missing from the end.
    CutShort {
        /// By the header.
        stated: Seconds,
        /// By the file.
        held: Seconds,
    },
    /// The header was not brought up to date, as after a flat battery. Nothing is missing.
    Understated {
        /// By the header.
        stated: Seconds,
        /// By the file.
        held: Seconds,
    },
    /// The stream stops without its closing mark, so an unknown amount is missing from the end.
    Unfinished {
        /// By the file.
        held: Seconds,
    },
}

impl LengthFault {
    /// Whether audio is missing.
    pub fn is_loss(self) -> bool {
        !matches!(self, Self::Understated { .. })
    }
}

impl fmt::Display for LengthFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutShort { stated, held } => write!(
                f,
                "its header states {stated} but it holds {} less; if it is a copy, copy it again",
                *stated - *held
            ),
            Self::Unfinished { held } => {
                write!(f, "it breaks off after {held}; if it is a copy, copy it again")
            }
            Self::Understated { stated, held } => {
                write!(
                    f,
                    "its header states {stated} but it holds {} more; all of it is used",
                    *held - *stated
                )
            }
        }
    }
}

pub(super) fn unreadable(encoding: &str) -> String {
    format!(
        "it is encoded as {encoding}, which windrig does not read; \
         convert it, for example with `ffmpeg -i FILE -c:a pcm_s24le NEW.wav`"
    )
}

pub(super) fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
