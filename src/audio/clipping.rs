//! The level at which a recording has clipped.

use anyhow::Result;

use super::{Part, SoundReader};

/// A sample this large has clipped: converters and limiters stop a little short of full scale.
pub const CLIP_LEVEL: f32 = 0.999;

/// [`CLIP_LEVEL`], or infinity for a float recording that passes full scale and so has no ceiling
/// there. One that never passes it may come from an integer converter, and is read to its end to
/// find that out. A lossy decoder overshoots where its input clipped, which proves nothing.
pub fn clip_level(parts: &[Part]) -> f32 {
    // Whoever reads the audio reports a file that cannot be read.
    let has_headroom = |part: &Part| !part.damaged && passes_full_scale(part).unwrap_or(false);
    if parts.iter().any(has_headroom) { f32::INFINITY } else { CLIP_LEVEL }
}

fn passes_full_scale(part: &Part) -> Result<bool> {
    let (mut reader, mut samples) = (SoundReader::open(&part.path)?, Vec::new());
    if !reader.format().encoding.is_float() || reader.is_lossy() {
        return Ok(false);
    }
    while reader.read(1 << 12, &mut samples)? > 0 {
        // A scan with no early exit vectorises.
        if samples.iter().fold(false, |any, sample| any | (sample.abs() > 1.0)) {
            return Ok(true);
        }
    }
    Ok(false)
}
