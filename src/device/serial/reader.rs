//! A thread that keeps a serial instrument connected, polled and read.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serialport::{ClearBuffer, SerialPort};

use super::{Lines, Reporter, Reports, printable, report_queue};
use crate::device::{HostClock, Trouble};
use crate::units::HostTime;

const READ_WAIT: Duration = Duration::from_millis(50);
/// The longest that the thread goes without noticing that it is no longer wanted. Waking costs more
/// than reading, so at 4 Hz only the readings wake it.
const LINE_WAIT: Duration = Duration::from_millis(300);
const REOPEN_WAIT: Duration = Duration::from_millis(250);
/// Soon enough for the cause to be known when a gap is declared.
const COMPLAIN_AFTER: Duration = Duration::from_millis(1500);
/// An adapter can hang without an error, and only reopening revives it.
const REOPEN_AFTER: Duration = Duration::from_secs(5);

/// What an instrument says and is asked.
pub trait Protocol: Send + 'static {
    /// What its lines mean.
    type Report: From<Trouble> + Send + 'static;
    /// What it should be sending, in words.
    fn expected(&self) -> &'static str;
    /// What a line says, if anything.
    fn decode(&mut self, line: &[u8]) -> Option<Self::Report>;
    /// How often it is polled; none if it streams.
    fn poll_interval(&self) -> Option<Duration> {
        None
    }
    /// The next poll, with its line ending.
    fn poll(&mut self) -> String {
        String::new()
    }
}

/// An instrument that is being read. Dropping it ends the thread, without waiting for it: a serial
/// driver can block for long.
pub struct Reader<R> {
    reports: Reports<R>,
    _wanted: Arc<()>,
}

impl<R: From<Trouble> + Send + 'static> Reader<R> {
    /// Starts reading. A port that is not there is reported, and waited for.
    pub fn start(
        path: &str,
        baud: u32,
        protocol: impl Protocol<Report = R>,
        clock: HostClock,
    ) -> Result<Self> {
        let (reporter, reports) = report_queue(clock);
        let wanted = Arc::new(());
        let line = Line { path: path.to_owned(), baud, protocol, reporter, wanted: Arc::downgrade(&wanted) };
        let thread = std::thread::Builder::new().name("serial".to_owned());
        thread.spawn(move || line.run()).with_context(|| format!("cannot start reading {path}"))?;
        Ok(Self { reports, _wanted: wanted })
    }

    /// The next report up to `now`.
    pub fn next(&mut self, now: HostTime) -> Option<(HostTime, R)> {
        self.reports.next(now)
    }
}

/// Opens a port as 8N1, without what it received before, whose time is unknown.
pub fn open_port(path: &str, baud: u32) -> Result<Box<dyn SerialPort>, Trouble> {
    let opened = serialport::new(path, baud).timeout(READ_WAIT).open();
    opened.and_then(|port| port.clear(ClearBuffer::Input).map(|()| port)).map_err(|error| {
        let port = path.to_owned();
        match error.kind() {
            serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => Trouble::PortForbidden { port },
            serialport::ErrorKind::Io(ErrorKind::NotFound) => Trouble::PortMissing { port },
            _ => Trouble::PortUnusable { port, cause: error.to_string() },
        }
    })
}

/// The bytes that come within the port's timeout, if any.
pub fn read_some(port: &mut dyn SerialPort) -> io::Result<Vec<u8>> {
    let mut buffer = [0; 1024];
    match port.read(&mut buffer) {
        Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
        Ok(count) => Ok(buffer[..count].to_vec()),
        Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

struct Line<P: Protocol> {
    path: String,
    baud: u32,
    protocol: P,
    reporter: Reporter<P::Report>,
    wanted: Weak<()>,
}

impl<P: Protocol> Line<P> {
    fn run(mut self) {
        while self.is_wanted() {
            // The old handle is closed before the next try, or the adapter returns under a new name.
            let outcome = open_port(&self.path, self.baud).and_then(|mut port| {
                self.converse(port.as_mut()).map_err(|error| Trouble::PortFailed {
                    port: self.path.clone(),
                    cause: error.to_string(),
                })
            });
            if let Err(trouble) = outcome {
                self.reporter.complain(trouble);
                std::thread::sleep(REOPEN_WAIT);
            }
        }
    }

    fn is_wanted(&self) -> bool {
        self.wanted.strong_count() > 0
    }

    /// Returns when the port should be opened afresh, or is no longer wanted.
    fn converse(&mut self, port: &mut dyn SerialPort) -> io::Result<()> {
        let mut lines = Lines::default();
        let opened = Instant::now();
        let (mut next_poll, mut heard, mut understood) = (opened, opened, Some(opened));
        let mut stray = None;
        port.set_timeout(LINE_WAIT)?;
        while self.is_wanted() && heard.elapsed() < REOPEN_AFTER {
            if let Some(interval) = self.protocol.poll_interval() {
                let now = Instant::now();
                if next_poll <= now {
                    port.set_timeout(READ_WAIT)?;
                    port.write_all(self.protocol.poll().as_bytes())?;
                    // Polls that were missed are not made up for.
                    next_poll = (next_poll + interval).max(now + interval / 2);
                }
                port.set_timeout(LINE_WAIT.min(next_poll - now))?;
            }
            let bytes = read_some(port)?;
            if !bytes.is_empty() {
                heard = Instant::now();
                stray.get_or_insert_with(Vec::new);
            }
            for line in lines.push(&bytes) {
                match self.protocol.decode(&line) {
                    Some(report) => {
                        self.reporter.send(report);
                        (understood, stray) = (Some(heard), None);
                    }
                    None => stray = Some(line),
                }
            }
            if understood.take_if(|time| time.elapsed() > COMPLAIN_AFTER).is_some() {
                self.reporter.complain(self.diagnosis(stray.take()));
            }
        }
        Ok(())
    }

    fn diagnosis(&self, stray: Option<Vec<u8>>) -> Trouble {
        let (port, expected) = (self.path.clone(), self.protocol.expected());
        match stray {
            None => Trouble::LineSilent { port, expected },
            Some(line) if !line.is_empty() && line.is_ascii() => {
                Trouble::LineUnexpected { port, expected, line: printable(&line).chars().take(60).collect() }
            }
            Some(_) => Trouble::LineGarbled { port, baud: self.baud },
        }
    }
}
