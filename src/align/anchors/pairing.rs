//! Comparing the same-numbered microphones of two recordings.

use anyhow::Result;
use rayon::prelude::*;

use crate::align::recording::Link;
use crate::dsp::{
    CrossSpectrum, FRAME, PathPrint, Peak, Polarity, Response, ResponseSums, Sampler, Signal, Spectra,
    analysis_seconds, median,
};
use crate::units::{Channel, Seconds};

/// The whole analysis frames in a burst.
const LESSON_FRAMES: usize = 23;
/// More lessons than this no longer improve a response.
const MAX_LESSONS: usize = 24;
const SCENE_SAMPLES: usize = 40;
const SCENE_SAMPLE_FRAMES: usize = 4;
/// The doubt about where the direct sound lies that no amount of data removes: echoes' tails and
/// the analysis filter. It is 0.01 sample at 48 kHz.
const LEAST_OFFSET_ERROR: Seconds = Seconds(2e-7);

/// Two recordings, and which microphone of one goes with which of the other.
pub struct Pairing<'a> {
    pub first: Sampler<'a>,
    pub second: Sampler<'a>,
    pub first_channels: Vec<Channel>,
    pub second_channels: Vec<Channel>,
}

impl<'a> Pairing<'a> {
    pub fn new(
        first: &'a dyn Signal,
        second: &'a dyn Signal,
        pairs: impl IntoIterator<Item = (Channel, Channel)>,
    ) -> Self {
        let (first_channels, second_channels) = pairs.into_iter().unzip();
        Self { first: Sampler::new(first), second: Sampler::new(second), first_channels, second_channels }
    }

    pub fn bandwidth_hz(&self) -> f64 {
        self.first.bandwidth_hz().min(self.second.bandwidth_hz())
    }

    /// The spectra of `pairs`, for `frames` from `start` on the first recording.
    pub fn spectra(
        &self,
        pairs: std::ops::Range<usize>,
        link: Link,
        start: Seconds,
        frames: usize,
    ) -> Result<impl Iterator<Item = (Spectra, Spectra)> + use<>> {
        let first = self.first.rows(&self.first_channels[pairs.clone()], start, 1.0, frames * FRAME)?;
        let second = self.second.rows(
            &self.second_channels[pairs],
            link.second_at(start),
            link.pace,
            frames * FRAME,
        )?;
        let bandwidth = self.bandwidth_hz();
        Ok(first
            .into_iter()
            .zip(second)
            .map(move |(a, b)| (Spectra::of(&a, bandwidth), Spectra::of(&b, bandwidth))))
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.first_channels.len()
    }

    /// The pair that agrees best at a few anchors, and whether one of its two is upside down.
    fn clearest_pair(&self, anchors: &[Link]) -> Result<(usize, bool)> {
        let mut signed_scores = vec![0.0; self.all().len()];
        for anchor in spread(anchors, 3) {
            for (sum, (first, second)) in
                signed_scores.iter_mut().zip(self.spectra(self.all(), anchor, anchor.first, LESSON_FRAMES)?)
            {
                let peak = CrossSpectrum::blind(&first, &second).peak(0.0, Polarity::Unknown);
                *sum += if peak.inverted { -peak.score } else { peak.score };
            }
        }
        let best = signed_scores.iter().enumerate().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        Ok(best.map_or((0, false), |(pair, score)| (pair, *score < 0.0)))
    }

    /// Short stretches of every pair from all over the recordings, pauses and all.
    fn samples_of_the_scene(&self, anchors: &[Link]) -> Result<Vec<Vec<(Spectra, Spectra)>>> {
        let sample = |index: usize| {
            let anchor = anchors[index * anchors.len() / SCENE_SAMPLES];
            let start = anchor.first + Seconds(1.0 + 0.2 * index as f64);
            Ok(self.spectra(self.all(), anchor, start, SCENE_SAMPLE_FRAMES)?.collect())
        };
        (0..SCENE_SAMPLES).into_par_iter().map(sample).collect()
    }

