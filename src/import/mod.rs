//! Making a session from recordings made elsewhere, or adding such recordings to one.
//!
//! New files, and new versions of the header and the logs, are drafted under a hidden name and reach
//! the session together. What a session already holds is only ever appended to.

mod arrangement;
mod header;
mod raw_files;
mod source;
mod timeline;
mod wind_log;
mod wind_table;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, FixedOffset, Utc};
use serde::Serialize;

use crate::profile::{Profile, Seed};
use crate::progress::{Progress, Silent};
use crate::session::{Access, Entry, Event, Session, SessionWriter, Turn, checksums, names};
use crate::stimulus::Programme;
use crate::store::StagedUpdate;
use crate::units::{Bearing, Channel, HostTime, SampleRate, Seconds};
use raw_files::RawFiles;
use source::Source;
use wind_log::WindLog;

pub use arrangement::Join;
pub use source::AudioFile;
pub use wind_table::{ColumnChoice, Unit, WindOptions, Zone, parse_time, parse_utc};

const APPENDED: [&str; 4] = [names::HEADER, names::JOURNAL, names::WIND, names::HEAD];

/// What to import, and where.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// A new or empty folder, or a session.
    pub session: PathBuf,
    /// Without it, each name in `audio` is a prototype with all of its file's channels.
    pub profile: Option<Profile>,
    /// The recordings.
    pub audio: Vec<AudioFile>,
    /// How several files of one prototype belong together, if that is not to be found out.
    pub join: Option<Join>,
    /// The seed of the stimulus, in place of the profile's.
    pub seed: Option<Seed>,
    /// A table of wind readings.
    pub wind: Option<PathBuf>,
    /// What the table does not say of itself.
    pub wind_options: WindOptions,
    /// When the reference recording began.
    pub start: Option<DateTime<FixedOffset>>,
    /// The operator's name for the place.
    pub site: Option<String>,
    /// The anemometer's bearing of head angle 0, in place of the profile's.
    pub zero: Option<Bearing>,
}

impl Request {
    fn start_utc(&self) -> Option<DateTime<Utc>> {
        self.start.map(|start| start.to_utc())
    }

    /// The recordings, read through and arranged. A `session` that exists knows its prototypes already.
    fn sources(
        &self,
        session: Option<&Session>,
        progress: &dyn Progress,
        summary: &mut Summary,
    ) -> Result<Vec<Source>> {
        let profiles: Vec<_> =
            session.map(|session| &session.profile).into_iter().chain(&self.profile).collect();
        arrangement::arrange(
            &Source::inspect_all(&self.audio, progress)?,
            &profiles,
            self.join,
            &mut summary.warnings,
        )
    }
}

/// What an import did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub session: String,
    /// False if the session was there before.
    pub created: bool,
    /// The seed of its bursts, if it has any.
    pub seed: Option<Seed>,
    /// The parts that were added.
    pub audio: Vec<ImportedPart>,
    /// The wind table, if one was added.
    pub wind: Option<ImportedWind>,
    /// The files that hold less audio than their headers state.
    pub cut_short: Vec<String>,
    /// The prototypes that still have no audio.
    pub awaited: Vec<String>,
    /// What the user should look into.
    pub warnings: Vec<String>,
}

/// One file of one prototype's recording.
#[derive(Clone, Debug, Serialize)]
pub struct ImportedPart {
    pub prototype: String,
    /// Its name in the raw folder.
    pub file: String,
    /// How much audio it really holds.
    pub duration_s: Seconds,
    /// The file's channels, of which the prototype may use only some.
    pub channels: usize,
    /// The number that its first channel has in the take: above 1 for a further track.
    pub first_channel: Channel,
    pub rate_hz: SampleRate,
}

/// What a wind table held.
#[derive(Clone, Debug, Serialize)]
pub struct ImportedWind {
    /// Which columns or messages were read, and in which unit.
    pub read_from: String,
    /// Its valid readings.
    pub readings: usize,
    /// How much of the reference recording has a known wind.
    pub covered_s: Seconds,
}

/// Makes or adds to the session: all of it, or nothing. A request that has been met already, as by
/// a run that was killed at its very end, succeeds and adds nothing.
pub fn import(request: &Request, progress: &dyn Progress) -> Result<Summary> {
    let _turn = request.session.is_dir().then(|| Turn::take(&request.session, Access::Write)).transpose()?;
    let created = !request.session.join(names::HEADER).exists();
    let mut summary =
        Summary { session: request.session.display().to_string(), created, ..Summary::default() };
    if created {
        create(request, progress, &mut summary)?;
    } else {
        add(request, progress, &mut summary)?;
    }
    Ok(summary)
}

fn create(request: &Request, progress: &dyn Progress, summary: &mut Summary) -> Result<()> {
    SessionWriter::check_vacant(&request.session)?;
    ensure!(
        !request.audio.is_empty(),
        "{} is not a session yet; give its recordings too, with --audio NAME=FILE",
        request.session.display()
    );
    let sources = request.sources(None, progress, summary)?;
    let header = header::for_new_session(request, &sources, &mut summary.warnings)?;
    // Without a profile nothing says what was played, and a guess would give false places in the stimulus.
    let playback = header.profile.playback.as_ref().filter(|_| request.profile.is_some());
    let programme = playback.map(Programme::load).transpose()?;

    let staged = StagedUpdate::new(&request.session)?;
    let draft = staged.path();
    let mut writer = SessionWriter::create(draft, &header, programme.as_ref())?;
    extend(Session::open(draft)?, &mut writer, request, &sources, progress, summary)?;
    let files = APPENDED.into_iter().chain(programme.map(|_| names::PROGRAMME));
    checksums::seal(draft, &files.collect::<Vec<_>>(), &Silent)?;
    drop(writer);
    staged.commit()
}

