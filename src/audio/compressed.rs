//! Decoding any file that is not a WAV.

use std::fmt::Display;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use symphonia::core::codecs::audio::{AudioDecoder, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::container::{Batch, Container};
use super::faults::{Convertible, conversion};
use super::kind::Kind;
use super::{Encoding, Format, LengthFault, codecs, speaker_order};
use crate::units::{Frames, SampleRate, Seconds};

/// Live recorders stamp packets by a clock that jitters. A longer jump is a gap.
const MAX_JITTER: Seconds = Seconds(0.1);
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
    /// Samples past the stated end of MP3 or AAC: padding if they are few, and otherwise audio.
    overhang: Vec<f32>,
    /// Used again for the next packets, since fresh memory costs a fifth as much as decoding.
    buffers: Vec<Vec<f32>>,
    /// The last packet, if the next one needs it.
    lead_in: Option<Packet>,
    /// Of the encoder's priming.
    skipped: Frames,
    decoded: Frames,
    /// Of the pause before the sound, what has not been handed out.
    pause: Frames,
    /// The last timestamp, and how far it was ahead of the decoded sound.
    last_stamp: Option<(i64, Seconds)>,
    has_non_numbers: bool,
    ended: bool,
    pub is_lossy: bool,
    pub format: Format,
}

/// One packet's audio.
struct Sound {
    rate: SampleRate,
    channels: usize,
    samples: Vec<f32>,
    frames_past_end: u64,
    stamp: i64,
    has_non_numbers: bool,
}

impl Sound {
    fn decode(
        decoder: &mut dyn AudioDecoder,
        packet: &mut Packet,
        mut samples: Vec<f32>,
    ) -> Result<Self, Error> {
        let may_overhang = [codec::CODEC_ID_MP3, codec::CODEC_ID_AAC].contains(&decoder.codec_params().codec);
        let frames_past_end = if may_overhang { std::mem::take(&mut packet.trim_end).get() } else { 0 };
        let audio = decoder.decode(packet)?;
        samples.resize(audio.samples_interleaved(), 0.0);
        audio.copy_to_slice_interleaved(&mut samples);
        let has_non_numbers = samples.iter().fold(false, |any, sample| any | !sample.is_finite());
        if has_non_numbers {
            samples.iter_mut().filter(|sample| !sample.is_finite()).for_each(|sample| *sample = 0.0);
        }
        let (rate, channels) = (SampleRate(audio.spec().rate()), audio.spec().channels().count());
        Ok(Self { rate, channels, samples, frames_past_end, stamp: packet.pts.get(), has_non_numbers })
    }
}

