//! What `mix` had to leave out or do without, and why.

use std::fmt;

use serde::Serialize;

use super::LEAST_PURITY;
use crate::dataset::Split;
use crate::units::Seconds;

/// So many files are named in one sentence.
const MOST_NAMES: usize = 3;

/// Something that the user should know, and that is no fault of a session.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Caveat {
    /// A session or a file does not count, for the reason in `why`.
    LeftOut {
        why: String,
    },
    StillRecording {
        session: String,
    },
    NoExposedPrototype {
        session: String,
    },
    /// Only the first of its exposed `prototypes` is used.
    FirstDesign {
        session: String,
        prototypes: Vec<String>,
    },
    /// No still air shows what is left without wind.
    NoCalm {
        session: String,
    },
    /// It has no twin to show what is not wind.
    NoTwin {
        session: String,
    },
    /// The mask leaves no stretch that is long enough.
    Excluded {
        session: String,
        prototype: String,
    },
    Impure {
        session: String,
        prototype: String,
    },
    /// Stretches of these recordings reach full scale.
    Clipped {
        names: Vec<String>,
    },
    TooShort {
        names: Vec<String>,
        needed_s: Seconds,
    },
    Silent {
        names: Vec<String>,
    },
    /// These hold the same sound as another input.
    Repeated {
        names: Vec<String>,
    },
    /// These lie beside sessions, in a folder that was taken for a campaign.
    BesideSessions {
        names: Vec<String>,
    },
    LittleWind {
        splits: Vec<Split>,
    },
    FewTalkers {
        talkers: usize,
        by_folder: bool,
        splits: Vec<Split>,
    },
}

/// In the order in which they came up, with those on files of one kind joined.
#[derive(Debug, Default)]
pub(super) struct Caveats(pub Vec<Caveat>);

impl Caveats {
    pub fn add(&mut self, mut caveat: Caveat) {
        let kind = std::mem::discriminant(&caveat);
        let earlier = self.0.iter_mut().find(|own| std::mem::discriminant(*own) == kind);
        match earlier.and_then(Caveat::names).zip(caveat.names()) {
            Some((names, more)) => names.append(more),
            None => self.0.push(caveat),
        }
    }
}

impl Caveat {
    fn names(&mut self) -> Option<&mut Vec<String>> {
        match self {
            Self::Clipped { names }
            | Self::TooShort { names, .. }
            | Self::Silent { names }
            | Self::Repeated { names }
            | Self::BesideSessions { names } => Some(names),
            _ => None,
        }
    }
}

/// The first of some `names`, and how many more there are.
pub fn some(names: &[String]) -> String {
    match names.len().checked_sub(MOST_NAMES) {
        Some(more @ 1..) => format!("{} and {more} more", names[..MOST_NAMES].join(", ")),
        _ => names.join(", "),
    }
}

fn only(splits: &[Split]) -> &'static str {
    if splits.len() > 1 { "there is no validation split" } else { "there is only a train split" }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeftOut { why } => write!(f, "Left out: {why}."),
            Self::StillRecording { session } => {
                write!(f, "Left out: {session} is still being recorded. Mix it when the trip has ended.")
            }
            Self::NoExposedPrototype { session } => {
                write!(
                    f,
                    "Left out: {session} has no audio of an exposed prototype, or of none that --exposed names."
                )
            }
            Self::FirstDesign { session, prototypes } => write!(
                f,
                "{session} has the exposed prototypes {}. The first is used; name others with --exposed.",
                prototypes.join(", ")
            ),
            Self::NoCalm { session } => write!(
                f,
                "{session} has no calm by its wind readings, so light wind may not be told from the background, and \
                 is then left out. Record some seconds in still air, or with the fan off as a step at 0 m/s. If \
                 its audio holds nothing but wind, give the sound file in place of the session."
            ),
            Self::NoTwin { session } => write!(
                f,
                "{session} has no shielded twin, so only wind far above its background and any programme is used. Talk or \
                 traffic during the wind cannot be seen; leave it out with `windrig mark`."
            ),
            Self::Excluded { session, prototype } => write!(
                f,
                "Left out: {prototype} of {session} has no stretch of that length that is windy and clear of \
                 exclusions on the microphones needed. `windrig status` lists those; try a shorter --length."
            ),
            Self::Impure { session, prototype } => write!(
                f,
                "Left out: {prototype} of {session} has no unclipped wind that is surely {} dB above what stays of \
                 the programme and the background. Record in more wind.",
                LEAST_PURITY.0
            ),
            Self::Clipped { names } => {
                write!(f, "Left out where the recording itself is clipped: {}.", some(names))
            }
            Self::TooShort { names, needed_s } => write!(
                f,
                "Left out as shorter than {needed_s}: {}. Give a shorter --length, or --loop.",
                some(names)
            ),
            Self::Silent { names } => write!(f, "Left out as silent: {}.", some(names)),
            Self::Repeated { names } => write!(f, "Left out as a copy of another input: {}.", some(names)),
            Self::BesideSessions { names } => write!(
                f,
                "Left out as lying beside sessions: {}. Name a file itself if it is a recording of wind alone.",
                some(names)
            ),
            Self::LittleWind { splits } => write!(
                f,
                "The wind is too short to give each split gusts of its own, so {}. Add wind, or shorten --length.",
                only(splits)
            ),
            Self::FewTalkers { talkers, by_folder: true, splits } => write!(
                f,
                "The folders show {talkers} talker(s), so {}. Add talkers, or give --talker-level: 1 if each file lies \
                 in its talker's folder, or 0 to split by file.",
                only(splits)
            ),
            Self::FewTalkers { talkers, splits, .. } => {
                write!(
                    f,
                    "No speech file may be in two splits, and there are only {talkers}, so {}. Add files.",
                    only(splits)
                )
            }
        }
    }
}
