//! Opus, for which the decoding library's own adapter needs a C library.

use opus_pure::{MAX_PACKET_SAMPLES, OpusMSDecoder};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codec};
use symphonia::core::errors::{Error, Result};

use super::adapter::Codec;
use crate::units::{Frames, SampleRate, Seconds};

/// Opus counts at this rate, whatever was recorded.
const RATE: SampleRate = SampleRate::STANDARD;

/// The identification header (RFC 7845, section 5.1), if this is Opus and has one.
fn head(parameters: &AudioCodecParameters) -> Option<&[u8]> {
    let head = parameters.extra_data.as_deref().filter(|_| parameters.codec == codec::CODEC_ID_OPUS)?;
    (head.starts_with(b"OpusHead") && head.len() >= 19).then_some(head)
}

/// How much of what is decoded first is not sound; zero for any other codec.
pub(super) fn pre_skip(parameters: &AudioCodecParameters) -> Seconds {
    RATE.seconds(Frames(head(parameters).map_or(0, |head| u16::from_le_bytes([head[10], head[11]]).into())))
}

pub(super) struct Opus {
    streams: OpusMSDecoder,
    samples: Vec<f32>,
}

impl Opus {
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
        Ok(Self { streams, samples: vec![0.0; channels * MAX_PACKET_SAMPLES] })
    }
}

impl Codec for Opus {
    const INFO: &'static CodecInfo = &CodecInfo { short_name: "opus", long_name: "Opus", profiles: &[] };
    const MAX_FRAMES: usize = MAX_PACKET_SAMPLES;

    fn rate(&self) -> SampleRate {
        RATE
    }

    fn channels(&self) -> usize {
        self.streams.channels()
    }

    fn decode(&mut self, packet: &[u8]) -> Option<&[f32]> {
        // This also refuses an empty packet, which the decoder would take for a lost one and invent.
        let frames =
            opus_pure::packet::samples_48k(packet).ok().filter(|&frames| frames <= MAX_PACKET_SAMPLES)?;
        let decoded = self.streams.decode(packet, frames, &mut self.samples).ok()?;
        (decoded == frames).then(|| &self.samples[..frames * self.streams.channels()])
    }

    fn reset(&mut self) {
        // It fails only for a rate or width that `new` has refused.
        let _ = self.streams.reset_state();
    }
}
