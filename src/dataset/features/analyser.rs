//! From the samples of eight microphones to the sums that features and labels are made of.

use std::collections::VecDeque;
use std::ops::Range;

use pulp::Simd;

use super::framing::{BANDS, Framing, LOW_BANDS};
use crate::dsp::lanes::{LANES, Lanes, Vector};
use crate::dsp::transform::{Bin, Complex, Transform};

/// Where each quantity lies among the sums of a frame.
pub mod place {
    use super::{BANDS, LOW_BANDS};

    pub const PEAK: usize = 0;
    /// How many of the frame's blocks are digital silence.
    pub const SILENT_BLOCKS: usize = 1;
    pub const BAND_POWER: usize = 2;
    /// The quantities before this are levels, and the rest serve features.
    pub const ZCR: usize = BAND_POWER + BANDS.len();
    pub const RMS: usize = ZCR + 1;
    pub const SSC: usize = ZCR + 2;
    pub const MSC: usize = ZCR + 3;
    /// From the first low band up to 3 kHz.
    pub const WIDE_POWER: usize = ZCR + 4;
    pub const LOW_POWER: usize = ZCR + 5;
    pub const PARTNER_POWER: usize = LOW_POWER + LOW_BANDS;
    pub const CROSS_RE: usize = PARTNER_POWER + LOW_BANDS;
    pub const CROSS_IM: usize = CROSS_RE + LOW_BANDS;
    pub const COUNT: usize = CROSS_IM + LOW_BANDS;
}

/// Everything that is measured in one frame.
pub type Sums = [Lanes; place::COUNT];

/// What a caller needs, so that nothing else is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Band powers and the peak.
    Levels,
    Features,
    Everything,
}

impl Wanted {
    pub(super) fn places(self) -> Range<usize> {
        match self {
            Self::Levels => 0..place::ZCR,
            Self::Features => place::ZCR..place::COUNT,
            Self::Everything => 0..place::COUNT,
        }
    }
}

/// Sums over half a coherence segment. Overlapping frames share them.
#[derive(Clone, Copy)]
struct Block {
    sum: Lanes,
    energy: Lanes,
    peak: Lanes,
    crossings: Lanes,
}

/// A segment's power and the two parts of its cross-spectrum, for each coherence bin.
type Segment = Vec<[Lanes; 3]>;

/// Analyses consecutive frames. Lanes 0 and 1 are partners, as are 2 and 3, and so on.
pub struct Analyser {
    framing: Framing,
    wanted: Wanted,
    bands: Vec<Range<usize>>,
    whole: Transform,
    short: Transform,
    blocks: VecDeque<Block>,
    segments: VecDeque<Segment>,
}

impl Analyser {
    pub fn new(framing: Framing, wanted: Wanted) -> Self {
        let bands: Vec<_> = (0..BANDS.len())
            .filter(|_| wanted != Wanted::Features)
            .map(|band| framing.band_bins(band))
            .collect();
        Self {
            whole: Transform::new(
                framing.frame,
                bands.last().map_or(framing.centroid_bins(), |last| last.end),
            ),
            short: Transform::new(framing.coherence_segment, framing.last_coherence_bin() + 1),
            framing,
            wanted,
            bands,
            blocks: VecDeque::new(),
            segments: VecDeque::new(),
        }
    }

