//! The thread that writes the session, behind a queue that rides out a stalled disk.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{DateTime, Utc};

use crate::device::host::Disk;
use crate::device::sound::Block;
use crate::profile::Card;
use crate::progress::Silent;
use crate::session::segments::{Rollover, SegmentWriter, bytes_per_second};
use crate::session::{Entry, HeadReading, Place, SessionWriter, checksums, names};
use crate::units::{HostTime, Seconds};
use crate::wind::Wind;

/// The longest stall of the disk that loses nothing: 69 MB for 16 channels.
const QUEUE: Seconds = Seconds(30.0);
/// About an hour and a half of log lines. A disk that is stalled for longer is not coming back.
const MAX_QUEUED_LINES: u64 = 50_000;
/// Audio is refused before it would take the room of the logs and the checksums.
const LAST_BYTES: u64 = 500_000;
/// Spares the disk when flushes come faster, as from a simulated rig or after a stall.
const MIN_SYNC_SPACING: Duration = Duration::from_millis(500);

/// A line for one of the logs.
pub(super) enum Line {
    Journal(Entry),
    Wind(HostTime, Option<Wind>, Option<u32>),
    Head(HostTime, Option<HeadReading>),
}

enum Job {
    Audio { card: usize, block: Arc<Block>, utc: DateTime<Utc> },
    Line(Line),
    Flush,
    Close,
}

/// What the two threads share.
struct Gauges {
    queued_bytes: AtomicU64,
    queued_lines: AtomicU64,
    /// The log lines that have been written through to the disk.
    synced_lines: AtomicU64,
    free_bytes: AtomicU64,
    /// The audio that has been written through to the disk.
    synced_bytes: AtomicU64,
    failure: OnceLock<String>,
}

/// The event loop's side. Nothing but [`Self::finish`] waits.
pub(super) struct Storage {
    jobs: Sender<Job>,
    gauges: Arc<Gauges>,
    bytes_per_second: f64,
    lines: u64,
    thread: JoinHandle<Result<()>>,
}

impl Storage {
    pub fn start(logs: SessionWriter, cards: &[Card], disk: Arc<dyn Disk>) -> Result<Self> {
        let folder = logs.place().clone();
        let gauges = Arc::new(Gauges {
            queued_bytes: 0.into(),
            queued_lines: 0.into(),
            synced_lines: 0.into(),
            free_bytes: disk.free_bytes(&folder.path())?.into(),
            synced_bytes: 0.into(),
            failure: OnceLock::new(),
        });
        let segments = cards.iter().map(|card| SegmentWriter::new(&folder, card)).collect();
        let sealer = Sealer::start(folder)?;
        let writer = Writer {
            logs,
            segments,
            disk,
            sealer,
            gauges: gauges.clone(),
            synced_at: Instant::now(),
            written_bytes: 0,
            written_lines: 0,
        };
        let (jobs, waiting) = mpsc::channel();
        let thread = thread::Builder::new().name("storage".into()).spawn(move || writer.run(&waiting))?;
        Ok(Self { jobs, gauges, bytes_per_second: bytes_per_second(cards), lines: 0, thread })
    }

    /// Queues a block, unless the queue is full.
    #[must_use]
    pub fn audio(&self, card: usize, block: Arc<Block>, utc: DateTime<Utc>) -> bool {
        let has_room = self.queued() < QUEUE;
        if has_room {
            self.gauges.queued_bytes.fetch_add(block.bytes.len() as u64, Relaxed);
            self.send(Job::Audio { card, block, utc });
        }
        has_room
    }

    pub fn line(&mut self, line: Line) {
        self.lines += 1;
        if self.gauges.queued_lines.fetch_add(1, Relaxed) > MAX_QUEUED_LINES {
            self.gauges.failure.get_or_init(|| "the disk has stopped answering".into());
        }
        self.send(Job::Line(line));
    }

    /// How many lines have been queued in all.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// How many of them are on the disk.
    pub fn synced_lines(&self) -> u64 {
        self.gauges.synced_lines.load(Relaxed)
    }

    /// Asks for headers and logs to be brought up to date on the disk.
    pub fn flush(&self) {
        self.send(Job::Flush);
    }

    /// Asks for the files to be completed and their checksums taken.
    pub fn close(&self) {
        self.send(Job::Close);
    }

    fn send(&self, job: Job) {
        if self.jobs.send(job).is_err() {
            self.gauges.failure.get_or_init(|| "the thread that writes the session has ended".into());
        }
    }

    /// The audio that is not yet written.
    pub fn queued(&self) -> Seconds {
        Seconds(self.gauges.queued_bytes.load(Relaxed) as f64 / self.bytes_per_second)
    }

    /// What will be free once the queue is written.
    pub fn free_bytes(&self) -> u64 {
        self.gauges.free_bytes.load(Relaxed).saturating_sub(self.gauges.queued_bytes.load(Relaxed))
    }

    /// Why no more audio is being written.
    pub fn failure(&self) -> Option<&str> {
        self.gauges.failure.get().map(String::as_str)
    }

    /// Waits for the thread, and tells how much audio and how many lines are known to be on the
    /// disk. Without a [`Self::close`], the files stay as a crash would leave them.
    pub fn finish(self) -> (Seconds, u64, Result<()>) {
        drop(self.jobs);
        let closed = join(self.thread);
        let audio = Seconds(self.gauges.synced_bytes.load(Relaxed) as f64 / self.bytes_per_second);
        (audio, self.gauges.synced_lines.load(Relaxed), closed)
    }
}

