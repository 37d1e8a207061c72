//! The session's verify.
