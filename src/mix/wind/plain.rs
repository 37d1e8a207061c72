//! Plain recordings, which are taken at the user's word as wind alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::stretches::{Search, Weather};
use super::{Device, Recording};
use crate::dsp::pipeline::in_order;
use crate::mix::scan::{Input, Remarks, Scan, Track};
use crate::mix::{Caveat, Mixtures, Settings, WindSource};
use crate::progress::{Progress, Silent};
use crate::session::checksums;
use crate::units::{Mic, Seconds, Span};

/// A shorter file would buzz if it were repeated.
const SHORTEST_LOOP: Seconds = Seconds(0.5);

/// An encoder pads a recording by less than this.
const PADDING: Seconds = Seconds(0.2);

/// `mp3/take.mp3` has other samples than `wav/take.wav`, but the same gusts.
#[derive(Default)]
struct Namesakes(BTreeMap<OsString, Vec<(PathBuf, Seconds)>>);

impl Namesakes {
    /// False if the file is an earlier one in another format.
    fn insert(&mut self, path: &Path, length: Seconds) -> bool {
        let earlier = self.0.entry(path.file_stem().unwrap_or_default().to_owned()).or_default();
        let is_new = !earlier.iter().any(|(other, its_length)| {
            let is_alike = other.parent() == path.parent() || (length - *its_length).0.abs() < PADDING.0;
            is_alike && other.extension() != path.extension()
        });
        earlier.push((path.to_owned(), length));
        is_new
    }
}

/// `in_sessions` are the checksums of the raw files of the sessions that were given too.
pub fn survey(
    files: &[Input],
    in_sessions: &BTreeSet<String>,
    settings: &Settings,
    remarks: &mut Remarks,
    progress: &dyn Progress,
) -> Result<Vec<Recording>> {
    let (mut recordings, mut digests, mut stems) = (Vec::new(), BTreeSet::new(), Namesakes::default());
    progress.stage("listening to the wind");
    progress.begin(files.len() as u64);
    let read = |index: usize| {
        let file = &files[index];
        Ok((file, Scan::of(&file.path, false), checksums::of_file(&file.path, &Silent)))
    };
    in_order(files.len(), read, |(file, scan, sum)| {
        progress.advance(1);
        let Some(scan) = file.accept(scan, remarks) else { return Ok(()) };
        let sum = sum?;
        if in_sessions.contains(&sum)
            || !digests.insert(scan.digest)
            || !stems.insert(&file.path, scan.length)
        {
            remarks.caveats.add(Caveat::Repeated { names: vec![file.name.clone()] });
        } else {
            recordings.extend(recording(file, &scan, sum, settings, remarks));
        }
        Ok(())
    })?;
    Ok(recordings)
}

fn recording(
    file: &Input,
    scan: &Scan,
    sum: String,
    settings: &Settings,
    remarks: &mut Remarks,
) -> Option<Recording> {
    let (names, mics, [_, needed]) = (vec![file.name.clone()], scan.format.channels, settings.taken());
    let is_short = scan.length < needed;
    let least = if settings.repeat { SHORTEST_LOOP } else { needed };
    if scan.length < least {
        remarks.caveats.add(Caveat::TooShort { names, needed_s: least });
        return None;
    }
    let length = if is_short { scan.length } else { needed };
    let tracks: Vec<Track> = scan.channels.iter().map(|own| Track::new(own, scan.hop, scan.hop)).collect();
    let clear = vec![vec![Span::new(Seconds(0.0), scan.length)]; mics];
    let search = Search { device: 0, tracks: &tracks, clear: &clear, is_gauged: false, settings, length };
    let found = search.run(|_, _| Some(Weather::default()));
    if found.any_clipped {
        remarks.caveats.add(Caveat::Clipped { names });
    } else if found.stretches.is_empty() {
        remarks.caveats.add(Caveat::Silent { names });
    }
    let neighbours = (0..mics / 2).map(|pair| [2 * pair, 2 * pair + 1].map(Mic::from_index));
    let device = Device {
        prototype: None,
        rate: scan.format.rate,
        mics,
        pairs: neighbours.collect(),
        repeats_after: is_short.then_some(scan.length),
        audio: file.path.clone(),
        twin: None,
    };
    let source = WindSource {
        name: file.name.clone(),
        sha256: Some(sum),
        length_s: scan.length,
        usable_s: Span::covered(found.stretches.iter().map(|stretch| stretch.span(length))),
        ..WindSource::default()
    };
    // The clips of one split of an earlier result overlap.
    let split = Mixtures::around(&file.path).and_then(|_| file.path.ancestors().nth(2));
    (!found.stretches.is_empty()).then(|| Recording {
        source,
        bundle: split.map(Path::to_owned),
        devices: vec![device],
        stretches: found.stretches,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_another_format_is_a_copy_but_a_namesake_is_not() {
        let mut files = Namesakes::default();
        let given =
            [("a/1.wav", 5.0), ("b/1.wav", 5.0), ("mp3/1.mp3", 5.05), ("c/1.flac", 9.0), ("a/1.ogg", 7.0)];
        let are_new = given.map(|(path, length)| files.insert(path.as_ref(), Seconds(length)));
        assert_eq!(are_new, [true, true, false, true, false]);
    }
}
