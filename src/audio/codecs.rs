//! Which decoder a codec gets, and which plain encoding holds its sound.

use anyhow::Result;
use symphonia::core::codecs::audio::{
    AudioCodecId, AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known as codec,
};

use super::Encoding;
use super::adapter::Adapter;
use super::faults::unreadable;
use super::opus::Opus;

pub(super) fn decoder(parameters: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    let decoder = match parameters.codec {
        codec::CODEC_ID_OPUS => Opus::new(parameters).map(|opus| Adapter::boxed(opus, parameters)),
        _ => symphonia::default::get_codecs().make_audio_decoder(parameters, &AudioDecoderOptions::default()),
    };
    decoder.map_err(|error| {
        unreadable(&match parameters.codec {
            codec::CODEC_ID_AC3 | codec::CODEC_ID_EAC3 => "Dolby AC-3".to_owned(),
            codec::CODEC_ID_TRUEHD => "Dolby TrueHD".to_owned(),
            codec::CODEC_ID_DCA => "DTS".to_owned(),
            codec::CODEC_ID_WAVPACK => "WavPack".to_owned(),
            codec::CODEC_ID_ADPCM_IMA_QT => "ADPCM".to_owned(),
            codec::CODEC_ID_TTA => "True Audio".to_owned(),
            codec::CODEC_ID_MP1 | codec::CODEC_ID_MP2 => "MPEG layer I or II".to_owned(),
            codec::CODEC_ID_PCM_ALAW | codec::CODEC_ID_PCM_MULAW => "A-law or mu-law".to_owned(),
            codec::CODEC_ID_FLAC => format!("a kind of FLAC ({error})"),
            codec::CODEC_ID_AAC => format!("a kind of AAC ({error})"),
            codec::CODEC_ID_OPUS => format!("a kind of Opus ({error})"),
            other => format!("codec {other} ({error})"),
        })
    })
}

/// None for a lossy codec.
pub(super) fn exact_encoding(id: AudioCodecId) -> Option<Encoding> {
    Some(match id {
        codec::CODEC_ID_PCM_S8 | codec::CODEC_ID_PCM_U8 => Encoding::U8,
        codec::CODEC_ID_PCM_S16LE | codec::CODEC_ID_PCM_S16BE => Encoding::I16,
        codec::CODEC_ID_PCM_ALAW | codec::CODEC_ID_PCM_MULAW => Encoding::I16,
        codec::CODEC_ID_PCM_S24LE | codec::CODEC_ID_PCM_S24BE => Encoding::I24,
        codec::CODEC_ID_FLAC | codec::CODEC_ID_ALAC => Encoding::I24,
        codec::CODEC_ID_PCM_S32LE | codec::CODEC_ID_PCM_S32BE => Encoding::I32,
        codec::CODEC_ID_PCM_F32LE | codec::CODEC_ID_PCM_F32BE => Encoding::F32,
        codec::CODEC_ID_PCM_F64LE | codec::CODEC_ID_PCM_F64BE => Encoding::F32,
        _ => return None,
    })
}
