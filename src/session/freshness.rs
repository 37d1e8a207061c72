//! Whether a session's aligned folder was made from what the session holds now.

use std::fs;

use sha2::{Digest, Sha256};

use super::{Aligned, Session, names};

impl Session {
    /// A digest of all that alignment depends on. Raw files and logs only ever grow, so their
    /// lengths stand for their contents; dates are left out, since copying changes them.
    pub fn input_digest(&self) -> String {
        let mut hash = Sha256::new_with_prefix(crate::VERSION);
        for name in [names::HEADER, names::CORRECTIONS] {
            hash.update(fs::read(self.folder.join(name)).unwrap_or_default());
        }
        let logs =
            [names::JOURNAL, names::WIND, names::HEAD, names::PROGRAMME].map(|name| self.folder.join(name));
        let raw = self.recordings().into_iter().flat_map(|recording| recording.parts).map(|part| part.path);
        for path in logs.into_iter().chain(raw) {
            hash.update(path.metadata().map_or(0, |file| file.len()).to_le_bytes());
        }
        // A running session may have grown since it was opened.
        hash.update((self.journal.len() as u64).to_le_bytes());
        hex::encode(hash.finalize())
    }

    /// The aligned folder, if it is whole and up to date. This never aligns.
    pub fn current_alignment(&self) -> Option<Aligned> {
        let aligned = Aligned::open(&self.folder.join(names::ALIGNED)).ok()?;
        let alignment = &aligned.alignment;
        let has_audio = |(name, prototype): (&String, &super::AlignedPrototype)| {
            let least = alignment.frames.0 * 3 * prototype.mics.len() as u64;
            aligned.audio(name).metadata().is_ok_and(|file| file.len() >= least)
        };
        let whole = aligned.folder.join(names::WIND).is_file() && alignment.prototypes.iter().all(has_audio);
        (whole && alignment.made_from == self.input_digest()).then_some(aligned)
    }
}
