//! The sessions that go into a dataset, and what is known of each frame without listening to it.

pub mod conditions;
pub mod input;
pub mod recipe;
mod whereabouts;
