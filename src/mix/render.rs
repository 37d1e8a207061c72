//! Adding one mixture's speech and wind, and writing its files.

use std::path::Path;

use anyhow::Result;

use super::excerpts::{Channels, Excerpts};
use super::folder::names;
use super::labels::{Labeller, Labels};
use super::plan::Entry;
use super::variation::make_spell;
use crate::audio::WavWriter;
use crate::dsp::{mean_square, vectorised};
use crate::store::Digest;
use crate::units::{Decibels, Frames};

pub const COMMAND: &str = "mix";
/// No sample is larger, so that no program takes one for clipped.
const HIGHEST_PEAK: f32 = 0.98;
/// A mixture that is to clip does so this many decibels under its peak.
const OVERDRIVE_DB: [f64; 2] = [1.0, 12.0];
/// The steps of 24 bits in full scale.
const STEPS: f32 = 8_388_608.0;

/// What became of one mixture.
pub struct Rendered {
    /// None unless it has both speech and wind.
    pub snr: Option<Decibels>,
    /// Against the recordings.
    pub speech_gain: Decibels,
    pub wind_gain: Decibels,
    pub labels: Labels,
    /// By their paths within the folder.
    pub files: Vec<(String, Digest)>,
}

/// The path of one `part` of a mixture within its split.
pub fn file_name(entry: &Entry, part: &str) -> String {
    format!("{part}/{:06}.wav", entry.number)
}

pub fn render(entry: &Entry, excerpts: &Excerpts, labeller: &Labeller, folder: &Path) -> Result<Rendered> {
    let (chance, format, frames) = (entry.chance(excerpts.settings), excerpts.format, excerpts.frames());
    let part = |is_there: bool, name: &str, channels: usize| {
        if is_there { excerpts.take(entry, name) } else { Ok(vec![vec![0.0; frames]; channels]) }
    };
    let mut clean = part(entry.speech.is_some(), names::CLEAN, 1)?;
    let mut wind = part(entry.wind.is_some(), names::WIND, format.channels)?;
    if entry.is_spell {
        make_spell(&mut wind, &chance);
    }

    let ratio = |clean: &Channels, wind: &Channels| {
        Some(power(clean) / power(wind)).filter(|ratio| ratio.is_normal())
    };
    let to_ratio = ratio(&clean, &wind).map_or(1.0, |ratio| ratio.sqrt() / entry.snr.gain()) as f32;
    let highest = peak(&clean).max(to_ratio * peak(&wind)).max(peak(&sum(&clean, &wind, to_ratio)));
    let to_fit = (HIGHEST_PEAK / highest).min(1.0);
    // Rounded before they are added, so that the noisy file is exactly the sum of the other two.
    for (channels, gain) in [(&mut clean, to_fit), (&mut wind, to_fit * to_ratio)] {
        for row in channels {
            vectorised(
                #[inline(always)]
                || {
                    row.iter_mut()
                        .for_each(|sample| *sample = (*sample * (gain * STEPS)).round_ties_even() / STEPS)
                },
            );
        }
    }
    let mut noisy = sum(&clean, &wind, 1.0);
    if entry.is_clipped {
        let ceiling = peak(&noisy) / Decibels(chance.between("overdrive", OVERDRIVE_DB)).gain() as f32;
        noisy.iter_mut().flatten().for_each(|sample| *sample = sample.clamp(-ceiling, ceiling));
    }

    let write = |(part, channels): (&str, &Channels)| {
        let name = format!("{}/{}", entry.split, file_name(entry, part));
        let mut file = WavWriter::create(&folder.join(&name), format, Some(Frames(frames as u64)), COMMAND)?;
        let mut samples = vec![0.0; frames * format.channels];
        for (channel, row) in channels.iter().cycle().take(format.channels).enumerate() {
            samples.chunks_exact_mut(format.channels).zip(row).for_each(|(frame, &own)| frame[channel] = own);
        }
        file.write(&samples)?;
        Ok((name, file.finish_with_digest()?.1))
    };
    let parts = [(names::WIND, &wind), (names::CLEAN, &clean), (names::NOISY, &noisy)];
    let decibels = |gain: f32| Decibels::from_power_ratio(f64::from(gain).powi(2));
    Ok(Rendered {
        snr: ratio(&clean, &wind).map(Decibels::from_power_ratio),
        speech_gain: decibels(to_fit),
        wind_gain: decibels(to_fit * to_ratio),
        labels: if entry.speech.is_some() { labeller.label(&clean, &wind)? } else { Labels::default() },
        files: parts
            .into_iter()
            .take(if entry.speech.is_some() { 3 } else { 1 })
            .map(write)
            .collect::<Result<_>>()?,
    })
}

fn power(channels: &Channels) -> f64 {
    channels.iter().map(|row| mean_square(row)).sum::<f64>() / channels.len() as f64
}

fn peak(channels: &Channels) -> f32 {
    // Magnitudes are in the order of their bits, and the largest of some integers vectorises.
    let largest = |row: &Vec<f32>| row.iter().map(|sample| sample.abs().to_bits() as i32).fold(0, i32::max);
    f32::from_bits(channels.iter().map(largest).fold(0, i32::max) as u32)
}

fn sum(clean: &Channels, wind: &Channels, gain: f32) -> Channels {
    let add =
        |(wind, clean): (&Vec<f32>, &Vec<f32>)| clean.iter().zip(wind).map(|(a, b)| a + gain * b).collect();
    wind.iter().zip(clean.iter().cycle()).map(add).collect()
}
