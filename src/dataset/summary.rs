//! What a dataset holds: the command's result, `summary.json`, and the stuff of the card.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{AddAssign, Range};

use serde::Serialize;

use super::features::Feature;
use super::settings::{Settings, SplitBy};
use super::split::Split;
use crate::assess::{Finding, Problem, repeated_recordings};
use crate::dataset::labels::RowLabel;
use crate::dataset::labels::counts::Residual;
use crate::dataset::sources::conditions::Excluded;
use crate::dataset::sources::input::Provenance;
use crate::dsp::lanes::ln;
use crate::dsp::tally::Histogram;
use crate::units::{Decibels, Mic, Seconds};
use crate::wording;

/// With more of the calm than this labelled windy, something is wrong.
const DOUBTFUL_CALM_SHARE: f64 = 0.2;
const HISTOGRAM_BINS: usize = 40;

/// Rows of each class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Classes {
    /// With the label 0.
    pub calm: u64,
    /// With the label 1.
    pub windy: u64,
}

impl AddAssign<[u64; 2]> for Classes {
    fn add_assign(&mut self, [calm, windy]: [u64; 2]) {
        self.calm += calm;
        self.windy += windy;
    }
}

/// Rows by their fate.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    pub rows: u64,
    /// Those in each split.
    pub splits: BTreeMap<Split, Classes>,
    /// Those of them that are `balanced`.
    pub balanced: BTreeMap<Split, Classes>,
    /// Labelled, but between two splits.
    pub guard: Classes,
    /// Those without a label.
    pub excluded: BTreeMap<Excluded, Loss>,
}

/// What one reason for exclusion cost.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Loss {
    /// In rows.
    pub rows: u64,
    /// In time of the whole rig: an hour of one microphone in eight is an eighth of an hour.
    pub time_s: Seconds,
}

impl Counts {
    pub(super) fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.guard += [other.guard.calm, other.guard.windy];
        for (own, other) in [(&mut self.splits, &other.splits), (&mut self.balanced, &other.balanced)] {
            other.iter().for_each(|(&split, more)| *own.entry(split).or_default() += [more.calm, more.windy]);
        }
        for (&reason, more) in &other.excluded {
            let loss = self.excluded.entry(reason).or_default();
            loss.rows += more.rows;
            loss.time_s += more.time_s;
        }
    }
}

/// How a session was calibrated.
#[derive(Clone, Debug, Serialize)]
pub struct CalibrationReport {
    /// The session whose calm was used, if not its own.
    pub borrowed_from: Option<String>,
    /// How far that one's burst levels were from its own, at worst.
    pub burst_mismatch_db: Option<Decibels>,
    /// The calm that the calibration rests on.
    pub calm_s: Seconds,
    /// The time that was calm by its own readings but plainly held wind, and calibrates nothing.
    pub gusts_s: Seconds,
    /// In its own calm frames, if it has any.
    pub residual: Option<Residual>,
    /// The same for each microphone.
    pub residual_by_mic: Vec<Option<Residual>>,
    /// The microphones that worked at times, but could not be calibrated.
    pub uncalibrated_mics: Vec<Mic>,
}

impl fmt::Display for CalibrationReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.borrowed_from.as_ref().zip(self.burst_mismatch_db) {
            Some((lender, mismatch)) => {
                write!(
                    f,
                    "borrowed from {lender} ({} of calm; bursts agree within {:.2} dB)",
                    self.calm_s, mismatch.0
                )
            }
            None => write!(f, "its own {} of calm", self.calm_s),
        }
    }
}

/// One session's part of a dataset.
#[derive(Clone, Debug, Serialize)]
pub struct SessionSummary {
    /// Where it came from.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The name of the exposed prototype.
    pub exposed: String,
    /// The name of the shielded one that it is compared with.
    pub shielded: String,
    /// How many exposed microphones it has.
    pub mics: usize,
    /// The microphones whose pair features are taken together.
    pub mic_pairs: Vec<[Mic; 2]>,
    /// The findings that every command makes on it.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// How it was calibrated.
    pub calibration: CalibrationReport,
    #[serde(flatten)]
    pub counts: Counts,
    /// How many pairs of clips it gave.
    pub clips: u64,
}

