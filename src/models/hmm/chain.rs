//! A hidden Markov model with diagonal Gaussian emissions: fitted by counting, decoded by Viterbi.

use serde::Serialize;

use crate::dsp::tally::Moments;

/// The most microphones, and so the most numbers in an observation.
pub const MAX_MICS: usize = 4;
const MAX_STATES: usize = 1 << MAX_MICS;
/// In dB². Keeps a state that was seen once from having an infinite density.
const VARIANCE_FLOOR: f64 = 1e-2;
/// Stands in for a probability of zero while decoding, so that some path always exists.
const UNHEARD_OF: f64 = 1e-12;

/// One frame: which state it is in, and each microphone's N_tot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub state: u8,
    pub levels: [f32; MAX_MICS],
}

/// The model's numbers, by state.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Chain {
    /// Each state's share of the frames.
    pub priors: Vec<f64>,
    /// Rows are the state left, and columns the state entered.
    pub transitions: Vec<Vec<f64>>,
    /// Of each microphone's N_tot, in dB.
    pub means: Vec<Vec<f64>>,
    /// The same in dB².
    pub variances: Vec<Vec<f64>>,
}

/// The windy microphones of each state as bits, in order of how many there are and then of which.
pub fn state_masks(mics: usize) -> Vec<u8> {
    let mut masks: Vec<u8> = (0..1 << mics).collect();
    masks.sort_by_key(|mask| (mask.count_ones(), std::cmp::Reverse(mask.reverse_bits())));
    masks
}

/// What has been seen of some runs of consecutive frames.
pub struct ChainCounts {
    transitions: Vec<Vec<u64>>,
    levels: Vec<Vec<Moments>>,
}

impl ChainCounts {
    pub fn new(mics: usize) -> Self {
        Self {
            transitions: vec![vec![0; 1 << mics]; 1 << mics],
            levels: vec![vec![Moments::default(); mics]; 1 << mics],
        }
    }

    pub fn add(&mut self, run: &[Observation]) {
        run.windows(2)
            .for_each(|pair| self.transitions[usize::from(pair[0].state)][usize::from(pair[1].state)] += 1);
        for frame in run {
            self.levels[usize::from(frame.state)]
                .iter_mut()
                .zip(frame.levels)
                .for_each(|(all, level)| all.add(level.into()));
        }
    }

    /// How many frames each state had.
    pub fn frames(&self) -> Vec<u64> {
        self.levels.iter().map(|levels| levels[0].count).collect()
    }

    /// A state that was never left gets the priors as its row. One that was never seen gets each
    /// microphone's moments from the states in which that microphone is as windy or calm.
    pub fn fit(&self) -> Chain {
        let shares = |counts: &[u64]| {
            let total: u64 = counts.iter().sum();
            (total > 0).then(|| counts.iter().map(|&count| count as f64 / total as f64).collect::<Vec<_>>())
        };
        let (mics, priors) = (self.levels[0].len(), shares(&self.frames()).unwrap_or_default());
        let masks = state_masks(mics);
        let moments = |state: usize, mic: usize| {
            let mut moments = self.levels[state][mic];
            if moments.count == 0 {
                let alike = (0..masks.len()).filter(|&other| (masks[other] ^ masks[state]) >> mic & 1 == 0);
                alike.for_each(|other| moments += self.levels[other][mic]);
            }
            moments
        };
        let table = |of: fn(Moments) -> f64| {
            (0..masks.len()).map(|state| (0..mics).map(|mic| of(moments(state, mic))).collect()).collect()
        };
        Chain {
            transitions: self
                .transitions
                .iter()
                .map(|row| shares(row).unwrap_or_else(|| priors.clone()))
                .collect(),
            means: table(Moments::mean),
            variances: table(|moments| moments.variance().max(VARIANCE_FLOOR)),
            priors,
        }
    }
}

impl Chain {
    /// The likeliest states of consecutive frames, from their levels alone.
    pub(super) fn decode(&self, run: &[Observation]) -> Vec<u8> {
        let states: Vec<usize> = (0..self.priors.len()).filter(|&state| self.priors[state] > 0.0).collect();
        let logarithm = |probability: f64| probability.max(UNHEARD_OF).ln();
        let entering: Vec<Vec<f64>> = states
            .iter()
            .map(|&to| states.iter().map(|&from| logarithm(self.transitions[from][to])).collect())
            .collect();
        let spreads: Vec<f64> =
            self.variances.iter().map(|own| own.iter().map(|variance| variance.ln()).sum()).collect();
        let emission = |state: usize, frame: &Observation| {
            let terms = frame.levels.iter().zip(&self.means[state]).zip(&self.variances[state]);
            -(spreads[state]
                + terms
                    .map(|((&level, mean), variance)| (f64::from(level) - mean).powi(2) / variance)
                    .sum::<f64>())
                / 2.0
        };
        let (mut scores, mut came_from) =
            ([f64::NEG_INFINITY; MAX_STATES], Vec::with_capacity(run.len() * states.len()));
        for (index, frame) in run.iter().enumerate() {
            let before = scores;
            for (place, &state) in states.iter().enumerate() {
                let (from, score) = match index {
                    0 => (0, logarithm(self.priors[state])),
                    _ => best(before.iter().zip(&entering[place]).map(|(score, step)| score + step)),
                };
                scores[place] = score + emission(state, frame);
                came_from.push(from as u8);
            }
        }
        let (mut place, mut path) = (best(scores.into_iter()).0, vec![0; run.len()]);
        for (state, came_from) in path.iter_mut().zip(came_from.chunks(states.len().max(1))).rev() {
            *state = states[place] as u8;
            place = came_from[place].into();
        }
        path
    }
}

