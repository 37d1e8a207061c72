//! Weighing the evidence on each jump in the delay.
//!
//! Across a jump one recording is short of frames and the other is long. The short one may have lost
//! them, the long one may have gained them, or the sound may have taken another path.

use crate::align::drift::{FARTHEST_PATH, NEAR_PATH, REMEMBERED_RUNS, SWAY, is_same_delay};
use crate::dsp::{Estimate, Likeness};
use crate::units::Seconds;

/// A brisk walk straight from one microphone to the other, as a share of the speed of sound.
const FASTEST_MOVE: f64 = 3.0 / 343.0;
/// However long it took, a source whose path has changed by this much does not sound the same.
const FARTHEST_UNNOTICED: Seconds = Seconds(0.015);
/// Nobody gets to another place in so short a time.
const AT_ONCE: Seconds = Seconds(0.2);
/// So many jumps to and fro between two delays are a conversation, not two recorders losing in turn.
const TURNS: usize = 4;
/// A talker comes back to about the same place.
const RETURN_SHARE: f64 = 0.05;

/// All that was seen of one jump.
#[derive(Clone, Copy, Debug)]
pub struct Testimony {
    /// In seconds.
    pub size: Estimate,
    /// Recorders lose whole frames.
    pub is_whole: bool,
    /// Of the paths before and after. A loss leaves the echoes and the levels as they were.
    pub likeness: Likeness,
    /// Whether the path has echoes to tell it by, and they are just as they were.
    pub keeps_its_echoes: bool,
    /// Whether the delay passed through the values in between, as only a moving source's does.
    pub glides: bool,
    /// The time in which the sound kept neither delay, and so the source could have moved.
    pub took: Seconds,
    pub splice: Splice,
    /// Whether the long recording holds silence or a repeat of just this length.
    pub has_filler: bool,
    pub bursts: Bursts,
}

/// Whether the short recording's waveform breaks where the long one's does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splice {
    Once,
    Often,
    Unseen,
}

/// What the bursts around a jump say of the short recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bursts {
    /// They came early by as much.
    Early,
    /// They came on time, so it lost nothing.
    OnTime,
    /// Nothing, but the source is the rig's speaker, which stays where it is.
    Silent,
    NotPlayed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Lost,
    Gained,
    Moved,
    /// Another source took over, too far off to be sure that nothing else happened.
    OtherSource,
    Unknown,
}

impl Testimony {
    fn exceeds(&self, size: Seconds) -> bool {
        self.size.value.abs() > size.0
    }

    /// The edit of which a recorder's own audio bears the mark.
    fn proof(&self) -> Option<Cause> {
        let (is_far, differs) = (self.exceeds(NEAR_PATH), self.likeness == Likeness::Different);
        match self {
            Self { glides: true, .. } => None,
            // When one talker cuts in on another, one recorder hears a hole and the other a click.
            _ if differs && !self.exceeds(FARTHEST_PATH) => {
                let is_spliced = is_far && self.splice == Splice::Once;
                (is_spliced && self.bursts == Bursts::Early).then_some(Cause::Lost)
            }
            Self { has_filler: true, .. } if is_far && self.bursts != Bursts::Early => Some(Cause::Gained),
            Self { splice: Splice::Once, .. } => Some(Cause::Lost),
            Self { bursts: Bursts::OnTime, .. } if is_far => Some(Cause::Gained),
            Self { bursts: Bursts::Early, .. } if is_far || self.is_whole => Some(Cause::Lost),
            _ => None,
        }
    }

    /// Whether no change of path explains it, though nothing proves an edit.
    fn is_beyond_a_move(&self) -> bool {
        let reach = Seconds((FASTEST_MOVE * self.took.0).clamp(NEAR_PATH.0, FARTHEST_UNNOTICED.0));
        match self.bursts {
            Bursts::OnTime => false,
            Bursts::NotPlayed => {
                // In the open air, another talker may sound no different, but does not take over at once.
                let is_plain = match (self.keeps_its_echoes, self.took < AT_ONCE) {
                    (true, true) => true,
                    (false, false) => self.exceeds(FARTHEST_UNNOTICED),
                    _ => self.exceeds(reach),
                };
                is_plain && self.is_whole && self.likeness == Likeness::Same
            }
            Bursts::Early | Bursts::Silent => self.is_whole || self.exceeds(NEAR_PATH),
        }
    }

