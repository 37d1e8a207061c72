//! What recorders' file names say of tracks and parts.

use crate::import::source::Source;

/// Before a track's number, as in Zoom's `ZOOM0001_Tr1` and Tascam's `0001_1_mono1`.
const TRACK_WORDS: [&str; 11] =
    ["tr", "trk", "track", "ch", "chan", "channel", "mic", "in", "input", "mono", "st"];
const PART_WORDS: [&str; 6] = ["part", "pt", "seg", "segment", "split", "chunk"];
/// A recorder's own stereo pair comes before its inputs.
const LEFT: i64 = -2;
const RIGHT: i64 = -1;

/// The runs of letters and of digits in the file's name, in lower case.
fn words(file: &Source) -> Vec<String> {
    let stem: Vec<char> =
        file.path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().chars().collect();
    let kind = |letter: &char| (letter.is_alphabetic(), letter.is_ascii_digit());
    let runs = stem.chunk_by(|a, b| kind(a) == kind(b));
    runs.filter(|run| run[0].is_alphanumeric()).map(String::from_iter).collect()
}

fn number(word: &str) -> Option<i64> {
    word.parse().ok()
}

pub(super) fn track_number(file: &Source) -> Option<i64> {
    let words = words(file);
    (0..words.len()).rev().find_map(|index| {
        let follows_number = index > 0 && number(&words[index - 1]).is_some();
        let is_last = words[index + 1..].iter().all(|word| number(word).is_some());
        match words[index].as_str() {
            "l" | "left" | "lr" | "ms" | "trl" | "trlr" if is_last => Some(LEFT),
            "r" | "right" | "trr" if is_last => Some(RIGHT),
            // Tascam writes `TASCAM_0001S1`.
            word if TRACK_WORDS.contains(&word) || (word == "s" && follows_number) => {
                let own = number(words.get(index + 1)?)?;
                // `Tr34` holds inputs 3 and 4.
                let is_pair =
                    file.format.channels == 2 && (12..90).contains(&own) && own % 10 == own / 10 + 1;
                Some(if is_pair { own / 10 } else { own })
            }
            _ => None,
        }
    })
}

pub(super) fn is_part(file: &Source) -> bool {
    words(file).windows(2).any(|pair| PART_WORDS.contains(&pair[0].as_str()) && number(&pair[1]).is_some())
}

fn numbers(file: &Source) -> Vec<i64> {
    words(file).iter().filter_map(|word| number(word)).collect()
}

/// Whether their names count on by a few. More than that is a time of day.
pub(super) fn skip_a_number(file: &Source, next: &Source) -> bool {
    let step =
        numbers(file).into_iter().zip(numbers(next)).map(|(own, next)| next - own).find(|&step| step != 0);
    step.is_some_and(|step| (2..5).contains(&step))
}

/// The files by the numbers in their names, if they differ in those and nothing else.
pub(super) fn in_order<'a>(files: &[&'a Source]) -> Option<Vec<&'a Source>> {
    let letters = |file: &Source| -> Vec<String> {
        words(file).into_iter().filter(|word| number(word).is_none()).collect()
    };
    let mut sorted = files.to_vec();
    sorted.sort_by_cached_key(|file| numbers(file));
    let follow =
        |pair: &[&Source]| letters(pair[0]) == letters(pair[1]) && numbers(pair[0]) != numbers(pair[1]);
    sorted.windows(2).all(follow).then_some(sorted)
}
