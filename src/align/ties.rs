//! Measurements between two tapes, kept in a form that survives the finding of losses.

use super::fit::Fit;
use super::tape::{FilePosition, Tape};
use super::tracker::Point;
use crate::session::Evidence;
use crate::units::{Seconds, Span};

/// Points by their places in the files.
pub(super) struct Ties {
    ties: Vec<(FilePosition, FilePosition, Point)>,
    pace: f64,
    /// The error that all of them share.
    pub offset_error: Seconds,
}

impl Ties {
    pub fn new(points: &[Point], first: &Tape, second: &Tape, pace: f64, offset_error: Seconds) -> Self {
        let whole = points.iter().filter(|point| is_whole(point, first, second));
        let ties =
            whole.map(|&point| (first.position_at(point.first), second.position_at(point.second), point));
        Self { ties: ties.collect(), pace, offset_error }
    }

    /// All of the points on the tapes as they now are, believed or not.
    pub fn points(&self, first: &Tape, second: &Tape) -> impl Iterator<Item = Point> {
        self.ties.iter().map(|&(a, b, point)| Point {
            first: first.time_of(a),
            second: second.time_of(b),
            ..point
        })
    }

    /// The fit on the tapes as they now are.
    pub fn fit(&self, first: &Tape, second: &Tape) -> Fit {
        let timed = self.points(first, second);
        // A card that was opened again starts at a new phase, so its jump is no whole number of frames.
        let is_broken = |before: &Point, after: &Point| {
            let reopened = |tape: &Tape, span| {
                tape.loosest_loss_in(span).is_some_and(|(_, loss)| loss.evidence == Evidence::Reopened)
            };
            reopened(first, Span::new(before.first, after.first))
                || reopened(second, Span::new(before.second, after.second))
        };
        Fit::new(timed.filter(|point| is_whole(point, first, second)).collect(), self.pace, is_broken)
    }
}

fn is_whole(point: &Point, first: &Tape, second: &Tape) -> bool {
    first.is_whole(point.block(point.first)) && second.is_whole(point.block(point.second))
}