    /// `edit` is what it is taken for if it is an edit of which neither recording bears the mark.
    fn cause(&self, is_undone: bool, is_a_turn: bool, edit: Cause) -> Cause {
        let acoustic = if self.splice == Splice::Once && !is_a_turn { Cause::Unknown } else { Cause::Moved };
        let differs = is_a_turn || self.likeness == Likeness::Different;
        match self.proof() {
            None if differs && is_undone && self.bursts == Bursts::NotPlayed && self.exceeds(NEAR_PATH) => {
                Cause::OtherSource
            }
            proof if self.exceeds(FARTHEST_PATH) => proof.unwrap_or(edit),
            Some(proof) if !is_undone => proof,
            _ if self.glides => acoustic,
            _ if differs && self.exceeds(NEAR_PATH) => Cause::OtherSource,
            _ if differs || self.bursts == Bursts::OnTime => acoustic,
            _ if !is_undone && self.is_beyond_a_move() => edit,
            _ if !self.is_whole && !self.exceeds(SWAY) => acoustic,
            // In a ringing room, the prints of two talkers have too little in common to differ.
            _ if self.likeness == Likeness::Unknown
                && self.bursts == Bursts::NotPlayed
                && self.exceeds(NEAR_PATH) =>
            {
                Cause::OtherSource
            }
            _ => Cause::Unknown,
        }
    }
}

/// The cause of each jump, given all of them in order.
pub fn causes(jumps: &[Testimony]) -> Vec<Cause> {
    let is_proven = |index: usize| jumps[index].proof() == Some(Cause::Lost);
    let is_a_conversation = |first: usize| {
        let take_turns = |jumps: &[Testimony]| jumps.windows(2).all(|pair| partner(pair, 0).is_some());
        jumps.get(first..first + TURNS).is_some_and(take_turns) && !(first..first + TURNS).any(is_proven)
    };
    // Recorders lose far more often than they gain, but one that has gained does so at every join.
    let gains = [false, true].map(|is_later| {
        let alike = jumps.iter().filter(|jump| (jump.size.value > 0.0) == is_later);
        let count = |cause| alike.clone().filter(|jump| jump.proof() == Some(cause)).count();
        count(Cause::Gained) > count(Cause::Lost)
    });
    let cause = |(index, jump): (usize, &Testimony)| {
        // An old delay that comes back is a source's, unless both jumps are proven losses.
        let is_undone = partner(jumps, index).is_some_and(|other| !(is_proven(index) && is_proven(other)));
        let is_gain = gains[usize::from(jump.size.value > 0.0)] && jump.exceeds(NEAR_PATH);
        let is_a_turn = (index.saturating_sub(TURNS - 1)..=index).any(is_a_conversation);
        jump.cause(is_undone, is_a_turn, if is_gain { Cause::Gained } else { Cause::Lost })
    };
    jumps.iter().enumerate().map(cause).collect()
}

