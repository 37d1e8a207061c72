//! Another library's codec as a decoder of the decoding library.

use symphonia::core::audio::{
    AsGenericAudioBufferRef, AudioBuffer, AudioMut, AudioSpec, Channels, GenericAudioBufferRef,
};
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, FinalizeResult};
use symphonia::core::errors::{Error, Result};
use symphonia::core::packet::PacketRef;

use super::speaker_order::stored_channels;
use crate::units::SampleRate;

/// A codec whose channels are in Vorbis's order.
pub(super) trait Codec: Send + Sync {
    const INFO: &'static CodecInfo;
    /// In one packet.
    const MAX_FRAMES: usize;

    fn rate(&self) -> SampleRate;
    fn channels(&self) -> usize;
    /// The packet's interleaved samples, unless it is damaged.
    fn decode(&mut self, packet: &[u8]) -> Option<&[f32]>;
    fn reset(&mut self);
}

pub(super) struct Adapter<C> {
    codec: C,
    parameters: AudioCodecParameters,
    audio: AudioBuffer<f32>,
}

impl<C: Codec + 'static> Adapter<C> {
    pub fn boxed(codec: C, parameters: &AudioCodecParameters) -> Box<dyn AudioDecoder> {
        let shape = AudioSpec::new(codec.rate().0, Channels::Discrete(codec.channels() as u16));
        Box::new(Self {
            codec,
            parameters: parameters.clone(),
            audio: AudioBuffer::new(shape, C::MAX_FRAMES),
        })
    }
}

impl<C: Codec> AudioDecoder for Adapter<C> {
    fn reset(&mut self) {
        self.codec.reset();
    }

    fn codec_info(&self) -> &CodecInfo {
        C::INFO
    }

    fn codec_params(&self) -> &AudioCodecParameters {
        &self.parameters
    }

    fn decode_ref(&mut self, packet: &PacketRef<'_>) -> Result<GenericAudioBufferRef<'_>> {
        self.audio.clear();
        let width = self.codec.channels();
        let samples = self.codec.decode(packet.data).ok_or(Error::DecodeError("a packet is malformed"))?;
        self.audio.render_silence(Some(samples.len() / width));
        for (channel, plane) in self.audio.iter_planes_mut().enumerate() {
            let place = stored_channels(width).map_or(channel, |stored| stored[channel]);
            plane.iter_mut().zip(samples.chunks_exact(width)).for_each(|(out, frame)| *out = frame[place]);
        }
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
