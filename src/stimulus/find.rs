//! Finding, naming and measuring bursts in a recording.
//!
//! A burst is first *spotted* in a few seconds of one microphone, then *locked* on to by its tag,
//! which proves its number and gives the speaker's rate, and then *heard* on every microphone.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;

use super::{BURST_BAND_HZ, BURST_FRAMES, BurstNumber, PILOT_FRAMES, Schedule};
use crate::dsp::{
    ANALYSIS_RATE, CrossSpectrum, FRAME, Polarity, SEARCH_WINDOW, Sampler, Samples, SourceGain, Spectra,
    Whitened, analysis_seconds, source_gain,
};
use crate::units::{Channel, Dbfs, Decibels, Ppm, SampleRate, Seconds};

const DECIMATION: usize = (SampleRate::STANDARD.0 / ANALYSIS_RATE.0) as usize;
const PILOT_SAMPLES: usize = PILOT_FRAMES / DECIMATION;
const BURST_SAMPLES: usize = BURST_FRAMES / DECIMATION;
/// The whole analysis frames that fit in the tag.
const TAG_SAMPLES: usize = (BURST_SAMPLES - PILOT_SAMPLES) / FRAME * FRAME;
/// A pilot loses less than 1 dB half a step from its rate. Together the steps span a recorder that
/// is 500 ppm out and a speaker that is 300 ppm out the other way.
const PILOT_RATES: [Ppm; 7] =
    [Ppm(0.0), Ppm(-250.0), Ppm(250.0), Ppm(-500.0), Ppm(500.0), Ppm(-750.0), Ppm(750.0)];
/// The further steps, out to a recorder that is 2,000 ppm out.
const FAR_PILOT_STEPS: std::ops::RangeInclusive<i32> = 4..=9;
/// How far a spotted burst's rate may be from the truth.
const RATE_SEARCH: Ppm = Ppm(250.0);
/// Worth trying the tag on; noise reaches this a few times an hour.
const SPOTTED_SCORE: f64 = 6.0;
/// No need to look further.
const CERTAIN_SCORE: f64 = 15.0;
/// A wrong tag stays below 5.5 over thousands of tries.
const HEARD_SCORE: f64 = 7.0;

static PILOTS: LazyLock<Vec<Pattern>> =
    LazyLock::new(|| PILOT_RATES.iter().map(|rate| Pattern::new(Schedule::pilot(), rate.ratio())).collect());

static FAR_PILOTS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let rates =
        FAR_PILOT_STEPS.flat_map(|step| [-step, step]).map(|step| Ppm(f64::from(step) * RATE_SEARCH.0));
    rates.map(|rate| Pattern::pilot(rate.ratio())).collect()
});

/// Where a burst lies in a recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The microphone on which it was found.
    pub channel: Channel,
    /// When it starts there.
    pub start: Seconds,
    /// How many of the recording's seconds pass in one of the speaker's.
    pub pace: f64,
    /// The correlation peak, in standard deviations of the noise.
    pub score: f64,
}

/// What one microphone made of a burst.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hearing {
    /// How much later than its [`Placement`] it arrived; none if it was not heard.
    pub delay: Option<Seconds>,
    /// The standard error of that.
    pub delay_error: Seconds,
    /// The correlation peak, in standard deviations of the noise.
    pub score: f64,
    /// Its level without wind and noise; if it was not heard, the most that noise could have hidden.
    pub level: Dbfs,
    /// The standard error of that; none if it was not heard.
    pub level_error: Option<Decibels>,
}

impl Hearing {
    /// How far into the burst its delay is measured, by the speaker's clock. The start is less
    /// well known, since it takes the pace to get there.
    pub fn measured_at() -> Seconds {
        analysis_seconds((PILOT_SAMPLES + TAG_SAMPLES / 2) as f64)
    }
}

/// A waveform as a recording of some pace would hold it.
pub struct Pattern {
    whitened: Whitened,
    pace: f64,
}

impl Pattern {
    fn new(waveform: &[f32], pace: f64) -> Self {
        let signal = Samples { rows: &[waveform], rate: SampleRate::STANDARD };
        let row = Sampler::new(&signal).row(
            Channel::from_index(0),
            Seconds(0.0),
            1.0 / pace,
            waveform.len() / DECIMATION,
        );
        Self { whitened: Whitened::new(&row.unwrap_or_default(), search_band(f64::INFINITY)), pace }
    }

