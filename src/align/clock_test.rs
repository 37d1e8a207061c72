//! Do these clocks drift? The measurements of `align`, without its audio, put as an answer.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::files::solve_files;
use super::output::description;
use super::output::shared_file::{self, TOLERANCE};
use super::sessions::solve;
use crate::dsp::Line;
use crate::progress::Progress;
use crate::session::{Alignment, Rate, Session};
use crate::units::{Frames, Ppm, Seconds};

/// A smaller drift takes over a day to use up the tolerance, and is within what a test can promise.
const NEGLIGIBLE: Ppm = Ppm(0.01);
/// "Same clock" needs a standard error below this, so that a real drift cannot be hiding in it.
const CONCLUSIVE: Ppm = Ppm(0.05);
/// Clocks that part by this many samples and come together again are still two clocks.
const WANDER_SAMPLES: f64 = 2.0;

/// The answer for one pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClockVerdict {
    /// No drift, to within the stated error.
    SameClock,
    /// They run apart.
    Drifting,
    /// The test was too short or too noisy to tell.
    Inconclusive,
}

/// Prototype `b` against prototype `a`.
#[derive(Clone, Debug, Serialize)]
pub struct ClockPair {
    pub session: String,
    /// The prototype that is taken as right.
    pub a: String,
    /// The prototype that is measured.
    pub b: String,
    /// The mean drift, positive when `b` runs faster; none if it could not be measured.
    pub drift_ppm: Option<Ppm>,
    /// Its standard error.
    pub uncertainty_ppm: Option<Ppm>,
    /// The frames that the two lost, which are no part of the drift.
    pub lost_frames: Frames,
    /// How soon they are 1 ms apart; none unless they drift.
    pub seconds_to_1_ms: Option<Seconds>,
    pub verdict: ClockVerdict,
    /// How many samples `b` is ahead over time, losses apart.
    #[serde(skip)]
    pub ahead: Vec<(Seconds, f64)>,
    /// Whether both are in one file, whose channels `align` never moves against each other.
    #[serde(skip)]
    pub share_a_file: bool,
}

/// A clock that is no prototype's: the speaker's against a card's, or a card's against the host's.
#[derive(Clone, Debug, Serialize)]
pub struct OtherClock {
    pub session: String,
    /// The clock that is measured.
    pub clock: String,
    /// The clock that is taken as right.
    pub against: String,
    #[serde(flatten)]
    pub rate: Rate,
}

/// The clocks of one or more sessions.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ClockTest {
    /// Every pair of prototypes in each session.
    pub pairs: Vec<ClockPair>,
    /// The speaker and the host.
    pub others: Vec<OtherClock>,
    pub unrecorded: Vec<Unrecorded>,
    /// The sessions that were simulated.
    pub simulated: Vec<String>,
}

/// A prototype that has no audio.
#[derive(Clone, Debug)]
pub struct Unrecorded {
    pub session: String,
    pub prototype: String,
}

impl fmt::Display for Unrecorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.prototype, self.session)
    }
}

impl Serialize for Unrecorded {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl ClockTest {
    /// Measures a session and adds its clocks under `name`. Nothing is written into it.
    pub fn add(&mut self, session: &Session, name: String, progress: &dyn Progress) -> Result<()> {
        let (_, alignment) = solve(session, &std::env::temp_dir(), false, progress)?;
        let recordings = session.recordings();
        let absent =
            session.profile.prototypes.iter().filter(|one| !alignment.prototypes.contains_key(&one.name));
        self.unrecorded.extend(
            absent.map(|prototype| Unrecorded { session: name.clone(), prototype: prototype.name.clone() }),
        );
        let members: Vec<(usize, &str)> = (recordings.iter().enumerate())
            .flat_map(|(clock, recording)| {
                recording.prototypes.iter().map(move |prototype| (clock, prototype.name.as_str()))
            })
            .collect();
        self.add_pairs(&name, &alignment, &members);
        for recording in &recordings {
            let lead = &recording.prototypes[0].name;
            let Some(own) = against_reference(&alignment, lead) else { continue };
            let card = recording
                .card
                .as_ref()
                .map_or(format!("the recorder of {lead}"), |card| format!("card {card}"));
            let mut add = |clock: &str, against: &str, rate| {
                self.others.push(OtherClock {
                    session: name.clone(),
                    clock: clock.to_owned(),
                    against: against.to_owned(),
                    rate,
                });
            };
            if let Some(speaker) = alignment.speaker {
                add("the speaker", &card, relative(speaker, own));
            }
            if let Some(reference) = alignment.reference_against_host {
                let host =
                    Rate { drift_ppm: Ppm::from_ratio(1.0 / reference.drift_ppm.ratio()), ..reference };
                add(&card, "the host", relative(own, host));
            }
        }
        self.simulated.extend(session.header.simulated.then_some(name));
        Ok(())
    }