    /// Analyses `frame`, which begins one hop after the frame before.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, frame: &[Lanes], sums: &mut Sums) {
        self.sum_samples(simd, frame, sums);
        let spectrum = self.whole.of(simd, frame);
        for (band, bins) in self.bands.iter().enumerate() {
            sums[place::BAND_POWER + band] = power(simd, &spectrum[bins.clone()]).lanes;
        }
        if self.wanted != Wanted::Levels {
            sum_low_bins(simd, self.framing, spectrum, sums);
            sums[place::MSC] = self.coherence(simd, frame).lanes;
        }
        // The next frame can use this one's blocks and segments only if it starts where one does.
        let step = self.framing.coherence_segment / 2;
        let passed = if self.framing.hop.is_multiple_of(step) { self.framing.hop / step } else { usize::MAX };
        self.blocks.drain(..passed.min(self.blocks.len()));
        self.segments.drain(..passed.min(self.segments.len()));
    }

    #[inline(always)]
    fn sum_samples<S: Simd>(&mut self, simd: S, frame: &[Lanes], sums: &mut Sums) {
        let step = self.framing.coherence_segment / 2;
        for samples in frame.chunks_exact(step).skip(self.blocks.len()) {
            self.blocks.push_back(Block::of(simd, samples));
        }
        let [mut energy, mut peak, mut crossings] = [Vector::splat(simd, 0.0); 3];
        let mut silent = [0.0; LANES];
        for (index, block) in self.blocks.iter().enumerate() {
            let first = Vector::new(simd, frame[index * step]).is_negative();
            let before = Vector::new(simd, frame[(index * step).saturating_sub(1)]).is_negative();
            crossings = crossings + Vector::new(simd, block.crossings) + (first - before).abs();
            energy = energy + Vector::new(simd, block.energy);
            peak = peak.max(Vector::new(simd, block.peak));
            silent.iter_mut().zip(block.peak).for_each(|(count, peak)| *count += f32::from(peak == 0.0));
        }
        let share = 1.0 / frame.len() as f32;
        sums[place::PEAK] = peak.lanes;
        sums[place::SILENT_BLOCKS] = silent;
        sums[place::ZCR] = crossings.scaled(share).lanes;
        sums[place::RMS] = energy.scaled(share).sqrt().lanes;
    }

    /// Welch's magnitude-squared coherence, averaged over the coherence bins.
    #[inline(always)]
    fn coherence<S: Simd>(&mut self, simd: S, frame: &[Lanes]) -> Vector<S> {
        let (size, bins) = (self.framing.coherence_segment, self.framing.last_coherence_bin());
        for index in self.segments.len()..self.blocks.len() - 1 {
            let sum =
                Vector::new(simd, self.blocks[index].sum) + Vector::new(simd, self.blocks[index + 1].sum);
            let mut segment = Segment::with_capacity(bins);
            for bin in &self.short.of(simd, &frame[index * size / 2..][..size])[1..] {
                let mut bin = Complex::new(simd, bin);
                // Under a Hann window the mean reaches only bins 0 and 1, the latter as -sum/4.
                if segment.is_empty() {
                    bin.re = bin.re + sum.scaled(0.25);
                }
                let cross = bin.cross();
                segment.push([bin.power().lanes, cross.re.lanes, cross.im.lanes]);
            }
            self.segments.push_back(segment);
        }
        let mut total = Vector::splat(simd, 0.0);
        for bin in 0..bins {
            let [mut own, mut re, mut im] = [Vector::splat(simd, 0.0); 3];
            for segment in &self.segments {
                own = own + Vector::new(simd, segment[bin][0]);
                re = re + Vector::new(simd, segment[bin][1]);
                im = im + Vector::new(simd, segment[bin][2]);
            }
            total = total + Complex { re, im }.power().over(own * own.partners());
        }
        total.scaled(1.0 / bins as f32)
    }
}

impl Block {
    #[inline(always)]
    fn of<S: Simd>(simd: S, samples: &[Lanes]) -> Self {
        let [mut sum, mut energy, mut peak, mut crossings] = [Vector::splat(simd, 0.0); 4];
        let mut before = Vector::new(simd, samples[0]).is_negative();
        // Two at a time, so that each running sum waits for half as many additions.
        for [first, second] in samples.as_chunks().0 {
            let (first, second) = (Vector::new(simd, *first), Vector::new(simd, *second));
            let (between, after) = (first.is_negative(), second.is_negative());
            sum = sum + (first + second);
            energy = energy + (first * first + second * second);
            peak = peak.max(first.abs().max(second.abs()));
            crossings = crossings + ((between - before).abs() + (after - between).abs());
            before = after;
        }
        Self { sum: sum.lanes, energy: energy.lanes, peak: peak.lanes, crossings: crossings.lanes }
    }
}

#[inline(always)]
fn power<S: Simd>(simd: S, bins: &[Bin]) -> Vector<S> {
    let mut sum = Vector::splat(simd, 0.0);
    for bin in bins {
        sum = sum + Complex::new(simd, bin).power();
    }
    sum
}

#[inline(always)]
fn sum_low_bins<S: Simd>(simd: S, framing: Framing, spectrum: &[Bin], sums: &mut Sums) {
    let below_3_khz = &spectrum[..framing.centroid_bins()];
    let [mut moment, mut weight] = [Vector::splat(simd, 0.0); 2];
    for (index, bin) in below_3_khz.iter().enumerate() {
        let magnitude = Complex::new(simd, bin).power().sqrt();
        moment = moment + magnitude.scaled(index as f32);
        weight = weight + magnitude;
    }
    sums[place::SSC] = moment.over(weight).scaled(framing.bin_hz() as f32).lanes;
    sums[place::WIDE_POWER] = power(simd, &below_3_khz[framing.low_band_bins(0).start..]).lanes;
    for band in 0..LOW_BANDS {
        let bins = &spectrum[framing.low_band_bins(band)];
        let mut cross = Complex::new(simd, &[[0.0; LANES]; 2]);
        for bin in bins {
            cross = cross + Complex::new(simd, bin).cross();
        }
        let own = power(simd, bins);
        sums[place::LOW_POWER + band] = own.lanes;
        sums[place::PARTNER_POWER + band] = own.partners().lanes;
        [sums[place::CROSS_RE + band], sums[place::CROSS_IM + band]] = cross.bin();
    }
}
