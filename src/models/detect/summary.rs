//! How much of a recording was windy, and where.

use std::ops::Range;

use serde::Serialize;

use super::DetectOptions;
use crate::audio::Take;
use crate::dataset::features::{Feature, Framing, RATE};
use crate::dsp::runs::Runs;
use crate::dsp::tally::Moments;
use crate::models::Model;
use crate::models::judge::{Judged, SILENCE};
use crate::units::{Decibels, Mic, SampleRate, Seconds, Span};

const SPELLS_NAMED: usize = 3;
/// Partners that differ by this much on average are not two like microphones that both work.
const UNEQUAL: Decibels = Decibels(15.0);
/// One microphone that was panned to two channels is this coherent in most frames, even as an MP3.
const ALIKE: f32 = 0.999;
/// Partners with more wind than this differ, and so are two microphones.
const HARDLY_WINDY: f64 = 0.05;
/// Below this rate so much hiss is missing that the zero-crossing rate shifts.
const LOW_RATE: SampleRate = SampleRate(32_000);
/// The built-in model has heard no narrower sound.
const LOWEST_RATE: SampleRate = SampleRate(8_000);

/// What was found at one microphone.
#[derive(Clone, Debug, Serialize)]
pub struct MicSummary {
    pub mic: Mic,
    /// How long it was windy.
    pub windy_s: Seconds,
    /// That as a share of the time that could be judged; none if none could.
    pub windy_share: Option<f64>,
    /// The time in which it had no working partner.
    pub unjudged_s: Seconds,
    /// Its longest windy spells, in order of time.
    pub longest_spells_s: Vec<Span>,
    /// All its spells, which are its labels in a label track.
    #[serde(skip)]
    pub spells: Vec<Span>,
}

/// What was found in a recording.
#[derive(Clone, Debug, Serialize)]
pub struct Detection {
    pub duration_s: Seconds,
    /// The windy share of all frames that could be judged, but for silent channels; none if it is shorter than one.
    pub windy_share: Option<f64>,
    /// The length of the longest spell at any microphone.
    pub longest_spell_s: Seconds,
    /// Where that begins; none if there was no wind.
    pub longest_spell_start_s: Option<Seconds>,
    /// Whether audio is missing from the end of the file.
    pub cut_short: bool,
    pub mics: Vec<MicSummary>,
    /// What the user should know before trusting it.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
struct MicTally {
    windy: Moments,
    unjudged: u64,
    silent: u64,
    alike: u64,
    pair_level: Moments,
    spell: Runs<()>,
    spells: Vec<Range<usize>>,
}

impl MicTally {
    fn is_heard(&self) -> bool {
        self.windy.count > self.silent
    }

    fn summary(mut self, mic: Mic, framing: Framing) -> MicSummary {
        self.spells.extend(self.spell.finish().map(|((), frames)| frames));
        let spans = |spells: &[Range<usize>]| spells.iter().map(|frames| framing.span(frames)).collect();
        let spells = spans(&self.spells);
        self.spells.sort_by_key(|frames| std::cmp::Reverse(frames.len()));
        self.spells.truncate(SPELLS_NAMED);
        self.spells.sort_by_key(|frames| frames.start);
        MicSummary {
            mic,
            windy_s: Seconds(framing.duration(self.windy.count).0 * self.windy.mean()),
            windy_share: (self.windy.count > 0).then(|| self.windy.mean()),
            unjudged_s: framing.duration(self.unjudged),
            longest_spells_s: spans(&self.spells),
            spells,
        }
    }

