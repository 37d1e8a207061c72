//! Trips on the simulated rig, with faults of known size.

use serde_json::Value;

use super::scene::{excluded, findings, gaps, read, write};
use crate::support::Desk;

/// Records a trip with two microphones on each prototype, on one card or two.
fn record(two_cards: bool, seconds: u32, simulation: &str) -> Desk {
    let card = |name: &str| {
        format!("[[card]]\nname = '{name}'\ndevice = 'simulated'\nchannels = 4\nrate_hz = 48000\n")
    };
    let (second_card, exposed_card) =
        if two_cards { (card("box2"), "box2") } else { (String::new(), "box1") };
    let profile = format!(
        "name = 'test'\n{}{second_card}\
         [[prototype]]\nname = 'shielded'\nrole = 'shielded'\ncard = 'box1'\nchannels = [1, 2]\n\
         [[prototype]]\nname = 'exposed'\nrole = 'exposed'\ncard = '{exposed_card}'\nchannels = [3, 4]\n\
         [playback]\ndevice = 'simulated'\n[sync]\nevery = '10s'\nseed = 7\n\
         [simulation]\nseed = 3\n{simulation}",
        card("box1")
    );
    let desk = Desk::new();
    std::fs::write(desk.path("rig.toml"), profile).unwrap();
    let run =
        desk.run(["record", "rig.toml", "--out", "trip", "--force", "--duration", &format!("{seconds}s")]);
    assert!([0, 3].contains(&run.code), "{}", run.err);
    desk
}

fn fault(kind: &str, at_s: f64, rest: &str) -> String {
    format!("[[simulation.fault]]\nkind = '{kind}'\nat = '{}ms'\n{rest}\n", at_s * 1e3)
}

const DRIFTING: &str = "[[simulation.card]]\nname = 'box2'\nppm = -480\n";

/// The most by which the exposed prototype hears a burst before or after the shielded one, beyond
/// what the wind leaves uncertain in that one burst.
fn worst_residual(found: &Value) -> f64 {
    let beyond = |burst: &Value| {
        let heard = &burst["heard"]["exposed"];
        Some(heard["residual_samples"].as_f64()?.abs() - 2.0 * heard["uncertainty_samples"].as_f64()?)
    };
    let residuals: Vec<f64> = found["bursts"].as_array().unwrap().iter().filter_map(beyond).collect();
    assert!(residuals.len() >= 3);
    residuals.into_iter().fold(0.0, f64::max)
}

#[test]
fn one_card_is_copied_bit_for_bit_from_burst_0_to_its_end() {
    let desk = record(false, 12, "");
    desk.expect(0, "align trip");
    let (aligned, raw) =
        (read(&desk.path("trip/aligned/exposed.wav"), 1), read(&desk.path("trip/raw/box1-0001.wav"), 3));
    let cut = raw.len() - aligned.len();
    assert_eq!(aligned, raw[cut..]);
    let found = findings(&desk.path("trip/aligned"));
    assert!(
        (found["prototypes"]["exposed"]["offset_s"].as_f64().unwrap() * 48_000.0 + cut as f64).abs() < 1e-6
    );
    assert!(found["bursts"][0]["time_s"].as_f64().unwrap().abs() * 48_000.0 <= 0.5);
    let bursts = excluded(&desk.path("trip/aligned"), "sync_burst");
    assert!(
        [0.5, 10.5, 11.5].iter().all(|time| bursts.iter().any(|span| (span.0..span.1).contains(time))),
        "{bursts:?}"
    );
}

#[test]
fn drops_are_sized_exactly_in_wind_and_the_speaker_is_not_blamed_on_a_recorder() {
    let simulation = [
        "[simulation.wind]\nspeed_mps = 6\ncalm = '0s'\n".to_owned(),
        format!("{DRIFTING}wander_ppm = 1\nwander_period = '5m'\n"),
        fault("drop", 6.0, "card = 'box2'\nframes = 1"),
        fault("speaker_stall", 14.0, "frames = 1920"),
        fault("drop", 24.0, "card = 'box2'\nframes = 1400"),
        fault("speaker_skip", 34.0, "frames = 700"),
        fault("drop", 45.0, "card = 'box1'\nframes = 64"),
        fault("speaker_mute", 54.0, "lasts = '300ms'"),
    ];
    let desk = record(true, 60, &simulation.concat());
    desk.expect(3, "align trip");
    let (folder, found) = (desk.path("trip/aligned"), findings(&desk.path("trip/aligned")));
    let sizes = |name| gaps(&found, name).iter().map(|gap| gap.1).collect::<Vec<_>>();
    assert_eq!((sizes("shielded"), sizes("exposed")), (vec![64], vec![1, 1400]));
    assert!(worst_residual(&found) < 0.05, "{}", worst_residual(&found));
    assert_eq!(excluded(&folder, "timing_ambiguous"), []);
    let given_up_s: f64 = excluded(&folder, "exposed,,unaligned").iter().map(|span| span.1 - span.0).sum();
    assert!(given_up_s < 2.0 * 2.0, "{given_up_s} s for two drops");
    // The wind buries the programme from 41 s to the next burst, so the last drop has no sure place.
    let doubts = excluded(&folder, "shielded,,unaligned");
    assert!(matches!(doubts[..], [(41.0..43.9, _), (_, 44.1..50.5)]), "{doubts:?}");
}