    /// Measures plain recordings of one scene, and adds their clocks under `name`.
    pub fn add_files(&mut self, paths: &[&Path], name: &str, progress: &dyn Progress) -> Result<()> {
        let solution = solve_files(paths, &std::env::temp_dir(), 0, progress)?;
        let members: Vec<(usize, &str)> =
            solution.recorders().map(|placed| placed.recorder.lead().name.as_str()).enumerate().collect();
        self.add_pairs(name, &description::describe(&solution), &members);
        Ok(())
    }

    /// `members` are the prototypes, each with the number of its clock.
    fn add_pairs(&mut self, name: &str, alignment: &Alignment, members: &[(usize, &str)]) {
        for (index, a) in members.iter().enumerate() {
            self.pairs
                .extend(members[index + 1..].iter().map(|b| pair(name, alignment, a.1, b.1, a.0 == b.0)));
        }
    }
}

fn against_reference(alignment: &Alignment, name: &str) -> Option<Rate> {
    let prototype =
        alignment.prototypes.get(name).filter(|prototype| prototype.uncertainty_samples.is_some())?;
    Some(Rate { drift_ppm: prototype.drift_ppm?, uncertainty_ppm: prototype.uncertainty_ppm? })
}

/// One clock against another, from the rates of both against a third.
fn relative(clock: Rate, against: Rate) -> Rate {
    Rate {
        drift_ppm: Ppm::from_ratio(clock.drift_ppm.ratio() / against.drift_ppm.ratio()),
        uncertainty_ppm: Ppm(clock.uncertainty_ppm.0.hypot(against.uncertainty_ppm.0)),
    }
}

fn pair(session: &str, alignment: &Alignment, a: &str, b: &str, share_a_file: bool) -> ClockPair {
    let lost = |name: &str| Frames(alignment.prototypes[name].gaps.iter().map(|gap| gap.lost_frames.0).sum());
    let (rate, ahead, lost_frames) = if share_a_file {
        let ahead = from_zero(shared_file::lateness(alignment, a, b));
        (burst_rate(alignment, &ahead), ahead, lost(a))
    } else {
        let rate =
            against_reference(alignment, b).zip(against_reference(alignment, a)).map(|(b, a)| relative(b, a));
        (rate, ahead_by_maps(alignment, a, b), lost(a) + lost(b))
    };
    let wanders = !share_a_file && ahead.iter().any(|point| point.1.abs() > WANDER_SAMPLES);
    let verdict = match rate {
        Some(Rate { drift_ppm, uncertainty_ppm })
            if drift_ppm.0.abs() > NEGLIGIBLE.0.max(4.0 * uncertainty_ppm.0) =>
        {
            ClockVerdict::Drifting
        }
        Some(_) if wanders => ClockVerdict::Drifting,
        Some(rate) if rate.uncertainty_ppm < CONCLUSIVE => ClockVerdict::SameClock,
        _ => ClockVerdict::Inconclusive,
    };
    ClockPair {
        session: session.to_owned(),
        a: a.to_owned(),
        b: b.to_owned(),
        drift_ppm: rate.map(|rate| rate.drift_ppm),
        uncertainty_ppm: rate.map(|rate| rate.uncertainty_ppm),
        lost_frames,
        seconds_to_1_ms: rate
            .filter(|_| verdict == ClockVerdict::Drifting)
            .and_then(|rate| time_to_part(rate.drift_ppm, &ahead, alignment.rate_hz.hz())),
        verdict,
        ahead,
        share_a_file,
    }
}

/// Going by the mean drift, unless a wandering clock was seen to get there sooner.
fn time_to_part(drift: Ppm, ahead: &[(Seconds, f64)], rate_hz: f64) -> Option<Seconds> {
    let by_mean = (drift.0.abs() > NEGLIGIBLE.0).then(|| TOLERANCE.0 * 1e6 / drift.0.abs());
    let seen = ahead.iter().find(|point| point.1.abs() > TOLERANCE.0 * rate_hz);
    by_mean.into_iter().chain(seen.map(|point| (point.0 - ahead[0].0).0)).reduce(f64::min).map(Seconds)
}

fn ahead_by_maps(alignment: &Alignment, a: &str, b: &str) -> Vec<(Seconds, f64)> {
    let (first, second) = (&alignment.prototypes[a].drift, &alignment.prototypes[b].drift);
    let first_at = |time: Seconds| {
        let next = first.partition_point(|point| point.time_s <= time);
        let (from, to) = (first.get(next.checked_sub(1)?)?, first.get(next)?);
        Some(
            from.ahead_samples
                + (to.ahead_samples - from.ahead_samples) * (time - from.time_s).0
                    / (to.time_s - from.time_s).0,
        )
    };
    let behind = |time| if alignment.prototypes[a].copied { Some(0.0) } else { first_at(time) };
    from_zero(
        second
            .iter()
            .filter_map(|point| Some((point.time_s, point.ahead_samples - behind(point.time_s)?)))
            .collect(),
    )
}

fn from_zero(mut points: Vec<(Seconds, f64)>) -> Vec<(Seconds, f64)> {
    let start = points.first().map_or(0.0, |point| point.1);
    points.iter_mut().for_each(|point| point.1 -= start);
    points
}

fn burst_rate(alignment: &Alignment, ahead: &[(Seconds, f64)]) -> Option<Rate> {
    let line = Line::fit(
        &ahead.iter().map(|&(time, samples)| (time.0, samples / alignment.rate_hz.hz())).collect::<Vec<_>>(),
    )?;
    Some(Rate { drift_ppm: Ppm(line.slope * 1e6), uncertainty_ppm: Ppm(line.slope_error * 1e6) })
}

impl ClockPair {
    /// The verdict in plain words, with what to do about it.
    pub fn advice(&self) -> String {
        let remedy = match self.share_a_file {
            true => format!("`windrig align` cannot correct this within one file: {}.", shared_file::REMEDY),
            false => "`windrig align` corrects this.".to_owned(),
        };
        let clocks = match (self.verdict, self.seconds_to_1_ms) {
            (ClockVerdict::Drifting, Some(time)) => {
                format!("They drift, and are 1 ms apart after {time}. {remedy}")
            }
            (ClockVerdict::Drifting, None) => format!("They wander, but stayed within 1 ms. {remedy}"),
            (ClockVerdict::SameClock, _) => "They keep the same time.".to_owned(),
            _ if self.drift_ppm.is_none() => {
                "They share too little sound. Check that the speaker plays and that both hear it.".to_owned()
            }
            _ => "The test cannot tell. Run it for longer, louder or out of the wind.".to_owned(),
        };
        match self.lost_frames.0 {
            0 => clocks,
            lost => format!(
                "{clocks} {lost} frames were lost, which is not drift: check cables, buffers and load."
            ),
        }
    }

