//! An instrument's end of a pseudo-terminal, for tests.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::Lines;
use crate::device::HostClock;
use crate::units::HostTime;

/// A port at a path of the test's choice. Dropping it unplugs it.
pub struct Pty {
    master: File,
    link: PathBuf,
    lines: Lines,
}

impl Pty {
    pub fn plug(link: &Path) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        let mut settings = rustix::termios::tcgetattr(&master).unwrap();
        settings.make_raw();
        rustix::termios::tcsetattr(&master, rustix::termios::OptionalActions::Now, &settings).unwrap();
        std::os::unix::fs::symlink(ptsname(&master, Vec::new()).unwrap().to_str().unwrap(), link).unwrap();
        Self { master: master.into(), link: link.to_owned(), lines: Lines::default() }
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        // As on a wire, what nobody listens to is lost.
        self.master.write_all(bytes.as_ref()).ok();
    }

    /// What the host has written since the last call.
    pub fn receive_bytes(&mut self) -> Vec<u8> {
        let mut buffer = [0; 1024];
        let count = self.master.read(&mut buffer).unwrap_or(0);
        buffer[..count].to_vec()
    }

    /// The lines that the host has written since the last call.
    pub fn receive(&mut self) -> Vec<String> {
        let bytes = self.receive_bytes();
        self.lines.push(&bytes).into_iter().map(|line| String::from_utf8(line).unwrap()).collect()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        std::fs::remove_file(&self.link).unwrap();
    }
}

/// A clock that stands at 0, for tests that do not look at times.
pub fn stopped_clock() -> HostClock {
    Arc::new(HostTime::default)
}

/// Tries until there is an answer.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = attempt() {
            return answer;
        }
        assert!(began.elapsed() < Duration::from_secs(30), "what was waited for never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