    /// The pilot at one pace.
    pub fn pilot(pace: f64) -> Self {
        Self::new(Schedule::pilot(), pace)
    }

    /// The pilot at the paces that only a pull-down or a faulty clock gives.
    pub fn far_pilots() -> &'static [Self] {
        &FAR_PILOTS
    }

    /// The pilot at every pace that ordinary clocks may have.
    pub fn pilots() -> &'static [Self] {
        &PILOTS
    }

    /// How far a search for pilots may move on without leaving any out.
    pub fn pilot_stride() -> Seconds {
        analysis_seconds((SEARCH_WINDOW - PILOT_SAMPLES) as f64)
    }

    /// The best fit of any of `patterns` on any of `channels`, in the search window from `start`.
    pub fn spot(
        patterns: &[Self],
        sampler: &Sampler,
        channels: &[Channel],
        start: Seconds,
    ) -> Result<Option<Placement>> {
        let mut best: Option<Placement> = None;
        for (row, &channel) in sampler.rows(channels, start, 1.0, SEARCH_WINDOW)?.iter().zip(channels) {
            let window = Whitened::new(row, search_band(sampler.bandwidth_hz()));
            for pattern in patterns {
                let found = window.find(&pattern.whitened, 0..SEARCH_WINDOW);
                if found.score > best.map_or(SPOTTED_SCORE, |best| best.score) {
                    let start = start + analysis_seconds(found.start as f64);
                    best = Some(Placement { channel, start, pace: pattern.pace, score: found.score });
                }
            }
            if best.is_some_and(|best| best.score > CERTAIN_SCORE) {
                break;
            }
        }
        Ok(best)
    }
}

fn search_band(bandwidth_hz: f64) -> Range<f64> {
    BURST_BAND_HZ.start..bandwidth_hz.min(11_000.0)
}

/// The stretch of a recording in which a spotted burst has its tag.
pub struct TagSample {
    placement: Placement,
    spectra: Spectra,
}

impl TagSample {
    /// Reads it once, for trying any number of tags.
    pub fn read(sampler: &Sampler, placement: Placement) -> Result<Self> {
        let row = sampler.row(placement.channel, tag_start(placement), placement.pace, TAG_SAMPLES)?;
        Ok(Self { placement, spectra: Spectra::of(&row, sampler.bandwidth_hz()) })
    }
}

fn tag_start(placement: Placement) -> Seconds {
    placement.start + analysis_seconds(PILOT_SAMPLES as f64 * placement.pace)
}

/// One burst, ready to be looked for.
pub struct Template {
    waveform: Vec<f32>,
    tag: Spectra,
}

impl Template {
    /// The burst of that number.
    pub fn new(schedule: Schedule, number: BurstNumber) -> Self {
        let waveform = schedule.burst(number);
        // A burst has nothing above 12 kHz, so dropping samples is all that it needs.
        let differences: Vec<f32> = (PILOT_FRAMES..BURST_FRAMES)
            .step_by(DECIMATION)
            .map(|n| waveform[n] - waveform[n - DECIMATION])
            .collect();
        Self { tag: Spectra::of(&differences, BURST_BAND_HZ.end), waveform }
    }

    /// Looks for all of the burst within 0.8 s of `expected`, which finds it in wind that buries
    /// the pilot alone. `pace` must be right to about 50 ppm.
    pub fn seek(
        &self,
        sampler: &Sampler,
        channels: &[Channel],
        expected: Seconds,
        pace: f64,
    ) -> Result<Option<Placement>> {
        let start = expected - analysis_seconds((SEARCH_WINDOW - BURST_SAMPLES) as f64 / 2.0);
        match Pattern::spot(&[Pattern::new(&self.waveform, pace)], sampler, channels, start)? {
            Some(spotted) => self.lock(sampler, &TagSample::read(sampler, spotted)?),
            None => Ok(None),
        }
    }

    /// The exact place and pace, if `sample` holds this burst's tag.
    pub fn lock(&self, sampler: &Sampler, sample: &TagSample) -> Result<Option<Placement>> {
        let Some(rough) = self.refine(sample, RATE_SEARCH) else { return Ok(None) };
        Ok(self.refine(&TagSample::read(sampler, rough)?, Ppm(0.0)))
    }

