use proptest::prelude::*;

use super::*;

const STEERING_PLANS: [&str; 2] = ["plan = 'track'\nangles_deg = [0, 90]", "plan = 'cover'"];

/// Fills every cell but those at the wind angles `left_deg` of the bin that holds `speed`.
fn all_but(speed: f64, left_deg: &[f64]) -> impl FnOnce(&mut Coverage) {
    move |coverage| {
        let grid = coverage.grid().clone();
        for cell in grid.cells() {
            if left_deg.iter().all(|&angle| grid.cell(Speed(speed), angle.into()) != Some(cell)) {
                coverage.add(grid.bin_range(cell.bin).0, grid.sector_centre(cell.sector), grid.per_cell);
            }
        }
    }
}

#[test]
fn fixed_turns_once_and_no_plan_never() {
    assert_eq!(Trip::new(HEAD, "plan = 'fixed'\nangles_deg = [40]").run(600.0).targets(), [40.0]);
    assert_eq!(Trip::new(HEAD, "").run(600.0).targets(), [0.0; 0]);
}

#[test]
fn steps_go_there_and_back_and_dwell_after_settling() {
    let mut trip = Trip::new(HEAD, "plan = 'steps'\nangles_deg = [0, 30, 60]\ndwell = '10s'");
    assert_eq!(trip.run(75.0).targets(), [0.0, 30.0, 60.0, 30.0, 0.0, 30.0]);
    // The first angle needs no turn, but only the next reading shows that.
    assert_eq!(trip.edges(Reason::HeadMoving)[..6], [0.0, 2.25, 12.25, 17.25, 27.25, 32.25]);
}

#[test]
fn only_settled_usable_time_is_counted_at_the_measured_angle() {
    let mut trip = Trip::new(&format!("{HEAD}\nzero_deg = 10"), "plan = 'fixed'\nangles_deg = [90]");
    trip.blow(3.5, 40.0).run(21.0).send(MotionEvent::Usable(false)).run(5.0);
    trip.send(MotionEvent::Usable(true)).run(10.0);
    assert!((trip.counted_s(3.5, -60.0) - 20.0).abs() <= 1.0);
    assert_eq!(trip.counted_s(3.5, 0.0), 0.0);
}

#[test]
fn track_faces_a_wind_that_flutters_through_north_and_then_rests() {
    let mut trip = Trip::new(&format!("{HEAD}\nzero_deg = 340"), "plan = 'track'");
    for _ in 0..300 {
        trip.blow(4.0, 352.0).run(0.25).blow(4.0, 8.0).run(0.25);
    }
    assert_eq!(trip.targets(), [20.0]);
    assert_eq!(trip.blow(4.0, 8.0).run(300.0).moves.len(), 1, "a small shift is within the hysteresis");
    assert!((trip.blow(4.0, 60.0).run(300.0).head_deg - 80.0).abs() <= 10.0);
}

#[test]
fn track_gives_each_wind_angle_its_time_in_wind() {
    let mut trip = Trip::new(HEAD, "plan = 'track'\nangles_deg = [0, 90]\nper_angle = '40s'");
    assert_eq!(trip.blow(3.0, 30.0).run(30.0).blow(0.2, 30.0).run(100.0).targets(), [30.0]);
    assert_eq!(trip.blow(3.0, 30.0).run(100.0).targets(), [30.0, -60.0, 30.0]);
}

#[test]
fn track_goes_the_long_way_round_only_when_that_is_worth_it() {
    let mut trip = Trip::new(HEAD, "plan = 'track'");
    assert_eq!(trip.blow(3.0, 175.0).run(60.0).blow(3.0, 187.0).run(300.0).head_deg.signum(), 1.0);
    assert!((trip.blow(3.0, 220.0).run(300.0).head_deg + 140.0).abs() <= 10.0);

    let mut slack = Trip::new("driver = 'simulated'\nlimits_deg = [-270, 270]", "plan = 'track'");
    assert!((slack.blow(3.0, 175.0).run(60.0).blow(3.0, 220.0).run(300.0).head_deg - 220.0).abs() <= 10.0);
}

