use super::*;

const STEPS: &str = "plan = 'steps'\nangles_deg = [40, 80, 120]\ndwell = '10s'";
const FIXED: &str = "plan = 'fixed'\nangles_deg = [40]";

#[test]
fn a_stalled_head_is_stopped_and_unknown_until_it_arrives() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(2.0).deg_per_s = 0.0;
    assert_eq!((trip.run(8.0).stops, trip.faults()), (1, vec![(FaultKind::HeadStalled, false)]));
    trip.deg_per_s = 10.0;
    assert_eq!(trip.run(20.0).faults(), [(FaultKind::HeadStalled, true)]);
    assert_eq!(trip.edges(Reason::HeadUnknown), [2.0, 21.25]);
}

#[test]
fn a_head_that_stays_stuck_is_left_to_the_operator_and_its_audio_is_kept() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.deg_per_s = 0.0;
    assert_eq!(trip.blow(3.0, 0.0).run(3600.0).moves.len(), 5);
    assert_eq!(trip.edges(Reason::HeadMoving).len(), 10);
    assert_eq!(trip.counted_s(3.0, 0.0), 0.0);
    trip.deg_per_s = 10.0;
    assert_eq!(trip.send(MotionEvent::Resume).run(10.0).head_deg, 40.0);
}

#[test]
fn a_head_blown_round_is_a_fault_but_one_turned_while_paused_is_not() {
    let mut trip = Trip::new(HEAD, FIXED);
    assert_eq!(trip.run(20.0).push_to(55.0).run(30.0).head_deg, 40.0);
    assert_eq!(trip.edges(Reason::HeadUnknown)[0], 19.75);
    assert_eq!(trip.send(MotionEvent::Pause).push_to(90.0).run(60.0).head_deg, 90.0);
    assert_eq!(trip.send(MotionEvent::Resume).run(10.0).head_deg, 40.0);
    assert_eq!(trip.faults(), [(FaultKind::HeadStalled, true)]);
}

#[test]
fn a_lost_head_is_unknown_from_its_last_reading_and_resumes_without_catching_up() {
    let mut trip = Trip::new(HEAD, STEPS);
    trip.run(10.0).send(MotionEvent::HeadTrouble(Trouble::ControllerSilent)).answers = false;
    assert_eq!(trip.run(300.0).stops, 1);
    assert_eq!(trip.symptoms[0].0, Symptom::NoAngle { why: Some(Trouble::ControllerSilent) });
    trip.answers = true;
    assert_eq!(trip.run(15.0).moves, [(0.0, 40.0), (310.0, 40.0), (322.25, 80.0)]);
    assert_eq!(trip.edges(Reason::HeadUnknown), [9.75, 310.0]);
    assert_eq!(trip.faults(), [(FaultKind::HeadLost, true)]);
}

#[test]
fn a_head_lost_on_its_way_does_not_exclude_the_rest_of_the_trips_audio() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(1.0).answers = false;
    let edges = trip.run(600.0).edges(Reason::HeadMoving);
    assert!(edges.len() == 2 && (6.0..15.0).contains(&edges[1]), "{edges:?}");
}

#[test]
fn a_head_that_is_only_read_is_never_commanded() {
    let mut trip = Trip::new(HEAD, "");
    trip.run(10.0).push_to(50.0).run(10.0).answers = false;
    trip.run(10.0).send(MotionEvent::Unwind);
    assert_eq!((trip.moves.len(), trip.stops), (0, 0));
}

#[test]
fn pausing_or_stopping_at_any_moment_skips_no_angle_and_bunches_no_moves() {
    for (event, quarter) in
        [MotionEvent::Pause, MotionEvent::Stop].iter().flat_map(|event| (0..140).map(move |n| (event, n)))
    {
        let mut trip = Trip::new(HEAD, STEPS);
        let moves = trip.run(f64::from(quarter) * STEP_S).send(event.clone()).moves.len();
        let stopped_at = trip.head_deg;
        assert_eq!(trip.run(100.0).moves.len(), moves);
        assert!(*event == MotionEvent::Pause || trip.head_deg == stopped_at);
        assert_eq!(trip.edges(Reason::HeadMoving).len() % 2, 0, "audio goes on being usable");
        let mut targets = trip.send(MotionEvent::Resume).run(70.0).targets();
        targets.dedup();
        assert_eq!(targets[..4], [40.0, 80.0, 120.0, 80.0]);
        assert!(trip.moves[moves..].windows(2).all(|pair| pair[1].0 - pair[0].0 >= 12.0));
        assert_eq!(trip.faults(), []);
    }
}

