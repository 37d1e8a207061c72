//! Linux and macOS, where a folder opens as a file does, and a lock binds only those who ask for it.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// A file that several threads read at positions of their own.
pub type SharedFile = File;

/// Readies `file` for that.
pub fn share(file: File) -> io::Result<SharedFile> {
    Ok(file)
}

/// Writes a file, or the names in a folder, through to the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// What to lock in order to take a turn at `folder`. It needs no right to write there.
pub fn folder_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Opens a file that stays [claimed](is_claimed) until it is closed. Others can still read it.
pub fn claim(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = options.open(path)?;
    // Whoever asks about it holds a shared lock for an instant, so this waits rather than fails.
    file.lock().map(|()| file)
}

/// Whether a living process has a [`claim`] on the file.
pub fn is_claimed(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether the file system lets this scratch file grow to `bytes`.
pub fn can_grow(mut scratch: File, bytes: u64) -> bool {
    scratch.seek(SeekFrom::Start(bytes)).is_ok()
}

/// Advises the system that it need not keep the file in memory.
pub fn release_cache(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

/// A folder that is held open, so that it can be found after it has been renamed.
pub struct HeldFolder(File);

impl HeldFolder {
    /// The folder that is now at `path`.
    pub fn open(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    /// Where it is now, if the system tells.
    #[cfg(target_os = "linux")]
    pub fn locate(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.0))).ok()
    }

    /// Where it is now, if the system tells.
    #[cfg(target_os = "macos")]
    pub fn locate(&self) -> Option<PathBuf> {
        use std::os::unix::ffi::OsStringExt;
        Some(std::ffi::OsString::from_vec(rustix::fs::getpath(&self.0).ok()?.into_bytes()).into())
    }
}

/// Where windrig keeps what it remembers for this user.
pub fn state_folder() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(state.or_else(|| Some(std::env::home_dir()?.join(".local").join("state")))?.join("windrig"))
}

/// Whether a write failed because its terminal has closed.
pub fn is_hangup(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error())
}

/// `text` as one word for the user's shell, if it can be one.
pub fn quote(text: &str) -> Option<String> {
    shlex::try_quote(text).ok().map(String::from)
}
