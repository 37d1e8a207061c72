//! Which runs of points are of one source in one place, going by the print of its path.

use anyhow::Result;
use rayon::prelude::*;

use crate::align::anchors::Comparer;
use crate::align::delay::{BLOCK_FRAMES, DelayPoint};
use crate::align::drift::{DriftFit, IN_STEP, Jump, KeptPoint, REMEMBERED_RUNS, SWAY};
use crate::dsp::{Likeness, PathPrint, median};
use crate::units::{Seconds, Span};

/// A print is taken from so many blocks, the clearest of twice as many at a run's end.
const PRINT_BLOCKS: usize = 4;

struct Run {
    /// Of its start and of its end.
    prints: [PathPrint; 2],
    is_faint: bool,
}

/// The runs of a fit. Jump `n` lies between runs `n` and `n + 1`.
pub struct Sources(Vec<Run>);

impl Sources {
    pub fn of(fit: &DriftFit, comparer: &Comparer) -> Result<Self> {
        let usual = median(fit.kept.iter().map(|kept| kept.point.loudness)).unwrap_or(0.0);
        let print = |points: &[DelayPoint]| {
            let mut points = points.to_vec();
            points.sort_by(|a, b| b.score.total_cmp(&a.score));
            points.truncate(PRINT_BLOCKS);
            // Blocks of both polarities would cancel.
            let alike = points.iter().filter(|point| point.is_inverted == points[0].is_inverted);
            let links = alike.map(|point| point.link(fit.pace).tied_at(point.block(point.first).start));
            comparer.path_print(links, BLOCK_FRAMES)
        };
        let run = |kept: &[KeptPoint]| {
            let points: Vec<DelayPoint> = kept.iter().map(|kept| kept.point).collect();
            // The blocks at the very ends may hold the jumps.
            let inner = if points.len() > 3 { &points[1..points.len() - 1] } else { &points };
            let count = inner.len().min(2 * PRINT_BLOCKS);
            let prints = [print(&inner[..count])?, print(&inner[inner.len() - count..])?];
            Ok(Run { prints, is_faint: DelayPoint::are_faint(&points, usual) })
        };
        let runs: Vec<&[KeptPoint]> = fit.runs().collect();
        Ok(Self(runs.into_par_iter().map(run).collect::<Result<_>>()?))
    }

    /// Whether a source ended a run in another place than it began it, so that its way passes for drift.
    pub fn one_roams(&self) -> bool {
        self.0.iter().any(|run| run.prints[0].likeness(&run.prints[1]) == Likeness::Different)
    }

    /// Whether the echoes after a jump are those before it.
    pub fn keeps_its_echoes(&self, jump: usize) -> bool {
        self.0[jump].prints[1].has_the_echoes_of(&self.0[jump + 1].prints[0])
    }

    /// Of the end of the run `earlier` and the start of the run `later`.
    pub fn likeness(&self, earlier: usize, later: usize) -> Likeness {
        self.0[earlier].prints[1].likeness(&self.0[later].prints[0])
    }

    /// On the first recording: where other sounds came between two runs of one source, whose delay
    /// changed meanwhile. Only without them can that change be seen as the one jump that it is.
    pub fn interruptions(&self, jumps: &[Jump], has_bursts: bool) -> Vec<Span> {
        let least = if has_bursts { Seconds(IN_STEP.0 / 3.0) } else { SWAY };
        let interruption = |later: usize| {
            let is_other = |earlier: usize| match self.likeness(earlier, later) {
                Likeness::Unknown => self.0[earlier].is_faint,
                likeness => likeness == Likeness::Different,
            };
            let earlier = (later.saturating_sub(REMEMBERED_RUNS)..later).rev().find(|&run| !is_other(run))?;
            if earlier + 1 == later || self.likeness(earlier, later) != Likeness::Same {
                return None;
            }
            // A jump within one of the other sources is judged by itself.
            let changes = (earlier..later).filter(|&jump| self.likeness(jump, jump + 1) != Likeness::Same);
            let (change, variance) = changes.fold((0.0, 0.0), |sums, jump| {
                (sums.0 + jumps[jump].size.0, sums.1 + jumps[jump].error.0.powi(2))
            });
            (f64::abs(change) > least.0 + 3.0 * f64::sqrt(variance))
                .then(|| Span::new(jumps[earlier].after.first, jumps[later - 1].after.first))
        };
        // One change shows again from the point of view of each source, and the first is enough.
        let mut spans: Vec<Span> = (2..self.0.len()).filter_map(interruption).collect();
        spans.dedup_by(|next, kept| next.start <= kept.end);
        spans
    }
}