#[test]
fn steering_begins_within_15_s_but_never_in_calm_or_without_readings() {
    for plan in STEERING_PLANS {
        assert!(!Trip::new(HEAD, plan).blow(3.5, 70.0).run(15.0).moves.is_empty(), "{plan}");
        for lull in [None, Wind::checked(Speed(0.6), Some(200.0))] {
            let mut trip = Trip::new(HEAD, plan);
            trip.wind = lull;
            assert!(trip.run(100.0).moves.is_empty());
            trip.blow(3.5, 70.0).run(30.0).wind = lull;
            let moves = trip.run(6.0).moves.len();
            assert_eq!(trip.run(600.0).moves.len(), moves);
            assert!(matches!(trip.motion.state(), MotionState::Becalmed(_)));
        }
    }
}

#[test]
fn cover_goes_after_what_the_campaign_missed_nearest_first_and_then_rests() {
    let mut trip = Trip::after(HEAD, "plan = 'cover'", all_but(3.5, &[-30.0, 150.0]));
    let targets = trip.blow(3.5, 0.0).run(1000.0).targets();
    assert!(matches!(targets[..], [30.0, second] if (second + 150.0).abs() < 10.0), "{targets:?}");
    assert!(trip.motion.coverage().is_complete());
}

#[test]
fn cover_does_not_chase_a_speed_that_is_not_blowing() {
    let mut trip = Trip::after(HEAD, "plan = 'cover'", all_but(6.0, &[90.0]));
    assert!(trip.blow(2.5, 0.0).run(300.0).moves.is_empty());
    assert_eq!(trip.motion.state(), MotionState::Sated(HeadAngle(0.0)));
    assert_eq!(trip.blow(6.0, 0.0).run(15.0).targets(), [-90.0]);
    assert_eq!(trip.run(10.0).motion.state(), MotionState::Holding { angle: HeadAngle(-90.0), left: None });
}

#[test]
fn a_head_with_a_few_programmed_angles_is_sent_to_the_best_of_them() {
    let head = format!("{HEAD}\nstations_deg = [-90, 0, 90]");
    assert_eq!(Trip::new(&head, "plan = 'track'").blow(3.0, 70.0).run(100.0).targets(), [90.0]);
    let mut trip = Trip::new(&head, "plan = 'cover'");
    trip.blow(3.5, 30.0).run(600.0);
    assert!([-60.0, 30.0, 120.0].iter().all(|&angle| trip.counted_s(3.5, angle) >= 60.0));
    assert!(trip.targets().iter().all(|target| [-90.0, 0.0, 90.0].contains(target)));
}

proptest! {
    #![proptest_config(crate::seeded_cases(60))]

    #[test]
    fn any_wind_leaves_the_limits_and_the_dwell_intact(
        plan in prop::sample::select(&STEERING_PLANS[..]),
        (lowest, highest) in (-400.0..0.0_f64, 1.0..400.0_f64),
        spells in prop::collection::vec((0.0..9.0, 0.0..360.0, 1.0..60.0), 30),
    ) {
        let head = format!("driver = 'simulated'\nlimits_deg = [{lowest}, {highest}]");
        let mut trip = Trip::new(&head, &format!("{plan}\ndwell = '12s'"));
        for (speed, from_deg, seconds) in spells {
            trip.blow(speed, from_deg).run(seconds);
        }
        prop_assert!(trip.targets().iter().all(|target| (lowest..=highest).contains(target)));
        let edges = trip.edges(Reason::HeadMoving);
        prop_assert!(edges[1..].as_chunks().0.iter().all(|[settled, moved]| moved - settled >= 12.0));
        prop_assert_eq!(trip.faults(), []);
    }
}