#[test]
fn the_cables_are_unwound_at_the_end_unless_the_operator_holds_the_head() {
    let mut trip = Trip::new(HEAD, STEPS);
    assert!(!trip.run(18.0).send(MotionEvent::Unwind).motion.is_at_rest());
    assert!(trip.run(60.0).motion.is_at_rest() && trip.head_deg == 0.0);

    let mut trip = Trip::new(HEAD, STEPS);
    trip.run(2.0).send(MotionEvent::Pause).send(MotionEvent::Unwind);
    assert!(trip.motion.is_at_rest() && trip.run(60.0).head_deg == 20.0);
}

#[test]
fn a_head_found_beyond_the_limits_is_brought_back_and_one_that_runs_away_is_stopped() {
    let mut trip = Trip::new(HEAD, FIXED);
    assert_eq!(trip.push_to(200.0).run(30.0).faults(), [(FaultKind::CableLimit, true)]);

    let mut trip = Trip::new("driver = 'simulated'\nlimits_deg = [-10, 45]", FIXED);
    trip.run(1.0).target_deg = 500.0;
    assert!(trip.run(600.0).head_deg <= 50.0 && trip.moves.len() == 1);
}

#[test]
fn a_head_that_moves_away_from_its_target_is_stopped_and_left_alone() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(1.0).target_deg = -170.0;
    trip.run(600.0).answers = false;
    trip.run(10.0).answers = true;
    trip.run(600.0).send(MotionEvent::Unwind).run(60.0);
    assert!(trip.head_deg >= 0.0 && trip.moves.len() == 1, "{} {:?}", trip.head_deg, trip.moves);
    assert!(matches!(trip.symptoms[0], (Symptom::HeadStrayed { .. }, false)));
}

#[test]
fn a_head_that_goes_the_wrong_way_while_silent_is_not_sent_off_again() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(0.25).answers = false;
    trip.run(10.0).push_to(-30.0).answers = true;
    assert_eq!(trip.run(600.0).moves.len(), 1);
    assert!(matches!(trip.symptoms[1], (Symptom::HeadStrayed { .. }, false)), "{:?}", trip.symptoms);
}

#[test]
fn a_snagged_head_that_falls_silent_at_each_try_is_tried_no_more_often_than_any_other() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.deg_per_s = 0.0;
    for _ in 0..4000 {
        let now_s = trip.run(STEP_S).now_s;
        trip.answers = trip.moves.last().is_none_or(|&(sent_s, _)| now_s - sent_s > 10.0);
    }
    assert_eq!(trip.moves.len(), 5);
}

#[test]
fn a_head_that_misses_its_stop_is_stopped_again() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(1.0).target_deg = -170.0;
    trip.run(3.0).target_deg = -170.0;
    assert!(trip.run(600.0).head_deg > -10.0, "{}", trip.head_deg);
}

#[test]
fn a_head_that_strayed_in_preflight_waits_for_the_operator() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.send(MotionEvent::Strayed { at: HeadAngle(-3.0), target: HeadAngle(5.0) });
    assert_eq!(trip.run(600.0).moves, []);
    assert_eq!(trip.send(MotionEvent::Resume).run(10.0).head_deg, 40.0);
}

#[test]
fn a_head_that_needs_a_second_to_turn_about_has_not_strayed() {
    let mut trip = Trip::new(HEAD, STEPS);
    trip.run(2.0).send(MotionEvent::Unwind).target_deg = 40.0;
    trip.run(1.0).target_deg = 0.0;
    assert_eq!((trip.run(20.0).head_deg, trip.faults()), (0.0, vec![]));
}

#[test]
fn a_rotator_that_calls_350_minus_10_is_not_commanded_again_and_again() {
    let mut trip =
        Trip::new("driver = 'simulated'\nlimits_deg = [-180, 450]", "plan = 'fixed'\nangles_deg = [350]");
    assert_eq!(trip.run(1.0).push_to(-10.0).run(600.0).targets(), [350.0]);
    assert_eq!(trip.faults(), []);
}

#[test]
fn a_refused_move_is_a_fault_and_is_not_tried_again() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(0.25).send(MotionEvent::MoveRefused(Trouble::SouthZero));
    assert_eq!(trip.run(600.0).moves.len(), 1);
    assert_eq!(trip.faults()[0].0, FaultKind::CableLimit);
}

#[test]
fn a_person_may_take_minutes_to_turn_the_head() {
    let mut trip = Trip::new("driver = 'manual'\nlimits_deg = [-180, 180]", STEPS);
    trip.answers = false;
    trip.run(300.0).answers = true;
    assert_eq!(trip.run(13.0).moves, [(0.0, 40.0), (312.0, 80.0)]);
    assert_eq!(trip.faults(), []);
}

#[test]
fn a_head_that_overshoots_settles_from_its_return() {
    let mut trip = Trip::new(HEAD, FIXED);
    trip.run(4.25).push_to(44.0).run(3.0).push_to(40.0).run(10.0);
    assert_eq!(trip.edges(Reason::HeadMoving), [0.0, 9.25]);
}
