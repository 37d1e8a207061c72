//! Opening a session, whether it has ended, is running or was cut short.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::logs::{self, HeadReading};
use super::{Corrections, Ending, Entry, Event, Header, checksums, lines, names};
use crate::profile::{Profile, Prototype};
use crate::progress::Silent;
use crate::stimulus::Schedule;
use crate::store::{StagedUpdate, text};
use crate::units::{Bearing, HeadAngle, HostTime, Span, SpeedUnit};
use crate::wind::{Series, Wind};

/// A session's header and logs, with the user's corrections applied.
#[derive(Clone, Debug)]
pub struct Session {
    pub folder: PathBuf,
    /// As it was written.
    pub header: Header,
    /// The header's profile, with corrected roles, channels and azimuths.
    pub profile: Profile,
    /// What the user corrected.
    pub corrections: Corrections,
    /// The journal, in the order of writing.
    pub journal: Vec<Entry>,
    /// The wind log, in the corrected unit.
    pub wind: Series<HostTime, Wind>,
    pub head: Series<HostTime, HeadAngle>,
    /// False if any head angle is only what the operator was asked to set.
    pub head_measured: bool,
    /// The header, and what the corrections change, as they were read; the files may have changed since.
    pub(super) settings_text: String,
}

impl Session {
    /// Reads all but the audio. An import that was killed at its last steps is finished first.
    pub fn open(folder: &Path) -> Result<Self> {
        StagedUpdate::finish(folder)?;
        ensure!(
            folder.join(names::HEADER).is_file(),
            "{} is not a session: it has no {}; give a folder that `windrig record` or `windrig import` made",
            folder.display(),
            names::HEADER
        );
        let (header, header_text) = read_header(folder)?;
        let path = folder.join(names::CORRECTIONS);
        let typed = if path.exists() { text::read(&path)? } else { String::new() };
        let in_corrections = || path.display().to_string();
        let (corrections, profile) =
            Corrections::parse(&typed, &header.profile).with_context(in_corrections)?;
        let journal: Vec<Entry> =
            lines::read(&folder.join(names::JOURNAL), 0, |line| serde_json::from_str(line).ok())?;

        let imported = journal.iter().any(|entry| matches!(entry.event, Event::WindImported { .. }));
        let assumed =
            profile.anemometer.as_ref().filter(|_| !imported).and_then(|anemometer| anemometer.unit);
        let mut wind = lines::read(&folder.join(names::WIND), 1, logs::parse_wind_row)?;
        for reading in wind.iter_mut().filter_map(|row| row.1.as_mut()) {
            reading.speed =
                corrections.true_speed(reading.speed, assumed.unwrap_or(SpeedUnit::MetresPerSecond));
        }

        let head = lines::read(&folder.join(names::HEAD), 1, logs::parse_head_row)?;
        let angle =
            |(time, reading): &(HostTime, Option<HeadReading>)| (*time, reading.map(|reading| reading.angle));
        let mut session = Self {
            folder: folder.to_owned(),
            header,
            profile,
            corrections,
            journal,
            wind: Series::new(wind),
            head_measured: head.iter().filter_map(|row| row.1).all(|reading| reading.measured),
            head: Series::new(head.iter().map(angle).collect()),
            settings_text: header_text + &Corrections::without_remarks(&typed)?,
        };
        session.check_rewiring().with_context(in_corrections)?;
        session.rewire_journal();
        Ok(session)
    }

