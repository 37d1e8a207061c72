//! Which raw files hold which prototypes. Each recording has a clock of its own.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Event, Session, names};
use crate::audio::{Part, clip_level, stated_length};
use crate::profile::{Prototype, Role};
use crate::units::Channel;

/// A segment smaller than this has no whole header: the recorder died as it began the file.
const MIN_SEGMENT_BYTES: u64 = 1024;

/// The audio of one clock: a card's segments, or the parts of an imported take.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// The card; none for an imported take.
    pub card: Option<String>,
    /// Its files, in order. Those that have gone missing from a card's are left out.
    pub parts: Vec<Part>,
    /// The prototypes on its channels.
    pub prototypes: Vec<Prototype>,
    /// Their channels as they were before any correction, which time the recording.
    pub recorded_channels: Vec<Channel>,
}

impl Recording {
    /// Whether any of it is left. The parts of a take have no place but by the lengths of those before.
    pub(super) fn has_sound_part(&self) -> bool {
        let is_sound = |track: &Vec<&Part>| {
            let mut before = track.iter().take_while(|part| part.damaged);
            track.iter().any(|part| !part.damaged)
                && (self.card.is_some() || before.all(|part| stated_length(&part.path).is_some()))
        };
        Part::by_track(&self.parts).iter().all(is_sound)
    }
}

/// The name of a card's raw file, whose numbers count from 1.
pub fn segment_name(card: &str, number: u32) -> String {
    format!("{card}-{number:04}.wav")
}

impl Session {
    /// Every recording that has a prototype and a file. The first prototype of the first
    /// recording is the reference.
    ///
    /// The choice goes by the roles as recorded, so that correcting them moves no timeline.
    pub fn recordings(&self) -> Vec<Recording> {
        let mut ranked: Vec<_> =
            self.header.profile.prototypes.iter().zip(&self.profile.prototypes).collect();
        ranked.sort_by_key(|(recorded, _)| (recorded.card.is_none(), recorded.role != Role::Shielded));
        let mut recordings: Vec<Recording> = Vec::new();
        for (recorded, prototype) in ranked {
            let imported = self.imported_parts(&prototype.name);
            let card = prototype.card.clone().filter(|_| imported.is_empty());
            let parts = card.as_ref().map_or(imported, |card| self.segments(card));
            match recordings.iter_mut().find(|recording| recording.parts == parts) {
                Some(recording) => {
                    recording.prototypes.push(prototype.clone());
                    recording.recorded_channels.extend(&recorded.channels);
                }
                None if parts.is_empty() => {}
                None => recordings.push(Recording {
                    card,
                    parts,
                    prototypes: vec![prototype.clone()],
                    recorded_channels: recorded.channels.clone(),
                }),
            }
        }
        recordings
    }

    /// The prototypes that no raw file holds.
    pub fn without_audio(&self) -> Vec<&Prototype> {
        let present: Vec<_> =
            self.recordings().into_iter().flat_map(|recording| recording.prototypes).collect();
        self.profile.prototypes.iter().filter(|prototype| !present.contains(prototype)).collect()
    }

    /// The size from which a sample of a prototype has clipped; infinite if it was recorded in
    /// float with room above full scale. Imported float files may be read through, so ask once.
    pub fn clip_level(&self, prototype: &str) -> f32 {
        let imported = self.imported_parts(prototype);
        let card = self.profile.prototype(prototype).and_then(|prototype| prototype.card.as_ref());
        let is_float_card = self.profile.cards.iter().any(|own| own.float && Some(&own.name) == card);
        if imported.is_empty() && is_float_card { f32::INFINITY } else { clip_level(&imported) }
    }

    fn imported_parts(&self, name: &str) -> Vec<Part> {
        let raw = self.folder.join(names::RAW);
        let part = |event: &Event| match event {
            Event::AudioImported { prototype, file } if prototype == name => {
                Some(Part::from(raw.join(Path::new(file).file_name()?).as_path()))
            }
            _ => None,
        };
        self.journal.iter().filter_map(|entry| part(&entry.event)).collect()
    }

    /// The raw files of the card `name` that are there.
    pub(super) fn segments(&self, name: &str) -> Vec<Part> {
        let journaled: BTreeMap<_, _> = (self.journal.iter())
            .filter_map(|entry| match &entry.event {
                Event::Segment { card, number, first_frame } if card == name => Some((*number, *first_frame)),
                _ => None,
            })
            .collect();
        let path = |number| self.folder.join(names::RAW).join(segment_name(name, number));
        let last_journaled = journaled.keys().next_back().copied().unwrap_or(0);
        // After a crash the journal may not yet know of the last file.
        (1..)
            .take_while(|&number| number <= last_journaled || path(number).exists())
            .map(|number| Part {
                path: path(number),
                track: 0,
                first_frame: journaled.get(&number).copied(),
                damaged: false,
            })
            .filter(|part| part.path.metadata().is_ok_and(|file| file.len() >= MIN_SEGMENT_BYTES))
            .collect()
    }
}
