//! Stretches of consecutive frames that are alike.

use std::ops::Range;

/// Follows one microphone's frames, each of which is of some kind `T` or of none.
#[derive(Clone, Debug)]
pub struct Runs<T> {
    open: Option<(T, Range<usize>)>,
    bridged: usize,
}

impl<T: PartialEq> Runs<T> {
    /// Runs of one kind that are at most `bridged` frames apart count as one.
    pub fn new(bridged: usize) -> Self {
        Self { open: None, bridged }
    }

    /// Takes a frame of some kind, later than those before. Returns a run that is now known to be over.
    pub fn push(&mut self, frame: usize, kind: T) -> Option<(T, Range<usize>)> {
        match &mut self.open {
            Some((own, frames)) if *own == kind && frame - frames.end <= self.bridged => {
                frames.end = frame + 1;
                None
            }
            open => open.replace((kind, frame..frame + 1)),
        }
    }

    /// The last run.
    pub fn finish(self) -> Option<(T, Range<usize>)> {
        self.open
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_short_gaps_between_like_frames_are_bridged() {
        let mut runs = Runs::new(1);
        let frames = [(0, 'a'), (1, 'a'), (3, 'a'), (6, 'a'), (7, 'b')];
        let mut found: Vec<_> =
            frames.into_iter().filter_map(|(frame, kind)| runs.push(frame, kind)).collect();
        found.extend(runs.finish());
        assert_eq!(found, [('a', 0..4), ('a', 6..7), ('b', 7..8)]);
    }
}
