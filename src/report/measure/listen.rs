//! Excerpts to listen to, inside the page.

use std::io::Cursor;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use waveadapter::{SampleFormat, WavSpec, WavWriter};

use crate::audio::Encoding;
use crate::measure::Excerpt;
use crate::report::page::number;
use crate::units::clock;

const PEAK: f32 = 0.7;

pub(super) fn section(excerpts: &[Excerpt]) -> Result<Markup> {
    let loudest =
        excerpts.iter().flat_map(|own| &own.samples).fold(1e-9, |most: f32, sample| most.max(sample.abs()));
    let sounds: Vec<_> = excerpts.iter().map(|own| sound(own, PEAK / loudest)).collect::<Result<_>>()?;
    Ok(html! {
        p {
            "The sound as it was recorded, with whatever was playing. All excerpts have one gain"
            @if excerpts.iter().any(|own| own.design.is_none()) { ", after each design's sensitivity is taken out" }
            ". Use headphones: small speakers leave out most of the rumble."
        }
        div.figures { @for (excerpt, sound) in excerpts.iter().zip(sounds) { figure {
            h4 { (excerpt.prototype) @if excerpt.design.is_none() { " (in the windshield)" } }
            audio controls src=(sound) {}
            figcaption {
                "Microphone " (excerpt.mic) ", from " (clock(excerpt.start)) " of trip " (excerpt.session)
                @if let Some(speed) = excerpt.speed { ", at " (number(speed.0, 1)) " m/s" } "."
            }
        } } }
    })
}

/// A 16-bit WAV file as a URL.
fn sound(excerpt: &Excerpt, gain: f32) -> Result<String> {
    let samples: Vec<f32> = excerpt.samples.iter().map(|sample| sample * gain).collect();
    let mut bytes = vec![0; samples.len() * Encoding::I16.bytes()];
    Encoding::I16.encode(&samples, &mut bytes);
    let spec = WavSpec::new(1, excerpt.rate.0 as usize, SampleFormat::I16);
    let mut writer = WavWriter::new(Cursor::new(Vec::new()), spec)?;
    writer.write_raw_interleaved(&bytes)?;
    Ok(format!("data:audio/wav;base64,{}", BASE64_STANDARD.encode(writer.finalize()?.into_inner())))
}