fn best(scores: impl Iterator<Item = f64>) -> (usize, f64) {
    scores.enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::distr::weighted::WeightedIndex;
    use rand::{RngExt, SeedableRng};

    /// Tables 5.5 to 5.7 and Figure 5.5 of Honkakunnas (2021), with each rounded row summed to one.
    fn published() -> Chain {
        let shares =
            |row: [u32; 8]| row.map(|part| f64::from(part) / f64::from(row.iter().sum::<u32>())).to_vec();
        let transitions = [
            [518, 308, 70, 20, 25, 42, 9, 9],
            [93, 613, 15, 4, 144, 94, 1, 37],
            [70, 40, 397, 5, 331, 11, 67, 79],
            [144, 135, 36, 225, 9, 306, 90, 54],
            [3, 41, 28, 0, 698, 10, 3, 217],
            [13, 172, 6, 14, 61, 485, 3, 246],
            [15, 3, 83, 10, 35, 29, 388, 437],
            [0, 4, 2, 0, 77, 16, 7, 895],
        ];
        let emissions = [
            ([4.147, -3.733, -8.997], [23.366, 44.253, 53.781]),
            ([54.211, -4.146, -3.969], [2161.958, 64.076, 62.707]),
            ([3.686, 55.602, -8.022], [29.708, 1498.894, 73.647]),
            ([4.534, -2.321, 31.397], [21.387, 44.455, 457.392]),
            ([75.794, 78.957, -3.089], [2595.715, 2456.081, 66.981]),
            ([98.618, -2.366, 33.698], [3873.436, 80.998, 520.167]),
            ([4.262, 71.136, 45.774], [23.45, 1747.739, 1106.274]),
            ([124.53, 106.785, 66.526], [4113.57, 2892.036, 1848.988]),
        ];
        Chain {
            priors: shares([19, 65, 18, 2, 220, 39, 11, 627]),
            transitions: transitions.map(shares).to_vec(),
            means: emissions.map(|state| state.0.to_vec()).to_vec(),
            variances: emissions.map(|state| state.1.to_vec()).to_vec(),
        }
    }

    fn sample(chain: &Chain, frames: usize) -> Vec<Observation> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let rows: Vec<_> = chain.transitions.iter().map(|row| WeightedIndex::new(row).unwrap()).collect();
        let mut state = 7;
        let next = |_| {
            state = random.sample(&rows[state]);
            let mut levels = [0.0; MAX_MICS];
            for (level, (mean, variance)) in
                levels.iter_mut().zip(chain.means[state].iter().zip(&chain.variances[state]))
            {
                *level =
                    (mean + variance.sqrt() * random.sample::<f64, _>(rand_distr::StandardNormal)) as f32;
            }
            Observation { state: state as u8, levels }
        };
        (0..frames).map(next).collect()
    }

    #[test]
    fn samples_of_the_published_model_decode_with_an_accuracy_of_0_944() {
        let frames = sample(&published(), 5 * 56_250);
        let decoded = frames.chunks(56_250).flat_map(|run| published().decode(run));
        let right = decoded.zip(&frames).filter(|(state, frame)| *state == frame.state).count();
        let accuracy = right as f64 / frames.len() as f64;
        assert!((accuracy - 0.944).abs() < 0.002, "{accuracy}");
    }

    #[test]
    fn counting_recovers_the_model_that_was_sampled() {
        let (truth, mut counts) = (published(), ChainCounts::new(3));
        counts.add(&sample(&truth, 200_000));
        let fitted = counts.fit();
        assert!(fitted.priors.iter().zip(&truth.priors).all(|(a, b)| (a - b).abs() < 0.01));
        assert!((fitted.transitions[4][7] - 0.217).abs() < 0.01 && (fitted.means[4][1] - 78.957).abs() < 1.0);
    }

    #[test]
    fn states_go_by_number_of_windy_microphones_and_then_by_microphone() {
        assert_eq!(state_masks(3), [0, 1, 2, 4, 3, 5, 6, 7]);
        assert_eq!(state_masks(4)[5..11], [0b0011, 0b0101, 0b1001, 0b0110, 0b1010, 0b1100]);
    }

    #[test]
    fn no_transition_crosses_a_break_and_unseen_states_stay_finite() {
        let (frame, mut counts) =
            (|state| Observation { state, levels: [state.into(); 4] }, ChainCounts::new(2));
        counts.add(&[frame(0); 3]);
        counts.add(&[frame(3)]);
        let chain = counts.fit();
        assert_eq!(chain.transitions[0], [1.0, 0.0, 0.0, 0.0]);
        assert_eq!((&chain.transitions[1], &chain.means[1]), (&chain.priors, &vec![3.0, 0.0]));
        assert_eq!(chain.decode(&[frame(0), frame(3)]), [0, 3]);
    }
}