fn join(thread: JoinHandle<Result<()>>) -> Result<()> {
    thread
        .join()
        .map_err(|_| anyhow!("a thread that writes the session failed; `windrig verify` tells its state"))?
}

struct Writer {
    logs: SessionWriter,
    segments: Vec<SegmentWriter>,
    disk: Arc<dyn Disk>,
    sealer: Sealer,
    gauges: Arc<Gauges>,
    synced_at: Instant,
    written_bytes: u64,
    written_lines: u64,
}

impl Writer {
    fn run(mut self, jobs: &Receiver<Job>) -> Result<()> {
        let fixed = [names::HEADER, names::PROGRAMME]
            .into_iter()
            .filter(|name| self.logs.place().path().join(name).exists());
        fixed.for_each(|name| self.sealer.add(name));
        for job in jobs {
            let done = match job {
                Job::Audio { card, block, utc } => {
                    // After a failure nothing is appended, since it would be spliced to what came before.
                    let written = if self.gauges.failure.get().is_none() {
                        self.write(card, &block, utc)
                    } else {
                        Ok(())
                    };
                    self.gauges.queued_bytes.fetch_sub(block.bytes.len() as u64, Relaxed);
                    written
                }
                Job::Line(line) => {
                    self.append(line);
                    Ok(())
                }
                Job::Flush => self.flush(),
                Job::Close => return self.close(),
            };
            if let Err(error) = done {
                self.gauges.failure.get_or_init(|| format!("{error:#}"));
            }
        }
        self.sealer.finish()
    }

    fn append(&mut self, line: Line) {
        self.gauges.queued_lines.fetch_sub(1, Relaxed);
        self.written_lines += 1;
        match line {
            Line::Journal(entry) => self.logs.journal(&entry),
            Line::Wind(time, wind, status) => self.logs.wind(time, wind, status),
            Line::Head(time, reading) => self.logs.head(time, reading),
        }
    }

    fn write(&mut self, card: usize, block: &Block, utc: DateTime<Utc>) -> Result<()> {
        let Self { logs, segments, disk, sealer, gauges, .. } = self;
        let folder = logs.place().path();
        let cannot_write = || format!("cannot write to the disk of {}", folder.display());
        let left =
            disk.free_bytes(&folder).with_context(cannot_write)?.saturating_sub(block.bytes.len() as u64);
        ensure!(left > LAST_BYTES, "{}: it has no space left", cannot_write());
        disk.admit(block.bytes.len()).with_context(cannot_write)?;
        gauges.free_bytes.store(left, Relaxed);
        segments[card].write(&block.bytes, utc, |rollover| match rollover {
            Rollover::Began(event) => logs.journal(&Entry { host_s: block.captured, event }),
            Rollover::Closed(name) => sealer.add(&name),
        })?;
        self.written_bytes += block.bytes.len() as u64;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        // The journal goes first: audio without its clock pairs and gaps would be misplaced.
        self.logs.flush()?;
        self.segments.iter_mut().try_for_each(SegmentWriter::flush)?;
        if self.synced_at.elapsed() >= MIN_SYNC_SPACING {
            self.logs.sync()?;
            self.segments.iter().try_for_each(SegmentWriter::sync)?;
            self.synced_at = Instant::now();
            self.report_synced(&self.gauges.synced_bytes, self.written_bytes);
            self.report_synced(&self.gauges.synced_lines, self.written_lines);
        }
        Ok(())
    }

    /// After a failure, a file system may report as synced what it has thrown away.
    fn report_synced(&self, gauge: &AtomicU64, amount: u64) {
        if self.gauges.failure.get().is_none() {
            gauge.store(amount, Relaxed);
        }
    }

    /// Tries every step whatever became of the others, to save all that can be saved.
    fn close(mut self) -> Result<()> {
        let mut outcome = self.logs.sync();
        let logs_are_whole = outcome.is_ok();
        if logs_are_whole {
            self.report_synced(&self.gauges.synced_lines, self.written_lines);
        }
        for segments in &mut self.segments {
            outcome =
                outcome.and(segments.close().map(|name| name.iter().for_each(|name| self.sealer.add(name))));
        }
        outcome = outcome.and(self.sealer.finish());
        // The journal carries the session's lock, and on a network share a locked file cannot be read.
        let folder = self.logs.place().path();
        drop(self.logs);
        // `verify` takes a list that has the journal for a complete one, so the logs go last.
        let logs = [names::WIND, names::HEAD, names::JOURNAL];
        outcome.and(if logs_are_whole { checksums::seal(&folder, &logs, &Silent) } else { Ok(()) })
    }
}

/// Takes the checksums of complete files, so that reading them back never holds up the writing.
struct Sealer {
    names: Sender<String>,
    thread: JoinHandle<Result<()>>,
}

impl Sealer {
    fn start(session: Place) -> Result<Self> {
        let (names, waiting) = mpsc::channel::<String>();
        let thread = thread::Builder::new().name("checksums".into()).spawn(move || {
            let seal = |name: &String| checksums::seal(&session.path(), &[name], &Silent);
            // What failed during the trip gets a second try at its end.
            let failed: Vec<String> = waiting.into_iter().filter(|name| seal(name).is_err()).collect();
            failed.iter().try_for_each(seal)
        })?;
        Ok(Self { names, thread })
    }

    fn add(&self, name: &str) {
        // If the thread has ended, `finish` says so.
        let _ = self.names.send(name.to_owned());
    }

    fn finish(self) -> Result<()> {
        drop(self.names);
        join(self.thread)
    }
}
