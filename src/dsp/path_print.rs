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
        let both: Vec<(SharedBin, SharedBin)> =
            self.0.iter().zip(&other.0).filter_map(|(own, other)| own.zip(*other)).collect();
        if both.len() < FEWEST_BINS {
            return Likeness::Unknown;
        }
        let turns: Complex32 = both.iter().map(|(own, other)| own.phase * other.phase.conj()).sum();
        let louder = median(both.iter().map(|(own, other)| f64::from(own.gains[0] / other.gains[1])));
        let fainter = median(both.iter().map(|(own, other)| f64::from(other.gains[0] / own.gains[1])));
        let is_as_loud = louder.into_iter().chain(fainter).all(|ratio| ratio < OTHER_GAIN);
        if std::env::var("WD").is_ok() { eprintln!("  like n={} ph={:.3} g={:.2?} {:.2?}", both.len(), turns.norm() / both.len() as f32, louder, fainter); } //DBG
        if is_as_loud && turns.norm() > SAME_PHASES * both.len() as f32 {
            Likeness::Same
        } else {
            Likeness::Different
        }
    }
}
