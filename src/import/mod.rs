//! Making a session from recordings made elsewhere, or adding such recordings to one.
//!
//! All input is read and judged before anything is written. A new session is built under a hidden
//! name; an existing one is only appended to, and put back as it was if that fails.

mod addition;
mod header;
mod raw_files;
mod source;
mod timeline;
mod wind_log;
mod wind_table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::profile::{Profile, Seed};
use crate::progress::{Progress, Silent};
use crate::session::{Entry, Event, Session, SessionWriter, checksums, names};
use crate::stimulus::Programme;
use crate::store::StagedFolder;
use crate::units::{Bearing, HostTime, SampleRate, Seconds};
use addition::Addition;
use raw_files::RawFiles;
use source::Source;
use wind_log::WindLog;

pub use source::AudioFile;
pub use wind_table::parse_utc;

/// What to import, and where.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// A new or empty folder, or a session.
    pub session: PathBuf,
    /// Without it, each name in `audio` is a prototype with all of its file's channels.
    pub profile: Option<Profile>,
    /// The recordings; the parts of a take in order.
    pub audio: Vec<AudioFile>,
    /// The seed of the stimulus, in place of the profile's.
    pub seed: Option<Seed>,
    /// A table of wind readings.
    pub wind: Option<PathBuf>,
    /// When the reference recording began.
    pub start: Option<DateTime<Utc>>,
    /// The operator's name for the place.
    pub site: Option<String>,
    /// The anemometer's bearing of head angle 0, in place of the profile's.
    pub zero: Option<Bearing>,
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
    pub rate_hz: SampleRate,
}

/// What a wind table held.
#[derive(Clone, Debug, Serialize)]
pub struct ImportedWind {
    /// Its valid readings.
    pub readings: usize,
    /// How much of the reference recording has a known wind.
    pub covered_s: Seconds,
}

/// Makes or adds to the session: all of it, or nothing.
pub fn import(request: &Request, progress: &dyn Progress) -> Result<Summary> {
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
    let sources = Source::inspect_all(&request.audio, progress)?;
    let header = header::for_new_session(request, &sources, &mut summary.warnings)?;
    // Without a profile nothing says what was played, and a guess would give false places in the stimulus.
    let playback = header.profile.playback.as_ref().filter(|_| request.profile.is_some());
    let programme = playback.map(Programme::load).transpose()?;

    let staged = StagedFolder::new(&request.session, |_| None)?;
    let mut writer = SessionWriter::create(staged.path(), &header, programme.as_ref())?;
    Plan::new(Session::open(staged.path())?, request, &sources, progress, summary)?.write(&mut writer)?;
    let files = [names::HEADER, names::JOURNAL, names::WIND, names::HEAD, names::PROGRAMME];
    seal(staged.path(), files.into_iter().filter(|name| staged.path().join(name).exists()))?;
    staged.commit()
}

fn add(request: &Request, progress: &dyn Progress, summary: &mut Summary) -> Result<()> {
    let mut session = Session::open(&request.session)?;
    let mut writer = SessionWriter::append_to(&request.session)?;
    let sources = Source::inspect_all(&request.audio, progress)?;
    let newcomers = header::newcomers(request, &session, &sources, &mut summary.warnings)?;
    for profile in [&mut session.header.profile, &mut session.profile] {
        profile.prototypes.extend(newcomers.iter().cloned());
        profile.validate()?;
    }

    let mut addition = Addition::begin(&request.session)?;
    let plan = Plan::new(session, request, &sources, progress, summary)?;
    addition.will_create(plan.raw_files.new_paths());
    addition.append_prototypes(&newcomers)?;
    plan.write(&mut writer)?;
    addition.commit()
}

fn seal<'a>(session: &Path, files: impl Iterator<Item = &'a str>) -> Result<()> {
    checksums::seal(session, &files.collect::<Vec<_>>(), &Silent)
}

/// An import that has passed every test, with its audio copied under hidden names.
struct Plan {
    raw_files: RawFiles,
    wind: Option<WindLog>,
    entries: Vec<Entry>,
}

impl Plan {
    fn new(
        mut session: Session,
        request: &Request,
        sources: &[Source],
        progress: &dyn Progress,
        summary: &mut Summary,
    ) -> Result<Self> {
        source::check_fit(sources, &session)?;
        // The table comes before the slow copying, since it is the likeliest thing to be wrong.
        let wind = (request.wind.as_deref())
            .map(|path| {
                let timeline = timeline::of(&session, sources, request.start, &mut summary.warnings)?;
                WindLog::read(path, &session, &timeline, summary)
                    .with_context(|| format!("wind table {}", path.display()))
            })
            .transpose()?;

        let earlier = session.journal.len();
        let mut raw_files = RawFiles::of(&session)?;
        progress.stage("copying");
        progress.begin(source::distinct(sources).map(|source| source.bytes).sum());
        for source in sources {
            let file = raw_files.store(source, progress)?;
            let event = Event::AudioImported { prototype: source.prototype.clone(), file: file.clone() };
            ensure!(
                session.journal.iter().all(|entry| entry.event != event),
                "`{}` already has the audio of {}, as raw/{file}; give each part once",
                source.prototype,
                source.path.display()
            );
            session.journal.push(Entry { host_s: HostTime(0.0), event });
            summary.audio.push(source.as_part(file));
        }
        source::report_doubts(sources, &session, summary);
        summary.seed = session.schedule().map(|schedule| schedule.seed);
        Ok(Self { raw_files, wind, entries: session.journal.split_off(earlier) })
    }

    /// The journal comes last, so that after a crash it names nothing that is not there.
    fn write(self, writer: &mut SessionWriter) -> Result<()> {
        self.raw_files.commit()?;
        if let Some(wind) = self.wind {
            wind.write(writer)?;
        }
        self.entries.iter().for_each(|entry| writer.journal(entry));
        writer.sync()
    }
}
