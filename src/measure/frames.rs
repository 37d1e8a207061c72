//! One prototype's sound as frames of third-octave powers, with the programme taken out.

use std::ops::Range;

use anyhow::Result;
use realfft::num_complex::Complex32;

use super::bands::{BinRun, THIRDS, thirds_at};
use crate::acoustics::{Exposed, Lingering, Response, Rows, Separated, Separator, Twins};
use crate::audio::CLIP_LEVEL;
use crate::dsp::{Products, ShortTime, vectorised};
use crate::units::{Frames, Mic, SampleRate, Seconds, Span};

/// At least the length of a frame, which gives the lowest third octave a bin.
const FRAME: Seconds = Seconds(0.17);
/// Sound is read in pieces of so many half-overlapping frames.
pub(super) const PIECE_FRAMES: usize = 31;
/// In a narrower band, following moving air would take much of the wind too. It is also needless,
/// since air moves the phase of low frequencies little.
const FOLLOWED_BINS: f32 = 15.0;

/// How a session is cut into frames and pieces.
#[derive(Clone, Copy, Debug)]
pub(super) struct Framing {
    pub rate: SampleRate,
    hop: usize,
    pub pieces: usize,
}

impl Framing {
    pub fn new(recorded: SampleRate, length: Seconds) -> Self {
        let rate = recorded.min(SampleRate::STANDARD);
        let hop = (rate.frames(FRAME).0 as usize).next_power_of_two().max(2) / 2;
        Self { rate, hop, pieces: (rate.frames(length).0 as usize).div_ceil(PIECE_FRAMES * hop) }
    }

    /// The time that a frame stands for.
    pub fn hop(self) -> Seconds {
        self.rate.seconds(Frames(self.hop as u64))
    }

    pub fn piece_length(self) -> Seconds {
        Seconds(PIECE_FRAMES as f64 * self.hop().0)
    }

    /// The numbers of the frames of a piece.
    pub fn frames(piece: usize) -> Range<usize> {
        piece * PIECE_FRAMES..(piece + 1) * PIECE_FRAMES
    }

    pub fn span(self, frame: usize) -> Span {
        Span::new(frame, frame + 2).map(|hops| Seconds(hops as f64 * self.hop().0))
    }

    pub fn middle(self, frame: usize) -> Seconds {
        self.span(frame).start + self.hop()
    }
}

/// Mean squares in one band of one frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Powers {
    /// What is left without the programme: the wind, and a floor.
    pub left: f32,
    /// What moving air made of the programme, and was taken out too. It is noisy, so may be negative.
    pub moved: f32,
    pub programme: f32,
    /// See [`Lingering`].
    pub lingering: f32,
    /// What the twin alone hears is in the programme and, inverted, in what is left. This is its power.
    pub twins_own: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame {
    pub thirds: [Powers; THIRDS],
    pub clipped: bool,
}

impl Frame {
    /// A float file may hold numbers that are no sound.
    pub fn is_sound(&self) -> bool {
        self.thirds
            .iter()
            .map(|powers| powers.left + powers.moved + powers.lingering)
            .sum::<f32>()
            .is_finite()
    }
}

/// [`PIECE_FRAMES`] of each microphone, and the products of the wind at each pair of them.
pub(super) struct Piece {
    pub mics: Vec<Vec<Frame>>,
    pub pairs: Vec<Vec<[Products; THIRDS]>>,
}

/// Any number of threads may use it.
pub(super) struct Analyser {
    source: Exposed,
    framing: Framing,
    transform: ShortTime,
    pub runs: Vec<BinRun>,
    pairs: Vec<[Mic; 2]>,
}

impl Analyser {
    /// For a prototype from whose sound nothing can be taken out.
    pub fn alone(rows: Rows, framing: Framing, pairs: Vec<[Mic; 2]>) -> Self {
        Self::new(Exposed::Alone(rows), framing, pairs)
    }

    pub fn twinned(twins: Twins, response: &Response, framing: Framing, pairs: Vec<[Mic; 2]>) -> Self {
        Self::new(Exposed::Twinned(Box::new(twins), Separator::new(response)), framing, pairs)
    }

