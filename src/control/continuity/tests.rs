use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::profile::built_in;
use crate::units::Ppm;

const BLOCK: u64 = 12_000;

/// A card that is 80 ppm fast, with its watcher.
struct Bench {
    continuity: Continuity,
    ledger: Ledger,
    /// Frames that the card has captured, lost ones included.
    captured: u64,
    jitter_s: f64,
    random: ChaCha8Rng,
}

impl Bench {
    fn new(tolerance_s: f64, jitter_s: f64) -> Self {
        let profile = Profile::parse(built_in("simulated").unwrap()).unwrap();
        let continuity = Continuity::new(&profile, &profile.cards[0], Seconds(tolerance_s));
        Self {
            continuity,
            ledger: Ledger::at_zero(),
            captured: 0,
            jitter_s,
            random: ChaCha8Rng::seed_from_u64(1),
        }
    }

    fn now(&self) -> HostTime {
        HostTime(500.0 + self.captured as f64 / (48_000.0 * Ppm(80.0).ratio()))
    }

    fn block(&mut self, late_s: f64) {
        let stamp = self.now() + Seconds(late_s + self.jitter_s * self.random.random_range(-1.0..1.0));
        self.captured += BLOCK;
        self.continuity.block(self.now(), stamp, Frames(BLOCK), &mut self.ledger);
    }

    fn run(&mut self, seconds: u64) {
        (0..4 * seconds).for_each(|_| self.block(0.0));
    }

    fn gaps(&self) -> Vec<&Gap> {
        self.ledger
            .entries()
            .filter_map(|entry| if let Event::Gap(gap) = &entry.event { Some(gap) } else { None })
            .collect()
    }

    #[track_caller]
    fn expect_one_gap(&self, frame: u64, lost: u64, most_uncertain: f64) -> &Gap {
        let [gap] = self.gaps()[..] else { panic!("{:?}", self.gaps()) };
        assert_eq!(gap.frame, Frames(frame));
        assert!(gap.lost_frames.0.abs_diff(lost) as f64 <= 3.0 * gap.uncertainty_frames, "{gap:?}");
        assert!(gap.uncertainty_frames <= most_uncertain, "{gap:?}");
        assert_eq!(self.ledger.excluded, []);
        gap
    }
}

#[test]
fn a_day_of_drift_and_jitter_is_not_a_loss() {
    for (tolerance_s, jitter_s, hours) in [(0.002, 0.0005, 26), (0.12, 0.035, 1)] {
        let mut bench = Bench::new(tolerance_s, jitter_s);
        bench.run(hours * 3600);
        assert_eq!(bench.gaps(), [] as [&Gap; 0]);
        let last = bench.ledger.entries().last().unwrap();
        let Event::Clock { frame, .. } = last.event else { panic!("{last:?}") };
        bench.captured = frame.0;
        assert!(frame.0 > (hours * 3600 - 2) * 48_000 && (last.host_s - bench.now()).0.abs() < jitter_s);
    }
}

#[test]
fn one_late_timestamp_is_not_a_loss() {
    let mut bench = Bench::new(0.002, 0.0001);
    bench.run(10);
    bench.block(0.05);
    bench.run(10);
    assert!(bench.gaps().is_empty() && bench.ledger.alarms.is_empty() && bench.ledger.excluded.is_empty());
}

/// The kernel's loopback driver, asked just after a stall, was 2 ms behind.
#[test]
fn a_slightly_late_timestamp_with_none_after_it_is_not_a_loss() {
    let mut bench = Bench::new(0.002, 0.0001);
    bench.run(10);
    bench.block(0.004);
    bench.continuity.finish(HostTime(500.0), bench.now(), &mut bench.ledger);
    assert!(bench.gaps().is_empty() && bench.ledger.alarms.is_empty() && bench.ledger.excluded.is_empty());
}

#[test]
fn a_reported_overrun_is_placed_exactly_and_sized_by_the_timestamps() {
    let mut bench = Bench::new(0.002, 0.0001);
    bench.run(60);
    bench.captured += 108_123;
    bench.continuity.overrun(bench.now(), &mut bench.ledger);
    assert!(bench.ledger.is_active(FaultKind::AudioLost));
    bench.run(5);
    assert_eq!(bench.expect_one_gap(60 * 48_000, 108_123, 10.0).doubtful, None);
}

#[test]
fn a_silent_loss_is_found_and_its_neighbours_are_in_doubt() {
    let mut bench = Bench::new(0.12, 0.02);
    bench.run(8);
    bench.captured += 29_000;
    bench.run(11);
    let doubtful = bench.expect_one_gap(8 * 48_000, 29_000, 3500.0).doubtful.unwrap();
    assert!(doubtful.contains(Frames(8 * 48_000 - 1)) && doubtful.end <= Frames(9 * 48_000));
}

/// PulseAudio's timestamps, after a stop of 2 s, rested at 60 % of the step for two seconds.
#[test]
fn a_step_that_a_sound_server_shows_slowly_is_measured_whole() {
    let mut bench = Bench::new(0.12, 0.001);
    bench.run(8);
    bench.captured += 28_800;
    for withheld_s in [0.55, 0.23, 0.23, 0.22, 0.11, 0.08, 0.03, 0.01] {
        (0..4).for_each(|_| bench.block(-withheld_s));
    }
    bench.run(5);
    let [gap] = bench.gaps()[..] else { panic!("{:?}", bench.gaps()) };
    assert!(gap.lost_frames.0.abs_diff(28_800) < 200, "{gap:?}");
    assert!(gap.doubtful.unwrap().contains(Frames(8 * 48_000)), "{gap:?}");
}

#[test]
fn an_hour_without_the_card_is_counted_on_the_cards_own_clock() {
    let mut bench = Bench::new(0.002, 0.0001);
    bench.run(600);
    bench.continuity.lost(bench.now(), SoundTrouble::Disconnected, &mut bench.ledger);
    bench.captured += 3600 * 48_000;
    bench.run(5);
    // Ignoring the drift would be 13,824 frames out.
    bench.expect_one_gap(600 * 48_000, 3600 * 48_000, 1000.0);
    assert!(!bench.ledger.is_active(FaultKind::CardLost));
}

#[test]
fn blocks_that_the_disk_had_no_room_for_are_counted_exactly_and_once() {
    let mut bench = Bench::new(0.002, 0.0001);
    bench.run(30);
    for _ in 0..8 {
        bench.captured += BLOCK;
        bench.continuity.dropped(bench.now(), Frames(BLOCK), &mut bench.ledger);
    }
    bench.run(10);
    bench.expect_one_gap(30 * 48_000, 8 * BLOCK, 0.0);
}

#[test]
fn audio_after_a_loss_is_excluded_until_the_loss_is_sized() {
    let mut bench = Bench::new(0.002, 0.0001);
    bench.run(10);
    bench.captured += 4800;
    bench.run(1);
    assert_eq!(bench.ledger.excluded.len(), 2);
    bench.continuity.finish(HostTime(500.0), bench.now(), &mut bench.ledger);
    bench.expect_one_gap(10 * 48_000, 4800, 60.0);
}

#[test]
fn a_trip_that_ends_without_its_card_ends_in_a_gap() {
    let mut bench = Bench::new(0.002, 0.0);
    bench.run(10);
    bench.continuity.lost(bench.now(), SoundTrouble::Disconnected, &mut bench.ledger);
    bench.continuity.finish(HostTime(500.0), bench.now() + Seconds(5.0), &mut bench.ledger);
    assert!(bench.gaps()[0].lost_frames.0.abs_diff(240_000) < 20);
}
