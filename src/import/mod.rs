//! Sessions made from recordings and wind tables that came from elsewhere.