    fn warning(&self, mic: Mic, paired: bool, framing: Framing) -> Option<String> {
        let below = -10.0 * self.pair_level.mean() / std::f64::consts::LN_10;
        Some(if self.silent > 0 && self.silent == self.windy.count + self.unjudged {
            format!("channel {mic} is silent")
        } else if self.unjudged > 0 && !paired {
            format!(
                "channel {mic} has no partner, so it is not judged; see --pairs, or `windrig train --mono`"
            )
        } else if 2 * self.alike > self.windy.count - self.silent && self.windy.mean() < HARDLY_WINDY {
            format!(
                "channel {mic} is nearly the same as its partner; if both come from one microphone, no wind can \
                 show, and a model from `windrig train --mono` is needed"
            )
        } else if self.unjudged > 0 {
            let time = framing.duration(self.unjudged);
            format!("for {time}, channel {mic} is not judged, since its partner is silent or a copy of it")
        } else if below > UNEQUAL.0 {
            format!(
                "channel {mic} is {below:.0} dB quieter than its partner; if it is dead or of another kind, the \
                 pair may mislead, so use `default` or a model from `windrig train --mono`"
            )
        } else {
            return None;
        })
    }
}

pub(super) struct DetectionTally {
    framing: Framing,
    cut: f32,
    mics: Vec<MicTally>,
}

impl DetectionTally {
    pub fn new(framing: Framing, mics: usize, options: &DetectOptions) -> Self {
        let (spell, none) =
            (Runs::new(RATE.frames(options.join).0 as usize / framing.hop), Moments::default());
        let mic = MicTally {
            windy: none,
            unjudged: 0,
            silent: 0,
            alike: 0,
            pair_level: none,
            spell,
            spells: Vec::new(),
        };
        Self { framing, cut: options.threshold.log_odds(), mics: vec![mic; mics] }
    }

    pub fn count(&mut self, judged: &Judged) {
        let (width, cut) = (self.mics.len(), self.cut);
        for (place, frame) in judged.frames.clone().enumerate() {
            for (row, mic) in (place * width..).zip(&mut self.mics) {
                let (odds, level) = (judged.odds[row], judged.pair_levels[row]);
                if odds.is_nan() {
                    mic.unjudged += 1;
                    continue;
                }
                mic.windy.add(f64::from(odds >= cut));
                mic.silent += u64::from(odds == SILENCE);
                mic.alike += u64::from(judged.coherence[row] > ALIKE);
                if level.is_finite() {
                    mic.pair_level.add(level.into());
                }
                if odds >= cut {
                    mic.spells.extend(mic.spell.push(frame, ()).map(|((), frames)| frames));
                }
            }
        }
    }

    /// False if there was sound, and none of it could be judged.
    pub fn judged_any(&self) -> bool {
        self.mics.iter().any(MicTally::is_heard) || self.mics.iter().all(|mic| mic.unjudged == 0)
    }

    pub fn finish(self, model: &Model, take: &Take, pairs: &[[Mic; 2]]) -> Detection {
        let (rate, numbers) = (take.format().rate, (0..).map(Mic::from_index));
        let mut warnings: Vec<_> =
            take.length_faults().map(|(path, fault)| format!("{}: {fault}", path.display())).collect();
        let warning = |(mic, tally): (Mic, &MicTally)| {
            tally.warning(mic, pairs.as_flattened().contains(&mic), self.framing)
        };
        warnings.extend(numbers.clone().zip(&self.mics).filter_map(warning));
        if rate < LOWEST_RATE {
            warnings
                .push(format!("at {rate} it lacks much of what tells wind from other sound; check by ear"));
        } else if rate < LOW_RATE
            && model.features.iter().any(|own| matches!(own, Feature::Zcr | Feature::LogZcr))
        {
            warnings.push(format!(
                "at {rate} the recording crosses zero less often than at 48 kHz, which looks more like wind"
            ));
        }
        let mut windy = Moments::default();
        // A recorder's unused channel says nothing of the wind.
        let any_heard = self.mics.iter().any(MicTally::is_heard);
        self.mics.iter().filter(|mic| mic.is_heard() || !any_heard).for_each(|mic| windy += mic.windy);
        let mics: Vec<_> =
            numbers.zip(self.mics).map(|(mic, tally)| tally.summary(mic, self.framing)).collect();
        let longest = (mics.iter().flat_map(|mic| mic.longest_spells_s.iter().copied()))
            .max_by(|a, b| a.length().0.total_cmp(&b.length().0));
        Detection {
            duration_s: rate.seconds(take.frames()),
            windy_share: (windy.count > 0).then(|| windy.mean()),
            longest_spell_s: longest.map_or(Seconds(0.0), Span::length),
            longest_spell_start_s: longest.map(|spell| spell.start),
            cut_short: take.length_faults().any(|(_, fault)| fault.is_loss()),
            mics,
            warnings,
        }
    }
}
