//! Finding the sound files in a folder.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// The endings by which a file in a folder is taken for sound. Some are of formats that cannot be
/// read, so that such a recording is refused by name and not overlooked.
pub const SOUND_EXTENSIONS: [&str; 26] = [
    "wav", "wave", "bwf", "rf64", "w64", "flac", "mp3", "ogg", "oga", "opus", "m4a", "m4b", "aac", "mp4",
    "mov", "3gp", "3gpp", "aif", "aiff", "aifc", "caf", "webm", "mka", "mkv", "amr", "wma",
];

/// The sound files in a folder and below, in order of name, with an error for each place that cannot
/// be listed. Hidden ones, such as the `._` twins that macOS leaves, are passed over.
pub fn sound_files(folder: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + use<> {
    let is_sound = |path: &Path| {
        path.extension().is_some_and(|own| SOUND_EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)))
    };
    (WalkDir::new(folder).sort_by_file_name().into_iter())
        .filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden())
        .filter(move |entry| {
            entry.as_ref().map_or(true, |own| !own.file_type().is_dir() && is_sound(own.path()))
        })
        .map(|entry| entry.map(walkdir::DirEntry::into_path))
}
