//! Windows, where a folder cannot be locked, and a lock on a file keeps even its readers out.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

const FILE_SHARE_READ: u32 = 1;
const FILE_SHARE_DELETE: u32 = 4;
/// Without it a folder cannot be opened.
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;
const CLAIM_TRIES: u32 = 100;
const CLAIM_PAUSE: Duration = Duration::from_millis(20);

/// A file that several threads read at positions of their own. A plain one would be mapped into
/// memory for each read, which is slow, and crashes if the disk fails.
pub type SharedFile = positioned_io::RandomAccessFile;

/// Readies `file` for that.
pub fn share(file: File) -> io::Result<SharedFile> {
    SharedFile::try_new(file)
}

/// Writes a file, or the names in a folder, through to the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    let found = path.metadata()?;
    let synced = File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path);
    let synced = synced.and_then(|file| file.sync_all());
    // It takes the right to write, and not every file system does it for a folder.
    if found.is_dir() || found.permissions().readonly() { Ok(()) } else { synced }
}

/// What to lock in order to take a turn at `folder`. It needs no right to write there, being an
/// empty file of the user's own; so the commands of two users do not wait for each other.
pub fn folder_lock(folder: &Path) -> io::Result<File> {
    let name = Sha256::digest(folder.canonicalize()?.as_os_str().as_encoded_bytes());
    let locks = state_folder().unwrap_or_else(std::env::temp_dir).join("locks");
    fs::create_dir_all(&locks)?;
    File::options().read(true).append(true).create(true).open(locks.join(hex::encode(&name[..16])))
}

/// Opens a file that stays [claimed](is_claimed) until it is closed. Others can still read it.
pub fn claim(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    // Whoever asks about it keeps writers out for an instant, so this waits rather than fails.
    for _ in 1..CLAIM_TRIES {
        match open_against_writers(path, options) {
            Err(error) if is_in_use(&error) => std::thread::sleep(CLAIM_PAUSE),
            opened => return opened,
        }
    }
    open_against_writers(path, options)
}

/// Whether a living process has a [`claim`] on the file, or has otherwise opened it to write.
pub fn is_claimed(path: &Path) -> bool {
    open_against_writers(path, File::options().read(true)).is_err_and(|error| is_in_use(&error))
}

fn open_against_writers(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path)
}

fn is_in_use(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_SHARING_VIOLATION)
}

/// Whether the file system lets this scratch file grow to `bytes`.
pub fn can_grow(scratch: File, bytes: u64) -> bool {
    scratch.set_len(bytes).is_ok()
}

/// Windows takes no such advice about a file that is open.
pub fn release_cache(_: &File) {}

/// A folder that has open files in it cannot be renamed, so there is nothing to hold.
pub struct HeldFolder;

impl HeldFolder {
    /// The folder that is now at `path`.
    pub fn open(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    /// Where it is now, if the system tells.
    pub fn locate(&self) -> Option<PathBuf> {
        None
    }
}

/// Where windrig keeps what it remembers for this user.
pub fn state_folder() -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("LOCALAPPDATA")?).join("windrig"))
}

/// A console that closes ends its programs, so no write fails for that.
pub fn is_hangup(_: &io::Error) -> bool {
    false
}

/// `text` as one word for PowerShell, and unless it has `$`, `` ` `` or `%`, for the command prompt too.
pub fn quote(text: &str) -> Option<String> {
    // PowerShell takes curly quotes for straight ones.
    const APOSTROPHES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
    let is_plain = |letter: char| letter.is_alphanumeric() || r"\/:._-".contains(letter);
    match text {
        _ if text.contains(char::is_control) => None,
        _ if !text.is_empty() && text.chars().all(is_plain) => Some(text.to_owned()),
        _ if text.contains(['$', '`', '%', '"', '“', '”', '„']) => {
            let times = |letter| 1 + usize::from(APOSTROPHES.contains(&letter));
            let inside = text.chars().flat_map(|letter| std::iter::repeat_n(letter, times(letter)));
            Some(format!("'{}'", inside.collect::<String>()))
        }
        // A backslash at the end would hide the closing quote.
        _ => Some(format!("\"{text}{}\"", if text.ends_with('\\') { "." } else { "" })),
    }
}
