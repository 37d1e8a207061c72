//! FLAC, MP3, Ogg Vorbis, and AAC or ALAC in an MP4 container.

use std::fs::File;
use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow, bail, ensure};
use symphonia::core::codecs::audio::{AudioCodecId, AudioDecoder, AudioDecoderOptions, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::MediaSourceStream;

use super::reader::unreadable;
use super::{Encoding, Format, LengthFault};
use crate::units::{Frames, SampleRate, Seconds};

/// Lossy containers count codec padding in their stated length, or estimate it.
const LOSSY_LENGTH_SLACK: Seconds = Seconds(0.25);

pub(super) struct CompressedFile {
    container: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    /// Decoded samples that have not been handed out.
    pending: Vec<f32>,
    packet: Vec<f32>,
    decoded: Frames,
    ended: bool,
    pub format: Format,
    pub stated_frames: Option<Frames>,
}

impl CompressedFile {
    pub fn open(file: File) -> Result<Self> {
        let stream = MediaSourceStream::new(Box::new(file), Default::default());
        let container = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(|_| {
                anyhow!("it is not a sound file of a kind that can be read (WAV, FLAC, MP3, Ogg, M4A, MP4)")
            })?;
        let track =
            container.default_track(TrackType::Audio).context("it has no sound track that can be read")?;
        let parameters =
            track.codec_params.as_ref().and_then(|p| p.audio()).context("it has no sound track")?;
        let decoder = symphonia::default::get_codecs()
            .make_audio_decoder(parameters, &AudioDecoderOptions::default())
            .map_err(|error| anyhow!(unreadable(&codec_name(parameters.codec, &error))))?;
        let lossless = [codec::CODEC_ID_FLAC, codec::CODEC_ID_ALAC].contains(&parameters.codec);
        let encoding = if lossless { Encoding::I24 } else { Encoding::F32 };
        let mut opened = Self {
            track: track.id,
            stated_frames: track.num_frames.filter(|&frames| frames > 0).map(Frames),
            container,
            decoder,
            pending: Vec::new(),
            packet: Vec::new(),
            decoded: Frames(0),
            ended: false,
            format: Format { rate: SampleRate(0), channels: 0, encoding },
        };
        // Containers need not state the rate and channels; the first packet does.
        opened.decode_packet()?;
        ensure!(!opened.ended, "it holds no audio");
        opened.format.within_limits()?;
        Ok(opened)
    }

    /// Replaces `out` with up to `frames` interleaved frames.
    pub fn read(&mut self, frames: usize, out: &mut Vec<f32>) -> Result<()> {
        let wanted = frames * self.format.channels;
        while self.pending.len() < wanted && !self.ended {
            self.decode_packet()?;
        }
        out.clear();
        out.extend(self.pending.drain(..wanted.min(self.pending.len())));
        Ok(())
    }

    pub fn length_fault(&self) -> Option<LengthFault> {
        let (stated, held) =
            (self.format.rate.seconds(self.stated_frames?), self.format.rate.seconds(self.decoded));
        let slack = if self.format.encoding == Encoding::F32 { LOSSY_LENGTH_SLACK } else { Seconds(0.0) };
        (self.ended && stated - held > slack).then_some(LengthFault::CutShort { stated, held })
    }

    fn decode_packet(&mut self) -> Result<()> {
        let packet = loop {
            match self.container.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => break Some(packet),
                Ok(Some(_)) => {}
                Ok(None) => break None,
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break None,
                Err(error) => bail!(self.damage(&error)),
            }
        };
        let Some(packet) = packet else {
            self.ended = true;
            return Ok(());
        };
        // Skipping a damaged packet would shift all that follows in time.
        let audio = match self.decoder.decode(&packet) {
            Ok(audio) => audio,
            Err(error) => bail!(self.damage(&error)),
        };
        let shape = (SampleRate(audio.spec().rate()), audio.spec().channels().count());
        if self.format.channels == 0 {
            (self.format.rate, self.format.channels) = shape;
        }
        ensure!(
            shape == (self.format.rate, self.format.channels),
            "its rate or channel count changes part of the way in"
        );
        self.decoded += Frames(audio.frames() as u64);
        self.packet.resize(audio.samples_interleaved(), 0.0);
        audio.copy_to_slice_interleaved(&mut self.packet);
        self.pending.extend_from_slice(&self.packet);
        Ok(())
    }

    fn damage(&self, error: &Error) -> String {
        let at = Seconds(self.decoded.0 as f64 / self.format.rate.hz().max(1.0));
        format!("it is damaged {at} in ({error}); copy it from the recorder again, or convert it to WAV")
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
