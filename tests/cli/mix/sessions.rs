//! The wind of sessions, against the wind that went into them.

use super::*;

const SECONDS: f64 = 150.0;
const CALM_S: f64 = 20.0;
/// After the calm, each blows for ten seconds in turn. The first is too weak to clean.
const SPEEDS: [f64; 4] = [1.2, 3.0, 5.0, 8.0];
/// Between the wind at the two microphones.
const CORRELATION: f64 = 0.6;

fn speed(time: f64) -> f64 {
    if time < CALM_S { 0.0 } else { SPEEDS[(time / 10.0) as usize % SPEEDS.len()] }
}

fn sum(parts: &[(f64, &[f64])]) -> Vec<f64> {
    (0..parts[0].1.len()).map(|at| parts.iter().map(|(gain, part)| gain * part[at]).sum()).collect()
}

fn delayed(sound: &[f64], samples: usize) -> Vec<f64> {
    [&vec![0.0; samples], &sound[..sound.len() - samples]].concat()
}

/// What lies under about 40 Hz.
fn low(sound: &[f64]) -> Vec<f64> {
    let smooth = |last: &mut f64, sample: &f64| {
        *last += 0.03 * (sample - *last);
        Some(*last)
    };
    sound.iter().scan(0.0, smooth).collect()
}

fn gusts(seed: u64) -> Vec<f64> {
    noise(seed, SECONDS, |time| -50.0 + 50.0 * (speed(time) / 4.0).max(1e-3).log10())
}

/// What two exposed microphones and their twin heard, and the wind at the two.
struct Trip {
    twin: Option<Vec<f64>>,
    exposed: [Vec<f64>; 2],
    wind: [Vec<f64>; 2],
}

impl Trip {
    /// The programme is at -40 dBFS, which is louder than most of the wind. A small speaker has no bass.
    fn twinned() -> Self {
        let programme = noise(1, SECONDS, |time| if time % 3.0 < 2.5 { -40.0 } else { -200.0 });
        let programme = (0..3).fold(programme, |sound, _| sum(&[(1.0, &sound), (-1.0, &delayed(&sound, 1))]));
        let programme = sum(&[(0.22, &programme)]);
        let mut trip = Self::alone();
        for (mic, sound) in trip.exposed.iter_mut().enumerate() {
            *sound =
                sum(&[(1.0, sound), (1.2, &delayed(&programme, 9 + mic)), (0.2, &delayed(&programme, 300))]);
        }
        trip.twin = Some(sum(&[(1.0, &programme), (1.0, &noise(2, SECONDS, |_| -90.0))]));
        trip
    }

    fn alone() -> Self {
        let first = gusts(10);
        let second = sum(&[(CORRELATION, &first), ((1.0 - CORRELATION.powi(2)).sqrt(), &gusts(11))]);
        let heard = |wind: &[f64], seed| sum(&[(1.0, wind), (1.0, &noise(seed, SECONDS, |_| -90.0))]);
        Self { twin: None, exposed: [heard(&first, 20), heard(&second, 21)], wind: [first, second] }
    }

    fn import(&self, desk: &Desk) {
        let mut profile = "name = 'rig'\n[[prototype]]\nname = 'bare'\nrole = 'exposed'\nchannels = [1, 2]\n\
            mic_azimuth_deg = [0, 60]\n"
            .to_owned();
        let mut audio = "bare=take.wav".to_owned();
        if self.twin.is_some() {
            profile += "[[prototype]]\nname = 'twin'\nrole = 'shielded'\nchannels = [3]\n";
            audio += " twin=take.wav";
        }
        write_wav(
            desk.path("take.wav"),
            RATE,
            &Vec::from_iter(self.exposed.iter().chain(&self.twin).cloned()),
        );
        let step = |start: usize| format!("{start},{},{},90\n", start + 10, speed(start as f64));
        let steps: String = (0..SECONDS as usize).step_by(10).map(step).collect();
        fs::write(desk.path("wind.csv"), format!("start_s,end_s,speed_mps,wind_from_deg\n{steps}")).unwrap();
        fs::write(desk.path("rig.toml"), profile).unwrap();
        desk.expect(0, &format!("import trip --profile rig.toml --wind wind.csv --audio {audio}"));
    }

    #[track_caller]
    fn assert_true_wind(&self, rows: &[Row]) {
        for row in rows {
            let (truth, start) = (&self.wind[row.number("mic") as usize - 1], row.number("start_s"));
            let purity = purity_db(truth, start, &row.sound("wind")[0]);
            assert!(purity >= 20.0, "{purity:.1} dB at {start} s");
        }
    }
}

