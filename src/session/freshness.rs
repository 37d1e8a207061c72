//! Whether a session's aligned folder is whole, and was made from what the session holds now.

use sha2::{Digest, Sha256};

use super::{Aligned, Session, names};
use crate::store::Manifest;

impl Session {
    /// A digest of all that alignment depends on. Raw files and logs only ever grow, so their
    /// lengths stand for their contents; dates are left out, since copying changes them.
    pub fn input_digest(&self) -> String {
        let mut hash = Sha256::new_with_prefix(crate::VERSION);
        hash.update(&self.settings_text);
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

    /// The aligned folder, if it is up to date and all but its audio is as it was written. This
    /// never aligns, and is quick.
    pub fn current_alignment(&self) -> Option<Aligned> {
        self.alignment(false)
    }

    /// As [`current_alignment`](Self::current_alignment), but the audio is read and checked too.
    pub fn verified_alignment(&self) -> Option<Aligned> {
        self.alignment(true)
    }

    fn alignment(&self, thorough: bool) -> Option<Aligned> {
        let folder = self.folder.join(names::ALIGNED);
        let manifest = Manifest::read(&folder).ok()??;
        let is_audio = |name: &str| name.ends_with(".wav");
        let aligned =
            manifest.holds(&folder, |name| !is_audio(name)).then(|| Aligned::open(&folder).ok())??;
        let is_current =
            aligned.alignment.made_from == self.input_digest() && !self.has_restored_file(thorough);
        (is_current && (!thorough || manifest.holds(&folder, is_audio))).then_some(aligned)
    }
}
