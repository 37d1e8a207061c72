//! How wind moves between microphones: a hidden Markov model whose state is the set of windy ones.

mod chain;
mod steady;
mod tracks;

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

pub use chain::{Chain, MAX_MICS};

use crate::dataset::features::Framing;
use crate::dataset::{Selection, Table};
use crate::progress::Progress;
use crate::units::{Mic, RelativeAngle, Seconds, Span, Speed};
use chain::{ChainCounts, Observation, state_masks};
use tracks::{Frame, Tracks};

/// How many frames the example in the plots has at most.
const EXCERPT_FRAMES: usize = 750;

/// Which microphones and frames to model.
#[derive(Clone, Debug)]
pub struct HmmOptions {
    /// Two to four different ones. Angles are those of the first.
    pub mics: Vec<Mic>,
    pub split: Selection,
    /// Only this session.
    pub session: Option<String>,
    /// Only wind from about this angle.
    pub angle: Option<RelativeAngle>,
    /// How far from `angle`, or from a steady direction, the wind may stray.
    pub within_deg: f64,
    /// Only wind from the first of these speeds up to the second.
    pub speed: Option<Range<Speed>>,
    /// Only the longest stretch of steady direction.
    pub steady: bool,
}

impl HmmOptions {
    /// All labelled frames of these microphones.
    pub fn all(mics: Vec<Mic>) -> Self {
        Self {
            mics,
            split: Selection::All,
            session: None,
            angle: None,
            within_deg: 15.0,
            speed: None,
            steady: false,
        }
    }

    /// Refuses too few, too many or repeated microphones.
    pub fn validate(&self) -> Result<()> {
        let count = self.mics.len();
        ensure!((2..=MAX_MICS).contains(&count), "--mics names {count}; give 2 to {MAX_MICS}, such as 1,2,3");
        if let Some(mic) =
            (0..count).find_map(|place| self.mics[..place].iter().find(|&&mic| mic == self.mics[place]))
        {
            bail!("--mics names microphone {mic} twice; give different ones");
        }
        ensure!(
            self.within_deg > 0.0 && self.within_deg <= 180.0,
            "--within is {}; give up to 180 degrees",
            self.within_deg
        );
        Ok(())
    }

    fn admits(&self, frame: &Frame) -> bool {
        let off = |angle: RelativeAngle| {
            RelativeAngle::from_degrees(f64::from(frame.angle) - angle.degrees()).degrees()
        };
        frame.labelled.count_ones() as usize == self.mics.len()
            && self.speed.as_ref().is_none_or(|speeds| speeds.contains(&Speed(frame.speed.into())))
            && (self.steady || self.angle.is_none_or(|angle| off(angle).abs() <= self.within_deg))
    }
}