impl SessionSummary {
    /// Its findings, and those that only its labels show.
    fn all_findings(&self) -> impl Iterator<Item = Finding> {
        let report = &self.calibration;
        let on = |mic: Mic, problem| Finding::on(&self.exposed, Some(mic), problem);
        let gusts =
            (report.gusts_s.0 > 0.0).then(|| Finding::new(Problem::WindInCalm { time_s: report.gusts_s }));
        let uncalibrated = report.uncalibrated_mics.iter().map(move |&mic| on(mic, Problem::Uncalibrated));
        let shares =
            report.residual_by_mic.iter().map(|residual| residual.map_or(0.0, |own| own.labelled_windy));
        let worst = shares
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .filter(|worst| worst.1 > DOUBTFUL_CALM_SHARE);
        let doubtful =
            worst.map(|(mic, share)| on(Mic::from_index(mic), Problem::CalmLabelledWindy { share }));
        let own = gusts
            .into_iter()
            .chain(uncalibrated)
            .chain(doubtful)
            .map(|own| own.of_session(&self.provenance.name));
        self.findings.iter().cloned().chain(own)
    }
}

/// A whole dataset.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    format_version: u32,
    /// The version of windrig that made it.
    pub program_version: &'static str,
    pub settings: Settings,
    /// What went whole into a split.
    pub split_by: SplitBy,
    #[serde(flatten)]
    pub counts: Counts,
    pub findings: Vec<Finding>,
    /// What the user should know before trusting it: the findings in words, and what its splits lack.
    pub warnings: Vec<String>,
    /// Its sessions, by name.
    pub sessions: Vec<SessionSummary>,
    /// For the card.
    #[serde(skip)]
    pub distributions: Distributions,
}

impl Summary {
    /// The version of `summary.json`.
    pub const FORMAT_VERSION: u32 = 1;

    pub(super) fn new(
        settings: Settings,
        sessions: Vec<SessionSummary>,
        distributions: Distributions,
    ) -> Self {
        let mut counts = Counts::default();
        sessions.iter().for_each(|session| counts.merge(&session.counts));
        let findings = sessions.iter().flat_map(SessionSummary::all_findings);
        let checksums = sessions.iter().map(|own| (&own.provenance.name, &own.provenance.checksums));
        let findings: Vec<Finding> = findings.chain(repeated_recordings(checksums)).collect();
        let mut warnings = wording::lines(&findings);
        let split_by = settings.split.unit(sessions.len());
        // One session that is split whole is one machine's share of a campaign: it fills one split.
        if split_by == SplitBy::Block || sessions.len() > 1 {
            warnings.extend(counts.splits.iter().filter_map(|(&split, &classes)| lopsided(split, classes)));
        }
        if settings.export.clips && sessions.iter().all(|session| session.clips == 0) {
            warnings.push(
                "warning: no stretch is long enough for a clip; give a shorter --clip-length".to_owned(),
            );
        }
        Self {
            format_version: Self::FORMAT_VERSION,
            program_version: crate::VERSION,
            settings,
            split_by,
            counts,
            findings,
            warnings,
            sessions,
            distributions,
        }
    }

    /// Whether its sessions were simulated.
    pub fn simulated(&self) -> bool {
        self.sessions.iter().any(|session| session.provenance.simulated)
    }
}

fn lopsided(split: Split, classes: Classes) -> Option<String> {
    let lack = match (classes.calm, classes.windy) {
        (0, 0) => "frames",
        (0, _) => "calm frames",
        (_, 0) => "windy frames",
        _ => return None,
    };
    Some(format!(
        "warning: the {split} split has no {lack}; add sessions, or try another --seed or --split-by"
    ))
}

/// Histograms of the labelled rows, calm and windy: of N_tot, and then of each feature.
#[derive(Clone, Debug)]
pub struct Distributions(pub Vec<[Histogram; 2]>);

impl Distributions {
    const N_TOT_RANGE: Range<f32> = -40.0..360.0;

    pub(super) fn new() -> Self {
        let ranges = [Self::N_TOT_RANGE].into_iter().chain(Feature::all().map(Feature::usual_range));
        Self(ranges.map(|range| [(); 2].map(|()| Histogram::new(range.clone(), HISTOGRAM_BINS))).collect())
    }

    pub(super) fn of(verdicts: &[RowLabel], n_tot: &[f32], features: &[Vec<f32>]) -> Self {
        let mut all = Self::new();
        let classes: Vec<u8> = verdicts.iter().map(|verdict| verdict.windy().map_or(2, u8::from)).collect();
        Histogram::add_by_class(&mut all.0[0], n_tot, &classes);
        for ((histograms, feature), values) in all.0[1..].iter_mut().zip(Feature::all()).zip(features) {
            if feature == Feature::Rms {
                let level = |rms: &f32| ln(rms + f32::MIN_POSITIVE) * (20.0 / std::f32::consts::LN_10);
                Histogram::add_by_class(histograms, &values.iter().map(level).collect::<Vec<_>>(), &classes);
            } else {
                Histogram::add_by_class(histograms, values, &classes);
            }
        }
        all
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0
            .as_flattened_mut()
            .iter_mut()
            .zip(other.0.as_flattened())
            .for_each(|(own, more)| own.merge(more));
    }
}