/// The nearest jump that undoes the one at `index`, by itself or with those between them.
fn partner(jumps: &[Testimony], index: usize) -> Option<usize> {
    let cancel = |sizes: &mut dyn Iterator<Item = &Testimony>| {
        let (sum, variance) =
            sizes.fold((0.0, 0.0), |sums, own| (sums.0 + own.size.value, sums.1 + own.size.error.powi(2)));
        let left = (sum.abs() - RETURN_SHARE * jumps[index].size.value.abs()).max(0.0);
        is_same_delay(Estimate { value: left, error: f64::sqrt(variance) })
    };
    let near = (1..=REMEMBERED_RUNS).flat_map(|apart| [index.checked_sub(apart), Some(index + apart)]);
    let is_opposite = |other: &usize| {
        jumps.get(*other).is_some_and(|other| other.size.value * jumps[index].size.value < 0.0)
    };
    near.flatten().filter(is_opposite).find(|&other| {
        cancel(&mut [&jumps[index], &jumps[other]].into_iter())
            || cancel(&mut jumps[index.min(other)..=index.max(other)].iter())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clean jump in a pause of plain recordings, of which nothing else was seen.
    fn jump(samples: f64) -> Testimony {
        Testimony {
            size: Estimate { value: samples / 48_000.0, error: 1e-6 },
            is_whole: true,
            likeness: Likeness::Same,
            keeps_its_echoes: false,
            glides: false,
            took: Seconds(0.3),
            splice: Splice::Unseen,
            has_filler: false,
            bursts: Bursts::NotPlayed,
        }
    }

    #[test]
    fn a_jump_that_a_step_aside_could_make_is_a_loss_only_with_a_splice_or_a_fixed_speaker() {
        let small = jump(-64.0);
        assert_eq!(causes(&[small]), [Cause::Unknown]);
        assert_eq!(causes(&[Testimony { splice: Splice::Once, ..small }]), [Cause::Lost]);
        assert_eq!(causes(&[Testimony { bursts: Bursts::Silent, ..small }]), [Cause::Lost]);
        assert_eq!(causes(&[Testimony { bursts: Bursts::OnTime, ..small }]), [Cause::Moved]);
        assert_eq!(causes(&[Testimony { bursts: Bursts::Early, glides: true, ..small }]), [Cause::Moved]);
        assert_eq!(causes(&[jump(-600.0)]), [Cause::Unknown]);
        assert_eq!(causes(&[Testimony { took: Seconds(0.09), ..jump(-600.0) }]), [Cause::Lost]);
        assert_eq!(causes(&[jump(-1024.0)]), [Cause::Lost]);
    }

    #[test]
    fn a_delay_that_comes_back_is_two_losses_only_if_both_are_proven() {
        let spliced = |samples| Testimony { splice: Splice::Once, ..jump(samples) };
        assert_eq!(causes(&[spliced(-512.0), spliced(512.0)]), [Cause::Lost; 2]);
        assert_eq!(causes(&[spliced(-512.0), jump(512.0)]), [Cause::Unknown; 2]);
        assert_eq!(causes(&[jump(-19_200.0), jump(19_200.0)]), [Cause::Lost; 2]);
    }

    #[test]
    fn a_sudden_jump_that_leaves_the_echoes_alone_is_a_loss() {
        let sudden = Testimony { keeps_its_echoes: true, took: Seconds(0.09), ..jump(-64.0) };
        assert_eq!(causes(&[sudden]), [Cause::Lost]);
        assert_eq!(causes(&[Testimony { took: Seconds(1.0), ..sudden }]), [Cause::Unknown]);
    }

    #[test]
    fn a_jump_between_paths_that_cannot_be_compared_is_no_loss() {
        assert_eq!(
            causes(&[Testimony { likeness: Likeness::Unknown, ..jump(-1024.0) }]),
            [Cause::OtherSource]
        );
        let far = |samples| Testimony { likeness: Likeness::Different, ..jump(samples) };
        assert_eq!(causes(&[far(-6000.0), far(6000.0)]), [Cause::OtherSource; 2]);
        assert_eq!(causes(&[far(-6000.0)]), [Cause::Lost]);
    }

    #[test]
    fn a_delay_that_keeps_coming_back_is_a_conversation() {
        assert_eq!(causes(&[68.0, -68.0, 68.0, -68.0].map(jump)), [Cause::Moved; 4]);
    }

    #[test]
    fn a_recorder_that_gained_at_one_join_is_charged_with_the_next() {
        assert_eq!(
            causes(&[Testimony { has_filler: true, ..jump(1500.0) }, jump(1800.0)]),
            [Cause::Gained; 2]
        );
    }
}