#[test]
fn on_one_card_a_skip_is_ambiguous_and_a_stall_is_harmless() {
    let desk = record(
        false,
        45,
        &[fault("speaker_stall", 14.0, "frames = 960"), fault("speaker_skip", 25.0, "frames = 480")].concat(),
    );
    desk.expect(3, "align trip");
    let ambiguous = excluded(&desk.path("trip/aligned"), "timing_ambiguous");
    assert!(
        matches!(ambiguous[..], [(start, end)] if (22.0..25.0).contains(&start) && (24.5..28.0).contains(&end)),
        "{ambiguous:?}"
    );
    assert_eq!(gaps(&findings(&desk.path("trip/aligned")), "shielded"), []);
}

#[test]
fn a_card_that_was_unplugged_comes_back_into_step() {
    let desk =
        record(true, 45, &[DRIFTING, &fault("card_unplugged", 13.0, "card = 'box2'\nlasts = '9s'")].concat());
    desk.expect(3, "align trip");
    let found = findings(&desk.path("trip/aligned"));
    // Nine seconds of a clock that is 480 ppm slow.
    assert!(matches!(gaps(&found, "exposed")[..], [(_, 431_792..=431_793)]), "{:?}", gaps(&found, "exposed"));
    assert!(worst_residual(&found) < 0.05, "{}", worst_residual(&found));
    assert!((found["prototypes"]["exposed"]["drift_ppm"].as_f64().unwrap() + 480.0).abs() < 0.5);
}

#[test]
fn a_dead_microphone_is_excluded_and_does_not_disturb_the_fit() {
    let desk =
        record(true, 25, &[DRIFTING, &fault("dead_mic", 0.0, "prototype = 'exposed'\nmic = 1")].concat());
    desk.expect(3, "align trip");
    let folder = desk.path("trip/aligned");
    assert!(worst_residual(&findings(&folder)) < 0.05);
    assert!(matches!(excluded(&folder, "dead_mic")[..], [(0.0, 24.0..)]));
    assert_eq!(excluded(&folder, "exposed,1,dead_mic").len(), 1);
}

#[test]
fn a_prototype_that_hears_nothing_is_kept_but_marked_unaligned() {
    let desk = record(true, 12, &fault("dead_mic", 0.0, "prototype = 'exposed'"));
    assert!(desk.expect(3, "align trip").out.contains("could not be placed"));
    assert!(matches!(excluded(&desk.path("trip/aligned"), "exposed,,unaligned")[..], [(0.0, 11.0..)]));
    assert!(read(&desk.path("trip/aligned/exposed.wav"), 0).iter().any(|&sample| sample != 0.0));
}

#[test]
fn time_0_is_extrapolated_when_the_recorders_start_late() {
    let desk = record(false, 45, "");
    desk.expect(0, "align trip");
    let whole = read(&desk.path("trip/aligned/shielded.wav"), 0);
    write(&desk.path("late.wav"), 48_000, &[&whole[600_000..]]);
    std::fs::write(desk.path("late.toml"), "name = 'late'\n[[prototype]]\nname = 'a'\nrole = 'shielded'\nchannels = [1]\n[playback]\n[sync]\nevery = '10s'\n")
        .unwrap();
    desk.expect(0, "import late --profile late.toml --audio a=late.wav --seed 7");
    desk.expect(3, "align late");
    let offset_s = findings(&desk.path("late/aligned"))["prototypes"]["a"]["offset_s"].as_f64().unwrap();
    assert!((offset_s * 48_000.0 - 600_000.0).abs() <= 3.0, "{offset_s}");

    desk.expect(0, "import wrong --profile late.toml --audio a=late.wav --seed 8");
    assert!(desk.expect(3, "align wrong").out.contains("another seed"));
    assert_eq!(excluded(&desk.path("wrong/aligned"), "sync_burst").len(), 4);
}