impl fmt::Display for HmmOptions {
    /// As the options that ask for it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mics: Vec<_> = self.mics.iter().map(Mic::to_string).collect();
        let speeds = |speeds: &Range<Speed>| {
            let top = if speeds.end.0.is_finite() { speeds.end.0.to_string() } else { String::new() };
            format!("--speed {}-{top}", speeds.start.0)
        };
        let options = [
            Some(format!("--mics {}", mics.join(","))),
            self.split.split().map(|split| format!("--split {split}")),
            self.session.as_ref().map(|name| format!("--session {name}")),
            self.angle.map(|angle| format!("--angle {}", angle.degrees() as f32)),
            self.steady.then(|| "--steady".to_owned()),
            (self.steady || self.angle.is_some()).then(|| format!("--within {}", self.within_deg)),
            self.speed.as_ref().map(speeds),
        ];
        f.write_str(&options.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

/// A stretch of one session.
#[derive(Clone, Debug, Serialize)]
pub struct ExcerptPlace {
    pub session: String,
    /// When, in aligned time.
    pub span_s: Span,
}

/// Consecutive frames, as an example.
#[derive(Clone, Debug)]
pub struct DecodedExcerpt {
    pub place: ExcerptPlace,
    /// Each one's state by the labels, and by Viterbi.
    pub states: Vec<[u8; 2]>,
}

/// A fitted model, and how well it decodes the frames that it was fitted to.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    /// The microphones, in the order of each state's means and variances.
    pub mics: Vec<Mic>,
    /// The options that chose the frames.
    pub selection: String,
    /// The windy microphones of each state.
    pub states: Vec<Vec<Mic>>,
    #[serde(flatten)]
    pub chain: Chain,
    /// The share of frames whose state Viterbi finds from N_tot.
    pub viterbi_accuracy: f64,
    /// How many frames each state had.
    pub state_frames: Vec<u64>,
    /// The time that all of them stand for.
    pub duration_s: Seconds,
    /// How many runs of consecutive frames they form.
    pub runs: usize,
    /// The stretch of steady direction, if one was sought.
    pub steady: Option<ExcerptPlace>,
    /// Whether the sessions were simulated, if the dataset says.
    pub simulated: Option<bool>,
    /// The stretch in which the state changes most often.
    #[serde(skip)]
    pub excerpt: DecodedExcerpt,
}

impl Analysis {
    /// A state's name, such as `none` or `1+3`.
    pub fn state_name(&self, state: usize) -> String {
        let mics: Vec<_> = self.states[state].iter().map(Mic::to_string).collect();
        if mics.is_empty() { "none".to_owned() } else { mics.join("+") }
    }
}

/// Fits the model to the chosen frames, and decodes them.
pub fn analyse(table: &Table, choice: &HmmOptions, progress: &dyn Progress) -> Result<Analysis> {
    choice.validate()?;
    let mut tracks = tracks::read(table, choice, progress)?;
    ensure!(
        !(choice.steady || choice.angle.is_some())
            || tracks.values().flatten().any(|frame| frame.angle.is_finite()),
        "the dataset has no wind angles; they need wind directions, and `mic_azimuth_deg` in the profile or in corrections.toml"
    );
    let steady = choice.steady.then(|| keep_steady(&mut tracks, choice, table.framing)).transpose()?;
    let masks = state_masks(choice.mics.len());
    let mut counts = ChainCounts::new(choice.mics.len());
    runs(&tracks, choice, &masks).for_each(|(_, _, run)| counts.add(&run));
    let (chain, state_frames) = (counts.fit(), counts.frames());
    let frames: u64 = state_frames.iter().sum();

    let (mut right, mut count, mut excerpt, mut most_changes) = (0, 0, None, 0);
    for (session, first, run) in runs(&tracks, choice, &masks) {
        let states: Vec<_> =
            run.iter().zip(chain.decode(&run)).map(|(frame, decoded)| [frame.state, decoded]).collect();
        right += states.iter().filter(|[labelled, decoded]| labelled == decoded).count();
        count += 1;
        for (start, states) in (first..).step_by(EXCERPT_FRAMES).zip(states.chunks(EXCERPT_FRAMES)) {
            let changes = states.chunk_by(|a, b| a[0] == b[0]).count();
            if changes > most_changes {
                let place = ExcerptPlace {
                    session: session.to_owned(),
                    span_s: table.framing.span(&(start..start + states.len())),
                };
                (most_changes, excerpt) = (changes, Some(DecodedExcerpt { place, states: states.to_vec() }));
            }
        }
    }
    let excerpt = excerpt.filter(|_| frames > count as u64).context(
        "no two consecutive frames are labelled on all those microphones and meet the selection; \
         widen --within or --speed, or choose other microphones or another --split",
    )?;
    let windy = |mask: &u8| {
        (0..).zip(&choice.mics).filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, &mic)| mic).collect()
    };
    Ok(Analysis {
        mics: choice.mics.clone(),
        selection: choice.to_string(),
        states: masks.iter().map(windy).collect(),
        chain,
        viterbi_accuracy: right as f64 / frames as f64,
        state_frames,
        duration_s: table.framing.duration(frames),
        runs: count,
        steady,
        simulated: table.simulated,
        excerpt,
    })
}

/// Each run of consecutive chosen frames, with its session and its first frame.
fn runs<'a>(
    tracks: &'a Tracks,
    choice: &'a HmmOptions,
    masks: &'a [u8],
) -> impl Iterator<Item = (&'a str, usize, Vec<Observation>)> {
    let observe = move |frame: &Frame| Observation {
        state: masks.iter().position(|&mask| mask == frame.windy).unwrap_or(0) as u8,
        levels: frame.levels,
    };
    tracks.iter().flat_map(move |(session, track)| {
        let mut next = 0;
        track.split(|frame| !choice.admits(frame)).filter_map(move |frames| {
            let first = next;
            next += frames.len() + 1;
            (!frames.is_empty()).then(|| (session.as_str(), first, frames.iter().map(observe).collect()))
        })
    })
}

/// Takes the labels off all frames outside the longest steady stretch of any session.
fn keep_steady(tracks: &mut Tracks, choice: &HmmOptions, framing: Framing) -> Result<ExcerptPlace> {
    let per_second = (1.0 / framing.duration(1).0).round() as usize;
    let (session, frames) = (tracks.iter())
        .map(|(name, track)| (name, steady::longest(track, per_second, choice.within_deg, choice.angle)))
        .filter(|(name, frames)| tracks[*name][frames.clone()].iter().any(|frame| choice.admits(frame)))
        .max_by_key(|(_, frames)| frames.len())
        .map(|(name, frames)| (name.clone(), frames))
        .context("no stretch of steady wind has labelled frames that meet the selection; widen --within or --speed")?;
    tracks.retain(|name, _| *name == session);
    for (_, frame) in tracks.values_mut().flatten().enumerate().filter(|(index, _)| !frames.contains(index)) {
        frame.labelled = 0;
    }
    Ok(ExcerptPlace { session, span_s: framing.span(&frames) })
}
