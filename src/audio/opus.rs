//! Opus as a decoder of the decoding library, whose own adapter needs a C library.

use opus_pure::{MAX_PACKET_SAMPLES, OpusMSDecoder};
use symphonia::core::audio::{
    AsGenericAudioBufferRef, AudioBuffer, AudioMut, AudioSpec, Channels, GenericAudioBufferRef,
};
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::{
    AudioCodecParameters, AudioDecoder, FinalizeResult, well_known as codec,
};
use symphonia::core::errors::{Error, Result};
use symphonia::core::packet::PacketRef;

use super::speaker_order::stored_channels;
use crate::units::{Frames, SampleRate, Seconds};

/// Opus counts at this rate, whatever was recorded.
const RATE: SampleRate = SampleRate::STANDARD;
const INFO: CodecInfo = CodecInfo { short_name: "opus", long_name: "Opus", profiles: &[] };
const DAMAGED: Error = Error::DecodeError("an Opus packet is malformed");

/// The identification header (RFC 7845, section 5.1), if this is Opus and has one.
fn head(parameters: &AudioCodecParameters) -> Option<&[u8]> {
    let head = parameters.extra_data.as_deref().filter(|_| parameters.codec == codec::CODEC_ID_OPUS)?;
    (head.starts_with(b"OpusHead") && head.len() >= 19).then_some(head)
}

/// How much of what is decoded first is not sound; zero for any other codec.
pub(super) fn pre_skip(parameters: &AudioCodecParameters) -> Seconds {
    RATE.seconds(Frames(head(parameters).map_or(0, |head| u16::from_le_bytes([head[10], head[11]]).into())))
}

pub(super) struct OpusDecoder {
    parameters: AudioCodecParameters,
    streams: OpusMSDecoder,
    samples: Vec<f32>,
    audio: AudioBuffer<f32>,
}

impl OpusDecoder {
    pub fn new(parameters: &AudioCodecParameters) -> Result<Self> {
        let head = head(parameters);
        let stated = parameters.channels.as_ref().map_or(0, Channels::count);
        let (channels, family, table) =
            head.map_or((stated, 0, &[][..]), |head| (head[9].into(), head[18], &head[19..]));
        // The decoder takes no table of streams, but assumes the usual one for so many loudspeakers.
        let is_usual = |streams: &OpusMSDecoder| {
            let usual = streams.layout();
            let counts = [usual.nb_streams as u8, usual.nb_coupled_streams as u8];
            family == 0 || table.starts_with(&[&counts, &usual.mapping[..]].concat())
        };
        let mut streams = (OpusMSDecoder::new(RATE.0 as i32, channels, family).ok().filter(is_usual))
            .ok_or(Error::Unsupported("its channels are not in a usual layout of loudspeakers"))?;
        for stream in streams.streams_mut() {
            stream.gain_q8 = head.map_or(0, |head| i16::from_le_bytes([head[16], head[17]]).into());
        }
        let shape = AudioSpec::new(RATE.0, Channels::Discrete(channels as u16));
        Ok(Self {
            parameters: parameters.clone(),
            streams,
            samples: vec![0.0; channels * MAX_PACKET_SAMPLES],
            audio: AudioBuffer::new(shape, MAX_PACKET_SAMPLES),
        })
    }

    fn fill(&mut self, packet: &[u8]) -> Option<()> {
        // This also refuses an empty packet, which the decoder would take for a lost one and invent.
        let frames =
            opus_pure::packet::samples_48k(packet).ok().filter(|&frames| frames <= MAX_PACKET_SAMPLES)?;
        self.streams.decode(packet, frames, &mut self.samples).ok().filter(|&decoded| decoded == frames)?;
        self.audio.render_silence(Some(frames));
        let width = self.streams.channels();
        for channel in 0..width {
            let place = stored_channels(width).map_or(channel, |stored| stored[channel]);
            let decoded = self.samples[place..].iter().step_by(width);
            self.audio.plane_mut(channel)?.iter_mut().zip(decoded).for_each(|(out, sample)| *out = *sample);
        }
        Some(())
    }
}

impl AudioDecoder for OpusDecoder {
    fn reset(&mut self) {
        // It fails only for a rate or width that `new` has refused.
        let _ = self.streams.reset_state();
    }

    fn codec_info(&self) -> &CodecInfo {
        &INFO
    }

    fn codec_params(&self) -> &AudioCodecParameters {
        &self.parameters
    }

    fn decode_ref(&mut self, packet: &PacketRef<'_>) -> Result<GenericAudioBufferRef<'_>> {
        self.audio.clear();
        self.fill(packet.data).ok_or(DAMAGED)?;
        self.audio.trim(packet.trim_start.get() as usize, packet.trim_end.get() as usize);
        Ok(self.last_decoded())
    }

    fn finalize(&mut self) -> FinalizeResult {
        FinalizeResult::default()
    }

    fn last_decoded(&self) -> GenericAudioBufferRef<'_> {
        self.audio.as_generic_audio_buffer_ref()
    }
}
