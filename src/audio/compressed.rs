//! FLAC, MP3, Ogg Vorbis, and AAC or ALAC in an MP4 container.

use std::fmt::Display;
use std::fs::File;

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use symphonia::core::codecs::audio::{AudioCodecId, AudioDecoder, AudioDecoderOptions, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::container::{Batch, Container};
use super::faults::unreadable;
use super::{Encoding, Format, LengthFault};
use crate::units::{Frames, SampleRate, Seconds};

/// Lossy files differ on whether the codec's delay and padding count in their length.
const LOSSY_LENGTH_SLACK: Frames = Frames(4096);
/// An MP3 counts its frames exactly, except that some encoders include the one that holds the count.
const MP3_FRAME: Frames = Frames(1152);
/// More would wait for the container to be read.
const MAX_DECODERS: usize = 4;
/// How many packets each of several decoders gets at a time.
const PACKETS_EACH: usize = 16;

pub(super) struct CompressedFile {
    container: Container,
    /// Read while the packets before were decoded.
    ahead: Batch,
    /// Several if a packet depends on no more than the one before it.
    decoders: Vec<Box<dyn AudioDecoder>>,
    /// Decoded samples that have not been handed out.
    pending: Vec<f32>,
    /// Samples past an MP3's stated end: padding if they are few, and otherwise audio.
    overhang: Vec<f32>,
    /// Used again for the next packets, since fresh memory costs a fifth as much as decoding.
    buffers: Vec<Vec<f32>>,
    /// The last packet, if the next one needs it.
    lead_in: Option<Packet>,
    /// Of the encoder's priming.
    skipped: Frames,
    decoded: Frames,
    ended: bool,
    pub format: Format,
}

/// One packet's audio.
struct Sound {
    rate: SampleRate,
    channels: usize,
    samples: Vec<f32>,
    frames_past_end: u64,
}

impl Sound {
    fn decode(
        decoder: &mut dyn AudioDecoder,
        packet: &mut Packet,
        mut samples: Vec<f32>,
    ) -> Result<Self, Error> {
        let is_mp3 = decoder.codec_params().codec == codec::CODEC_ID_MP3;
        let frames_past_end = if is_mp3 { std::mem::take(&mut packet.trim_end).get() } else { 0 };
        let audio = decoder.decode(packet)?;
        samples.resize(audio.samples_interleaved(), 0.0);
        audio.copy_to_slice_interleaved(&mut samples);
        samples.iter_mut().for_each(|sample| *sample = if sample.is_finite() { *sample } else { 0.0 });
        let (rate, channels) = (SampleRate(audio.spec().rate()), audio.spec().channels().count());
        Ok(Self { rate, channels, samples, frames_past_end })
    }
}

impl CompressedFile {
    pub fn open(file: File) -> Result<Self> {
        let mut container = Container::open(file)?;
        let parameters = &container.parameters;
        let lossless = [codec::CODEC_ID_FLAC, codec::CODEC_ID_ALAC].contains(&parameters.codec);
        let is_divisible = lossless || parameters.codec == codec::CODEC_ID_VORBIS;
        let count = if is_divisible { rayon::current_num_threads().min(MAX_DECODERS) } else { 1 };
        let decoders = (0..count)
            .map(|_| {
                symphonia::default::get_codecs()
                    .make_audio_decoder(parameters, &AudioDecoderOptions::default())
            })
            .collect::<Result<_, _>>()
            .map_err(|error| anyhow!(unreadable(&codec_name(parameters.codec, &error))))?;
        let encoding = if lossless { Encoding::I24 } else { Encoding::F32 };
        let mut opened = Self {
            ahead: container.read(1),
            container,
            decoders,
            pending: Vec::new(),
            overhang: Vec::new(),
            buffers: Vec::new(),
            lead_in: None,
            skipped: Frames(0),
            decoded: Frames(0),
            ended: false,
            format: Format { rate: SampleRate(0), channels: 0, encoding },
        };
        // Containers need not state the rate and channels; the first packet does.
        opened.decode_batch()?;
        ensure!(!opened.ended, "it holds no audio");
        Ok(opened)
    }

    /// Replaces `out` with up to `frames` interleaved frames.
    pub fn read(&mut self, frames: usize, out: &mut Vec<f32>) -> Result<()> {
        let wanted = frames * self.format.channels;
        while self.pending.len() < wanted && !self.ended {
            self.decode_batch()?;
        }
        out.clear();
        out.extend_from_slice(&self.pending[..wanted.min(self.pending.len())]);
        self.pending.drain(..out.len());
        Ok(())
    }

    pub fn stated_frames(&self) -> Option<Frames> {
        self.container.stated_frames
    }

    pub fn length_fault(&self) -> Option<LengthFault> {
        if self.container.breaks_off && self.ended {
            return Some(LengthFault::Unfinished { held: self.format.rate.seconds(self.decoded) });
        }
        let stated_frames = self.stated_frames().filter(|_| self.ended)?;
        let slack = match self.format.encoding {
            Encoding::F32 if self.container.parameters.codec == codec::CODEC_ID_MP3 => MP3_FRAME,
            Encoding::F32 => LOSSY_LENGTH_SLACK,
            _ => Frames(0),
        } + self.skipped;
        let (stated, held) =
            (self.format.rate.seconds(stated_frames), self.format.rate.seconds(self.decoded));
        (stated_frames.0.abs_diff(self.decoded.0) > slack.0).then_some(if stated > held {
            LengthFault::CutShort { stated, held }
        } else {
            LengthFault::Understated { stated, held }
        })
    }

    fn decode_batch(&mut self) -> Result<()> {
        let Batch { packets, end } = std::mem::take(&mut self.ahead);
        let packets: Vec<_> =
            packets.into_iter().map(|packet| (packet, self.buffers.pop().unwrap_or_default())).collect();
        // A Vorbis block overlaps the one before, which may have gone to another decoder.
        let lead_ins: Vec<Option<Packet>> = (packets.chunks(PACKETS_EACH))
            .map(|share| {
                let last = share.last().filter(|_| self.container.parameters.codec == codec::CODEC_ID_VORBIS);
                std::mem::replace(&mut self.lead_in, last.map(|(packet, _)| packet.clone()))
            })
            .collect();
        let wanted = if end.is_some() { 0 } else { PACKETS_EACH * self.decoders.len() };
        let shares = packets.into_par_iter().chunks(PACKETS_EACH).zip(lead_ins).zip(&mut self.decoders);
        let sounds = shares.flat_map_iter(|((packets, lead_in), decoder)| {
            if let Some(packet) = lead_in {
                // Any damage in it is reported by the decoder whose share it is.
                let _ = decoder.decode(&packet);
            }
            packets.into_iter().map(|(mut packet, buffer)| Sound::decode(&mut **decoder, &mut packet, buffer))
        });
        let (sounds, ahead): (Vec<_>, _) = rayon::join(|| sounds.collect(), || self.container.read(wanted));
        (self.ahead, self.ended) = (ahead, end.is_some());
        for sound in sounds {
            self.keep(sound.map_err(|cause| anyhow!(self.damage(&cause)))?)?;
        }
        // Told only now, so that the message counts all the audio before it.
        end.unwrap_or(Ok(())).map_err(|cause| anyhow!(self.damage(&cause)))
    }

    fn keep(&mut self, Sound { rate, channels, mut samples, frames_past_end }: Sound) -> Result<()> {
        if self.format.channels == 0 {
            (self.format.rate, self.format.channels) = (rate, channels);
            self.format.within_limits()?;
        }
        ensure!(
            (rate, channels) == (self.format.rate, self.format.channels),
            "its rate or channel count changes part of the way in"
        );
        let before = self.pending.len();
        let due = rate.frames(self.container.priming).0 - self.skipped.0;
        let skipped =
            samples.drain(..samples.len().min((due as usize).saturating_mul(channels))).len() / channels;
        self.skipped += Frames(skipped as u64);
        let inside = (samples.len() / channels).saturating_sub(frames_past_end as usize) * channels;
        self.pending.extend_from_slice(&samples[..inside]);
        self.overhang.extend_from_slice(&samples[inside..]);
        let is_understated = self.stated_frames().is_some_and(|stated| self.decoded > stated);
        if is_understated || self.overhang.len() / channels > LOSSY_LENGTH_SLACK.0 as usize {
            self.pending.append(&mut self.overhang);
        }
        self.decoded += Frames(((self.pending.len() - before) / channels) as u64);
        self.buffers.push(samples);
        Ok(())
    }

    fn damage(&self, cause: &dyn Display) -> String {
        let at = Seconds(self.decoded.0 as f64 / self.format.rate.hz().max(1.0));
        let place = if self.decoded.0 > 0 { format!("{at} in") } else { "or cut short".to_owned() };
        format!("it is damaged {place} ({cause}); copy it from the recorder again, or convert it to WAV")
    }
}

fn codec_name(id: AudioCodecId, error: &Error) -> String {
    match id {
        codec::CODEC_ID_OPUS => "Opus".to_owned(),
        codec::CODEC_ID_SPEEX => "Speex".to_owned(),
        codec::CODEC_ID_AC3 | codec::CODEC_ID_EAC3 => "Dolby AC-3".to_owned(),
        codec::CODEC_ID_MP1 | codec::CODEC_ID_MP2 => "MPEG layer I or II".to_owned(),
        codec::CODEC_ID_AAC => format!("a kind of AAC ({error})"),
        _ => format!("codec {id}"),
    }
}