fn add(request: &Request, progress: &dyn Progress, summary: &mut Summary) -> Result<()> {
    let folder = &request.session;
    let mut session = Session::open(folder)?;
    ensure!(!session.is_running(), "{} is being recorded; wait until that has ended", folder.display());
    let sources = request.sources(Some(&session), progress, summary)?;
    let newcomers = header::newcomers(request, &session, &sources, &mut summary.warnings)?;
    for profile in [&mut session.header.profile, &mut session.profile] {
        profile.prototypes.extend(newcomers.iter().cloned());
        profile.validate()?;
    }

    let staged = StagedUpdate::new(folder)?;
    let draft = staged.path();
    let sealed = copy_logs(folder, draft)?;
    header::append_prototypes(draft, &newcomers)?;
    extend(session, &mut SessionWriter::append_to(draft)?, request, &sources, progress, summary)?;
    checksums::seal(draft, &sealed, &Silent)?;
    staged.commit()
}

/// Copies the files that an import appends to, and returns those that have a checksum; any that a
/// crash left unsealed stay so. Damage is refused, since sealing it anew would hide it.
fn copy_logs(session: &Path, draft: &Path) -> Result<Vec<&'static str>> {
    for name in APPENDED.into_iter().chain([names::CHECKSUMS]).filter(|name| session.join(name).exists()) {
        let path = session.join(name);
        fs::copy(&path, draft.join(name)).with_context(|| format!("cannot copy {}", path.display()))?;
    }
    let sums = checksums::read(session)?;
    let sealed: Vec<_> = APPENDED.into_iter().filter(|name| sums.contains_key(*name)).collect();
    for name in &sealed {
        ensure!(
            checksums::matches(&draft.join(name), &sums[*name], &Silent),
            "{} no longer matches its checksum; restore it from another copy before adding to the session",
            session.join(name).display()
        );
    }
    fs::create_dir(draft.join(names::RAW))?;
    Ok(sealed)
}

/// Writes what `request` adds to `session` into the draft that `writer` has open.
fn extend(
    mut session: Session,
    writer: &mut SessionWriter,
    request: &Request,
    sources: &[Source],
    progress: &dyn Progress,
    summary: &mut Summary,
) -> Result<()> {
    source::check_fit(sources, &session)?;
    // The table comes before the slow copying, since it is the likeliest thing to be wrong.
    let wind = (request.wind.as_deref())
        .map(|path| {
            let timeline = timeline::of(&session, sources, request.start_utc(), &mut summary.warnings)?;
            WindLog::read(path, request, &session, timeline, summary)
                .with_context(|| format!("wind table {}", path.display()))
        })
        .transpose()?
        .flatten();

    let mut raw_files = RawFiles::of(&session, &writer.place().path())?;
    progress.stage("copying");
    progress.begin(source::distinct(sources).map(|source| source.bytes).sum());
    let mut entries = Vec::new();
    for source in sources {
        let file = raw_files.store(source, progress)?;
        let prototype = source.prototype.clone();
        let first_channel = Channel::from_index(source::channels_before(sources, &prototype, source.track));
        summary.audio.push(source.as_part(file.clone(), first_channel));
        let event = match source.track {
            0 => Event::AudioImported { prototype, file },
            index => Event::TrackImported { prototype, track: index + 1, file },
        };
        entries.push(Entry { host_s: HostTime(0.0), event });
    }
    raw_files.seal()?;
    if entries.iter().all(|entry| session.journal.contains(entry)) {
        entries.clear();
        if wind.is_none() {
            summary.warnings.push("the session already holds all of this, so nothing was added".to_owned());
        }
    }
    let is_all_new = !entries.is_empty() && !entries.iter().any(|entry| session.journal.contains(entry));
    if is_all_new && request.join != Some(Join::Parts) {
        check_sequels(&session, sources, &mut summary.warnings)?;
    }
    for ((entry, source), part) in entries.into_iter().zip(sources).zip(&summary.audio) {
        ensure!(
            !session.journal.contains(&entry),
            "`{}` already has the audio of {}, as raw/{}; give each part once",
            source.prototype,
            source.path.display(),
            part.file
        );
        writer.journal(&entry);
        session.journal.push(entry);
    }
    source::report_doubts(sources, &session, summary);
    summary.seed = session.schedule().map(|schedule| schedule.seed);
    wind.into_iter().try_for_each(|wind| wind.write(writer))?;
    writer.flush()
}

/// Refuses files that do not continue the tracks that the session has.
fn check_sequels(session: &Session, sources: &[Source], warnings: &mut Vec<String>) -> Result<()> {
    for track in sources.chunk_by(|a, b| (&a.prototype, a.track) == (&b.prototype, b.track)) {
        let (next, stored) = (&track[0], source::stored_parts(session, &track[0].prototype));
        // A stored file that cannot be read is for `verify` to report.
        if let Some(last) = stored.iter().rfind(|part| part.track == next.track)
            && let Ok(last) = Source::stored(&next.prototype, &last.path)
        {
            arrangement::check_sequel(&last, next, warnings)?;
        }
    }
    Ok(())
}
