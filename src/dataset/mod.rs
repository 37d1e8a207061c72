//! Labelled frame tables.
