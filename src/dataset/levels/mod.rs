//! Listening to a session: band levels, features and the separated wind of every frame.

pub mod scratch;
pub mod separated;
