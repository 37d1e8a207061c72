//! Whether two stretches of sound took the same way to a pair of microphones.
//!
//! Echoes and distance stamp each source's place on the pair's relative transfer function. Frames
//! that a recorder drops move the delay and leave that stamp as it was.

use realfft::num_complex::Complex32;

use super::median;

/// Fewer bins than this could agree or differ by chance.
const FEWEST_BINS: usize = 24;
/// The phases of one path agree better than this, though noise and the sound's spectrum change.
const SAME_PHASES: f32 = 0.85;
/// Echoes that agree this well are the very same.
const SAME_ECHOES: f32 = 0.95;
/// 1.5 dB, beyond all that noise can have done to the gains.
const OTHER_GAIN: f64 = 1.19;

/// One bin in which the two microphones clearly share their sound.
#[derive(Clone, Copy)]
pub(super) struct SharedBin {
    /// Of size one.
    pub phase: Complex32,
    /// The gain from the first to the second lies between these, whichever of them is noisy.
    pub gains: [f32; 2],
}

/// A relative transfer function with its delay taken out, where it is known.
#[derive(Clone)]
pub struct PathPrint(pub(super) Vec<Option<SharedBin>>);

/// How two [`PathPrint`]s compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Same,
    Different,
    /// They have too few bins in common.
    Unknown,
}

impl PathPrint {
    /// A change of polarity is no change of path.
    pub fn likeness(&self, other: &Self) -> Likeness {
        let Some(both) = self.beside(other) else { return Likeness::Unknown };
        let louder = median(both.iter().map(|(own, other)| f64::from(own.gains[0] / other.gains[1])));
        let fainter = median(both.iter().map(|(own, other)| f64::from(other.gains[0] / own.gains[1])));
        let is_as_loud = louder.into_iter().chain(fainter).all(|ratio| ratio < OTHER_GAIN);
        if is_as_loud && agreement(both.iter().map(turn)) > SAME_PHASES {
            Likeness::Same
        } else {
            Likeness::Different
        }
    }

    /// In the open air all paths look alike, so only echoes show that a source has stayed where it was.
    pub fn has_the_echoes_of(&self, other: &Self) -> bool {
        self.beside(other).is_some_and(|both| {
            agreement(both.iter().map(turn)) > SAME_ECHOES
                && agreement(both.iter().map(|bin| bin.0.phase)) < SAME_PHASES
        })
    }

    /// The bins that both know, if there are enough.
    fn beside(&self, other: &Self) -> Option<Vec<(SharedBin, SharedBin)>> {
        let both: Vec<_> = self.0.iter().zip(&other.0).filter_map(|(own, other)| own.zip(*other)).collect();
        (both.len() >= FEWEST_BINS).then_some(both)
    }
}

fn turn((own, other): &(SharedBin, SharedBin)) -> Complex32 {
    own.phase * other.phase.conj()
}

/// One if all `phases` are the same, and near zero if they are random.
fn agreement(phases: impl ExactSizeIterator<Item = Complex32>) -> f32 {
    let count = phases.len() as f32;
    phases.sum::<Complex32>().norm() / count
}
