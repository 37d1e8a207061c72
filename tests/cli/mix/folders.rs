//! Plain recordings of wind, and folders of speech as users have them.

use super::*;

/// One long recording, and eight files of speech.
fn desk() -> (Desk, Vec<f64>) {
    let (desk, wind) = (Desk::new(), noise(1, 60.0, |time| -35.0 + 8.0 * (time / 3.0).sin()));
    write_wav(
        desk.path("private/gusts/roof.wav"),
        RATE,
        &[wind.iter().map(|sample| sample + 0.05).collect()],
    );
    write_speech(&desk, (0..8).map(|file| format!("private/speech/{file}.wav")));
    (desk, wind)
}

const PLAIN: &str = "mix private/gusts --speech private/speech --length 2s";

#[test]
fn a_seed_decides_every_byte_and_the_card_names_no_folder() {
    let (desk, wind) = desk();
    fs::write(desk.path("private/speech/LICENSE.txt"), "Read by volunteers.").unwrap();
    for (seed, out) in [(4, "first"), (4, "second"), (5, "other")] {
        desk.expect(0, &format!("{PLAIN} --count 12 --seed {seed} --credit Volunteers --out {out}"));
    }
    let read = |out: &str, name: &str| fs::read(desk.path(out).join(name)).unwrap();
    for name in ["train/metadata.parquet", "train/noisy/000001.wav"] {
        assert!(read("first", name) == read("second", name) && read("first", name) != read("other", name));
    }
    let rows = Row::all(&desk, "first");
    assert_gusts_apart(&rows, 2.0);
    assert!(rows.iter().all(|row| purity_db(&wind, row.number("start_s"), &row.sound("wind")[0]) > 30.0));
    assert!(rows.iter().all(|row| row.fields["wind_speed_mps"] == Field::Null));

    assert_eq!(read("first", "credits/speech-1-LICENSE.txt"), b"Read by volunteers.");
    let [card, summary] =
        ["README.md", "mix.json"].map(|name| String::from_utf8(read("first", name)).unwrap());
    assert!(
        ["roof.wav", "0.wav", "Volunteers", "LICENSE.txt"].iter().all(|word| card.contains(word)),
        "{card}"
    );
    assert!(
        !format!("{card}{summary}{:?}", Vec::from_iter(rows.iter().map(|row| &row.fields)))
            .contains("private")
    );
}

#[test]
fn no_talker_is_in_two_splits_in_any_usual_layout() {
    let (desk, _) = desk();
    let layouts: [fn(usize, usize) -> String; 3] = [
        |talker, file| format!("0/train-clean/{talker}/{file}/{talker}-{file}-0000.wav"),
        |talker, file| format!("1/wav48/p{talker}/p{talker}_{file}.wav"),
        |talker, file| format!("2/{}/voice{talker}/{file}.wav", ["female", "male"][talker % 2]),
    ];
    for (number, layout) in layouts.into_iter().enumerate() {
        write_speech(&desk, (0..15).map(|index| layout(711 + index / 3, index % 3)));
        desk.expect(0, &format!("mix private/gusts --speech {number} --length 1s --count 30 --out out"));
        let talker = |row: &Row| (711..716).find(|own| row.text("speech_file").contains(&own.to_string()));
        assert_kept_apart(&Row::all(&desk, "out"), |row| talker(row).unwrap().to_string());
    }
}

#[test]
fn odd_speech_files_are_used_and_useless_ones_are_named_and_left_out() {
    let (desk, _) = desk();
    let path = |name: &str| desk.path("private/speech").join(name);
    write_wav(path("stereo.wav"), 22_050, &[noise(2, 9.0, |_| -20.0), noise(3, 9.0, |_| -20.0)]);
    write_wav(path("short.wav"), RATE, &[noise(4, 0.5, |_| -20.0)]);
    write_wav(path("silent.wav"), RATE, &[vec![0.0; RATE]]);
    fs::write(path("broken.wav"), "no sound").unwrap();
    fs::copy(path("3.wav"), path("copy.wav")).unwrap();
    let run = desk.expect(3, &format!("{PLAIN} --count 60 --out out --json"));

    assert_eq!(run.json()["findings"][0]["kind"], "unreadable_file");
    assert!(["broken.wav", "silent: silent.wav", "copy of another"].iter().all(|own| run.err.contains(own)));
    let rows = Row::all(&desk, "out");
    let used = BTreeSet::from_iter(rows.iter().map(|row| row.text("speech_file")));
    assert!(used.contains("stereo.wav") && used.contains("short.wav") && used.len() == 10, "{used:?}");
    assert!(used.contains("3.wav") != used.contains("copy.wav"));
    assert!(rows.iter().all(|row| matches!(&row.sound("clean")[..], [only] if only.len() == 2 * RATE)));
}

