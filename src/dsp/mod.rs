//! Signal processing that knows nothing of the rig.

mod clock_model;
mod cross_spectrum;
mod fourier;
pub mod lanes;
mod matched_filter;
mod onsets;
mod path_print;
pub mod pipeline;
mod rate_converter;
mod resampler;
mod response;
pub mod runs;
mod sampler;
mod short_time;
mod spectra;
mod statistics;
pub mod tally;
pub mod transform;
mod vectorised;
mod window;

pub use clock_model::{ClockNoise, Epoch, Estimate, Smoothed, USUAL_BEND, smooth};
pub use cross_spectrum::{CrossSpectrum, Peak, Polarity};
pub use fourier::{Filter, Fourier};
pub use lanes::{LANES, LaneBuffer, Lanes};
pub use matched_filter::{Match, SEARCH_WINDOW, Whitened};
pub use onsets::{ONSET_BANDS, Onsets};
pub use path_print::{Likeness, PathPrint};
pub use rate_converter::RateConverter;
pub use resampler::Resampler;
pub use response::{Response, ResponseSums, SourceGain, sound_gain, source_gain};
pub use sampler::{ANALYSIS_RATE, Sampler, Samples, Signal, analysis_seconds};
pub use short_time::{Products, ShortTime};
pub use spectra::{FRAME, Spectra};
pub use statistics::{Line, mean_square, median, quantile, robust_deviation};
pub use vectorised::vectorised;
pub use window::hann;
