//! Which speech files are of one talker, as far as their folders show.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::mix::scan::common_folder;

/// So many folders side by side are talkers, and fewer are kinds of sound, such as speech and music.
const SIBLINGS: usize = 4;
/// The names of folders that sort a corpus by something other than talker.
const SORTS: &str = "train training dev val valid validation eval test testing clean speech music noise sounds \
    audio clips data wav wavs flac mp3";
/// These sort talkers if they hold folders, and may each be one talker if they hold files.
const SEXES: &str = "female male women men";

fn is_called(folder: &Path, names: &str) -> bool {
    folder.file_name().is_some_and(|own| names.split(' ').any(|name| own.eq_ignore_ascii_case(name)))
}

/// The same for a name that only begins so, such as `train-clean-100` or `wav48`.
fn begins_like(folder: &Path, names: &str) -> bool {
    let word =
        folder.file_name().and_then(|name| name.to_str()?.split(|own: char| !own.is_alphabetic()).next());
    word.is_some_and(|word| is_called(word.as_ref(), names))
}

/// The `folders` that were given, with those together that stand for talkers, as `corpus/*` or
/// `corpus/*/wav` gives them. `subfolders` counts what a folder has in all.
pub fn group(folders: Vec<PathBuf>, subfolders: impl Fn(&Path) -> usize) -> Vec<Vec<PathBuf>> {
    fn owner(folder: &Path) -> &Path {
        folder.parent().filter(|_| is_called(folder, SORTS)).unwrap_or(folder)
    }
    let mut siblings = BTreeMap::<Option<PathBuf>, Vec<PathBuf>>::new();
    for folder in BTreeSet::from_iter(folders) {
        siblings.entry(owner(&folder).parent().map(Path::to_owned)).or_default().push(folder);
    }
    let sets = |(parent, own): (Option<PathBuf>, Vec<PathBuf>)| {
        let count = BTreeSet::from_iter(own.iter().map(|folder| owner(folder))).len();
        let are_all = parent.is_some_and(|parent| subfolders(&parent) == count);
        let are_flat = own.iter().all(|folder| subfolders(folder) == 0);
        // A few folders may be whole corpora, so fewer need more to show that they are not.
        if count + usize::from(are_all) + usize::from(are_flat) >= SIBLINGS {
            vec![own]
        } else {
            own.into_iter().map(|one| vec![one]).collect()
        }
    };
    siblings.into_iter().flat_map(sets).collect()
}

/// The name of each file's talker, or none where the folders show none. With a `level`, it is the
/// folder so far above the file.
pub fn of(files: &[PathBuf], level: Option<usize>) -> Vec<Option<String>> {
    let root = common_folder(files);
    let talker = |file: &PathBuf| {
        let folder = match level {
            Some(0) => None,
            Some(level) => file.ancestors().nth(level),
            None => {
                named_in(file).into_iter().chain(outermost(file, &root)).min_by_key(|own| own.iter().count())
            }
        };
        Some(folder?.file_name()?.to_string_lossy().into_owned())
    };
    files.iter().map(talker).collect()
}

/// The highest folder under `root` that could be a talker's. One that holds several is safe to take,
/// and one that holds part of a talker is not.
fn outermost<'a>(file: &'a Path, root: &Path) -> Option<&'a Path> {
    let sorts = |folder: &Path| {
        let holds_folders = file.parent() != Some(folder);
        is_called(folder, SORTS)
            || (holds_folders && (is_called(folder, SEXES) || begins_like(folder, SORTS)))
    };
    file.ancestors().skip(1).take_while(|folder| *folder != root).filter(|folder| !sorts(folder)).last()
}

/// The folder whose id begins the file's name, as in `19/198/19-198-0001.flac` or `p225/p225_001.wav`.
fn named_in(file: &Path) -> Option<&Path> {
    let stem = file.file_stem()?.to_str()?;
    let begins_it = |folder: &&Path| {
        let id = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        id.contains(|letter: char| letter.is_ascii_digit())
            && stem.strip_prefix(id).is_some_and(|rest| rest.starts_with(['-', '_']))
    };
    file.ancestors().skip(1).take(2).filter(begins_it).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(names: &str) -> Vec<PathBuf> {
        names.split(' ').map(|name| Path::new("data").join(name)).collect()
    }

    fn talkers(names: &str, level: Option<usize>) -> String {
        Vec::from_iter(of(&paths(names), level).into_iter().map(|own| own.unwrap_or("-".into()))).join(" ")
    }

    #[test]
    fn the_usual_layouts_show_their_talkers() {
        let libri = "dev/19/198/19-198-0.flac dev/19/227/19-227-0.flac train/26/495/26-495-0.flac";
        assert_eq!(talkers(libri, None), "19 19 26");
        assert_eq!(talkers("wav48/p225/p225_001.wav wav48/p225/p225_002.wav", None), "p225 p225");
        assert_eq!(
            talkers("wav/ann/one/1.wav wav/ann/two/1.wav wav/bo/1.wav wav/2.wav", None),
            "ann ann bo -"
        );
        assert_eq!(talkers("speech/speech_1.wav speech/speech_2.wav", None), "- -");
    }

    #[test]
    fn a_recorders_own_folders_do_not_divide_a_talker() {
        let zoom = "ann/ZOOM0001/ZOOM0001_1.wav ann/ZOOM0002/ZOOM0002_1.wav bo/ZOOM0003/ZOOM0003_1.wav";
        assert_eq!(talkers(zoom, None), "ann ann bo");
        assert_eq!(talkers("train-clean-100/19/198/19-198-0.flac dev-other/26/4/26-4-0.flac", None), "19 26");
    }

    #[test]
    fn a_level_overrules_the_layout() {
        let files = "train/north/ann/1.wav test/south/bo/1.wav";
        assert_eq!(
            [None, Some(0), Some(1)].map(|level| talkers(files, level)),
            ["north south", "- -", "ann bo"]
        );
    }

    #[test]
    fn folders_that_sort_a_corpus_are_no_talkers() {
        assert_eq!(talkers("TRAIN/ann/1.wav TEST/ann/2.wav music/1.wav", None), "ann ann -");
        assert_eq!(talkers("female/ann/1.wav male/1.wav male_2/1.wav", None), "ann male male_2");
    }

    #[test]
    fn a_few_folders_are_kinds_of_sound_and_many_or_all_are_talkers() {
        let sets = |names, subfolders| group(paths(names), |_| subfolders).len();
        assert_eq!([sets("speech music", 2), sets("speech music noise", 3)], [2, 3]);
        assert_eq!([sets("ann bo cy", 3), sets("ann bo cy di", 9), sets("ann ann", 9)], [1, 1, 1]);
        assert_eq!([sets("ann/wav bo/wav cy/wav di/wav", 9), sets("libri vctk", 2)], [1, 2]);
        let flat =
            |names, all| group(paths(names), |folder| if folder.ends_with("data") { all } else { 0 }).len();
        assert_eq!([flat("ann bo", 2), flat("ann bo cy", 6), flat("talk songs", 6)], [1, 1, 2]);
    }
}
