//! Reading a text file that a user saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Room for a day of wind readings at 32 Hz; a recording given by mistake is refused unread.
const MAX_MEBIBYTES: u64 = 256;

/// The file's text: what its byte-order mark says, or else UTF-8, or else Windows-1252, in which
/// spreadsheets save by default.
pub fn read(path: &Path) -> Result<String> {
    let mut text = read_log(path)?;
    text.truncate(text.trim_end_matches('\0').len());
    ensure!(
        !text.contains('\0'),
        "cannot read {}: it is not a text file; save it as UTF-8 text",
        path.display()
    );
    Ok(text)
}

/// As [`read`], with any NULs left in, since they show where a power cut tore a log.
pub fn read_log(path: &Path) -> Result<String> {
    let read = || {
        let (file, limit) = (File::open(path)?, MAX_MEBIBYTES << 20);
        let too_large = || format!("it is larger than {MAX_MEBIBYTES} MiB, the limit for a text file");
        ensure!(file.metadata()?.len() <= limit, too_large());
        let mut bytes = Vec::with_capacity(file.metadata()?.len() as usize);
        ensure!(file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit, too_large());
        ensure!(
            !(bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0")),
            "it is a workbook or an archive, not text; save it as CSV or plain text"
        );
        let mut text = String::from_utf8(bytes)
            .unwrap_or_else(|other| encoding_rs::WINDOWS_1252.decode(other.as_bytes()).0.into_owned());
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        Ok(text)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
