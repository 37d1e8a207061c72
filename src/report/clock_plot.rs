//! The page of a clock test.

use maud::html;

use super::page::{Page, table, wide_figure};
use super::plot::{Axis, Chart};
use crate::align::ClockTest;

/// The command whose mark the page bears.
pub const COMMAND: &str = "clock-test";

/// One table and one plot for all the pairs of `test`.
pub fn render(test: &ClockTest) -> String {
    // At least a sample either way, so that the noise of two equal clocks does not look like drift.
    let ahead = Axis::new("Ahead by (samples)").including(-1.0).including(1.0);
    let chart = test.pairs.iter().filter(|pair| !pair.ahead.is_empty()).fold(
        Chart::new("Time (min)", ahead),
        |chart, pair| {
            let name = format!("{}: {} against {}", pair.session, pair.b, pair.a);
            chart.line(&name, pair.ahead.iter().map(|&(time, samples)| (time.0 / 60.0, samples)))
        },
    );
    let pairs = test.pairs.iter().map(|pair| {
        let clocks = format!("{} against {}", pair.b, pair.a);
        let (drift, advice) = (pair.drift_text().replace(' ', "\u{a0}"), pair.advice().replace('`', ""));
        vec![pair.session.clone(), clocks, drift, pair.lost_frames.0.to_string(), advice]
    });
    let others = (test.others.iter()).map(|other| {
        vec![other.session.clone(), format!("{} against {}", other.clock, other.against), other.drift_text()]
    });
    Page::new(COMMAND, "Clock test").render(html! {
        @if !test.simulated.is_empty() {
            p.warning { "Simulated, not measured on hardware: " (test.simulated.join(", ")) "." }
        }
        @if !test.unrecorded.is_empty() {
            p.warning { "Not tested, for lack of a recording: " (Vec::from_iter(test.unrecorded.iter().map(ToString::to_string)).join(", ")) "." }
        }
        (table(&["Session", "Prototypes", "Drift (95 % interval)", "Lost frames", "Verdict"], pairs))
        div.figures {
            (wide_figure(
                "Sample difference over time",
                "A slope is drift, and a bend is a clock that warms or cools. Lost frames are left out.",
                &chart,
            ))
        }
        @if !test.others.is_empty() {
            h2 { "Other clocks" }
            p { "These never affect the alignment of two prototypes." }
            (table(&["Session", "Clocks", "Drift (95 % interval)"], others))
        }
    })
}