    fn refine(&self, sample: &TagSample, search: Ppm) -> Option<Placement> {
        let cross = CrossSpectrum::with_source(&self.tag, &sample.spectra);
        let (drift, peak) = cross.peak_over_drifts(search.ratio() - 1.0, Polarity::Unknown);
        let Placement { channel, start, pace, .. } = sample.placement;
        let lag_at_start = peak.lag - drift * (PILOT_SAMPLES + TAG_SAMPLES / 2) as f64;
        let start = start + analysis_seconds(lag_at_start * pace);
        (peak.score > HEARD_SCORE).then_some(Placement {
            channel,
            start,
            pace: pace * (1.0 + drift),
            score: peak.score,
        })
    }

    /// What each of `channels` hears of the burst, within 10 ms of `placement`.
    pub fn hear(
        &self,
        sampler: &Sampler,
        channels: &[Channel],
        placement: Placement,
    ) -> Result<Vec<Hearing>> {
        let hearing = |row: &Vec<f32>| {
            let heard = Spectra::of(row, sampler.bandwidth_hz());
            let peak = CrossSpectrum::with_source(&self.tag, &heard).peak(0.0, Polarity::Unknown);
            let SourceGain { gain, noise, error } = source_gain(&self.tag, &heard, peak.lag);
            let is_heard = peak.score > HEARD_SCORE;
            Hearing {
                delay: is_heard.then(|| analysis_seconds(peak.lag * placement.pace)),
                delay_error: analysis_seconds(peak.lag_error),
                score: peak.score,
                // Noise alone scores about four, and the score goes with the root of the gain.
                level: Dbfs::from_power(if is_heard { gain.max(noise) } else { 4.0 * noise }),
                level_error: is_heard.then(|| Decibels::from_power_ratio(1.0 + error / gain.max(noise))),
            }
        };
        Ok(sampler
            .rows(channels, tag_start(placement), placement.pace, TAG_SAMPLES)?
            .iter()
            .map(hearing)
            .collect())
    }
}

/// A burst at one microphone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    /// The frame of the searched window at which it starts.
    pub position: f64,
    /// The correlation peak, in standard deviations of the noise.
    pub score: f64,
    /// Its level without wind and noise.
    pub level: Dbfs,
}

/// Looks for one known burst in a few seconds of audio in memory.
pub struct BurstFinder {
    template: Template,
    rate: SampleRate,
}

impl BurstFinder {
    /// A finder for recordings at `rate`.
    pub fn new(schedule: Schedule, number: BurstNumber, rate: SampleRate) -> Self {
        Self { template: Template::new(schedule, number), rate }
    }

    /// The burst's arrival in each row; none where it is not heard.
    pub fn find(&self, rows: &[&[f32]]) -> Vec<Option<Arrival>> {
        let signal = Samples { rows, rate: self.rate };
        // Reading from memory cannot fail.
        self.search(&Sampler::new(&signal), rows.len())
            .ok()
            .flatten()
            .unwrap_or_else(|| vec![None; rows.len()])
    }

    /// The closing burst may follow another at once, and then either's pilot can hide the other's.
    fn lock_near(
        &self,
        sampler: &Sampler,
        channels: &[Channel],
        spotted: Placement,
    ) -> Result<Option<Placement>> {
        let lock = |spotted| self.template.lock(sampler, &TagSample::read(sampler, spotted)?);
        let mut locked = lock(spotted)?;
        for offset in [-(SEARCH_WINDOW as f64), PILOT_SAMPLES as f64] {
            let start = spotted.start + analysis_seconds(offset);
            if locked.is_none()
                && let Some(beside) = Pattern::spot(Pattern::pilots(), sampler, channels, start)?
            {
                locked = lock(beside)?;
            }
        }
        Ok(locked)
    }