#[test]
fn the_wind_under_a_programme_is_mixed_at_the_stated_ratio_speed_and_angle() {
    let (desk, trip) = (Desk::new(), Trip::twinned());
    trip.import(&desk);
    fs::write(desk.path("trip/corrections.toml"), "[[exclude]]\nstart_s = 60\nend_s = 80").unwrap();
    write_speech(&desk, (0..8).map(|file| format!("speech/{file}.wav")));
    desk.expect(0, "mix trip --speech speech --count 60 --length 2s --snr=-10..20 --out out");

    let rows = Row::all(&desk, "out");
    assert_eq!(rows.len(), 60);
    trip.assert_true_wind(&rows);
    assert_gusts_apart(&rows, 2.0);
    assert_kept_apart(&rows, |row| row.text("speech_file").to_owned());
    for row in &rows {
        let [noisy, clean, wind] = ["noisy", "clean", "wind"].map(|part| row.sound(part).remove(0));
        assert_eq!(noisy, sum(&[(1.0, &clean), (1.0, &wind)]));
        assert!(noisy.iter().all(|sample| sample.abs() < 0.99));
        assert!(
            (10.0 * (dot(&clean, &clean) / dot(&wind, &wind)).log10() - row.number("snr_db")).abs() < 0.01
        );
        let start = row.number("start_s");
        assert!(start + 2.0 <= 60.0 || start >= 80.0, "{start} s is excluded");
        let mean = (0..200).map(|step| speed(start + f64::from(step) / 100.0)).sum::<f64>() / 200.0;
        assert!((row.number("wind_speed_mps") - mean).abs() < 0.5, "{row:?}");
        assert!((row.number("mic_angle_deg") - (150.0 - 60.0 * row.number("mic"))).abs() < 0.01, "{row:?}");
    }
    let count = |column: &str, range: std::ops::Range<f64>| {
        rows.iter().filter(|row| range.contains(&row.number(column))).count()
    };
    assert!(count("wind_speed_mps", 0.0..3.5) >= 10 && count("wind_speed_mps", 7.0..9.0) >= 5);
    assert!(count("snr_db", -10.0..-5.0) >= 8 && count("snr_db", 15.0..20.0) >= 8);

    desk.expect(0, "mix trip --all-mics --count 6 --length 2s --out both");
    for row in Row::all(&desk, "both") {
        let wind = row.sound("wind");
        assert!((correlation(&wind[0], &wind[1]) - CORRELATION).abs() < 0.05);
        assert!((0..2).all(|mic| purity_db(&trip.wind[mic], row.number("start_s"), &wind[mic]) >= 20.0));
        assert!(!row.fields.contains_key("noisy_file_name") && !row.folder.join("noisy").exists());
    }
    assert!(desk.expect(1, "mix trip --exposed twin --out none").err.contains("one of: bare"));
}

#[test]
fn a_passing_rumble_that_the_twin_does_not_cancel_is_left_out() {
    let (desk, mut trip) = (Desk::new(), Trip::twinned());
    let tram = low(&noise(40, SECONDS, |time| if (85.0..125.0).contains(&time) { -25.0 } else { -200.0 }));
    trip.twin = trip.twin.map(|twin| sum(&[(1.0, &twin), (1.0, &tram)]));
    trip.exposed.iter_mut().for_each(|sound| *sound = sum(&[(1.0, sound), (1.0, &delayed(&tram, 4000))]));
    trip.import(&desk);
    assert!([0, 3].contains(&desk.run("mix trip --count 60 --length 2s --out out".split(' ')).code));
    trip.assert_true_wind(&Row::all(&desk, "out"));
}

#[test]
fn a_lone_device_gives_only_the_wind_that_is_far_above_its_background() {
    let (desk, trip) = (Desk::new(), Trip::alone());
    trip.import(&desk);
    desk.expect(0, "mix trip --count 40 --length 2s --out out");
    let rows = Row::all(&desk, "out");
    trip.assert_true_wind(&rows);
    assert!(rows.iter().any(|row| row.number("wind_speed_mps") < 3.5));
}

#[test]
fn a_session_whose_wind_cannot_be_cleaned_gives_nothing_and_says_why() {
    let (desk, mut trip) = (Desk::new(), Trip::alone());
    let hiss = noise(30, SECONDS, |_| -45.0);
    trip.exposed.iter_mut().for_each(|sound| *sound = sum(&[(1.0, sound), (1.0, &hiss)]));
    trip.import(&desk);
    assert!(desk.expect(1, "mix trip --out out").err.contains("20 dB above"));
    assert!(!desk.path("out").exists());
}

#[test]
fn with_no_twin_and_no_readings_the_sound_before_the_wind_is_not_taken_for_it() {
    use crate::models::built_in::{RATE, tune, wind};
    let desk = Desk::new();
    let sound = [vec![0.0; 10 * RATE as usize], tune(1, 15), wind(1, 30)].concat();
    let heard = sound.iter().zip(tune(2, 55)).map(|(own, floor)| f64::from(own + 1e-3 * floor));
    write_wav(desk.path("take.wav"), RATE as usize, &[heard.collect()]);
    desk.expect(0, "import trip --audio bare=take.wav");
    desk.expect(0, "mix trip --count 30 --length 2s --out out");
    assert!(Row::all(&desk, "out").iter().all(|row| row.number("start_s") > 24.7));
}
