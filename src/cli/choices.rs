//! The words by which a flag chooses among the library's enums, each with its help.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use windrig::dataset::features::FeatureSet;
use windrig::dataset::{Selection, SplitBy};
use windrig::denoise::{Method, Solver};
use windrig::models::Kind;

/// An enum that a flag can name.
pub trait Choice: Copy + PartialEq + Send + Sync + 'static {
    /// Each value with its word and its help.
    const ALL: &[(Self, &str, &str)];

    fn word(self) -> &'static str {
        Self::ALL.iter().find(|choice| choice.0 == self).map_or("", |choice| choice.1)
    }

    fn parser() -> impl TypedValueParser<Value = Self> {
        let words = Self::ALL.iter().map(|&(_, word, help)| PossibleValue::new(word).help(help));
        PossibleValuesParser::new(words).try_map(|word| {
            Self::ALL.iter().find(|choice| choice.1 == word).map(|choice| choice.0).ok_or("no such choice")
        })
    }
}

impl Choice for Kind {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Trees, "trees", "Boosted decision trees"),
        (Self::Logistic, "logistic", "Logistic regression"),
        (Self::Gmm, "gmm", "A mixture of two Gaussians, fitted without the labels"),
    ];
}

impl Choice for FeatureSet {
    const ALL: &[(Self, &str, &str)] = &[
        (
            Self::Context,
            "context",
            "Level-free features of the seconds around a frame, which tell wind from other rumble; measured from the sound",
        ),
        (
            Self::Robust,
            "robust",
            "Level-free features, which hold up when the wanted sound is louder or quieter",
        ),
        (
            Self::Published,
            "published",
            "The four classic features: zero-crossing rate, RMS, centroid and coherence",
        ),
    ];
}

impl Choice for SplitBy {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Session, "session", "Whole sessions, each by its own id and the seed"),
        (Self::Block, "block", "Long blocks of every session, with a guard between splits"),
    ];
}

impl Choice for Selection {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Train, "train", "The train split"),
        (Self::Validation, "validation", "The validation split"),
        (Self::Test, "test", "The test split"),
        (Self::All, "all", "Every labelled frame, the guards between splits too"),
    ];
}

impl Choice for Solver {
    const ALL: &[(Self, &str, &str)] = &[
        (Self::Admm, "admm", "The alternating direction method of multipliers"),
        (
            Self::Proximal,
            "proximal",
            "Accelerated proximal gradient, 1000 iterations a round, as published; very slow",
        ),
    ];
}

impl Choice for Method {
    const ALL: &[(Self, &str, &str)] = &[
        (
            Self::Adaptive,
            "adaptive",
            "Replaces only what there is evidence to call wind. Needs no dictionary",
        ),
        (Self::Fusion, "fusion", "Joint sparse coding of both microphones, as published"),
        (Self::Acoustic, "acoustic", "Sparse coding of the acoustic microphone alone"),
        (Self::Contact, "contact", "Sparse coding of the contact microphone alone"),
        (Self::Mvdr, "mvdr", "Minimum-variance distortionless beamformer"),
        (Self::MvdrWiener, "mvdr-wiener", "The beamformer, then a Wiener filter"),
        (Self::Colour, "colour", "The contact microphone with its colouring undone"),
    ];
}
