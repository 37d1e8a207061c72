//! The dataset_card.
