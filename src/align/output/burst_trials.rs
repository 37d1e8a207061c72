//! How loud each microphone heard each burst that was due, whether or not it was found.

use anyhow::Result;

use crate::align::recording::Playlist;
use crate::align::solution::PlacedRecorder;
use crate::dsp::Sampler;
use crate::stimulus::{BURST_LENGTH, Hearing, Placement, Template};
use crate::units::{Dbfs, Mic, Seconds, Span};

/// What one microphone made of one burst.
#[derive(Clone, Copy, Debug)]
pub struct BurstLevel {
    pub is_heard: bool,
    /// If it was not heard, the most that the noise could have hidden.
    pub level: Dbfs,
}

/// The bursts of one recorder, in aligned time.
#[derive(Clone, Debug)]
pub struct BurstTrials {
    /// From its first sample to its last.
    pub span: Span,
    /// Each with its prototype.
    pub mics: Vec<(String, Mic)>,
    /// The start of each burst, with a level for each of `mics`.
    pub trials: Vec<(Seconds, Vec<BurstLevel>)>,
}

impl BurstTrials {
    /// None for a recorder that could not be placed.
    pub(in crate::align) fn of(placed: PlacedRecorder, playlist: Playlist) -> Result<Option<Self>> {
        let (recorder, audio) = (placed.recorder, &placed.recorder.audio);
        let (channels, sampler, whole) =
            (recorder.channels(), Sampler::new(audio), Span::new(Seconds(0.0), audio.length()));
        let level =
            |hearing: &Hearing| BurstLevel { is_heard: hearing.delay.is_some(), level: hearing.level };
        let mut trials = Vec::new();
        for due in recorder.bursts.due(audio, playlist) {
            let span = Span::new(due.start, due.start + BURST_LENGTH);
            let levels = match due.sighting {
                Some(sighting) => sighting.hearings.iter().map(level).collect(),
                None if span.lies_in(&[whole]) && audio.is_whole(span) => {
                    let placement =
                        Placement { channel: channels[0], start: due.start, pace: due.pace, score: 0.0 };
                    Template::new(playlist.schedule, due.number)
                        .hear(&sampler, &channels, placement)?
                        .iter()
                        .map(level)
                        .collect()
                }
                None => continue,
            };
            trials.extend(placed.aligned(due.start).map(|start| (start, levels)));
        }
        let mics = recorder.prototypes.iter().flat_map(|own| own.mics().map(|mic| (own.name.clone(), mic)));
        Ok(placed.aligned_span(whole).map(|span| Self { span, mics: mics.collect(), trials }))
    }
}
