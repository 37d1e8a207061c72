//! Damage, second runs and other commands lose nothing and hide nothing.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use windrig::assess::prepare;
use windrig::audio::SoundReader;
use windrig::progress::Silent;
use windrig::session::{Access, Aligned, Content, Damage, DamagedFile, Reason, Session};
use windrig::units::Span;

use crate::audio::write_wav;
use crate::record::bench::Trip;
use crate::support::Desk;

/// Changes one bit, and neither the file's length nor its date. A second call changes it back.
fn flip(path: &Path) {
    let (mut bytes, modified) = (fs::read(path).unwrap(), path.metadata().unwrap().modified().unwrap());
    let place = bytes.len() - 20;
    bytes[place] ^= 1;
    fs::write(path, bytes).unwrap();
    fs::File::open(path).unwrap().set_modified(modified).unwrap();
}

fn open(desk: &Desk) -> Session {
    Session::open(&desk.path("trip")).unwrap()
}

fn aligned(desk: &Desk) -> Aligned {
    Aligned { turn: None, ..prepare(&open(desk), &Silent).unwrap().aligned.unwrap() }
}

fn samples(desk: &Desk, prototype: &str) -> Vec<f32> {
    let mut file = SoundReader::open(&desk.path(format!("trip/aligned/{prototype}.wav"))).unwrap();
    let mut samples = Vec::new();
    file.read(1 << 24, &mut samples).unwrap();
    samples
}

fn excluded(aligned: &Aligned, prototype: &str, reason: Reason) -> Vec<Span<f64>> {
    let own = aligned.exclusions.iter().filter(|own| own.prototype.as_deref() == Some(prototype));
    own.filter(|own| own.reason == reason)
        .map(|own| own.span.map(|time| (time.0 * 100.0).round() / 100.0))
        .collect()
}

