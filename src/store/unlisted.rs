//! Aligned folders and datasets from before the manifest, which say less about what they held.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest as _, Sha256};

use super::manifest::{Digests, is_plain};
use super::{Digest, MANIFEST, Manifest, text};

/// A file that is this much younger than the one that its run wrote last has been edited.
const SAME_RUN: Duration = Duration::from_secs(10);
/// A file's maker is named this near to its start or its end.
const SIGNATURE_BYTES: u64 = 1 << 16;

/// A manifest of the files that `command` left in `folder`, as far as they look untouched.
pub(super) fn manifest(folder: &Path, command: &str) -> Option<Manifest> {
    let names = match command {
        "align" if !folder.join(MANIFEST).exists() => aligned_files(folder)?,
        "dataset" => dataset_files(folder)?,
        _ => return None,
    };
    let entry = |(name, is_untouched): (String, bool)| {
        let path = folder.join(&name);
        let digest = Digest::of_file(if is_plain(&name) { &path } else { return None }).ok()?;
        Some((name, if is_untouched { digest } else { Digest::unknown() }))
    };
    Some(Manifest::new(command, names.into_iter().filter_map(entry).collect(), Digests::new()))
}

fn aligned_files(folder: &Path) -> Option<Vec<(String, bool)>> {
    #[derive(Deserialize)]
    struct Alignment {
        made_from: String,
        prototypes: BTreeMap<String, IgnoredAny>,
    }
    let last = folder.join("alignment.json");
    let Alignment { made_from, prototypes } = serde_json::from_str(&text::read(&last).ok()?).ok()?;
    let audio = prototypes.into_keys().map(|name| name + ".wav").map(|name| {
        let is_signed = has_signature(&folder.join(&name), b"windrig align", |_| 0);
        (name, is_signed)
    });
    let wind = (!made_from.is_empty()).then_some("wind.csv");
    let tables = ["alignment.json", "exclusions.csv"].into_iter().chain(wind);
    Some(audio.chain(tables.map(|name| (name.to_owned(), !is_younger(&folder.join(name), &last)))).collect())
}

fn dataset_files(folder: &Path) -> Option<Vec<(String, bool)>> {
    #[derive(Deserialize)]
    struct List {
        /// Each with its SHA-256, if it has one.
        files: BTreeMap<String, Option<String>>,
    }
    let last = folder.join(MANIFEST);
    let List { files } = serde_json::from_str(&text::read(&last).ok()?).ok()?;
    let judge = |(name, sum): (String, Option<String>)| {
        let path = folder.join(&name);
        let is_untouched = match sum {
            Some(sum) => sha256(&path).is_ok_and(|own| own == sum),
            None if name.ends_with(".parquet") => {
                has_signature(&path, b"parquet-rs", |length| length.saturating_sub(SIGNATURE_BYTES))
            }
            None => name.ends_with(".wav") || !is_younger(&path, &last),
        };
        (name, is_untouched)
    };
    Some(files.into_iter().map(judge).collect())
}

fn sha256(path: &Path) -> std::io::Result<String> {
    let (mut file, mut hash, mut block) = (File::open(path)?, Sha256::new(), vec![0; 1 << 18]);
    while let count @ 1.. = file.read(&mut block)? {
        hash.update(&block[..count]);
    }
    Ok(hex::encode(hash.finalize()))
}

/// Another program that saves the file puts its own name there.
fn has_signature(path: &Path, signature: &[u8], start: fn(u64) -> u64) -> bool {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(start(file.metadata()?.len())))?;
        file.take(SIGNATURE_BYTES).read_to_end(&mut bytes)
    });
    read.is_ok() && bytes.windows(signature.len()).any(|window| window == signature)
}

fn is_younger(path: &Path, than: &Path) -> bool {
    let time = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    time(path).zip(time(than)).is_some_and(|(own, other)| own > other + SAME_RUN)
}
