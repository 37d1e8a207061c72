//! A straight relation between two recordings that is not good to a sample, and how good it is.

use super::link::Link;
use crate::dsp::Line;
use crate::units::{Ppm, Seconds};

/// What is known of two crystals before any measurement.
const USUAL_DRIFT: Ppm = Ppm(50.0);
/// The errors of links that are closer than this are alike: they share a passage, or a talker's place.
const INDEPENDENT: Seconds = Seconds(4.0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoughLink {
    pub link: Link,
    /// The RMS error to expect; none if the sound had no say in it.
    pub error: Option<Seconds>,
    pub pace_error: Ppm,
}

impl RoughLink {
    /// The line through `links`, which are in order and each good to `resolution` at best. Its error
    /// is their whole scatter, since all their sources may lie to one side.
    pub fn through(links: &[Link], resolution: Seconds) -> Option<Self> {
        let length = (links.last()?.first - links.first()?.first).0;
        let offsets: Vec<(f64, f64)> =
            links.iter().map(|link| (link.first.0, (link.second - link.first).0)).collect();
        let count = offsets.len() as f64;
        let mean = |part: &dyn Fn(&(f64, f64)) -> f64| offsets.iter().map(part).sum::<f64>() / count;
        let (time, offset) = (mean(&|own| own.0), mean(&|own| own.1));
        let usual = USUAL_DRIFT.ratio() - 1.0;
        let (slope, slope_error) = Line::fit(&offsets).map_or((0.0, usual), |line| {
            let alike = (count * INDEPENDENT.0 / length).max(1.0).sqrt();
            let error = (line.slope_error * alike).hypot(resolution.0 / length);
            // A slope that could be chance is drawn towards that of two ordinary clocks.
            let trust =
                if line.slope.abs() > 4.0 * error { 1.0 } else { 1.0 / (1.0 + (error / usual).powi(2)) };
            // What is not trusted may yet be true, and counts as error.
            (trust * line.slope, (trust.sqrt() * error).hypot((1.0 - trust) * line.slope))
        });
        let scatter = mean(&|own| (own.1 - offset - slope * (own.0 - time)).powi(2)).sqrt();
        Some(Self {
            link: Link { first: Seconds(time), second: Seconds(time + offset), pace: 1.0 + slope },
            error: Some(Seconds(scatter)),
            pace_error: Ppm(slope_error * 1e6),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(drift: f64, scatter_s: f64) -> RoughLink {
        let link = |index: u32| {
            let first = Seconds(4.0 * f64::from(index));
            let second = Seconds(2.0 + first.0 * (1.0 + drift) + scatter_s * (2.4 * f64::from(index)).sin());
            Link { first, second, pace: 1.0 }
        };
        RoughLink::through(&(0..15).map(link).collect::<Vec<_>>(), Seconds(1e-3)).unwrap()
    }

    #[test]
    fn scatter_is_the_error_and_only_a_plain_slope_is_a_drift() {
        let (scattered, steep) = (through(0.0, 0.02), through(3e-3, 0.002));
        assert!((scattered.error.unwrap().0 - 0.014).abs() < 0.002, "{scattered:?}");
        assert!((scattered.link.pace - 1.0).abs() < 10e-6, "{scattered:?}");
        assert!((steep.link.pace - 1.003).abs() < 3e-6 * steep.pace_error.0, "{steep:?}");
    }
}
