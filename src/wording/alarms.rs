//! What the operator is told during a trip.
