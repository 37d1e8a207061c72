//! Aligning sessions and plain files, and testing clocks.

mod files;
mod scene;
mod sessions;
