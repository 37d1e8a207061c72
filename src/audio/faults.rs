//! What can be wrong with a sound file.

use std::fmt;
use std::path::Path;

use anyhow::anyhow;

use crate::store::{printable, shell_word};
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

/// Why a file cannot be read, where a conversion may help. The command is added where the file's name is known.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Convertible(String);

impl Convertible {
    /// The words "convert it" will follow the `reason`, after a comma.
    pub fn because(reason: String) -> anyhow::Error {
        Self(reason).into()
    }
}

pub(super) fn unreadable(encoding: &str) -> anyhow::Error {
    Convertible::because(format!("it is encoded as {encoding}, which windrig does not read; to use it"))
}

/// For a codec that QuickTime and its kin know by these four letters.
pub(super) fn unreadable_code(code: &[u8; 4]) -> anyhow::Error {
    match code {
        b"ac-3" | b"ec-3" => unreadable("Dolby AC-3"),
        b"alaw" | b"ulaw" => unreadable("A-law or mu-law"),
        b"samr" | b"sawb" => unreadable("AMR"),
        b"ima4" | [b'm', b's', 0, 2 | 0x11] => unreadable("ADPCM"),
        _ => unreadable(&format!("`{}`", printable(&String::from_utf8_lossy(code)))),
    }
}

/// The command that makes a WAV file of so many sound `tracks` beside `path`. It keeps peaks above full
/// scale, and fills a late start and any gaps with silence, so that the sound keeps its time.
pub(super) fn conversion(path: &Path, tracks: usize) -> String {
    let (from, to) = (shell_word(path), shell_word(&path.with_extension("converted.wav")));
    let filter =
        if tracks > 1 { format!("-filter_complex amerge=inputs={tracks},") } else { "-af ".to_owned() };
    format!("`ffmpeg -i {from} {filter}aresample=async=1:first_pts=0 -c:a pcm_f32le -rf64 auto {to}`")
}

/// The `error` of reading `path`, as the user is told it.
pub(super) fn explained(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let advised = (error.downcast::<Convertible>())
        .map(|reason| anyhow!("{reason}, convert it with {}", conversion(path, 1)));
    advised.unwrap_or_else(|other| other).context(cannot_read(path))
}

pub(super) fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
