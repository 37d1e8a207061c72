//! Measurements between two recordings, kept in a form that survives the finding of losses.

use super::fit::DriftFit;
use crate::align::delay::DelayPoint;
use crate::align::recording::{FilePosition, PaddedAudio};
use crate::session::Evidence;
use crate::units::{Seconds, Span};

/// Points by their places in the files.
pub struct MeasuredDelays {
    delays: Vec<(FilePosition, FilePosition, DelayPoint)>,
    pace: f64,
    /// The error that all of them share.
    pub offset_error: Seconds,
}

impl MeasuredDelays {
    pub fn new(
        points: &[DelayPoint],
        first: &PaddedAudio,
        second: &PaddedAudio,
        pace: f64,
        offset_error: Seconds,
    ) -> Self {
        let whole = points.iter().filter(|point| is_whole(point, first, second));
        let delays =
            whole.map(|&point| (first.position_at(point.first), second.position_at(point.second), point));
        Self { delays: delays.collect(), pace, offset_error }
    }

    /// All of the points on the recordings as they now are, believed or not.
    pub fn points(&self, first: &PaddedAudio, second: &PaddedAudio) -> impl Iterator<Item = DelayPoint> {
        self.delays.iter().map(|&(a, b, point)| DelayPoint {
            first: first.time_of(a),
            second: second.time_of(b),
            ..point
        })
    }

    /// The fit on the recordings as they now are.
    pub fn fit(&self, first: &PaddedAudio, second: &PaddedAudio) -> DriftFit {
        let timed = self.points(first, second);
        // A card that was opened again starts at a new phase, so its jump is no whole number of frames.
        let is_broken = |before: &DelayPoint, after: &DelayPoint| {
            let reopened = |audio: &PaddedAudio, span| {
                audio.loosest_loss_in(span).is_some_and(|(_, loss)| loss.evidence == Evidence::Reopened)
            };
            reopened(first, Span::new(before.first, after.first))
                || reopened(second, Span::new(before.second, after.second))
        };
        DriftFit::new(timed.filter(|point| is_whole(point, first, second)).collect(), self.pace, is_broken)
    }
}

fn is_whole(point: &DelayPoint, first: &PaddedAudio, second: &PaddedAudio) -> bool {
    first.is_whole(point.block(point.first)) && second.is_whole(point.block(point.second))
}
