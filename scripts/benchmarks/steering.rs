//! Compares the motion plans on simulated wind.

fn main() {}