    /// Each pair's response from the stretches at `anchors`, in which `measure` finds the delay;
    /// and the error that those delays leave in the responses' common offset.
    fn responses(
        &self,
        anchors: &[Link],
        measure: impl Fn(&[(Spectra, Spectra)]) -> Option<Peak> + Sync,
    ) -> Result<Option<(Vec<Response>, Seconds)>> {
        let lesson = |anchor: Link| -> Result<Option<(Vec<ResponseSums>, f64)>> {
            let spectra: Vec<_> = self.spectra(self.all(), anchor, anchor.first, LESSON_FRAMES)?.collect();
            let sums = |peak: Peak| {
                spectra.iter().map(|(first, second)| ResponseSums::of(first, second, peak.lag)).collect()
            };
            Ok(measure(&spectra).map(|peak| (sums(peak), peak.lag_error.powi(-2))))
        };
        let lessons: Vec<_> =
            spread(anchors, MAX_LESSONS).into_par_iter().map(lesson).collect::<Result<_>>()?;
        let (mut totals, mut precision) = (vec![ResponseSums::default(); self.all().len()], 0.0);
        for (sums, own_precision) in lessons.iter().flatten() {
            totals.iter_mut().zip(sums).for_each(|(total, sums)| total.merge(sums));
            precision += own_precision;
        }
        let mut responses: Vec<Response> = totals.iter().map(ResponseSums::response).collect();
        // Delays between microphones are acoustics and stay; only what they share is the clock's.
        let Some(shared) = median(responses.iter().filter_map(Response::direct_lag)) else { return Ok(None) };
        let samples = self.samples_of_the_scene(anchors)?;
        for (pair, response) in responses.iter_mut().enumerate() {
            response.advance(shared);
            response.learn_background(samples.iter().map(|sample| &sample[pair]));
        }
        Ok(Some((
            responses,
            Seconds(analysis_seconds(precision.sqrt().recip()).0.hypot(LEAST_OFFSET_ERROR.0)),
        )))
    }
}

/// At most `count` of the anchors, evenly spread.
fn spread(anchors: &[Link], count: usize) -> Vec<Link> {
    let count = count.min(anchors.len());
    (0..count).map(|index| anchors[(2 * index + 1) * anchors.len() / (2 * count)]).collect()
}

/// A pairing whose microphones' responses have been learnt, so that a delay of zero means that the
/// direct sound reaches same-numbered microphones together, whatever is playing.
pub struct Comparer<'a> {
    pub pairing: Pairing<'a>,
    /// The pair to use where only one can be afforded.
    pub clearest: usize,
    /// The error that all of its delays share.
    pub offset_error: Seconds,
    responses: Vec<Response>,
}

impl<'a> Comparer<'a> {
    /// Learns from the second that follows each anchor; none if the recordings do not agree there.
    pub fn learn(pairing: Pairing<'a>, anchors: &[Link]) -> Result<Option<Self>> {
        let (clearest, inverted) = pairing.clearest_pair(anchors)?;
        let blind = |spectra: &[(Spectra, Spectra)]| {
            let peak =
                CrossSpectrum::blind(&spectra[clearest].0, &spectra[clearest].1).peak(0.0, Polarity::Unknown);
            (peak.is_clear() && peak.inverted == inverted).then_some(peak)
        };
        let learnt = pairing.responses(anchors, blind)?;
        Ok(learnt.map(|(responses, offset_error)| Self { pairing, clearest, offset_error, responses }))
    }

    /// Learns again with the delays that the first responses give. Speech and music need this,
    /// since echoes bend their blind delays; the bursts' wide band does not.
    pub fn relearn(mut self, anchors: &[Link]) -> Result<Self> {
        let informed = |spectra: &[(Spectra, Spectra)]| {
            let mut cross = CrossSpectrum::new(LESSON_FRAMES);
            spectra
                .iter()
                .zip(&self.responses)
                .for_each(|((first, second), response)| cross.add(first, second, response));
            Some(cross.peak(0.0, Polarity::Upright)).filter(Peak::is_clear)
        };
        if let Some(learnt) = self.pairing.responses(anchors, informed)? {
            (self.responses, self.offset_error) = learnt;
        }
        Ok(self)
    }

    /// The way that the sound took to the clearest pair, in stretches of so many `frames` that are
    /// each in step by their link, and start where it is tied.
    pub fn path_print(&self, stretches: impl Iterator<Item = Link>, frames: usize) -> Result<PathPrint> {
        let mut sums = ResponseSums::default();
        for link in stretches {
            for (first, second) in
                self.pairing.spectra(self.clearest..self.clearest + 1, link, link.first, frames)?
            {
                sums.merge(&ResponseSums::of(&first, &second, 0.0));
            }
        }
        Ok(sums.path_print())
    }

    /// All pairs together, for `frames` from `start` on the first recording.
    pub fn compare(&self, link: Link, start: Seconds, frames: usize) -> Result<CrossSpectrum> {
        let mut cross = CrossSpectrum::new(frames);
        for ((first, second), response) in
            self.pairing.spectra(self.pairing.all(), link, start, frames)?.zip(&self.responses)
        {
            cross.add(&first, &second, response);
        }
        Ok(cross)
    }

    /// As [`Self::compare`], where the second recording may have been turned upside down.
    pub fn compare_as(
        &self,
        is_inverted: bool,
        link: Link,
        start: Seconds,
        frames: usize,
    ) -> Result<CrossSpectrum> {
        let mut cross = self.compare(link, start, frames)?;
        if is_inverted {
            cross.invert();
        }
        Ok(cross)
    }
}
