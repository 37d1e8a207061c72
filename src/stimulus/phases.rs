//! Whether the channels of a file would cancel in a mix, as those of a miswired cable do.

/// A file may be joined from several takes, so it is judged in blocks of so many frames.
const BLOCK_FRAMES: usize = 1 << 15;
/// Unrelated channels keep all of their summed power in a mix. With less than this share, they cancel.
const LEAST_MIXED_SHARE: f64 = 0.25;
/// Wide stereo may cancel for a moment, but not for this share of its energy.
const MOST_CANCELLED_SHARE: f64 = 0.1;

#[derive(Default)]
pub(super) struct Phases {
    /// The block's sum and sum of squares, for each channel and last for their sum.
    sums: Vec<[f64; 2]>,
    frames: usize,
    /// Of each channel in the blocks before, without its offset from zero.
    energies: Vec<f64>,
    cancelled: f64,
}

impl Phases {
    pub fn add(&mut self, frame: &[f32]) {
        self.sums.resize(frame.len() + 1, [0.0; 2]);
        let samples = frame.iter().copied().chain([frame.iter().sum()]).map(f64::from);
        for ([sum, squares], sample) in self.sums.iter_mut().zip(samples) {
            (*sum, *squares) = (*sum + sample, *squares + sample * sample);
        }
        self.frames += 1;
        if self.frames == BLOCK_FRAMES {
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        let frames = std::mem::take(&mut self.frames) as f64;
        let mut block =
            Vec::from_iter(self.sums.drain(..).map(|[sum, squares]| squares - sum * sum / frames));
        let Some(mixed) = block.pop() else { return };
        let all: f64 = block.iter().sum();
        self.cancelled += if mixed < LEAST_MIXED_SHARE * all { all } else { 0.0 };
        self.energies.resize(block.len(), 0.0);
        self.energies.iter_mut().zip(block).for_each(|(energy, more)| *energy += more);
    }

    /// The index of the loudest channel; none if a mix keeps the sound.
    pub fn loudest_if_cancelling(mut self) -> Option<usize> {
        self.end_block();
        let loudest = self.energies.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?.0;
        (self.cancelled > MOST_CANCELLED_SHARE * self.energies.iter().sum::<f64>().abs()).then_some(loudest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn antiphase_shows_under_an_offset_and_in_a_part_of_the_file() {
        let judge = |offset: f32, turns_at: usize| {
            let mut phases = Phases::default();
            for (frame, sample) in (0..200_000).map(|frame| (frame, 0.01 * (frame as f32 * 0.1).sin())) {
                phases.add(&[sample + offset, if frame < turns_at { 1.1 } else { -1.1 } * sample + offset]);
            }
            phases.loudest_if_cancelling()
        };
        assert_eq!([judge(0.1, 0), judge(0.0, 120_000), judge(0.1, usize::MAX)], [Some(1), Some(1), None]);
    }
}
