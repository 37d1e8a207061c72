//! Motion plans.
