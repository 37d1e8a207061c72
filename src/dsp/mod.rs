//! Signal processing that knows nothing of the rig.

mod rate_converter;
mod statistics;
mod window;

pub use rate_converter::RateConverter;
pub use statistics::{mean_square, median, quantile};
pub use window::hann;