impl CompressedFile {
    pub fn open(file: File, kind: Kind) -> Result<Self> {
        let mut container = Container::open(file, kind)?;
        let parameters = &container.parameters;
        let exact = codecs::exact_encoding(parameters.codec);
        let is_divisible = exact.is_some() || parameters.codec == codec::CODEC_ID_VORBIS;
        let count = if is_divisible { rayon::current_num_threads().min(MAX_DECODERS) } else { 1 };
        let decoders = (0..count).map(|_| codecs::decoder(parameters)).collect::<Result<_>>()?;
        let encoding = exact.unwrap_or(Encoding::F32);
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
            pause: Frames(0),
            last_stamp: None,
            has_non_numbers: false,
            ended: false,
            is_lossy: exact.is_none(),
            format: Format { rate: SampleRate(0), channels: 0, encoding },
        };
        // Containers need not state the rate and channels; the first packet does.
        opened.decode_batch()?;
        ensure!(!opened.ended, "it holds no audio, or was cut short before its index; copy it again");
        opened.pause = opened.format.rate.frames(opened.container.pause);
        Ok(opened)
    }

    /// Replaces `out` with up to `frames` interleaved frames.
    pub fn read(&mut self, frames: usize, out: &mut Vec<f32>) -> Result<()> {
        let silent = self.pause.0.min(frames as u64) as usize;
        self.pause.0 -= silent as u64;
        let wanted = (frames - silent) * self.format.channels;
        while self.pending.len() < wanted && !self.ended {
            self.decode_batch()?;
        }
        out.clear();
        out.resize(silent * self.format.channels, 0.0);
        out.extend(self.pending.drain(..wanted.min(self.pending.len())));
        Ok(())
    }

    pub fn expected_frames(&self) -> Option<Frames> {
        Some(Frames(
            self.container.stated_frames?.0.saturating_add(self.format.rate.frames(self.container.pause).0),
        ))
    }

    /// What a user would not expect of how the file at `path` is read.
    pub fn cautions(&self, path: &Path) -> impl Iterator<Item = String> {
        let Container { parameters, sound_tracks, is_edited, .. } = &self.container;
        let is_surround = [codec::CODEC_ID_VORBIS, codec::CODEC_ID_OPUS].contains(&parameters.codec);
        let cautions = [
            speaker_order::caution(self.format.channels).filter(|_| is_surround),
            (*sound_tracks > 1).then(|| {
                let merging = conversion(path, *sound_tracks);
                format!(
                    "only one of its {sound_tracks} sound tracks is read; for all, convert it with {merging}"
                )
            }),
            is_edited
                .then(|| "its edit list has cuts, which are ignored: the sound is read whole".to_owned()),
            self.has_non_numbers
                .then(|| "it holds samples that are not numbers, which count as silence".to_owned()),
        ];
        cautions.into_iter().flatten()
    }

    pub fn length_fault(&self) -> Option<LengthFault> {
        if self.container.breaks_off && self.ended {
            return Some(LengthFault::Unfinished { held: self.format.rate.seconds(self.decoded) });
        }
        let stated_frames = self.container.stated_frames.filter(|_| self.ended)?;
        let slack = match self.container.parameters.codec {
            codec::CODEC_ID_MP3 => MP3_FRAME,
            _ if self.is_lossy => LOSSY_LENGTH_SLACK,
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
            self.keep(sound.map_err(|cause| self.damage(&cause))?)?;
        }
        // Told only now, so that the message counts all the audio before it.
        end.unwrap_or(Ok(())).map_err(|cause| self.damage(&cause))
    }

    fn keep(&mut self, sound: Sound) -> Result<()> {
        let Sound { rate, channels, mut samples, frames_past_end, stamp, has_non_numbers } = sound;
        self.has_non_numbers |= has_non_numbers;
        if self.format.channels == 0 {
            (self.format.rate, self.format.channels) = (rate, channels);
            self.format.within_limits()?;
        }
        ensure!(
            (rate, channels) == (self.format.rate, self.format.channels),
            "its rate or channel count changes part of the way in"
        );
        self.check_stamp(stamp)?;
        let before = self.pending.len();
        let due = rate.frames(self.container.priming).0 - self.skipped.0;
        let skipped =
            samples.drain(..samples.len().min((due as usize).saturating_mul(channels))).len() / channels;
        self.skipped += Frames(skipped as u64);
        let inside = (samples.len() / channels).saturating_sub(frames_past_end as usize) * channels;
        self.pending.extend_from_slice(&samples[..inside]);
        self.overhang.extend_from_slice(&samples[inside..]);
        let is_understated = self.container.stated_frames.is_some_and(|stated| self.decoded > stated);
        if is_understated || self.overhang.len() / channels > LOSSY_LENGTH_SLACK.0 as usize {
            self.pending.append(&mut self.overhang);
        }
        self.decoded += Frames(((self.pending.len() - before) / channels) as u64);
        self.buffers.push(samples);
        Ok(())
    }

    /// Packets that are laced into one block may share a stamp.
    fn check_stamp(&mut self, stamp: i64) -> Result<()> {
        let is_new = self.last_stamp.is_none_or(|last| last.0 != stamp);
        let Some(tick) = self.container.tick.filter(|_| is_new) else { return Ok(()) };
        let ahead = Seconds(stamp as f64 * tick.0) - self.format.rate.seconds(self.decoded + self.skipped);
        match self.last_stamp.replace((stamp, ahead)).map(|last| ahead - last.1) {
            Some(gap) if gap > MAX_JITTER => Err(self.damage(&format_args!("{gap} are missing"))),
            _ => Ok(()),
        }
    }

    fn damage(&self, cause: &dyn Display) -> anyhow::Error {
        let at = Seconds(self.decoded.0 as f64 / self.format.rate.hz().max(1.0));
        let place = if self.decoded.0 > 0 { format!("{at} in") } else { "or cut short".to_owned() };
        Convertible::because(format!(
            "it is damaged {place} ({cause}); copy it from the recorder again, and if that does not help"
        ))
    }
}
