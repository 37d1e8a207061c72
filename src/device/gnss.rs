//! GNSS receivers.