/// Two recorders that heard the same 18 s of noise; the shielded one split it into three files.
fn split_take() -> Desk {
    use rand::{RngExt, SeedableRng};
    let (desk, mut random) = (Desk::new(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let noise: Vec<f32> = (0..18 * 16_000).map(|_| random.random_range(-0.1..0.1)).collect();
    for (number, part) in noise.chunks(6 * 16_000).enumerate() {
        write_wav(&desk.path(format!("s{number}.wav")), 16_000, 1, part.to_vec());
    }
    write_wav(&desk.path("e.wav"), 16_000, 1, noise);
    desk.expect(0, "import trip --audio shielded=s0.wav shielded=s1.wav shielded=s2.wav exposed=e.wav");
    desk
}

#[test]
fn an_aligned_folder_that_fails_its_digests_is_made_again() {
    let desk = Trip::record(0, 6, "").desk;
    aligned(&desk);
    for name in ["exclusions.csv", "exposed.wav", "alignment.json", "wind.csv", "files.json"] {
        let path = desk.path("trip/aligned").join(name);
        let whole = fs::read(&path).unwrap();
        for damage in [flip, |path: &Path| fs::write(path, "").unwrap()] {
            damage(&path);
            assert!(open(&desk).verified_alignment().is_none(), "{name}");
            aligned(&desk);
            assert!(fs::read(&path).unwrap() == whole, "{name}");
        }
    }
}

#[test]
fn a_damaged_raw_file_costs_only_its_own_span_until_it_is_restored() {
    let desk = split_take();
    aligned(&desk);
    let whole = samples(&desk, "shielded");
    let last_sound_copy = fs::read(desk.path("trip/aligned/shielded.wav")).unwrap();
    flip(&desk.path("trip/raw/s1.wav"));
    assert!(desk.expect(3, "align trip").out.contains("raw/s1.wav"));
    assert!(fs::read(desk.path("trip/aligned/shielded.wav.earlier")).unwrap() == last_sound_copy);
    let found = aligned(&desk);
    assert_eq!(excluded(&found, "shielded", Reason::DamagedFile), [Span::new(6.0, 12.0)]);
    assert_eq!(excluded(&found, "shielded", Reason::LostAudio), []);
    assert!(found.alignment.prototypes["exposed"].offset_s.unwrap().0.abs() < 1e-4);
    let now = samples(&desk, "shielded");
    assert!(now[96_000..192_000].iter().all(|&sample| sample == 0.0) && now[192_000..] == whole[192_000..]);
    let file = DamagedFile { name: "raw/s1.wav".into(), content: Content::Audio, damage: Damage::Changed };
    assert_eq!(open(&desk).damaged_files(), [file]);
    desk.expect(3, "status trip");

    flip(&desk.path("trip/raw/s1.wav"));
    assert_eq!(excluded(&aligned(&desk), "shielded", Reason::DamagedFile), []);
    assert!(samples(&desk, "shielded") == whole && open(&desk).damaged_files().is_empty());
}

#[test]
fn a_part_that_is_cut_short_keeps_its_place_and_a_lost_reference_gives_way() {
    let desk = split_take();
    fs::File::options().write(true).open(desk.path("trip/raw/s0.wav")).unwrap().set_len(5000).unwrap();
    assert_eq!(excluded(&aligned(&desk), "shielded", Reason::DamagedFile), [Span::new(0.0, 6.0)]);
    fs::write(desk.path("trip/raw/s0.wav"), "").unwrap();
    let found = aligned(&desk);
    assert_eq!(found.alignment.reference, "exposed");
    assert_eq!(excluded(&found, "shielded", Reason::DamagedFile), [Span::new(0.0, 18.0)]);
}

#[test]
fn an_edited_header_is_refused_and_a_damaged_programme_is_not_used() {
    let desk = Trip::record(0, 6, "").desk;
    flip(&desk.path("trip/programme.wav"));
    assert_eq!(aligned(&desk).alignment.programme_s, None);
    assert_eq!(open(&desk).damaged_files()[0].content, Content::Programme);
    flip(&desk.path("trip/programme.wav"));
    assert!(aligned(&desk).alignment.programme_s.is_some());

    let header = fs::read_to_string(desk.path("trip/session.toml")).unwrap();
    fs::write(desk.path("trip/session.toml"), header.replacen("zero_deg = 0", "zero_deg = 9", 1)).unwrap();
    for command in ["status trip", "align trip", "report trip", "dataset trip --out data"] {
        assert!(desk.expect(1, command).err.contains("corrections.toml"), "{command}");
    }
}

#[test]
fn corrected_channels_move_the_microphones_and_not_the_timeline() {
    let desk = Trip::record(0, 6, "").desk;
    let correct = |text: &str| fs::write(desk.path("trip/corrections.toml"), text).unwrap();
    let columns = || {
        aligned(&desk);
        let column = |name, mic| samples(&desk, name).into_iter().skip(mic).step_by(2).collect::<Vec<_>>();
        [column("shielded", 0), column("shielded", 1), column("exposed", 0), column("exposed", 1)]
    };
    let before = columns();
    correct("prototype.shielded.channels = [3, 1]\nprototype.exposed.channels = [4, 2]");
    assert!(columns() == [2, 0, 3, 1].map(|channel| before[channel].clone()));
    for (channels, words) in
        [("[4]", "2 microphones"), ("[4, 4]", "twice"), ("[4, 5]", "only 4"), ("[4, 1]", "another")]
    {
        correct(&format!("[prototype.exposed]\nchannels = {channels}"));
        assert!(desk.expect(1, "status trip").err.contains(words), "{channels}");
    }
}

#[test]
fn aligning_other_files_into_a_folder_keeps_the_earlier_results() {
    let desk = split_take();
    desk.expect(3, "align e.wav s0.wav --out out");
    fs::copy(desk.path("out/s0.wav"), desk.path("out/keeper.wav")).unwrap();
    desk.expect(3, "align e.wav s1.wav --out out");
    for name in ["s0.wav", "s1.wav", "keeper.wav", "exclusions.csv.earlier"] {
        assert!(desk.path("out").join(name).exists(), "{name}");
    }
    flip(&desk.path("out/s0.wav"));
    assert!(desk.expect(1, "align e.wav s0.wav --out out").err.contains("has been edited"));
}

#[test]
fn a_command_that_must_wait_says_so_and_ctrl_c_leaves_no_draft() {
    let desk = split_take();
    let turn = open(&desk).turn(Access::Write).unwrap();
    let start = |line: &str| {
        let mut command = desk.command();
        let mut child =
            command.args(line.split(' ')).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert!(said.contains("waiting for another"), "{said}");
        child
    };
    let (mut patient, mut interrupted) = (start("align trip"), start("dataset trip --out new/data"));
    assert_eq!(fs::read_dir(desk.path("new")).unwrap().count(), 1);
    kill_process(Pid::from_child(&interrupted), Signal::INT).unwrap();
    assert_eq!(interrupted.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
    assert_eq!(fs::read_dir(desk.path("new")).unwrap().count(), 0);
    assert!(!desk.path("trip/aligned").exists());
    drop(turn);
    assert!(patient.wait().unwrap().success());
}

#[test]
fn a_copy_that_lacks_or_changes_what_has_no_checksum_fails_against_its_original() {
    let desk = split_take();
    desk.copy(&desk.path("trip"), "copy");
    desk.expect(0, "align trip");
    desk.expect(0, "verify copy --against trip");
    fs::write(desk.path("trip/corrections.toml"), "zero_deg = 5").unwrap();
    assert!(desk.expect(3, "verify copy --against trip").out.contains("missing   corrections.toml"));
    fs::write(desk.path("copy/corrections.toml"), "zero_deg = 6").unwrap();
    let run = desk.expect(3, "verify copy --against trip --json");
    assert_eq!(run.json()["sessions"][0]["differing"][0], "corrections.toml");
    desk.expect(1, "verify trip --against ./trip");
}

#[test]
fn a_dataset_names_no_folder_and_its_recipe_still_finds_the_session() {
    let desk = Desk::new();
    desk.copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0/imported"),
        "alice/a/b/c/trip",
    );
    assert_ne!(desk.run("dataset alice/a/b/c/trip --out share/data --csv".split(' ')).code, 1);
    desk.expect(0, "train share/data --mono --out share/model.json");
    for entry in walkdir::WalkDir::new(desk.path("share")).into_iter().map(Result::unwrap) {
        let bytes = fs::read(entry.path()).unwrap_or_default();
        assert!(!bytes.windows(5).any(|own| own == b"alice"), "{}", entry.path().display());
    }
    assert_ne!(desk.run("dataset --recipe share/data --out again".split(' ')).code, 1);
}

#[test]
fn a_folder_whose_name_is_not_utf8_works_with_json() {
    let desk = Desk::new();
    let odd = desk.path(OsStr::from_bytes(b"s\xe4\xe4"));
    desk.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0"), "old");
    fs::rename(desk.path("old"), &odd).unwrap();
    for line in [
        "import @/new --audio exposed=@/gust.wav",
        "verify @/recorded",
        "status @/recorded",
        "align @/recorded",
        "report @/recorded --out @/page.html",
        "dataset @/imported --out @/data",
        "dataset --recipe @/data --out @/again",
        "denoise run @/pair.wav --out @/clean.wav",
    ] {
        let word = |word: &str| word.split('@').map(OsStr::new).collect::<Vec<_>>().join(odd.as_os_str());
        let output = desk.command().args(line.split(' ').map(word)).arg("--json").output().unwrap();
        let is_json = serde_json::from_slice::<serde_json::Value>(&output.stdout).is_ok();
        assert!(is_json, "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
