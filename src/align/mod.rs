//! Puts all recordings of a session on one timeline.
