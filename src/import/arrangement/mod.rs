//! How the files given for one prototype make its take: side by side as tracks, or one after another as parts.

mod likeness;
mod names;
mod order;

use anyhow::{Result, bail, ensure};

use super::source::Source;
use crate::profile::Profile;
use crate::units::Seconds;

pub(super) use order::check_sequel;

/// A recorder that loses power leaves its tracks' ends no further apart than this.
const END_SLACK: Seconds = Seconds(0.1);
/// Recorders start a new part a little before a file would reach 2 or 4 GiB.
const SPLIT_BYTES: [std::ops::Range<u64>; 2] = [1_990_000_000..1 << 31, 3_990_000_000..1 << 32];

/// The user's word on how several files of one prototype belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// Side by side.
    Tracks,
    /// One after another, in the order given.
    Parts,
}

type Tracks<'a> = Vec<Vec<&'a Source>>;
/// One way to tell a file's track.
type Numbering = fn(&Source) -> Option<i64>;

/// The `sources` with their tracks set, by prototype, then by track, then in order of time.
pub(super) fn arrange(
    sources: &[Source],
    profiles: &[&Profile],
    join: Option<Join>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Source>> {
    let mut arranged = Vec::new();
    for files in grouped(sources.iter(), |a, b| a.prototype == b.prototype) {
        let name = &files[0].prototype;
        if let Some(twice) =
            grouped(files.iter().copied(), Source::is_same_file).iter().find(|same| same.len() > 1)
        {
            bail!("`{name}` is given {} twice; give each part once", twice[0].path.display());
        }
        // Prototypes that share a recorder's files must agree on their arrangement.
        let sharers = sources.iter().filter(|other| other.is_same_file(files[0]));
        let described =
            sharers.filter_map(|own| profiles.iter().find_map(|profile| profile.prototype(&own.prototype)));
        let width =
            described.flat_map(|prototype| &prototype.channels).map(|channel| channel.index() + 1).max();
        let mut tracks = vec![files.clone()];
        if files.len() > 1 && join != Some(Join::Parts) {
            tracks = Evidence::of(&files, width, join).tracks(warnings)?.unwrap_or(tracks);
            for parts in &mut tracks {
                order::sort(parts, warnings)?;
            }
            check_side_by_side(&tracks, width, warnings)?;
            if join.is_none() {
                warnings.extend(doubt_by_sound(&tracks)?);
            }
        }
        for (track, parts) in tracks.into_iter().enumerate() {
            arranged.extend(parts.into_iter().map(|part| Source { track, ..part.clone() }));
        }
    }
    Ok(arranged)
}

/// Tracks hear the same sound at the same time, and parts do not.
fn doubt_by_sound(tracks: &Tracks) -> Result<Option<String>> {
    let doubt = |both: [&Source; 2], what: &str, join: &str| {
        Some(format!(
            "{} {what}; if that is wrong, import into a new folder with --join {join}",
            listed(&both)
        ))
    };
    if let [first, second, ..] = tracks[0][..]
        && !order::have_own_stamps(&[first, second])
        && likeness::sound_together(first, second)?
    {
        return Ok(doubt([first, second], "hold the same sound, but are joined in time", "tracks"));
    }
    let firsts = Vec::from_iter(tracks.iter().map(|parts| parts[0]));
    if let [first, second, ..] = firsts[..]
        && !are_stamped(&firsts)
        && !likeness::sound_together(first, second)?
    {
        return Ok(doubt([first, second], "share no sound, but are laid side by side", "parts"));
    }
    Ok(None)
}

/// In order of first appearance.
fn grouped<'a>(
    files: impl Iterator<Item = &'a Source>,
    belong: impl Fn(&Source, &Source) -> bool,
) -> Tracks<'a> {
    let mut groups: Tracks = Vec::new();
    for file in files {
        match groups.iter_mut().find(|group| belong(group[0], file)) {
            Some(group) => group.push(file),
            None => groups.push(vec![file]),
        }
    }
    groups
}

fn is_as_long(one: Seconds, other: Seconds) -> bool {
    (one - other).0.abs() <= END_SLACK.0
}

/// Whether the recorder stamped these files with their starts.
fn are_stamped(files: &[&Source]) -> bool {
    files.iter().all(|file| file.start().is_some())
        && files.iter().any(|file| file.start() > Some(Seconds(0.0)))
}

