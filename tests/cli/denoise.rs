//! Tests of denoise.
