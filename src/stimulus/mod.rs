//! What the speaker plays.