fn listed(files: &[&Source]) -> String {
    files.iter().map(|file| file.path.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// What speaks for several files being tracks.
struct Evidence<'a, 'b> {
    files: &'b [&'a Source],
    are_stamped: bool,
    /// Whether a profile says which channels there are.
    is_described: bool,
    /// By the user, or by a profile with more channels than a file has.
    is_wanted: bool,
    is_ordered: bool,
}

impl<'a, 'b> Evidence<'a, 'b> {
    fn of(files: &'b [&'a Source], width: Option<usize>, join: Option<Join>) -> Self {
        let is_ordered = join == Some(Join::Tracks);
        Self {
            files,
            are_stamped: are_stamped(files),
            is_described: width.is_some(),
            is_wanted: is_ordered || width > Some(files[0].format.channels),
            is_ordered,
        }
    }

    /// None if they are parts of one track.
    fn tracks(&self, warnings: &mut Vec<String>) -> Result<Option<Tracks<'a>>> {
        if let Some(tracks) = self.by_number()? {
            return Ok(Some(tracks));
        }
        if let Some(tracks) = self.by_time(warnings)? {
            return Ok(Some(tracks));
        }
        let files =
            if self.is_ordered { None } else { names::in_order(self.files) }.unwrap_or(self.files.to_vec());
        Ok((self.is_ordered || self.is_one_cut_short()?)
            .then(|| files.into_iter().map(|file| vec![file]).collect()))
    }

    /// Whether they are the microphones of one take, although one of them ends early.
    fn is_one_cut_short(&self) -> Result<bool> {
        let (first, others) = (self.files[0], &self.files[1..]);
        let is_open = self.is_wanted || (!self.is_described && first.format.channels == 1);
        if !is_open || order::have_own_stamps(self.files) || others.iter().any(|file| names::is_part(file)) {
            return Ok(false);
        }
        others.iter().try_fold(true, |all, other| Ok(all && likeness::sound_together(first, other)?))
    }

    /// By the track numbers in their names or their iXML.
    fn by_number(&self) -> Result<Option<Tracks<'a>>> {
        let numberings: [(Numbering, bool); 3] = [
            (names::track_number, true),
            (|file| file.slate.input.map(i64::from), false),
            (|file| file.slate.number_in_set.map(i64::from), false),
        ];
        for (number, is_name) in numberings {
            let mut tracks = grouped(self.files.iter().copied(), |a, b| number(a) == number(b));
            if tracks.len() < 2 || self.files.iter().any(|file| number(file).is_none()) {
                continue;
            }
            tracks.sort_by_key(|parts| number(parts[0]));
            let start = |parts: &[&Source]| parts.iter().filter_map(|part| part.slate.start).min();
            let length = |parts: &[&Source]| Seconds(parts.iter().map(|part| part.recorded_length().0).sum());
            // Some recorders call successive takes TRACK01 and TRACK02.
            if self.are_stamped && tracks.iter().any(|parts| start(parts) != start(&tracks[0])) {
                continue;
            }
            let is_split = tracks.len() < self.files.len();
            if self.is_wanted
                || (is_name && (self.are_stamped || is_split))
                || tracks.iter().all(|parts| is_as_long(length(parts), length(&tracks[0])))
            {
                return Ok(Some(tracks));
            }
            ensure!(
                !is_name || self.is_described,
                "{} are named like the tracks of one take, but differ in length; say which they are with \
                 --join tracks or --join parts",
                listed(self.files)
            );
        }
        Ok(None)
    }

    /// By which of them began together, or else are equally long.
    fn by_time(&self, warnings: &mut Vec<String>) -> Result<Option<Tracks<'a>>> {
        let has_same_length = |a: &Source, b: &Source| is_as_long(a.recorded_length(), b.recorded_length());
        let mut sets = grouped(self.files.iter().copied(), |a, b| match self.are_stamped {
            true => a.slate.start == b.slate.start,
            false => has_same_length(a, b),
        });
        if sets.len() == self.files.len() {
            return Ok(None);
        }
        if sets.iter().any(|set| set.len() != sets[0].len()) {
            let fewest = sets.iter().min_by_key(|set| set.len()).map(|set| listed(set)).unwrap_or_default();
            ensure!(
                !self.are_stamped,
                "fewer files begin with {fewest} than with the take's other parts; give every part of every track"
            );
            return Ok(None);
        }
        let (one, other) = (sets[0][0], sets[0][1]);
        let is_mono = one.format.channels == 1;
        let are_tracks = if self.is_wanted || (self.are_stamped && sets.len() > 1) {
            true
        } else if self.are_stamped {
            // Some recorders and editors give every part the stamp of the first.
            let looks_split =
                names::is_part(other) || SPLIT_BYTES.iter().any(|limit| limit.contains(&one.bytes));
            sets[0].iter().all(|file| has_same_length(one, file))
                && (!(looks_split || self.is_described) || likeness::sound_together(one, other)?)
        } else if is_mono && !self.is_described && !names::is_part(other) {
            let together = likeness::sound_together(one, other)?;
            warnings.extend((!together).then(|| {
                format!(
                    "{} are equally long but share no sound, so they are joined in time; if they are the \
                     microphones of one take, import them into a new folder with --join tracks",
                    listed(self.files)
                )
            }));
            together
        } else {
            false
        };
        for set in &mut sets {
            *set = names::in_order(set).unwrap_or_else(|| set.clone());
        }
        let track = |index: usize| sets.iter().map(|set| set[index]).collect();
        Ok(are_tracks.then(|| (0..sets[0].len()).map(track).collect()))
    }
}

/// Refuses tracks that would not stay in step.
fn check_side_by_side(tracks: &Tracks, width: Option<usize>, warnings: &mut Vec<String>) -> Result<()> {
    let [first, others @ ..] = &tracks[..] else { return Ok(()) };
    let length = |parts: &[&Source]| Seconds(parts.iter().map(|part| part.duration.0).sum());
    let mut channels = first[0].format.channels;
    for parts in others {
        let (own, usual) = (parts[0].format, first[0].format);
        let both = format!("{} and {}", listed(first), listed(parts));
        ensure!(
            (own.rate, own.encoding) == (usual.rate, usual.encoding),
            "{both} cannot be tracks of one take: one is {usual}, and one {own}; if they are from two devices, \
             give each its own name"
        );
        let mut joins = first.iter().zip(parts).take(parts.len() - 1);
        ensure!(
            length(parts) == length(first)
                || (parts.len() == first.len() && joins.all(|(a, b)| a.duration == b.duration)),
            "{both} are tracks of one take, but their parts differ in length; give every part of every track, \
             and copy again any that was cut short"
        );
        if !is_as_long(length(parts), length(first)) {
            warnings.push(format!("{both} differ in length; the time that either lacks will be excluded"));
        }
        if width.is_some_and(|width| width <= channels) {
            warnings.push(format!(
                "{} is a track beside {}, on channel {}, which `channels` in the profile leaves unused; if it is \
                 a later part, import into a new folder with --join parts",
                parts[0].path.display(),
                first[0].path.display(),
                channels + 1
            ));
        }
        channels += own.channels;
    }
    Ok(())
}