#[test]
fn a_clock_test_tells_drift_from_one_clock_and_from_lost_frames() {
    let drifting = record(
        true,
        60,
        &[
            "[[simulation.card]]\nname = 'box2'\nppm = 37.5\n",
            &fault("drop", 25.0, "card = 'box2'\nframes = 300"),
        ]
        .concat(),
    );
    let same = record(false, 3, "");
    same.expect(0, "clock-test rig.toml --duration 40s --out test");
    let run = same.run(["clock-test", "test", drifting.path("trip").to_str().unwrap(), "--json"]);
    let (result, number) = (run.json(), |value: &Value| value.as_f64().unwrap());
    let [one, two] = [0, 1].map(|index| &result["pairs"][index]);
    assert_eq!(
        (run.code, &one["verdict"], &two["verdict"]),
        (3, &"same_clock".into(), &"drifting".into()),
        "{result}"
    );
    assert!((number(&two["drift_ppm"]) - 37.5).abs() < 0.01 && two["lost_frames"] == 300, "{two}");
    assert!((number(&two["seconds_to_1_ms"]) - 26.7).abs() < 0.1);
    assert!((number(&result["others"][0]["drift_ppm"]) - 31.0).abs() < 1.0, "{result}");
    assert!(std::fs::read_to_string(same.path("clock-test.html")).unwrap().contains("<svg"));
}

/// The stimulus itself, 35 s of it, and the words that import `a.wav` and `b.wav` as its recordings.
fn played(desk: &Desk) -> (Vec<f32>, &'static str) {
    let prototype =
        |name: &str, role: &str| format!("[[prototype]]\nname = '{name}'\nrole = '{role}'\nchannels = [1]\n");
    let profile = format!(
        "name = 'own'\n{}{}[playback]\n[sync]\nevery = '10s'\nseed = 7\n",
        prototype("a", "shielded"),
        prototype("b", "exposed")
    );
    std::fs::write(desk.path("own.toml"), profile).unwrap();
    desk.expect(0, "stimulus own.toml --duration 35s --out play.wav");
    // It has 16 bits, and is read as 24.
    let sound = read(&desk.path("play.wav"), 0).iter().map(|sample| sample * 256.0).collect();
    (sound, "import trip --profile own.toml --audio a=a.wav --audio b=b.wav")
}

#[test]
fn a_false_start_that_only_one_recorder_heard_is_not_taken_for_lost_frames() {
    let desk = Desk::new();
    let ((sound, import), pause) = (played(&desk), vec![0.0; 48_000]);
    write(
        &desk.path("a.wav"),
        48_000,
        &[&[&pause[..], &sound[..192_000], &pause, &pause, &sound, &pause].concat()],
    );
    write(&desk.path("b.wav"), 48_000, &[&[&pause[..], &sound, &pause].concat()]);
    desk.expect(0, import);
    assert!(desk.expect(3, "align trip").out.contains("started more than once"));
    let found = findings(&desk.path("trip/aligned"));
    assert_eq!((gaps(&found, "a"), gaps(&found, "b")), (vec![], vec![]));
    assert!((found["prototypes"]["b"]["offset_s"].as_f64().unwrap() - 5.0).abs() < 1e-4, "{found}");
}

#[test]
fn a_reference_that_stops_early_is_said_to_cost_the_rest() {
    let desk = Desk::new();
    let (sound, import) = played(&desk);
    write(&desk.path("a.wav"), 48_000, &[&sound[..15 * 48_000]]);
    write(&desk.path("b.wav"), 48_000, &[&sound]);
    desk.expect(0, import);
    assert!(desk.expect(3, "align trip").out.contains("b: `a` stops 20.0 s before it"));
}

#[test]
fn a_card_whose_audio_was_cut_or_lost_in_copying_is_reported() {
    let desk = record(true, 5, "");
    let raw = std::fs::File::options().write(true).open(desk.path("trip/raw/box1-0001.wav")).unwrap();
    raw.set_len(raw.metadata().unwrap().len() - 120_000).unwrap();
    assert!(desk.expect(3, "align trip").out.contains("box1-0001.wav"));
    std::fs::remove_file(desk.path("trip/raw/box1-0001.wav")).unwrap();
    assert!(desk.expect(3, "align trip").out.contains("windrig verify trip"));
    assert!(desk.expect(3, "clock-test trip").out.contains("shielded in trip"));
}

#[test]
fn channels_of_one_file_that_run_apart_are_not_passed_as_aligned() {
    let desk = Desk::new();
    let (sound, import) = played(&desk);
    let slipping: Vec<f32> = sound.chunks(480_000).flat_map(|part| [part, &[0.0; 100]].concat()).collect();
    write(&desk.path("a.wav"), 48_000, &[&[&sound[..], &[0.0; 400]].concat(), &slipping]);
    let profile = std::fs::read_to_string(desk.path("own.toml")).unwrap();
    std::fs::write(desk.path("own.toml"), profile.replace("[1]\n[playback]", "[2]\n[playback]")).unwrap();
    desk.expect(0, &import.replace("b.wav", "a.wav"));
    assert!(desk.expect(3, "align trip").out.contains("runs apart"));
    assert_eq!(excluded(&desk.path("trip/aligned"), "b,,unaligned").len(), 1);
    assert!(desk.expect(0, "clock-test trip").out.contains("cannot correct"));
}