    /// The drift with its 95 % interval.
    pub fn drift_text(&self) -> String {
        let rate = self.drift_ppm.zip(self.uncertainty_ppm);
        rate.map_or("not measured".to_owned(), |(drift_ppm, uncertainty_ppm)| {
            interval(Rate { drift_ppm, uncertainty_ppm })
        })
    }
}

impl OtherClock {
    /// The drift with its 95 % interval.
    pub fn drift_text(&self) -> String {
        interval(self.rate)
    }
}

fn interval(rate: Rate) -> String {
    // An interval is rounded up, so that it never reads as zero.
    format!("{:+.3} ± {:.3} ppm", rate.drift_ppm.0, (2e3 * rate.uncertainty_ppm.0).ceil().max(1.0) / 1e3)
}

impl fmt::Display for ClockTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.pairs.iter().map(|pair| {
            (&pair.session, format!("{} against {}", pair.b, pair.a), pair.drift_text(), pair.advice())
        });
        let others = (self.others.iter()).map(|other| {
            (
                &other.session,
                format!("{} against {}", other.clock, other.against),
                other.drift_text(),
                String::new(),
            )
        });
        let rows: Vec<_> = pairs.chain(others).collect();
        let session_width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0).max(7);
        let clock_width = rows.iter().map(|row| row.1.chars().count()).max().unwrap_or(0).max(6);
        writeln!(f, "{:session_width$}  {:clock_width$}  Drift (95 % interval)", "Session", "Clocks")?;
        for (session, clocks, drift, advice) in rows {
            writeln!(f, "{session:session_width$}  {clocks:clock_width$}  {drift}")?;
            if !advice.is_empty() {
                writeln!(f, "{:session_width$}    {advice}", "")?;
            }
        }
        if self.pairs.is_empty() {
            writeln!(f, "There is no pair to compare: that takes two prototypes with recordings.")?;
        }
        if !self.unrecorded.is_empty() {
            writeln!(
                f,
                "Not tested, for lack of a recording: {}.",
                Vec::from_iter(self.unrecorded.iter().map(Unrecorded::to_string)).join(", ")
            )?;
        }
        if !self.simulated.is_empty() {
            writeln!(f, "Simulated, not measured on hardware: {}.", self.simulated.join(", "))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_part_by_their_mean_drift_unless_they_were_seen_to_part_sooner() {
        let wandering =
            [(10.0, 0.0), (20.0, 30.0), (30.0, -49.0)].map(|(time, ahead)| (Seconds(time), ahead));
        assert_eq!(time_to_part(Ppm(-10.0), &wandering[..2], 48_000.0), Some(Seconds(100.0)));
        assert_eq!(time_to_part(Ppm(-10.0), &wandering, 48_000.0), Some(Seconds(20.0)));
        assert_eq!(time_to_part(Ppm(0.0), &wandering[..2], 48_000.0), None);
    }

    #[test]
    fn two_rates_against_a_third_clock_give_their_difference_and_both_errors() {
        let rate = |drift, error| Rate { drift_ppm: Ppm(drift), uncertainty_ppm: Ppm(error) };
        assert_eq!(interval(relative(rate(30.0, 0.3), rate(-10.0, 0.4))), "+40.000 ± 1.000 ppm");
        assert_eq!(interval(rate(0.0, 0.0)), "+0.000 ± 0.001 ppm");
    }
}
