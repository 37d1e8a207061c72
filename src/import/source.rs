//! The sound files that the user names, read through before they are accepted.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{ImportedPart, Summary};
use crate::audio::{Format, LengthFault, Part, Slate, SoundReader};
use crate::progress::{Progress, Silent};
use crate::session::{Origin, Session};
use crate::units::{Channel, Seconds};

/// `NAME=FILE`: one file of a prototype's recording.
#[derive(Clone, Debug)]
pub struct AudioFile {
    pub prototype: String,
    pub path: PathBuf,
}

/// An [`AudioFile`] that can be read to its end.
#[derive(Clone)]
pub(super) struct Source {
    pub prototype: String,
    pub path: PathBuf,
    /// The same however the path is spelt.
    pub identity: PathBuf,
    pub bytes: u64,
    pub format: Format,
    pub duration: Seconds,
    pub slate: Slate,
    /// From 0, once the files are arranged.
    pub track: usize,
    pub length_fault: Option<LengthFault>,
    pub cautions: Vec<String>,
}

impl Source {
    pub fn inspect_all(files: &[AudioFile], progress: &dyn Progress) -> Result<Vec<Self>> {
        progress.stage("reading");
        let mut sources: Vec<Self> = Vec::new();
        for AudioFile { prototype, path } in files {
            let identity = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
            sources.push(match sources.iter().find(|source| source.identity == identity) {
                Some(seen) => Self { prototype: prototype.clone(), ..seen.clone() },
                None => Self::inspect(prototype, path, identity, progress)?,
            });
        }
        Ok(sources)
    }

    fn inspect(prototype: &str, path: &Path, identity: PathBuf, progress: &dyn Progress) -> Result<Self> {
        let mut reader = SoundReader::open(path)?;
        let (format, frames) = (reader.format(), reader.measure(progress)?);
        ensure!(frames.0 > 0, "{} holds no audio; leave it out", path.display());
        Ok(Self {
            prototype: prototype.to_owned(),
            path: path.to_owned(),
            bytes: identity.metadata()?.len(),
            identity,
            format,
            duration: format.rate.seconds(frames),
            slate: Slate::read(path),
            track: 0,
            length_fault: reader.length_fault(),
            cautions: reader.cautions(),
        })
    }

    /// A file that the session holds.
    pub fn stored(prototype: &str, path: &Path) -> Result<Self> {
        Self::inspect(prototype, path, path.to_owned(), &Silent)
    }

    /// The time since midnight with which it is stamped.
    pub fn start(&self) -> Option<Seconds> {
        self.slate.start.map(|start| self.format.rate.seconds(start))
    }

    /// Its length before any of it was cut off.
    pub fn recorded_length(&self) -> Seconds {
        match self.length_fault {
            Some(LengthFault::CutShort { stated, .. }) => stated,
            _ => self.duration,
        }
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.identity == other.identity
    }

    pub fn as_part(&self, file: String, first_channel: Channel) -> ImportedPart {
        let Format { rate, channels, .. } = self.format;
        ImportedPart {
            prototype: self.prototype.clone(),
            file,
            duration_s: self.duration,
            channels,
            first_channel,
            rate_hz: rate,
        }
    }
}

/// Each file once.
pub(super) fn distinct(sources: &[Source]) -> impl Iterator<Item = &Source> {
    let is_first =
        |&(index, source): &(usize, &Source)| !sources[..index].iter().any(|seen| seen.is_same_file(source));
    sources.iter().enumerate().filter(is_first).map(|(_, source)| source)
}

/// The files that the session already holds for a prototype.
pub(super) fn stored_parts(session: &Session, name: &str) -> Vec<Part> {
    (session.recordings().into_iter())
        .filter(|recording| recording.prototypes.iter().any(|prototype| prototype.name == name))
        .flat_map(|recording| recording.parts)
        .collect()
}

/// Refuses a file that lacks its prototype's channels, or cannot continue its take.
pub(super) fn check_fit(sources: &[Source], session: &Session) -> Result<()> {
    for prototype in &session.profile.prototypes {
        let name = &prototype.name;
        let parts: Vec<_> = sources.iter().filter(|source| source.prototype == *name).collect();
        let Some(first) = parts.first() else { continue };
        if let Some(card) = prototype.card.as_ref().filter(|_| session.header.origin == Origin::Recorded) {
            bail!("`{name}` was recorded through card `{card}`; import its own recording under another name");
        }
        let stored = stored_parts(session, name);
        let (held, tracks) =
            (Part::by_track(&stored), Vec::from_iter(parts.chunk_by(|a, b| a.track == b.track)));
        ensure!(
            held.is_empty() || held.len() == tracks.len(),
            "`{name}` has {} track(s) in the session, but these files make {}; give the next part of every \
             track, or import into a new folder",
            held.len(),
            tracks.len()
        );
        let mut channels = 0;
        for (index, parts) in tracks.iter().enumerate() {
            let (first_path, format) = match held.get(index) {
                Some(held) => (&held[0].path, SoundReader::open(&held[0].path)?.format()),
                None => (&parts[0].path, parts[0].format),
            };
            if let Some(odd) = parts.iter().find(|part| part.format != format) {
                bail!(
                    "{} ({}) cannot continue {} ({format}) as the take of `{name}`; \
                     if it is another device's, give it another name",
                    odd.path.display(),
                    odd.format,
                    first_path.display()
                );
            }
            channels += format.channels;
        }
        if let Some(absent) = prototype.channels.iter().find(|channel| channel.index() >= channels) {
            bail!(
                "`{name}` has a microphone on channel {absent}, but its recording ({}) has {channels} channel(s); \
                 correct `channels` in the profile, which counts in the prototype's own files, or give a file \
                 for each track (with --join tracks, if they differ in length or stamp)",
                first.path.display(),
            );
        }
    }
    Ok(())
}

/// How many channels the tracks before `track` have, among those of one prototype.
pub(super) fn channels_before(sources: &[Source], prototype: &str, track: usize) -> usize {
    let first_part =
        |track| sources.iter().find(|source| source.prototype == prototype && source.track == track);
    (0..track).map_while(first_part).map(|source| source.format.channels).sum()
}

/// Notes what is legal but probably not meant. The session's journal already names the sources.
pub(super) fn report_doubts(sources: &[Source], session: &Session, summary: &mut Summary) {
    for source in distinct(sources) {
        summary.warnings.extend(source.cautions.iter().cloned());
        let Some(fault) = source.length_fault else { continue };
        summary.warnings.push(format!("{}: {fault}", source.path.display()));
        if fault.is_loss() {
            summary.cut_short.push(source.path.display().to_string());
        }
    }
    let prototypes = &session.profile.prototypes;
    let takes: Vec<_> = prototypes.iter().map(|one| (one, stored_parts(session, &one.name))).collect();
    for (index, (one, parts)) in takes.iter().enumerate() {
        if parts.is_empty() && (one.card.is_none() || session.header.origin == Origin::Imported) {
            summary.awaited.push(one.name.clone());
        }
        for (other, others) in
            takes[..index].iter().filter(|take| take.1.iter().any(|part| parts.contains(part)))
        {
            let both = format!("`{}` and `{}`", other.name, one.name);
            if one.channels.iter().any(|channel| other.channels.contains(channel)) {
                summary
                    .warnings
                    .push(format!("{both} are on the same channels of the same file; check `channels`"));
            } else if parts != others {
                summary
                    .warnings
                    .push(format!("{both} share only some parts, so not a clock; give both every part"));
            }
        }
    }
}