#[test]
fn equal_losses_on_two_cards_do_not_pass_for_a_speaker_that_skipped() {
    let desk = record(true, 42, &[DRIFTING, &fault("drop", 15.0, "frames = 64")].concat());
    desk.expect(3, "align trip");
    let ambiguous = excluded(&desk.path("trip/aligned"), "timing_ambiguous");
    assert!(matches!(ambiguous[..], [(10.0..14.5, 13.5..21.5)]), "{ambiguous:?}");
}

#[test]
fn digital_silence_between_bursts_is_excluded() {
    let desk = Desk::new();
    let (mut sound, import) = played(&desk);
    sound.iter_mut().for_each(|sample| *sample += 1e-6);
    write(&desk.path("a.wav"), 48_000, &[&sound]);
    sound[14 * 48_000..15 * 48_000].fill(0.0);
    write(&desk.path("b.wav"), 48_000, &[&sound]);
    desk.expect(0, import);
    assert!([0, 3].contains(&desk.run(["align", "trip"]).code));
    let dead = excluded(&desk.path("trip/aligned"), "b,,dead_mic");
    assert!(matches!(dead[..], [(13.8..=14.0, 15.0..15.2)]), "{dead:?}");
}

#[test]
fn bursts_at_another_spacing_than_the_profiles_are_pointed_out() {
    let desk = Desk::new();
    write(&desk.path("a.wav"), 48_000, &[&[played(&desk).0, vec![0.0; 40 * 48_000]].concat()]);
    desk.expect(0, "import trip --audio shielded=a.wav --seed 7");
    assert!(desk.expect(3, "align trip").out.contains("10.0 s apart, not 30.0 s"));
}

#[test]
fn long_losses_on_both_recorders_do_not_hide_each_other() {
    let desk = Desk::new();
    let (sound, import) = played(&desk);
    for (name, at) in [("a.wav", 17 * 48_000), ("b.wav", 12 * 48_000)] {
        write(&desk.path(name), 48_000, &[&[&sound[..at], &sound[at + 19_200..]].concat()]);
    }
    desk.expect(0, import);
    desk.expect(3, "align trip");
    let found = findings(&desk.path("trip/aligned"));
    for name in ["a", "b"] {
        assert!(matches!(gaps(&found, name)[..], [(_, 19_200)]), "{name}: {:?}", gaps(&found, name));
    }
}

#[test]
fn a_take_of_another_trip_is_left_unplaced_whichever_it_is() {
    for (own, foreign, cause) in
        [("a.wav", "b.wav", "its bursts"), ("b.wav", "a.wav", "the reference's bursts")]
    {
        let desk = Desk::new();
        let (sound, import) = played(&desk);
        write(&desk.path(own), 48_000, &[&sound]);
        let profile = std::fs::read_to_string(desk.path("own.toml")).unwrap();
        std::fs::write(desk.path("other.toml"), profile.replace("seed = 7", "seed = 8")).unwrap();
        desk.expect(0, &format!("stimulus other.toml --duration 35s --out {foreign}"));
        desk.expect(0, import);
        let said = desk.expect(3, "align trip").out;
        assert!(said.contains(&format!("{cause} are of another seed")), "{said}");
        assert!(matches!(excluded(&desk.path("trip/aligned"), "b,,unaligned")[..], [(0.0, 34.0..)]));
        assert!(findings(&desk.path("trip/aligned"))["prototypes"]["b"]["offset_s"].is_null());
    }
}

#[test]
fn a_take_with_claps_in_place_of_bursts_is_placed_by_its_sound() {
    let desk = Desk::new();
    let (mut sound, import) = played(&desk);
    write(&desk.path("a.wav"), 48_000, &[&sound]);
    sound.iter_mut().for_each(|sample| *sample *= 0.01);
    for burst in [0, 10, 20, 30, 34] {
        sound[burst * 48_000..][..48_000].fill(0.0);
        sound[burst * 48_000 + 24_000] = 0.9;
    }
    write(&desk.path("b.wav"), 48_000, &[&sound[96_000..]]);
    desk.expect(0, import);
    let said = desk.expect(3, "align trip").out;
    let offset_s = findings(&desk.path("trip/aligned"))["prototypes"]["b"]["offset_s"].as_f64();
    assert!(offset_s.is_some_and(|offset_s| (offset_s - 2.0).abs() < 1e-4), "{said}");
}
