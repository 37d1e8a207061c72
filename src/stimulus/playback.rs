//! The programme and the bursts, joined into the signal that is played.

use anyhow::{Result, ensure};

use super::{BURST_FRAMES, BurstNumber, Programme, Schedule};
use crate::units::{Dbfs, Frames, SampleRate, Seconds};

const BURST: u64 = BURST_FRAMES as u64;
/// Room for the opening and the closing burst.
const MIN_LENGTH: Seconds = Seconds(2.0);
const MAX_LENGTH: Seconds = Seconds(30.0 * 24.0 * 3600.0);

/// A burst's first frame has been handed out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cue {
    pub number: BurstNumber,
    /// Where it starts in the playback.
    pub position: Frames,
}

/// The mono 48 kHz signal of one trip. The programme runs on beneath the bursts that replace it.
///
/// It allocates at each burst, so it belongs on a thread that feeds the audio callback's ring.
pub struct Player {
    programme: Programme,
    schedule: Schedule,
    amplitude: f32,
    position: u64,
    closing_at: Option<u64>,
    burst: Vec<f32>,
}

impl Player {
    /// A playback that lasts `length`, closing burst included, or else until [`Self::close`].
    pub fn new(
        programme: Programme,
        schedule: Schedule,
        level: Dbfs,
        length: Option<Seconds>,
    ) -> Result<Self> {
        if let Some(length) = length {
            ensure!(
                (MIN_LENGTH..=MAX_LENGTH).contains(&length),
                "the duration is {length}; give at least 2 s, for the opening and closing bursts, and at most 30 days"
            );
        }
        let closing_at = length.map(|length| SampleRate::STANDARD.frames(length).0 - BURST);
        Ok(Self {
            programme,
            schedule,
            amplitude: level.amplitude() as f32,
            position: 0,
            closing_at,
            burst: Vec::new(),
        })
    }

    /// How much has been handed out.
    pub fn position(&self) -> Frames {
        Frames(self.position)
    }

    /// The whole length, once the closing burst has its place.
    pub fn length(&self) -> Option<Frames> {
        self.closing_at.map(|start| Frames(start + BURST))
    }

    /// Brings the closing burst forward to now, or to the end of the burst that is playing.
    pub fn close(&mut self) {
        let now = self.position.max(BURST);
        let soonest =
            self.burst_at(now).filter(|cue| cue.position.0 < now).map_or(now, |cue| cue.position.0 + BURST);
        self.closing_at = Some(self.closing_at.map_or(soonest, |planned| planned.min(soonest)));
    }

    /// Writes the next frames and returns how many: fewer than `out` holds only at the end.
    /// `on_cue` hears of each burst that starts in them.
    pub fn fill(&mut self, out: &mut [f32], mut on_cue: impl FnMut(Cue)) -> usize {
        let left = self.length().map_or(u64::MAX, |length| length.0 - self.position);
        let count = left.min(out.len() as u64) as usize;
        let mut rest = &mut out[..count];
        while !rest.is_empty() {
            let cue = self.burst_at(self.position);
            let until = cue.map_or_else(|| self.next_possible_burst(), |cue| cue.position.0 + BURST);
            let (run, later) = rest.split_at_mut((until - self.position).min(rest.len() as u64) as usize);
            if let Some(cue) = cue {
                let offset = (self.position - cue.position.0) as usize;
                if offset == 0 {
                    self.burst = self.schedule.burst(cue.number);
                    on_cue(cue);
                }
                run.iter_mut()
                    .zip(&self.burst[offset..])
                    .for_each(|(out, x)| *out = (x * self.amplitude).clamp(-1.0, 1.0));
            } else {
                self.programme.read_looped(Frames(self.position), run);
            }
            self.position += run.len() as u64;
            rest = later;
        }
        count
    }

    fn burst_at(&self, position: u64) -> Option<Cue> {
        let closing_at = self.closing_at.unwrap_or(u64::MAX);
        if position >= closing_at {
            return Some(Cue { number: BurstNumber::CLOSING, position: Frames(closing_at) });
        }
        let number = position / self.schedule.every.0;
        let start = number * self.schedule.every.0;
        let plays = position < start + BURST && start + BURST <= closing_at;
        plays.then_some(Cue { number: BurstNumber(number as u32), position: Frames(start) })
    }

    fn next_possible_burst(&self) -> u64 {
        (self.position + 1).next_multiple_of(self.schedule.every.0).min(self.closing_at.unwrap_or(u64::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Seed;

    fn player(length: Option<f64>) -> Player {
        let schedule = Schedule { seed: Seed(7), every: Frames(5 * BURST) };
        Player::new(Programme::generated(Dbfs(-26.0)), schedule, Dbfs(-26.0), length.map(Seconds)).unwrap()
    }

    fn play(player: &mut Player, frames: usize, block: usize) -> (Vec<f32>, Vec<(u32, u64)>) {
        let (mut sound, mut cues) = (vec![0.0; frames], Vec::new());
        let played = sound
            .chunks_mut(block)
            .map(|block| player.fill(block, |cue| cues.push((cue.number.0, cue.position.0))))
            .sum();
        sound.truncate(played);
        (sound, cues)
    }

    #[test]
    fn the_closing_burst_replaces_one_that_it_would_overlap() {
        let (sound, cues) = play(&mut player(Some(11.5)), 600_000, 4096);
        assert_eq!(sound.len(), 552_000);
        assert_eq!(cues, [(0, 0), (1, 240_000), (u32::MAX, 504_000)]);
    }

    #[test]
    fn the_signal_does_not_depend_on_the_block_size() {
        assert_eq!(
            play(&mut player(Some(7.0)), 400_000, 777),
            play(&mut player(Some(7.0)), 400_000, 100_000)
        );
    }

    #[test]
    fn stopping_during_a_burst_lets_it_finish_first() {
        let mut player = player(None);
        play(&mut player, 250_000, 1000);
        player.close();
        assert_eq!(play(&mut player, 200_000, 1000).1, [(u32::MAX, 288_000)]);
        assert_eq!(player.position(), Frames(336_000));
    }
}
