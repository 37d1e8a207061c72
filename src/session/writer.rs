//! Making a session, and appending to its logs.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use positioned_io::ReadAt;

use super::logs::{self, HEAD_COLUMNS, HeadReading, WIND_COLUMNS};
use super::{Entry, Header, Place, names};
use crate::stimulus::Programme;
use crate::store::is_vacant;
use crate::system;
use crate::units::HostTime;
use crate::wind::Wind;

type Opener = fn(&Path, &mut OpenOptions) -> std::io::Result<File>;

/// Lines wait in memory until the next sync, so that appending cannot fail or block.
struct Log {
    file: File,
    waiting: Vec<u8>,
    unsynced: bool,
}

impl Log {
    fn open(path: &Path, columns: Option<&str>, open: Opener) -> std::io::Result<Self> {
        let file = open(path, OpenOptions::new().read(true).append(true).create(true))?;
        let mut log = Self { file, waiting: Vec::new(), unsynced: false };
        let mut last = [b'\n'];
        match log.file.metadata()?.len() {
            0 => columns.into_iter().for_each(|columns| log.append(columns)),
            length => log.file.read_exact_at(length - 1, &mut last)?,
        }
        if last != [b'\n'] {
            // A torn line must neither swallow the next one nor pass for a whole line.
            log.append(" (torn)");
        }
        Ok(log)
    }

    fn append(&mut self, line: &str) {
        self.waiting.extend_from_slice(line.as_bytes());
        self.waiting.push(b'\n');
    }

    fn flush(&mut self) -> std::io::Result<()> {
        // What a failing disk did not take stays queued, and nothing is written twice.
        while !self.waiting.is_empty() {
            let written = self.file.write(&self.waiting)?;
            self.waiting.drain(..written);
            self.unsynced = true;
        }
        Ok(())
    }

    fn sync(&mut self) -> std::io::Result<()> {
        self.flush()?;
        if std::mem::take(&mut self.unsynced) { self.file.sync_data() } else { Ok(()) }
    }
}

/// The one writer of a session's logs. It holds the session's lock until it is dropped.
pub struct SessionWriter {
    place: Place,
    journal: Log,
    wind: Log,
    head: Log,
}

impl SessionWriter {
    /// Refuses a `folder` that has anything in it. Call this before work that would be wasted.
    pub fn check_vacant(folder: &Path) -> Result<()> {
        ensure!(
            is_vacant(folder),
            "{} already exists, and is never overwritten; choose a new folder",
            folder.display()
        );
        Ok(())
    }

    /// Makes a new session in `folder`, with its header, programme, empty logs and raw folder.
    pub fn create(folder: &Path, header: &Header, programme: Option<&Programme>) -> Result<Self> {
        Self::check_vacant(folder)?;
        let create = || -> Result<Self> {
            let text = toml::to_string(header)?;
            fs::create_dir_all(folder)?;
            // Of two recorders that both found the folder vacant, only one gets past this.
            let mut file = File::create_new(folder.join(names::HEADER))?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            let mut writer = Self::append_to(folder)?;
            programme.map_or(Ok(()), |programme| programme.save(&folder.join(names::PROGRAMME)))?;
            fs::create_dir(folder.join(names::RAW))?;
            writer.sync()?;
            system::sync(folder)?;
            Ok(writer)
        };
        create().with_context(|| format!("cannot create the session {}", folder.display()))
    }

    /// Opens an existing session to add to it, unless something else is writing it.
    pub fn append_to(folder: &Path) -> Result<Self> {
        let open = |name: &str, columns, opener: Opener| {
            let path = folder.join(name);
            Log::open(&path, columns, opener).with_context(|| format!("cannot write {}", path.display()))
        };
        ensure!(!is_locked(folder), "{} is being recorded; wait until that has ended", folder.display());
        let journal = open(names::JOURNAL, None, system::claim)?;
        let table = |name, columns| open(name, Some(columns), |path, options| options.open(path));
        let (wind, head) = (table(names::WIND, WIND_COLUMNS)?, table(names::HEAD, HEAD_COLUMNS)?);
        Ok(Self { place: Place::of(folder)?, journal, wind, head })
    }

    /// The session's folder.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Queues a line of the journal.
    pub fn journal(&mut self, entry: &Entry) {
        self.journal.append(&serde_json::to_string(entry).expect("entries have only text keys"));
    }

    /// Queues a wind reading, `None` if it was invalid, with the sensor's status code if it gave one.
    pub fn wind(&mut self, time: HostTime, wind: Option<Wind>, status: Option<u32>) {
        self.wind.append(&logs::wind_row(time, wind, status));
    }

    /// Queues a head reading, `None` if the angle is unknown.
    pub fn head(&mut self, time: HostTime, reading: Option<HeadReading>) {
        self.head.append(&logs::head_row(time, reading));
    }

    /// Hands all that is queued to the system, where it outlives this process but not a power cut.
    pub fn flush(&mut self) -> Result<()> {
        self.for_each_log(Log::flush)
    }

    /// Writes all that is queued through to the disk. Nothing is written without this or a flush.
    pub fn sync(&mut self) -> Result<()> {
        self.for_each_log(Log::sync)
    }

    fn for_each_log(&mut self, write: fn(&mut Log) -> std::io::Result<()>) -> Result<()> {
        [&mut self.journal, &mut self.wind, &mut self.head]
            .into_iter()
            .try_for_each(write)
            .with_context(|| format!("cannot write the logs of {}", self.place.path().display()))
    }
}

pub(super) fn is_locked(folder: &Path) -> bool {
    system::is_claimed(&folder.join(names::JOURNAL))
}
