//! Measurements between two recordings, kept in a form that survives the finding of losses.

use super::fit::{DriftFit, Jump};
use super::paths::{JumpKind, Paths};
use super::scales::{NEAR_PATH, SWAY};
use crate::align::delay::DelayPoint;
use crate::align::recording::{FilePosition, PaddedAudio};
use crate::session::Evidence;
use crate::units::{Seconds, Span};

/// Points, and what was made of them, by their places in the files.
pub struct MeasuredDelays {
    delays: Vec<(FilePosition, FilePosition, DelayPoint)>,
    pace: f64,
    /// The error that all of them share.
    pub offset_error: Seconds,
    /// Whether the echoes show that a source changed its place without a jump.
    pub source_roams: bool,
    /// In the first recording, in order: between the points on either side of each jump.
    jumps: Vec<(Span<FilePosition>, JumpKind)>,
    /// In the first recording: sound that the second does not hold where it should.
    unmatched: Vec<Span<FilePosition>>,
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
        Self {
            delays: delays.collect(),
            pace,
            offset_error,
            source_roams: false,
            jumps: Vec::new(),
            unmatched: Vec::new(),
        }
    }

    /// Drops the points within `spans` of the `first` recording.
    pub fn forget(&mut self, first: &PaddedAudio, spans: &[Span]) {
        self.delays.retain(|delay| !spans.iter().any(|span| span.contains(first.time_of(delay.0))));
    }

    /// Keeps what the `jumps` were found to be, and the `unmatched` sound of the `first` recording.
    pub fn note(&mut self, first: &PaddedAudio, jumps: &[(Jump, JumpKind)], unmatched: &[Span]) {
        let place = |span: Span| span.map(|time| first.position_at(time));
        self.jumps = jumps.iter().map(|(jump, kind)| (place(jump.between()), *kind)).collect();
        self.unmatched = unmatched.iter().copied().map(place).collect();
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

    /// The clock and the paths of a `fit` on the recordings as they now are.
    pub fn paths(&self, fit: &DriftFit, first: &PaddedAudio, second: &PaddedAudio) -> Paths {
        let kind_of = |jump: &Jump| {
            // Refitting may move a small jump by a block.
            let near = jump.bracket.map(|time| first.position_at(time));
            let own = jump.between().map(|time| first.position_at(time));
            let noted = |span: Span<FilePosition>| {
                let next = self.jumps.partition_point(|noted| noted.0.end <= span.start);
                self.jumps.get(next).filter(|noted| noted.0.start < span.end).map(|noted| noted.1)
            };
            let is_at_an_edit = !first.is_whole(jump.between())
                || !second.is_whole(Span::new(jump.before.second, jump.after.second));
            let unjudged = if jump.size.0.abs() > NEAR_PATH.0 { JumpKind::Edit } else { JumpKind::Unknown };
            if is_at_an_edit {
                JumpKind::Edit
            } else {
                noted(own).or_else(|| noted(near)).unwrap_or(unjudged)
            }
        };
        let mut paths = Paths::trace(fit, kind_of);
        paths.unvouched.extend(self.unmatched.iter().map(|span| span.map(|place| first.time_of(place))));
        if self.source_roams {
            paths.unseen_move = SWAY;
        }
        paths
    }
}

fn is_whole(point: &DelayPoint, first: &PaddedAudio, second: &PaddedAudio) -> bool {
    first.is_whole(point.block(point.first)) && second.is_whole(point.block(point.second))
}
