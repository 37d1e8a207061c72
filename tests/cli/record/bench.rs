//! A small simulated rig, and what a trip on it leaves behind.

use windrig::session::{Entry, Event, FaultKind, Gap, Reason, Session};
use windrig::units::{HostTime, Span};

use crate::support::{Desk, Run};

/// Two microphones to a prototype keep the tests quick.
const RIG: &str = r#"
name = "bench"
card = [{ name = "box", device = "simulated", channels = 4, rate_hz = 48000 }]
prototype = [
    { name = "shielded", role = "shielded", card = "box", channels = [1, 2] },
    { name = "exposed", role = "exposed", card = "box", channels = [3, 4], mic_azimuth_deg = [0, 180] },
]
playback = { device = "simulated" }
sync = { every = "5s", seed = 7 }
anemometer = { driver = "simulated" }
head = { driver = "simulated", limits_deg = [-90, 90] }
motion = { plan = "steps", angles_deg = [0, 30], dwell = "10s", settle = "1s" }

[simulation]
seed = 1
card = [{ name = "box", ppm = 60 }]
"#;

/// A desk with `rig.toml`: the bench, with `settings` added to its `[simulation]`.
pub fn bench(settings: &str) -> Desk {
    let desk = Desk::new();
    std::fs::write(desk.path("rig.toml"), format!("{RIG}{settings}\n")).unwrap();
    desk
}

/// The same, with a part of the profile replaced.
pub fn altered_bench(settings: &str, usual: &str, altered: &str) -> Desk {
    assert!(RIG.contains(usual));
    let desk = Desk::new();
    std::fs::write(desk.path("rig.toml"), format!("{}{settings}\n", RIG.replace(usual, altered))).unwrap();
    desk
}

/// A trip that has been recorded into the folder `trip`.
pub struct Trip {
    pub desk: Desk,
    pub run: Run,
    pub session: Session,
}

impl Trip {
    #[track_caller]
    pub fn record(code: i32, seconds: u32, settings: &str) -> Self {
        Self::at(bench(settings), code, seconds)
    }

    /// With the `rig.toml` of `desk`.
    #[track_caller]
    pub fn at(desk: Desk, code: i32, seconds: u32) -> Self {
        let run = desk.expect(code, &format!("record rig.toml --out trip --duration {seconds}s"));
        Self { session: Session::open(&desk.path("trip")).unwrap(), desk, run }
    }

    /// Half a minute with one fault, given as the inside of an inline table.
    #[track_caller]
    pub fn with_fault(code: i32, fault: &str) -> Self {
        Self::record(code, 30, &format!("fault = [{{ {fault} }}]"))
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.session.journal.iter().map(|entry| &entry.event)
    }

    /// Seconds on the clock by which faults are injected.
    pub fn time(&self, host: HostTime) -> f64 {
        let Entry { host_s: start, event: Event::Started } = self.session.journal[0] else {
            panic!("no start")
        };
        (host - start).0
    }

    pub fn faults(&self) -> Vec<FaultKind> {
        self.events()
            .filter_map(|event| if let Event::Fault { kind, .. } = event { Some(*kind) } else { None })
            .collect()
    }

    pub fn gaps(&self) -> Vec<&Gap> {
        self.events().filter_map(|event| if let Event::Gap(gap) = event { Some(gap) } else { None }).collect()
    }

    /// The stretches of the journal's mask that have this reason.
    pub fn excluded(&self, reason: Reason) -> Vec<Span<f64>> {
        let mask = windrig::assess::logged_exclusions(&self.session, self.session.recorded_span().unwrap());
        let spans =
            mask.iter().filter(|row| row.reason == reason).map(|row| row.span.map(|host| self.time(host)));
        // The first reading comes a moment after the first frame.
        Span::union(spans).into_iter().filter(|span| span.end > 0.5).collect()
    }

    /// Insists on one exclusion for `reason`, which covers `start..end` and at most `slack` more
    /// on each side.
    #[track_caller]
    pub fn expect_excluded(&self, reason: Reason, start: f64, end: f64, slack: f64) {
        let [span] = self.excluded(reason)[..] else { panic!("{:?}", self.excluded(reason)) };
        let covers = |excess: f64| (-0.002..=slack).contains(&excess);
        assert!(covers(start - span.start) && covers(span.end - end), "{span:?}");
    }

    pub fn raw_frames(&self) -> u32 {
        hound::WavReader::open(self.desk.path("trip/raw/box-0001.wav")).unwrap().duration()
    }

    /// Insists that the raw audio and the gaps together last as long as the trip did.
    #[track_caller]
    pub fn expect_every_frame_accounted_for(&self) {
        let span = self.session.recorded_span().unwrap();
        let lost: u64 = self.gaps().iter().map(|gap| gap.lost_frames.0).sum();
        let missing = span.length().0 * 48_000.0 * (1.0 + 60e-6) - f64::from(self.raw_frames()) - lost as f64;
        let doubt: f64 = self.gaps().iter().map(|gap| gap.uncertainty_frames).sum();
        assert!(missing.abs() < 80.0 + 3.0 * doubt, "{missing} frames are not accounted for");
        self.desk.expect(0, "verify trip");
    }
}
