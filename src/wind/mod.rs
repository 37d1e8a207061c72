//! Wind readings.
