//! Charts as SVG text. Values are plain numbers in their axis's unit, and NaN is a missing value.
//!
//! ```
//! use windrig::report::plot::Chart;
//! let svg = Chart::new("Time (s)", "Speed (m/s)").line("wind", [(0.0, 2.5), (1.0, 3.0)]).svg();
//! assert!(svg.contains("Speed (m/s)"));
//! ```

mod axis;
mod canvas;
mod chart;
mod key;
mod layout;
mod marks;
mod palette;
mod polar;
mod rose;

pub use axis::Axis;
pub use chart::{Cell, Chart};
pub use polar::Polar;
pub use rose::Rose;

/// The width of an ordinary chart in pixels, at which its text is still legible on a phone.
pub const WIDTH: u32 = 420;
