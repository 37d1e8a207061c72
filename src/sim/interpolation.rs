//! Reading a signal between its samples, with a Blackman-Harris windowed sinc.

use std::f64::consts::PI;
use std::sync::LazyLock;

/// How many samples a value is made from, half of them on each side.
pub(super) const TAPS: usize = 32;
/// A position is rounded to this fraction of a sample.
const PHASES: usize = 2048;

static KERNELS: LazyLock<Vec<[f32; TAPS]>> = LazyLock::new(|| {
    let tap = |distance: f64| {
        let angle = 2.0 * PI * distance / TAPS as f64;
        let window =
            0.35875 + 0.48829 * angle.cos() + 0.14128 * (2.0 * angle).cos() + 0.01168 * (3.0 * angle).cos();
        (window * (PI * distance).sin() / (PI * distance)) as f32
    };
    // Each phase stands for the middle of its share, so rounding down has no bias, and no
    // distance is zero.
    let centre = |phase: usize| (TAPS / 2 - 1) as f64 + (phase as f64 + 0.5) / PHASES as f64;
    (0..PHASES).map(|phase| std::array::from_fn(|index| tap(index as f64 - centre(phase)))).collect()
});

/// Fills `out` with `signal` at `start`, `start + step` and so on. Each of those positions must be
/// at least `TAPS / 2` from both ends.
pub(super) fn sample(signal: &[f32], start: f64, step: f64, out: &mut [f32]) {
    let kernels = &*KERNELS;
    for (index, out) in out.iter_mut().enumerate() {
        let position = ((start + index as f64 * step) * PHASES as f64) as i64 as usize;
        let near = &signal[position / PHASES + 1 - TAPS / 2..][..TAPS];
        let mut lanes = [0f32; 8];
        for (taps, samples) in
            kernels[position % PHASES].as_chunks::<8>().0.iter().zip(near.as_chunks::<8>().0)
        {
            (0..8).for_each(|lane| lanes[lane] += taps[lane] * samples[lane]);
        }
        *out = lanes.iter().sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_at_the_top_of_the_bursts_band_is_read_to_a_thousandth() {
        let tone = |position: f64| (0.5 * PI * position).sin() as f32;
        let signal: Vec<f32> = (0..1000).map(|index| tone(f64::from(index))).collect();
        let mut out = [0.0; 900];
        sample(&signal, 20.3, 1.003, &mut out);
        for (index, value) in out.into_iter().enumerate() {
            assert!((value - tone(20.3 + 1.003 * index as f64)).abs() < 1e-3);
        }
    }
}