    fn search(&self, sampler: &Sampler, count: usize) -> Result<Option<Vec<Option<Arrival>>>> {
        let channels: Vec<Channel> = (0..count).map(Channel::from_index).collect();
        let starts = (0..).map(|index| Seconds(f64::from(index) * Pattern::pilot_stride().0 / 2.0));
        for start in
            starts.take_while(|&start| start + analysis_seconds(PILOT_SAMPLES as f64) < sampler.length())
        {
            let Some(spotted) = Pattern::spot(Pattern::pilots(), sampler, &channels, start)? else {
                continue;
            };
            let Some(placement) = self.lock_near(sampler, &channels, spotted)? else {
                continue;
            };
            let arrival = |Hearing { delay, score, level, .. }| {
                Some(Arrival { position: (placement.start + delay?).0 * self.rate.hz(), score, level })
            };
            return Ok(Some(
                self.template.hear(sampler, &channels, placement)?.into_iter().map(arrival).collect(),
            ));
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Seed;
    use crate::units::Frames;
    use rand::{RngExt, SeedableRng};

    const SCHEDULE: Schedule = Schedule { seed: Seed(7), every: Frames(240_000) };

    /// Four seconds of rumble `wind_db` above a burst of -30 dBFS, which starts at frame 100,000.
    fn recording(number: u32, gain: f32, wind_db: f32) -> Vec<f32> {
        let (mut random, mut rumble) = (rand_chacha::ChaCha8Rng::seed_from_u64(number.into()), 0.0);
        let mut row: Vec<f32> = (0..192_000)
            .map(|_| {
                rumble = 0.99 * rumble + random.random_range(-0.245..0.245);
                rumble * 10f32.powf((wind_db - 30.0) / 20.0)
            })
            .collect();
        let burst = SCHEDULE.burst(BurstNumber(number));
        row[100_000..].iter_mut().zip(burst).for_each(|(out, x)| *out += gain * 0.0316 * x);
        row
    }

    #[test]
    fn a_burst_is_placed_and_measured_on_each_microphone_that_hears_it() {
        let rows = [
            recording(3, 0.0, -20.0),
            recording(3, 1.0, 20.0),
            recording(3, -0.5, -20.0),
            vec![0.0; 192_000],
        ];
        let found = BurstFinder::new(SCHEDULE, BurstNumber(3), SampleRate::STANDARD)
            .find(&rows.each_ref().map(Vec::as_slice));
        assert!(found[0].is_none() && found[3].is_none(), "{found:?}");
        for (arrival, level) in [(found[1].unwrap(), -30.0), (found[2].unwrap(), -36.0)] {
            assert!((arrival.position - 100_000.0).abs() < 0.2, "{arrival:?}");
            assert!((arrival.level.0 - level).abs() < 0.3, "{arrival:?}");
        }
    }

    #[test]
    fn the_stated_error_of_a_level_is_its_scatter() {
        let misses: Vec<f64> = (0..40)
            .map(|number| {
                let row = recording(number, 1.0, 25.0);
                let (signal, channel) =
                    (Samples { rows: &[&row], rate: SampleRate::STANDARD }, Channel::from_index(0));
                let placement =
                    Placement { channel, start: Seconds(100_000.0 / 48_000.0), pace: 1.0, score: 0.0 };
                let template = Template::new(SCHEDULE, BurstNumber(number));
                let hearing = template.hear(&Sampler::new(&signal), &[channel], placement).unwrap()[0];
                (hearing.level.0 + 30.0) / hearing.level_error.unwrap().0
            })
            .collect();
        let scatter = crate::dsp::robust_deviation(&misses).unwrap();
        assert!((0.6..1.5).contains(&scatter), "{scatter}");
    }

    #[test]
    fn a_recorder_that_is_600_ppm_out_still_finds_it() {
        let row = recording(3, 1.0, 10.0);
        let found = BurstFinder::new(SCHEDULE, BurstNumber(3), SampleRate(48_029)).find(&[&row]);
        assert!((found[0].unwrap().position - 100_000.0).abs() < 0.2, "{found:?}");
    }

    #[test]
    fn a_burst_is_found_beside_a_stronger_one() {
        let mut row = recording(3, 0.0, -20.0);
        let bursts = [(3, 0.01, 10_000), (4, 0.03, 58_000), (5, 0.01, 106_000)];
        for (number, gain, start) in bursts {
            row[start..]
                .iter_mut()
                .zip(SCHEDULE.burst(BurstNumber(number)))
                .for_each(|(out, x)| *out += gain * x);
        }
        for (number, _, start) in bursts {
            let found = BurstFinder::new(SCHEDULE, BurstNumber(number), SampleRate::STANDARD).find(&[&row]);
            assert!((found[0].unwrap().position - start as f64).abs() < 0.2, "{found:?}");
        }
    }

    #[test]
    fn another_burst_is_not_taken_for_it() {
        let found = BurstFinder::new(SCHEDULE, BurstNumber(4), SampleRate::STANDARD)
            .find(&[&recording(3, 1.0, -20.0)]);
        assert_eq!(found, [None]);
    }

    #[test]
    fn the_waveforms_of_burst_version_1_never_change() {
        let burst = SCHEDULE.burst(BurstNumber(3));
        let samples = [500, 9000, 20_000, 47_000].map(|n| (burst[n] * 1000.0).round());
        assert_eq!(samples, [41.0, 572.0, 429.0, -1582.0]);
    }
}
