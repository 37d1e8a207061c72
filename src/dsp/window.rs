//! Analysis windows.

use std::f64::consts::TAU;

/// The periodic Hann window, whose half-overlapping copies sum to one.
pub fn hann(size: usize) -> Vec<f32> {
    (0..size).map(|k| (0.5 - 0.5 * (TAU * k as f64 / size as f64).cos()) as f32).collect()
}