    /// The folder's own name, by which tables and reports know the session.
    pub fn name(&self) -> String {
        let folder = self.folder.canonicalize().unwrap_or_else(|_| self.folder.clone());
        folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether a recorder is writing it now.
    pub fn is_running(&self) -> bool {
        super::writer::is_locked(&self.folder)
    }

    /// Why the trip ended; none if it is running, was cut short or was imported.
    pub fn ending(&self) -> Option<Ending> {
        self.journal.iter().rev().find_map(|entry| match entry.event {
            Event::Ended { reason } => Some(reason),
            _ => None,
        })
    }

    /// The failures of the preflight that `--force` overrode.
    pub fn forced(&self) -> impl Iterator<Item = &String> {
        self.journal.iter().flat_map(|entry| match &entry.event {
            Event::Forced { failures } => &failures[..],
            _ => &[],
        })
    }

    /// The name under which a prototype pools with other trips. If the cables were swapped and the
    /// roles corrected, it is that of the prototype whose place it really had.
    pub fn design_name<'a>(&'a self, prototype: &'a Prototype) -> &'a str {
        let both = || self.header.profile.prototypes.iter().zip(&self.profile.prototypes);
        let moved = |(recorded, corrected): &(&Prototype, &Prototype)| recorded.role != corrected.role;
        let has_moved = both().filter(moved).any(|(own, _)| own.name == prototype.name);
        let mut vacated =
            both().filter(moved).filter(|(recorded, _)| has_moved && recorded.role == prototype.role);
        match (vacated.next(), vacated.next()) {
            (Some((only, _)), None) => &only.name,
            _ => &prototype.name,
        }
    }

    /// Its bursts, if it has any.
    pub fn schedule(&self) -> Option<Schedule> {
        Schedule::of(&self.profile)
    }

    /// The anemometer's bearing of head angle 0, corrected.
    pub fn zero(&self) -> Bearing {
        self.corrections.zero_deg.unwrap_or(self.header.zero_deg)
    }

    /// Whether the rig could turn. If not, the head angle is 0 throughout.
    pub fn has_head(&self) -> bool {
        self.profile.head.is_some() || !self.head.readings().is_empty()
    }

    /// The head's angle at `time`, if it is known.
    pub fn head_at(&self, time: HostTime) -> Option<HeadAngle> {
        if self.has_head() { self.head.at(time) } else { Some(HeadAngle(0.0)) }
    }

    /// From the first clock pair to the last, or to the end of a loss that closed the trip; none
    /// for a session that was not recorded through a card.
    pub fn recorded_span(&self) -> Option<Span<HostTime>> {
        let mut times = self.journal.iter().filter_map(|entry| match &entry.event {
            Event::Clock { .. } => Some(entry.host_s),
            Event::Gap(gap) => Some(entry.host_s + self.duration_of(gap)),
            _ => None,
        });
        let first = times.next()?;
        Some(times.fold(Span::new(first, first), |span, time| {
            Span::new(HostTime(span.start.0.min(time.0)), HostTime(span.end.0.max(time.0)))
        }))
    }

    /// How long a gap lasts.
    pub fn duration_of(&self, gap: &super::Gap) -> crate::units::Seconds {
        let card = self.profile.cards.iter().find(|card| card.name == gap.card);
        card.map_or(crate::units::SampleRate::STANDARD, |card| card.rate_hz).seconds(gap.lost_frames)
    }
}

/// Every figure rests on the header, so one that fails its checksum is not used at all.
fn read_header(folder: &Path) -> Result<(Header, String)> {
    let path = folder.join(names::HEADER);
    let text = text::read(&path)?;
    let header = Header::parse(&text, &path)?;
    let sums = checksums::read(folder).unwrap_or_default();
    ensure!(
        sums.get(names::HEADER).is_none_or(|sum| checksums::matches(&path, sum, &Silent)),
        "{} fails its checksum: it was edited or is damaged. Undo the edit, or restore it and SHA256SUMS from another copy of the \
         session; changes of roles, channels, azimuths and the zero belong in {} beside it",
        path.display(),
        names::CORRECTIONS
    );
    Ok((header, text))
}

/// A session that has lost its header must still be noticed, so its journal will do.
pub fn is_session(folder: &Path) -> bool {
    [names::HEADER, names::JOURNAL].iter().any(|name| folder.join(name).is_file())
}
