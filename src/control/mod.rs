//! The controller: events in, actions out.
