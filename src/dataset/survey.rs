//! A look at all of a session's labels before they are written: counts, and signs of trouble.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::balance::Cells;
use super::features::POWER_FLOOR;
use super::labels::{Labeller, Labels, Verdict};
use super::measured::{Measured, Stored, Stretch};
use super::misfit::{Misfit, Windless};
use super::timeline::{Excluded, Timeline, Weather};
use crate::dsp::lanes::ln;
use crate::dsp::tally::Moments;
use crate::dsp::{median, quantile};
use crate::units::{Decibels, Seconds};

/// The shielded prototype hears wind if three in four of its windiest seconds are this much louder
/// below 100 Hz than the median of its calmest.
const LEAK: Decibels = Decibels(3.0);
const FEWEST_SECONDS: usize = 20;

/// What calibration leaves of N_tot in one microphone's calm frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct CalmFrames {
    pub n_tot: Moments,
    pub windy: u64,
}

/// How well a calibration cancels in calm air.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Residual {
    /// The mean of N_tot; ideally 0.
    pub mean_db: Decibels,
    /// Its standard deviation.
    pub deviation_db: Decibels,
    /// The share of calm frames that are labelled windy.
    pub labelled_windy: f64,
}

impl Residual {
    /// Over all of `mics`; none if they had no calm.
    pub(super) fn of(mics: &[CalmFrames]) -> Option<Self> {
        let mut n_tot = Moments::default();
        mics.iter().for_each(|mic| n_tot += mic.n_tot);
        (n_tot.count > 0).then(|| Self {
            mean_db: Decibels(n_tot.mean()),
            deviation_db: Decibels(n_tot.variance().sqrt()),
            labelled_windy: mics.iter().map(|mic| mic.windy).sum::<u64>() as f64 / n_tot.count as f64,
        })
    }
}

/// One second's mean wind speed, and the shielded microphones' mean level below 100 Hz in dB.
type Second = (f64, f64);

pub struct Survey {
    pub cells: Cells,
    /// The counts before each stretch.
    pub before: Vec<Cells>,
    /// Calm and windy rows between splits.
    pub guard: [u64; 2],
    pub excluded: BTreeMap<Excluded, u64>,
    pub calm: Vec<CalmFrames>,
    /// N_tot in the labelled rows that are not known to be calm.
    pub blown: Moments,
    /// How much the shielded prototype's rumble rises with the wind, if it clearly does.
    pub leak: Option<Decibels>,
    /// Where the labelled rows show that the calibration does not fit.
    pub misfits: Vec<Misfit>,
}

impl Survey {
    pub fn take(timeline: &Timeline, measured: &Measured, labeller: &Labeller) -> Result<Self> {
        let mics = timeline.input.mics();
        let mut survey = Self {
            cells: Cells::new(mics),
            before: Vec::new(),
            guard: [0; 2],
            excluded: BTreeMap::new(),
            calm: vec![CalmFrames::default(); mics],
            blown: Moments::default(),
            leak: None,
            misfits: Vec::new(),
        };
        let (mut seconds, mut windless) = (Vec::new(), Vec::new());
        let label = |stretch: Stretch| {
            let (labels, weather) = (labeller.label(&stretch)?, timeline.weather(stretch.frames));
            let rumble = rumble_by_second(timeline, &stretch, &labels, &weather)?;
            let pieces = Windless::find(timeline, &stretch, &labels, labeller.rule.bands.indices())?;
            Ok((labels, weather, rumble, pieces))
        };
        measured.visit(label, |(labels, weather, rumble, pieces)| {
            survey.count(&labels, &weather);
            seconds.extend(rumble);
            windless.extend(pieces);
            Ok(())
        })?;
        let misfits = Misfit::among(windless, timeline.framing, timeline.aligned.alignment.span());
        Ok(Self { leak: leak(seconds), misfits, ..survey })
    }

    fn count(&mut self, labels: &Labels, weather: &[Weather]) {
        self.before.push(self.cells.clone());
        self.cells.count(&labels.verdicts);
        let mics = self.calm.len();
        for ((verdicts, n_tot), now) in
            labels.verdicts.chunks(mics).zip(labels.n_tot.chunks(mics)).zip(weather)
        {
            for ((&verdict, &n_tot), calm) in verdicts.iter().zip(n_tot).zip(&mut self.calm) {
                match verdict {
                    Verdict::Excluded(reason) => *self.excluded.entry(reason).or_default() += 1,
                    Verdict::Labelled { windy, split } => {
                        self.guard[usize::from(windy)] += u64::from(split.is_none());
                        if now.calm {
                            calm.n_tot.add(n_tot.into());
                            calm.windy += u64::from(windy);
                        } else {
                            self.blown.add(n_tot.into());
                        }
                    }
                }
            }
        }
    }
}

fn rumble_by_second(
    timeline: &Timeline,
    stretch: &Stretch,
    labels: &Labels,
    weather: &[Weather],
) -> Result<Vec<Second>> {
    let (rumble, mics) = (stretch.read(Stored::Rumble)?, timeline.input.mics());
    let frames = (Seconds(1.0).0 / timeline.framing.duration(1).0) as usize;
    let second = |(index, weather): (usize, &[Weather])| {
        let (mut speed, mut level) = (Moments::default(), Moments::default());
        for (frame, now) in (index * frames..).zip(weather) {
            speed.add(now.wind?.speed.0);
            for (verdict, power) in
                labels.verdicts[frame * mics..][..mics].iter().zip(&rumble[frame * mics..])
            {
                if !matches!(verdict, Verdict::Excluded(Excluded::Masked(_))) {
                    level.add(ln(power + POWER_FLOOR).into());
                }
            }
        }
        (level.count > 0).then(|| (speed.mean(), level.mean() * 10.0 / std::f64::consts::LN_10))
    };
    Ok(weather.chunks(frames).enumerate().filter_map(second).collect())
}

fn leak(mut seconds: Vec<Second>) -> Option<Decibels> {
    seconds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let quarter = if seconds.len() >= FEWEST_SECONDS { seconds.len() / 4 } else { 0 };
    let calmest = median(seconds.iter().take(quarter).map(|second| second.1))?;
    // A windshield may hold in all but the strongest gusts, so those are also tried alone.
    [quarter, (quarter / 5).max(FEWEST_SECONDS / 2)].into_iter().find_map(|count| {
        let windiest = || seconds.iter().rev().take(count).map(|second| second.1);
        (quantile(windiest(), 0.25)? - calmest >= LEAK.0).then_some(Decibels(median(windiest())? - calmest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rumble_that_rises_with_the_wind_is_a_leak() {
        let trip = |level: fn(f64, f64) -> f64| {
            leak(
                (0..600)
                    .map(|at| (f64::from(at) / 100.0, f64::from(at * 7 % 11)))
                    .map(|(v, n)| (v, level(v, n)))
                    .collect(),
            )
        };
        assert_eq!(trip(|_, programme| programme), None);
        assert!(
            trip(|speed, programme| programme + 3.0 * speed).is_some_and(|rise| (rise.0 - 13.5).abs() < 1.0)
        );
        assert!(trip(|speed, programme| programme + if speed > 5.6 { 12.0 } else { 0.0 }).is_some());
    }
}
