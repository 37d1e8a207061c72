//! The session's verdict.