#[test]
fn frames_are_windy_only_where_there_is_wind_and_files_clip_only_when_asked() {
    let (desk, _) = desk();
    desk.expect(
        0,
        &format!("{PLAIN} --count 20 --snr=-20 --spells 1 --windless 0.2 --clip 0.5 --no-holdout --out out"),
    );
    let (rows, mut counts) = (Row::all(&desk, "out"), [0; 2]);
    for row in &rows {
        let [noisy, clean, wind] = ["noisy", "clean", "wind"].map(|part| row.sound(part).remove(0));
        let is_sum = (0..noisy.len()).all(|at| noisy[at] == clean[at] + wind[at]);
        assert_eq!(row.fields["clipped"], Field::Bool(!is_sum));
        assert_eq!(row.labels().len(), (2 * 48_000 - 2048) / 512 + 1);
        for (frame, is_windy) in row.labels().into_iter().enumerate() {
            let power =
                |sound: &[f64]| sound[frame * 512 / 6..][..2048 / 6].iter().map(|own| own * own).sum::<f64>();
            let (is_none, is_loud) = (power(&wind) == 0.0, power(&wind) > 30.0 * power(&clean));
            assert!(if is_windy { !is_none } else { !is_loud }, "frame {frame} of {row:?}");
            counts[usize::from(is_windy)] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 500), "{counts:?}");
    let count = |column: &str, value: Field| rows.iter().filter(|row| row.fields[column] == value).count();
    assert_eq!([count("snr_db", Field::Null), count("clipped", Field::Bool(true))], [4, 10]);
}

#[test]
fn wind_that_mix_wrote_is_mixed_again_without_a_gust_in_two_splits() {
    let (desk, _) = desk();
    desk.expect(0, &format!("{PLAIN} --count 30 --out private/gusts/earlier"));
    desk.expect(0, "mix private/gusts/earlier --speech private/speech --length 1s --count 30 --out out");
    let rows = Row::all(&desk, "out");
    assert!(rows.iter().all(|row| row.text("session").contains("/wind/")));
    assert_kept_apart(&rows, |row| row.text("session").split('/').next().unwrap().to_owned());

    desk.expect(0, &format!("{PLAIN} --count 10 --out out"));
    assert!(Row::all(&desk, "out").iter().all(|row| row.text("session") == "roof.wav"));
    desk.expect(1, "mix private/gusts --speech out --out again");
}

#[test]
fn too_little_wind_or_a_wrong_option_is_explained() {
    let (desk, _) = desk();
    write_wav(desk.path("puff.wav"), RATE, &[noise(2, 1.0, |_| -30.0)]);
    assert!(desk.expect(1, "mix puff.wav --out out").err.contains("--loop"));
    let run = desk.expect(0, "mix puff.wav --loop --vary --count 5 --out out");
    assert!(run.err.contains("only a train split"), "{}", run.err);
    assert!(Row::all(&desk, "out").iter().all(|row| row.sound("wind")[0].len() == 4 * RATE));
    for wrong in ["--snr=20..-10", "--count 0", "--rate 16", "--clip 50"] {
        desk.expect(2, &format!("{PLAIN} {wrong} --out out"));
    }
    desk.expect(1, &format!("{PLAIN} --out private"));
}

#[test]
fn processed_files_are_scored_by_ratio_and_none_may_be_missing() {
    let (desk, _) = desk();
    desk.expect(0, &format!("{PLAIN} --count 12 --snr=-5..10 --no-holdout --out out"));
    for (row, number) in Row::all(&desk, "out").iter().zip(1..) {
        let (clean, wind) = (row.sound("clean").remove(0), row.sound("wind").remove(0));
        let better = clean.iter().zip(wind).map(|(clean, wind)| clean + 0.1 * wind).collect();
        write_wav(desk.path(format!("cleaned/{number:06}_cleaned.wav")), RATE, &[better]);
    }
    let scores = desk.expect(0, "denoise score out cleaned --json").json();
    let groups = scores["groups"].as_array().unwrap();
    assert_eq!(groups.len(), 3);
    for (group, lowest) in groups.iter().zip([-5.0, 0.0, 5.0]) {
        let [noisy, processed] = ["noisy", "processed"].map(|own| group[own]["si_sdr_db"].as_f64().unwrap());
        assert!(group["snr_db"][0] == lowest && group["count"] == 4, "{group}");
        assert!((noisy - lowest - 2.5).abs() < 1.0 && (processed - noisy - 20.0).abs() < 0.3, "{group}");
        assert!(group["processed"]["stoi"].as_f64() > group["noisy"]["stoi"].as_f64());
    }
    fs::remove_file(desk.path("cleaned/000007_cleaned.wav")).unwrap();
    assert!(desk.expect(1, "denoise score out cleaned").err.contains("000007.wav"));
}
