//! Aligning sessions and plain files, and testing clocks.

mod files;
mod onsets;
mod paths;
mod scene;
mod sessions;
