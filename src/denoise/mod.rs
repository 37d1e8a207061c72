//! Wind noise removal.
