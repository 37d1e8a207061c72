//! Quantities as types, so that a bearing cannot be passed as a head angle, nor a card's channel
//! as a microphone's number.

mod angle;
mod level;
mod numbering;
mod speed;
mod time;

pub use angle::{Bearing, HeadAngle, RelativeAngle};
pub use level::{Dbfs, Decibels};
pub use numbering::{Channel, Mic};
pub use speed::{Speed, SpeedUnit};
pub use time::{Frames, HostTime, Ppm, SampleRate, Seconds, Span, clock, parse_clock};
