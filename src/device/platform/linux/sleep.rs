//! Holds off sleep through `systemd-inhibit`, which unlike the portable crates holds the lid switch too.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::device::platform::{Wakefulness, detach};

const PROGRAM: &str = "systemd-inhibit";
/// Earlier versions let a user's own desktop ignore that user's locks.
const BINDS_OWN_USER_SINCE: u32 = 257;

/// Its program holds the lock until its input closes, which it does however this process ends.
pub struct SleepLock(Child);

impl SleepLock {
    pub fn take() -> Result<(Self, Wakefulness)> {
        let mut child = detach(&mut Command::new(PROGRAM))
            .args(["--what=sleep:idle:handle-lid-switch", "--who=windrig", "--why=Recording a trip", "cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run systemd-inhibit")?;
        // `cat` runs, and echoes, only once the lock has been granted.
        let echoed = (child.stdin.as_mut().zip(child.stdout.as_mut())).is_some_and(|(input, output)| {
            input.write_all(b"\n").and_then(|()| output.read_exact(&mut [0])).is_ok()
        });
        if !echoed {
            bail!("systemd-inhibit: {}", String::from_utf8_lossy(&child.wait_with_output()?.stderr).trim());
        }
        let lock = Self(child);
        let version = Command::new(PROGRAM).arg("--version").stdin(Stdio::null()).output()?.stdout;
        Ok((lock, wakefulness(&String::from_utf8_lossy(&version))))
    }
}

impl Drop for SleepLock {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

fn wakefulness(version: &str) -> Wakefulness {
    let number = version.split_whitespace().nth(1).and_then(|number| number.parse().ok());
    if number >= Some(BINDS_OWN_USER_SINCE) { Wakefulness::Assured } else { Wakefulness::LidOnly }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_systemd_that_binds_the_users_own_desktop_is_trusted() {
        assert_eq!(wakefulness("systemd 257 (257.7-1)\n+PAM"), Wakefulness::Assured);
        assert_eq!(wakefulness("systemd 252 (252.38-1~deb12u1)"), Wakefulness::LidOnly);
        assert_eq!(wakefulness(""), Wakefulness::LidOnly);
    }
}
