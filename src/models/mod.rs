//! Wind detectors, their scores, and the hidden Markov model of which microphones are windy.
//!
//! All but the trees are those of Honkakunnas, *Characterizing and Detecting Wind Noise in Audio
//! Recordings* (Tampere University, 2021); `docs/detectors.md` has the definitions.

pub mod detect;
mod evaluate;
pub mod hmm;
mod judge;
mod labelled;
mod logistic;
mod metrics;
mod mixture;
mod model;
mod published;
mod samples;
mod train;
mod trained_audio;
mod trees;

pub use evaluate::{Candidate, Evaluation, Group, Question, evaluate};
pub use labelled::Labelled;
pub use logistic::{FeatureTest, Logistic};
pub use metrics::{Confusion, OperatingPoint, Probability};
pub use mixture::{Component, Mixture};
pub use model::{Detector, Kind, Model, TrainingData};
pub use train::{FittedModel, Start, TrainOptions, train};
pub use trained_audio::TrainedAudio;
pub use trees::{FeatureGain, Tree, Trees};
