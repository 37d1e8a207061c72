//! The session's segments.
