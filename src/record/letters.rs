//! How a shell reaches a running trip although nothing listens: by a letter in the session's folder.
//!
//! A letter is a hidden file, and only ever goes forwards. The shell posts it. The recorder takes it
//! by renaming it, and removes it once the journal has it on the disk. Until it is taken, the
//! shell can withdraw it; and if the recorder ends or dies, the shell finds it still there.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Operator, Order};
use crate::control::{Command, Refusal};
use crate::session::{Place, Session};
use crate::units::Seconds;

const PREFIX: &str = ".letter-";
const POSTED: &str = "posted";
const TAKEN: &str = "taken";
const COLLECT_EVERY: Duration = Duration::from_millis(400);
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// As long as the recorder rides out a stalled disk.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Letter {
    written: DateTime<Utc>,
    command: Command,
}

/// Posts an annotation to the recorder of `session`, and waits. False if the recorder has gone
/// without confirming it.
pub(super) fn post(session: &Session, command: Command) -> Result<bool> {
    let folder = &session.folder;
    let draft = folder.join(format!("{PREFIX}{:016x}", rand::random::<u64>()));
    let (posted, taken) = (draft.with_extension(POSTED), draft.with_extension(TAKEN));
    fs::write(&draft, serde_json::to_vec(&Letter { written: Utc::now(), command })?)
        .and_then(|()| fs::rename(&draft, &posted))
        .with_context(|| format!("cannot write in {}; run this as the user who records", folder.display()))?;
    let began = Instant::now();
    while session.is_running() {
        if !posted.try_exists()? && !taken.try_exists()? {
            return Ok(true);
        }
        if began.elapsed() > PATIENCE && remove(&posted)? {
            bail!(
                "the recorder of {} has not answered for {} s, so nothing was added; look at its terminal, and try again",
                folder.display(),
                PATIENCE.as_secs()
            );
        }
        sleep(LOOK_EVERY);
    }
    Ok(!(remove(&posted)? || remove(&taken)?))
}

/// Whether the file was there.
fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Hands letters to the trip until it is over. Nobody waits for the thread, since a disk can hang.
pub(super) fn collect(session: Place, operator: Operator) -> Result<()> {
    thread::Builder::new().name("letters".into()).spawn(move || {
        while !operator.is_over() {
            sleep(COLLECT_EVERY);
            let files = fs::read_dir(session.path()).into_iter().flatten().flatten();
            let letters =
                files.filter(|file| file.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
            let taken: Vec<_> = letters.filter_map(|file| take(&file.path())).collect();
            let receipts: Vec<_> = taken.iter().map(|(_, letter)| operator.send(letter.order())).collect();
            for ((path, letter), receipt) in taken.iter().zip(receipts) {
                let mut answer = receipt.wait();
                while answer == Err(Refusal::Busy) {
                    sleep(COLLECT_EVERY);
                    answer = operator.send(letter.order()).wait();
                }
                // If it stays, its shell finds it once the trip is over.
                let _ = answer.map(|()| fs::remove_file(path));
            }
        }
    })?;
    Ok(())
}

/// Leaves alone whatever is not a sound annotation: a file cannot steer the rig.
fn take(path: &Path) -> Option<(PathBuf, Letter)> {
    path.extension().filter(|stage| *stage == POSTED)?;
    let letter: Letter = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    letter.command.check(Seconds(0.0)).ok().filter(|()| letter.command.is_annotation())?;
    let taken = path.with_extension(TAKEN);
    fs::rename(path, &taken).ok().map(|()| (taken, letter))
}

impl Letter {
    fn order(&self) -> Order {
        // No letter waits longer, so more is a wall clock that was set meanwhile.
        let age = (Utc::now() - self.written).to_std().unwrap_or_default().min(PATIENCE);
        Order { command: self.command.clone(), id: None, age: age.into() }
    }
}
