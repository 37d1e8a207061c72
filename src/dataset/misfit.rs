//! Stretches in which the programme itself shows that the calibration does not fit.
//!
//! The bursts lie above the label bands, so they miss a low-cut filter that has been switched on.
//! But wind makes N_tot move against the programme's level. Where that level moves and N_tot stays
//! put, there is no wind, whatever the anemometer says, and N_tot should be 0.

use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use super::features::{Framing, POWER_FLOOR};
use super::labels::Labels;
use super::measured::{Side, Stretch};
use super::timeline::Timeline;
use crate::dsp::lanes::ln;
use crate::dsp::tally::Moments;
use crate::units::{Decibels, Mic, Seconds, Span};

const PIECE: Seconds = Seconds(1.0);
/// In each label band, as for a change of gain.
const TOLERANCE: Decibels = Decibels(1.0);
/// N_tot stays put if it varies by less than this share of what wind alone would give.
const STEADY_SHARE: f64 = 0.2;
/// In each band. A level that varies by less tells nothing.
const LEAST_MOVEMENT: Decibels = Decibels(1.5);
/// So many windless pieces in a row must be off, and to the same side.
const PROOF_PIECES: usize = 5;

/// A second or so in which one microphone heard only the programme.
#[derive(Clone, Debug)]
pub struct Windless {
    mic: usize,
    frames: Range<usize>,
    /// The mean excess in a label band.
    offset_db: f64,
}

impl Windless {
    pub fn find(
        timeline: &Timeline,
        stretch: &Stretch,
        labels: &Labels,
        bands: Range<usize>,
    ) -> Result<Vec<Self>> {
        let (powers, mics) = (stretch.total_power(Side::Shielded, bands.clone())?, timeline.input.mics());
        let length = (PIECE.0 / timeline.framing.duration(1).0).ceil() as usize;
        let piece = |(index, mic): (usize, usize)| {
            let (mut offset, mut level) = (Moments::default(), Moments::default());
            let rows = (index * length..(index + 1) * length).map(|frame| frame * mics + mic);
            for row in rows.filter(|&row| labels.verdicts[row].windy().is_some()) {
                offset.add(f64::from(labels.n_tot[row]) / bands.len() as f64);
                level.add(f64::from(ln(powers[row] + POWER_FLOOR)) * 10.0 / std::f64::consts::LN_10);
            }
            let (movement, start) = (level.variance().sqrt(), stretch.frames.start + index * length);
            // Strong echoes make the excess follow the sound's spectrum, so a doubtful offset proves nothing.
            let (excess, scatter) = (offset.mean().abs() - TOLERANCE.0, offset.variance().sqrt());
            let is_clear = excess <= 0.0 || excess > scatter;
            let is_windless = 2 * offset.count > length as u64
                && movement > LEAST_MOVEMENT.0
                && scatter < STEADY_SHARE * movement;
            (is_windless && is_clear).then(|| Self {
                mic,
                frames: start..start + length,
                offset_db: offset.mean(),
            })
        };
        let all = (0..stretch.frames.len() / length).flat_map(|index| (0..mics).map(move |mic| (index, mic)));
        Ok(all.filter_map(piece).collect())
    }

    fn side(&self) -> Option<bool> {
        (self.offset_db.abs() > TOLERANCE.0).then_some(self.offset_db > 0.0)
    }
}

/// A stretch in which the calibration of one microphone does not fit.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Misfit {
    pub mic: Mic,
    /// From the last windless second that fitted to the next.
    pub span: Span,
    /// The mean excess in a label band without wind; ideally 0.
    pub offset_db: Decibels,
}

impl Misfit {
    /// `pieces` are in order of time, and from a session that lasts `whole`.
    pub(super) fn among(mut pieces: Vec<Windless>, framing: Framing, whole: Span) -> Vec<Self> {
        pieces.sort_by_key(|piece| piece.mic);
        let mut misfits = Vec::new();
        for own in pieces.chunk_by(|a, b| a.mic == b.mic) {
            let mut next = 0;
            for run in own.chunk_by(|a, b| a.side() == b.side()) {
                let start =
                    own[..next].last().map_or(whole.start, |before| framing.centre(before.frames.end));
                next += run.len();
                let end = own.get(next).map_or(whole.end, |after| framing.centre(after.frames.start));
                if run[0].side().is_some() && run.len() >= PROOF_PIECES {
                    let offset = run.iter().map(|piece| piece.offset_db).sum::<f64>() / run.len() as f64;
                    let mic = Mic::from_index(run[0].mic);
                    misfits.push(Self { mic, span: Span::new(start, end), offset_db: Decibels(offset) });
                }
            }
        }
        misfits
    }
}

/// What to tell the user, if there are any.
pub fn describe(misfits: &[Misfit]) -> Option<String> {
    let worst = misfits.iter().max_by(|a, b| a.span.length().0.total_cmp(&b.span.length().0))?;
    Some(format!(
        "the calibration does not fit for {}, which is excluded as no_calibration: from {:.0} s to {:.0} s, \
         microphone {} hears the programme {:+.1} dB off in the label bands. Was a low-cut filter switched, or is a \
         wall close by? Keep the settings and surroundings as they were in the calm",
        Span::covered(Span::union(misfits.iter().map(|misfit| misfit.span))),
        worst.span.start.0,
        worst.span.end.0,
        worst.mic,
        worst.offset_db.0
    ))
}
