//! The wind by itself in each frame's label bands, with the programme taken out coherently.

use std::ops::Range;

use anyhow::Result;

use crate::acoustics::{Lingering, Response, Separator, Study, Twins};
use crate::dataset::features::{Framing, RATE};
use crate::dataset::settings::Settings;
use crate::dataset::sources::input::Input;
use crate::dsp::{ShortTime, median};
use crate::session::{Aligned, Reason};
use crate::units::{Decibels, SampleRate, Seconds, Span};

/// The work is done at the lowest rate that holds the label bands, but at most this many times lower.
const MOST_DECIMATION: usize = 16;
/// Sound takes this long over half a metre. A longer lag between twins is a recorder's or a radio link's.
const LONGEST_PATH: Seconds = Seconds(1.5e-3);
/// What rings on from before a stretch is gone after this long.
const RUN_UP: Seconds = Seconds(0.3);

/// Mean squares in one band, for each row.
#[derive(Clone, Default)]
pub struct BandParts {
    /// The wind, and what separation leaves without any.
    pub left: Vec<f32>,
    pub programme: Vec<f32>,
    /// See [`Lingering`].
    pub lingering: Vec<f32>,
}

/// One session's twins, and the response between them.
pub struct WindGauge {
    twins: Twins,
    response: Response,
    separator: Separator,
    decimation: usize,
    framing: Framing,
    bands: Range<usize>,
    smooth: usize,
}

impl WindGauge {
    pub fn learn(input: &Input, aligned: &Aligned, settings: &Settings) -> Result<Self> {
        let (framing, bands) = (settings.frames, settings.labels.bands.indices());
        let top_hz = framing.band_bins(bands.end - 1).end as f64 * framing.bin_hz();
        let decimation = 1 << ((RATE.hz() / (3.0 * top_hz)) as usize).clamp(1, MOST_DECIMATION).ilog2();
        let [exposed, shielded] =
            [&input.exposed, &input.shielded].map(|prototype| aligned.audio(&prototype.name));
        let twins = Twins::open(&exposed, &shielded, SampleRate(RATE.0 / decimation as u32))?;
        let usable =
            |mic| aligned.clear_with_twin(&input.exposed, &input.shielded, mic, Reason::hides_the_response);
        let usable: Vec<Vec<Span>> = input.exposed.mics().map(usable).collect();
        let response = Response::learn(&twins, &usable, study(&usable, twins.exposed.rate()))?;
        let (separator, smooth) = (Separator::new(&response), settings.labels.smooth);
        Ok(Self { twins, response, separator, decimation, framing, bands, smooth })
    }

    /// How much later the exposed prototype hears everything, beyond what the air between them explains.
    pub fn latency(&self) -> Seconds {
        let latency = median((0..self.twins.exposed.mics()).map(|mic| self.response.latency(mic).0));
        Seconds(latency.filter(|latency| latency.abs() > LONGEST_PATH.0).unwrap_or(0.0))
    }

    /// For each microphone and label band, how much louder it hears the programme than its twin, if that is known.
    pub fn gains(&self) -> Vec<Vec<Option<Decibels>>> {
        let hz = |bins: Range<usize>| {
            (bins.start as f64 - 0.5) * self.framing.bin_hz()..(bins.end as f64 - 0.5) * self.framing.bin_hz()
        };
        let gains = |mic| {
            self.bands.clone().map(|band| self.response.gain(mic, hz(self.framing.band_bins(band)))).collect()
        };
        (0..self.twins.exposed.mics()).map(gains).collect()
    }

    /// One for each label band, smoothed as the labels' own powers are.
    pub fn measure(&self, frames: &Range<usize>) -> Result<Vec<BandParts>> {
        let (hop, reach) = (self.framing.duration(1), self.smooth / 2);
        let held = frames.start.saturating_sub(reach + (RUN_UP.0 / hop.0) as usize)..frames.end + reach;
        let (size, start) = (self.framing.frame / self.decimation, |frame| {
            self.framing.start(frame).0 as usize / self.decimation
        });
        let first = start(held.start);
        let separated = self.separator.separate(&self.twins, first as i64, start(held.end) - first + size)?;
        let (mut transform, mut bins) = (ShortTime::new(size, self.twins.exposed.rate()), Vec::new());
        let edges: Vec<Range<usize>> = self.bands.clone().map(|band| self.framing.band_bins(band)).collect();
        // For each band, the powers of the held frames.
        let mut powers = |sound: &[f32]| {
            let mut powers = vec![Vec::with_capacity(held.len()); edges.len()];
            for frame in held.clone() {
                transform.of(&sound[start(frame) - first..], &mut bins);
                for (powers, edges) in powers.iter_mut().zip(&edges) {
                    powers.push(bins[edges.clone()].iter().map(|bin| bin.norm_sqr()).sum::<f32>());
                }
            }
            powers
        };
        let (mics, zeros) = (separated.len(), vec![0.0; frames.len() * separated.len()]);
        let mut parts =
            vec![BandParts { left: zeros.clone(), programme: zeros.clone(), lingering: zeros }; edges.len()];
        for (mic, own) in separated.iter().enumerate() {
            for ((parts, left), programme) in
                parts.iter_mut().zip(powers(&own.wind)).zip(powers(&own.programme))
            {
                let mut ringing = Lingering::new(hop);
                let lingering: Vec<f32> = programme.iter().map(|&power| ringing.next(power)).collect();
                for (rows, powers) in [
                    (&mut parts.left, left),
                    (&mut parts.programme, programme),
                    (&mut parts.lingering, lingering),
                ] {
                    for (row, place) in rows[mic..].iter_mut().step_by(mics).zip(frames.start - held.start..)
                    {
                        let around = &powers[place.saturating_sub(reach)..=place + reach];
                        *row = around.iter().sum::<f32>() / around.len() as f32;
                    }
                }
            }
        }
        Ok(parts)
    }
}

/// Longer frames cancel more of a room's reverberation, and at a low rate they cost little. They
/// are used as far as enough of them fit into the `usable` stretches.
fn study(usable: &[Vec<Span>], rate: SampleRate) -> Study {
    const FEWEST_FRAMES: f64 = 20.0;
    const MOST_SAMPLES: u64 = 32_768;
    let fits = |frame: &Seconds| {
        let has_room = |spans: &Vec<Span>| {
            let room: f64 = spans.iter().map(|span| (span.length() - *frame).0.max(0.0)).sum();
            room > FEWEST_FRAMES * frame.0 && 2.0 * room > Span::covered(spans.iter().copied()).0
        };
        rate.frames(*frame).0 <= MOST_SAMPLES
            && 2 * usable.iter().filter(|spans| has_room(spans)).count() > usable.len()
    };
    let frame = [4.0, 2.0].map(|times| Seconds(times * Study::THOROUGH.frame.0)).into_iter().find(fits);
    Study { frame: frame.unwrap_or(Study::THOROUGH.frame), ..Study::THOROUGH }
}
