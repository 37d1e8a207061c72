//! Wind detectors.
