//! Trips in simulated time.
