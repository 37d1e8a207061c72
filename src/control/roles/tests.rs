use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

use super::*;

const SPEAKER_DBFS: f64 = -54.0;
const NONE: f64 = -200.0;

/// What reaches a prototype, against the speaker's level, and what it makes of that.
#[derive(Clone, Copy)]
struct Scene {
    wind_db: f64,
    gain_db: f64,
    /// Whether it has a low-cut filter, which weakens rumble and turns its phase.
    low_cut: bool,
    dead_mics: usize,
}

const STILL: Scene = Scene { wind_db: NONE, gain_db: 0.0, low_cut: false, dead_mics: 0 };
const WINDY: Scene = Scene { wind_db: 20.0, ..STILL };

fn noise(seed: u64, level_dbfs: f64) -> Vec<f32> {
    let (mut random, amplitude) = (ChaCha8Rng::seed_from_u64(seed), Dbfs(level_dbfs).amplitude());
    (0..302)
        .map(|_| StandardNormal.sample(&mut random))
        .map(|value: f64| (amplitude * value) as f32)
        .collect()
}

/// The first scene is the shielded prototype's. `bass_db` is sound, which reaches all alike.
fn judge(mics: usize, scenes: &[Scene], bass_db: f64, wind_mps: Option<f64>) -> Roles {
    let channels: Vec<_> = (1..=mics).collect();
    let table = |index| {
        let role = if index == 0 { "shielded" } else { "exposed" };
        format!("[[prototype]]\nname = 'p{index}'\nrole = '{role}'\nchannels = {channels:?}\n")
    };
    let profile =
        Profile::parse(&format!("name = 'rig'\n{}", (0..scenes.len()).map(table).collect::<String>()))
            .unwrap();
    let (mut sounds, mut usual) = (Vec::new(), UsualLevels::new());
    for (prototype, scene) in profile.prototypes.iter().zip(scenes) {
        let level = SPEAKER_DBFS + scene.gain_db;
        let bass = noise(0, level + bass_db);
        for mic in prototype.mics() {
            let seed = 2 * sounds.len() as u64;
            let (wind, hiss) = (noise(seed + 1, level + scene.wind_db), noise(seed + 2, -120.0));
            let is_dead = mic.index() < scene.dead_mics;
            let sample = |at: usize| {
                let sound = if scene.low_cut { 0.1 * (bass[at + 1] - bass[at - 1]) } else { bass[at] };
                hiss[at] + if is_dead { 0.0 } else { sound + wind[at] }
            };
            let peak = Dbfs(if is_dead { -95.0 } else { level + 12.0 });
            sounds.push(MicRumble {
                prototype: prototype.name.clone(),
                mic,
                peak,
                rumble: (1..301).map(sample).collect(),
            });
            usual.insert((prototype.name.clone(), mic), Dbfs(level));
        }
    }
    Roles::judge(&profile, &sounds, &usual, wind_mps.map(Speed))
}

fn sheltered(roles: Roles) -> Option<String> {
    if let Roles::Swapped { sheltered, .. } = roles { Some(sheltered) } else { None }
}

#[test]
fn the_wind_is_found_on_either_prototype_with_or_without_an_anemometer() {
    for (mics, wind_mps) in [(1, None), (2, None), (8, None), (1, Some(3.0)), (8, Some(3.0))] {
        assert!(matches!(judge(mics, &[STILL, WINDY], -5.0, wind_mps), Roles::Right(_)));
        assert_eq!(sheltered(judge(mics, &[WINDY, STILL], -5.0, wind_mps)).unwrap(), "p1");
        assert_eq!(judge(mics, &[WINDY, WINDY], -5.0, wind_mps), Roles::Alike);
    }
}

#[test]
fn a_swap_shows_in_spite_of_a_dead_microphone_or_other_designs() {
    assert!(sheltered(judge(2, &[Scene { dead_mics: 1, ..WINDY }, STILL], -5.0, None)).is_some());
    let louder = Scene { wind_db: 28.0, ..STILL };
    assert_eq!(sheltered(judge(2, &[WINDY, louder, STILL], -5.0, None)).unwrap(), "p2");
}

#[test]
fn neither_calm_nor_sound_is_taken_for_wind_whatever_the_exposed_design() {
    let designs = [
        STILL,
        Scene { gain_db: -40.0, ..STILL },
        Scene { low_cut: true, ..STILL },
        Scene { dead_mics: 1, ..STILL },
        Scene { dead_mics: 8, ..STILL },
    ];
    for (index, design) in designs.into_iter().enumerate() {
        for (mics, bass_db) in
            [1, 2, 8].into_iter().flat_map(|mics| [NONE, 0.0, 30.0].map(|bass| (mics, bass)))
        {
            assert_eq!(
                judge(mics, &[STILL, design], bass_db, None),
                Roles::Unclear,
                "{index} {mics} {bass_db}"
            );
        }
    }
}

#[test]
fn a_leaking_shield_is_no_swap_beside_a_deaf_a_dead_or_a_very_quiet_design() {
    let leaking = Scene { wind_db: 0.0, ..STILL };
    for scenes in [
        &[leaking, Scene { gain_db: -40.0, ..WINDY }][..],
        &[leaking, Scene { dead_mics: 2, ..WINDY }],
        &[leaking, WINDY, STILL],
        &[Scene { wind_db: -10.0, ..STILL }, STILL],
    ] {
        assert_eq!(sheltered(judge(2, scenes, -20.0, Some(5.0))), None);
    }
}

#[test]
fn all_is_excluded_from_when_the_roles_were_last_right_until_they_are_again() {
    let (mut watch, mut ledger) = (RolesWatch::new(HostTime(0.0)), Ledger::at_zero());
    for (second, seen) in "rr..s.rr....ss.ss...r.s..rrrr.".chars().enumerate() {
        let roles = match seen {
            'r' => Roles::Right(Decibels(20.0)),
            's' => Roles::Swapped { sheltered: "exposed".into(), excess: Decibels(20.0) },
            _ => Roles::Unclear,
        };
        watch.seen(HostTime(second as f64), roles, &mut ledger);
    }
    let edges: Vec<_> = ledger.entries().map(|entry| (entry.host_s.0, entry.event.clone())).collect();
    let swapped = || Reason::RolesSwapped.into();
    assert_eq!(edges, [(7.0, Event::Exclude(swapped())), (26.0, Event::Include(swapped()))]);
    assert_eq!((ledger.alarms.len(), ledger.alarms[0].active), (1, false));
}