    fn new(source: Exposed, framing: Framing, pairs: Vec<[Mic; 2]>) -> Self {
        let transform = ShortTime::new(2 * framing.hop, framing.rate);
        let runs = (0..thirds_at(framing.rate)).map(|third| BinRun::of(third, &transform)).collect();
        Self { source, framing, transform, runs, pairs }
    }

    pub fn piece(&self, piece: usize) -> Result<Piece> {
        let hop = self.framing.hop;
        let (first, count) = ((Framing::frames(piece).start * hop) as i64, (PIECE_FRAMES + 1) * hop);
        let sounds = self.source.read(first, count, 0..self.source.mics())?;
        let mut transform = self.transform.clone();
        let (mut winds, mut programme) = ([Vec::new(), Vec::new()], vec![Complex32::ZERO; hop + 1]);
        let mut piece = Piece { mics: vec![Vec::new(); sounds.len()], pairs: Vec::new() };
        // A pair or a single microphone at a time, so that its sound stays in the processor's cache.
        let singles: Vec<_> = (0..sounds.len()).map(Mic::from_index).collect();
        let unpaired = singles.chunks(1).filter(|mic| !self.pairs.as_flattened().contains(&mic[0]));
        for group in self.pairs.iter().map(|pair| &pair[..]).chain(unpaired) {
            let (mut rings, mut between) = ([[Lingering::new(self.framing.hop()); THIRDS]; 2], Vec::new());
            group.iter().for_each(|mic| piece.mics[mic.index()].clear());
            for start in (0..PIECE_FRAMES).map(|frame| frame * hop) {
                for ((mic, spectrum), rings) in group.iter().zip(&mut winds).zip(&mut rings) {
                    let Separated { wind, programme: heard } = &sounds[mic.index()];
                    let (wind, heard) = (&wind[start..][..2 * hop], heard.get(start..start + 2 * hop));
                    let clipped = clips(wind, heard);
                    transform.of(wind, spectrum);
                    heard.inspect(|heard| transform.of(heard, &mut programme));
                    let thirds = self.powers(self.products(spectrum, &programme), rings);
                    piece.mics[mic.index()].push(Frame { thirds, clipped });
                }
                between.extend((group.len() == 2).then(|| self.products(&winds[0], &winds[1])));
            }
            piece.pairs.extend((group.len() == 2).then_some(between));
        }
        Ok(piece)
    }

    fn products(&self, first: &[Complex32], second: &[Complex32]) -> [Products; THIRDS] {
        let mut products = [Products::default(); THIRDS];
        vectorised(
            #[inline(always)]
            || {
                for (products, run) in products.iter_mut().zip(&self.runs) {
                    *products = run.products(first, second);
                }
            },
        );
        products
    }

    fn powers(&self, products: [Products; THIRDS], rings: &mut [Lingering; THIRDS]) -> [Powers; THIRDS] {
        let mut thirds = [Powers::default(); THIRDS];
        for (third, run) in self.runs.iter().enumerate() {
            let Products { first: residual, second: programme, cross } = products[third];
            // One factor on the programme follows the air. By chance it takes a known share of the wind too.
            let unexplained = products[third].unexplained() / (1.0 - Products::BINS_PER_VALUE / run.width);
            let most = if run.width >= FOLLOWED_BINS { programme } else { 0.0 };
            let moved = (residual - unexplained).min(most).max(-most);
            let lingering = rings[third].next(programme);
            thirds[third] =
                Powers { left: residual - moved, moved, programme, lingering, twins_own: -cross.re };
        }
        thirds
    }
}

/// Whether the sound that these two make up reaches full scale.
fn clips(wind: &[f32], programme: Option<&[f32]>) -> bool {
    let (other, share) = programme.map_or((wind, 0.0), |programme| (programme, 1.0));
    vectorised(
        #[inline(always)]
        || {
            let mut count = 0;
            for (a, b) in wind.iter().zip(other) {
                count += u32::from((a + share * b).abs() >= CLIP_LEVEL);
            }
            count > 0
        },
    )
}
