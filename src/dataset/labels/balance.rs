//! The `balanced` subset: in each split, as many calm as windy frames, and as many from each
//! microphone of each session.

use crate::dataset::labels::RowLabel;
use crate::dataset::split::{Split, draw};
use crate::dsp::median;
use crate::profile::Seed;

/// A microphone with less than this share of the median supply gives what it has. If it set the
/// quota, one sheltered microphone or one calm day would leave almost nothing of all the others.
const SCARCE_SHARE: f64 = 0.25;

/// Rows by microphone, split and class (calm, windy).
#[derive(Clone, Debug, PartialEq)]
pub struct Cells(pub Vec<[[u64; 2]; 3]>);

impl Cells {
    pub fn new(mics: usize) -> Self {
        Self(vec![[[0; 2]; 3]; mics])
    }

    pub fn count(&mut self, verdicts: &[RowLabel]) {
        for frame in verdicts.chunks(self.0.len()) {
            for (cells, verdict) in self.0.iter_mut().zip(frame) {
                if let RowLabel::Labelled { windy, split: Some(split) } = *verdict {
                    cells[split as usize][usize::from(windy)] += 1;
                }
            }
        }
    }
}

/// How many rows of each class a microphone of a session gives to each split.
pub fn quotas<'a>(sessions: impl Iterator<Item = &'a Cells> + Clone) -> [u64; 3] {
    Split::ALL.map(|split| {
        let supplies = (sessions.clone().flat_map(|cells| &cells.0))
            .map(|mic| mic[split as usize][0].min(mic[split as usize][1]))
            .filter(|&supply| supply > 0);
        let usual = median(supplies.clone().map(|supply| supply as f64)).unwrap_or(0.0);
        supplies.filter(|&supply| supply as f64 >= SCARCE_SHARE * usual).min().unwrap_or(0)
    })
}

/// Picks one session's rows at even steps, since neighbouring frames are much alike.
pub struct Balancer<'a> {
    totals: &'a Cells,
    quotas: [u64; 3],
    /// Where in its first step each microphone's first pick falls.
    phases: Vec<f64>,
}

impl<'a> Balancer<'a> {
    pub fn new(totals: &'a Cells, quotas: [u64; 3], seed: Seed) -> Self {
        let phases = (0..totals.0.len()).map(|mic| draw(seed, format_args!("balance {mic}"))).collect();
        Self { totals, quotas, phases }
    }

    /// Which rows of a stretch are picked, given the counts of the rows `before` it.
    pub fn pick(&self, verdicts: &[RowLabel], before: &Cells) -> Vec<bool> {
        let mut seen = before.clone();
        let pick = |(verdict, mic): (&RowLabel, usize)| {
            let RowLabel::Labelled { windy, split: Some(split) } = *verdict else { return false };
            let (classes, class) = (self.totals.0[mic][split as usize], usize::from(windy));
            let (wanted, total) =
                (self.quotas[split as usize].min(classes[0]).min(classes[1]), classes[class]);
            let rank = &mut seen.0[mic][split as usize][class];
            *rank += 1;
            // The remainder wraps `wanted` times in `total` steps.
            (*rank * wanted + (self.phases[mic] * total as f64) as u64) % total < wanted
        };
        verdicts.iter().zip((0..self.phases.len()).cycle()).map(pick).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(50))]
        #[test]
        fn exactly_the_quota_is_picked_wherever_stretches_end(
            labels in prop::collection::vec(prop::bool::weighted(0.8), 600), cut in 0usize..300, seed: u64,
        ) {
            let verdicts: Vec<_> = labels.iter().map(|&windy| RowLabel::Labelled { windy, split: Some(Split::Test) }).collect();
            let (mut totals, mut before, mut picked) = (Cells::new(2), Cells::new(2), Cells::new(2));
            totals.count(&verdicts);
            let quotas = quotas([&totals].into_iter());
            for stretch in [&verdicts[..2 * cut], &verdicts[2 * cut..]] {
                let picks = Balancer::new(&totals, quotas, Seed(seed)).pick(stretch, &before);
                let unless_picked = RowLabel::Labelled { windy: false, split: None };
                let kept: Vec<_> = stretch.iter().zip(picks).map(|(&one, pick)| if pick { one } else { unless_picked }).collect();
                picked.count(&kept);
                before.count(stretch);
            }
            prop_assert!(quotas[2] > 0);
            prop_assert_eq!(picked.0, vec![[[0; 2], [0; 2], [quotas[2]; 2]]; 2]);
        }
    }

    #[test]
    fn a_microphone_that_was_hardly_ever_windy_does_not_set_the_quota() {
        let cells =
            Cells([[900, 1000], [800, 700], [1500, 3], [1500, 0]].map(|classes| [classes; 3]).to_vec());
        assert_eq!(quotas([&cells].into_iter()), [700; 3]);
    }
}
