//! How soon the plans `cover` and `steps` fill every cell, on the same simulated winds.
//!
//! The plans are the recorder's own. The wind, the head and the count of coverage are this file's,
//! so a plan cannot flatter itself.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;
use windrig::control::motion::{Motion, MotionAction, MotionEvent};
use windrig::profile::Profile;
use windrig::session::HeadReading;
use windrig::units::{Bearing, HeadAngle, HostTime, RelativeAngle, Seconds, Speed};
use windrig::wind::{Coverage, Wind, wind_angle};

const STEP_S: f64 = 0.25;
const LONGEST_TRIP_S: f64 = 72.0 * 3600.0;
const HEAD_DEG_PER_S: f64 = 15.0;
const SETTLE_S: f64 = 2.0;
const BURST_EVERY_S: f64 = 30.0;
const BURST_S: f64 = 1.0;
const TARGET_AGAINST_STEPS: f64 = 0.85;
const TARGET_AGAINST_LIMIT: f64 = 1.2;

const RIG: &str = r#"
name = "bench"
prototype = [{ name = "exposed", role = "exposed", channels = [1] }]
anemometer = { driver = "simulated" }
head = { driver = "simulated", limits_deg = [-180, 180] }
[motion]
settle = "2s"
"#;
const COVER: &str = r#"plan = "cover""#;
const STEPS: &str = r#"
plan = "steps"
dwell = "60s"
angles_deg = [-180, -150, -120, -90, -60, -30, 0, 30, 60, 90, 120, 150]
"#;

/// Compares the motion plans on simulated wind.
#[derive(Parser)]
struct Options {
    /// How many winds to try
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    traces: u32,
    /// The seed of the first
    #[arg(long, default_value_t = 1)]
    first_seed: u32,
}

/// Gusty, veering wind from four unit Ornstein-Uhlenbeck processes, with the time of each reading.
fn winds(seed: u64) -> impl Iterator<Item = (f64, Speed, Bearing)> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut normal = move || -> f64 { StandardNormal.sample(&mut random) };
    let kept = [900.0, 15.0, 1200.0, 10.0].map(|memory_s: f64| (-STEP_S / memory_s).exp());
    let mut processes = kept.map(|_| normal());
    (0..(LONGEST_TRIP_S / STEP_S) as u32).map(move |step| {
        for (value, kept) in processes.iter_mut().zip(kept) {
            *value = kept * *value + (1.0 - kept * kept).sqrt() * normal();
        }
        let [a, b, c, d] = processes;
        (f64::from(step) * STEP_S, Speed(3.0 * (0.35 * a + 0.25 * b).exp()), (40.0 * c + 15.0 * d).into())
    })
}

fn in_burst(time_s: f64) -> bool {
    time_s % BURST_EVERY_S < BURST_S
}

/// When each speed bin has blown long enough, outside bursts, for all its cells.
fn limit_s(profile: &Profile, seed: u64) -> Option<f64> {
    let grid = profile.coverage.grid();
    let mut missing_s = vec![grid.per_cell.0 * grid.sectors() as f64; grid.bins()];
    winds(seed).filter(|&(time_s, ..)| !in_burst(time_s)).find_map(|(time_s, speed, _)| {
        missing_s[grid.bin(speed)?] -= STEP_S;
        missing_s.iter().all(|&missing| missing <= 0.0).then_some(time_s)
    })
}

/// When the plan has filled every cell, and how many moves that took.
fn fill(profile: &Profile, seed: u64) -> Option<(f64, u32)> {
    let mut coverage = Coverage::new(profile.coverage.grid());
    let mut motion = Motion::new(profile, coverage.clone());
    let (mut head, mut target, mut moved_at_s, mut moves) = (HeadAngle(0.0), HeadAngle(0.0), 0.0, 0);
    for (time_s, speed, from) in winds(seed) {
        if head != target {
            head.0 = target.0.clamp(head.0 - HEAD_DEG_PER_S * STEP_S, head.0 + HEAD_DEG_PER_S * STEP_S);
            moved_at_s = time_s;
        }
        if !in_burst(time_s) && time_s - moved_at_s > SETTLE_S {
            let angle = wind_angle(from, profile.zero(), head, RelativeAngle::default());
            coverage.add(speed, angle, Seconds(STEP_S));
        }
        if coverage.is_complete() {
            return Some((time_s, moves));
        }
        let events = [
            MotionEvent::Usable(!in_burst(time_s)),
            MotionEvent::HeadAt(HeadReading { angle: head, measured: true }),
            MotionEvent::Wind(Some(Wind { speed, from: Some(from) })),
            MotionEvent::Tick,
        ];
        for action in events.into_iter().flat_map(|event| motion.handle(HostTime(time_s), event)) {
            match action {
                MotionAction::TurnTo(angle) => (target, moves) = (angle, moves + 1),
                MotionAction::StopHead => target = head,
                MotionAction::Log(_) | MotionAction::Raise(..) | MotionAction::Clear(..) => {}
            }
        }
    }
    None
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (cover, steps) =
        (Profile::parse(&format!("{RIG}{COVER}"))?, Profile::parse(&format!("{RIG}{STEPS}"))?);
    let seeds: Vec<u64> = (u64::from(options.first_seed)..).take(options.traces as usize).collect();
    let trial = |&seed: &u64| {
        let ((cover_s, moves), (steps_s, _)) = fill(&cover, seed).zip(fill(&steps, seed))?;
        Some([limit_s(&cover, seed)? / 60.0, cover_s / 60.0, steps_s / 60.0, f64::from(moves)])
    };
    let rows =
        seeds.par_iter().map(trial).collect::<Option<Vec<_>>>().context("a plan never filled the cells")?;
    let medians = std::array::from_fn(|column| median(rows.iter().map(|row| row[column])));
    println!("Minutes to fill every cell, in simulated wind");
    println!("{:>6} {:>7} {:>7} {:>7} {:>14}", "seed", "limit", "cover", "steps", "moves of cover");
    let names = seeds.iter().map(u64::to_string).chain(["median".to_owned()]);
    for (name, [limit, cover, steps, moves]) in names.zip(rows.iter().chain([&medians])) {
        println!("{name:>6} {limit:7.1} {cover:7.1} {steps:7.1} {moves:14.0}");
    }
    let mut met = true;
    for (name, column, target) in [("steps", 2, TARGET_AGAINST_STEPS), ("limit", 0, TARGET_AGAINST_LIMIT)] {
        let ratio = medians[1] / medians[column];
        let paired = median(rows.iter().map(|row| row[1] / row[column]));
        println!(
            "cover / {name}: {ratio:.3} (at most {target}); median of the traces' own ratios: {paired:.3}"
        );
        met &= ratio <= target;
    }
    ensure!(met, "`cover` misses a target");
    Ok(())
}
