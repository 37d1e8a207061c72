//! The sessions of a campaign, counted together.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{Finding, Problem, Tally, Timeline, Verdict, has_loss};
use crate::profile::Profile;
use crate::session::{Session, absent_audio, checksums, is_session, names};
use crate::units::Span;
use crate::wind::Coverage;

/// Sessions in order of their start. A copy of one under another name counts once.
#[derive(Debug, Default)]
pub struct Campaign {
    pub sessions: Vec<Session>,
    /// For each that can be read and does not count, its name and why.
    pub left_out: Vec<String>,
    /// The name of each that cannot be read, and why.
    pub unreadable: Vec<(String, String)>,
}

impl Campaign {
    /// The sessions directly inside `folder`, which need not exist yet. One that cannot be read
    /// is left out and named, since it must not keep an operator from recording.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut campaign = Self::default();
        for path in Self::folders_in(folder)? {
            campaign.open_one(&path);
        }
        Ok(campaign)
    }

    /// The sessions and the campaigns that a user named, real ones before simulated ones. A session
    /// that was named itself must be readable.
    pub fn gather(given: &[PathBuf]) -> Result<Self> {
        let mut campaign = Self::default();
        // `campaign/*` also brings the files that lie beside the sessions, such as the last report.
        let has_folder = given.iter().any(|path| path.is_dir());
        for path in given.iter().filter(|path| !(has_folder && path.is_file())) {
            if Self::is_one(path) {
                Self::folders_in(path)?.iter().for_each(|folder| campaign.open_one(folder));
            } else {
                campaign.add(Session::open(path)?);
            }
        }
        let errors: Vec<&str> = campaign.unreadable.iter().map(|(_, error)| error.as_str()).collect();
        ensure!(!campaign.sessions.is_empty(), "no session can be read: {}", errors.join("; "));
        campaign.prefer_real();
        Ok(campaign)
    }

    fn open_one(&mut self, folder: &Path) {
        match Session::open(folder) {
            Ok(session) => self.add(session),
            Err(error) => {
                let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
                self.unreadable.push((name, format!("{error:#}")));
            }
        }
    }

    /// Whether `folder` is not a session itself, but holds some.
    pub fn is_one(folder: &Path) -> bool {
        !is_session(folder) && Self::folders_in(folder).is_ok_and(|sessions| !sessions.is_empty())
    }

    /// `folders`, with its sessions in the place of each campaign.
    pub fn expand(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let expand = |folder: &PathBuf| {
            if Self::is_one(folder) { Self::folders_in(folder) } else { Ok(vec![folder.clone()]) }
        };
        Ok(folders.iter().map(expand).collect::<Result<Vec<_>>>()?.concat())
    }

    fn folders_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.and_then(Iterator::collect::<Result<Vec<_>, _>>),
        };
        let entries = entries.with_context(|| format!("cannot list the sessions in {}", folder.display()))?;
        let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut folders: Vec<_> = visible.map(fs::DirEntry::path).filter(|path| is_session(path)).collect();
        folders.sort();
        Ok(folders)
    }

    /// Adds a session. Of two copies, the more complete one stays, or else the one corrected last.
    pub fn add(&mut self, mut session: Session) {
        if let Some(twin) = self.sessions.iter_mut().find(|twin| twin.header.id == session.header.id) {
            if merit(&session) > merit(twin) {
                std::mem::swap(twin, &mut session);
            }
            if twin.folder.canonicalize().ok() != session.folder.canonicalize().ok() {
                let differs =
                    if session.corrections == twin.corrections { "" } else { ", with other corrections" };
                self.left_out.push(format!("{} is a copy of {}{differs}", session.name(), twin.name()));
            }
            return;
        }
        self.sessions.push(session);
        self.sessions.sort_by_key(|session| session.header.started_utc);
    }

    /// Keeps only the simulated sessions, or only the real ones: the two never add up.
    pub fn keep(&mut self, simulated: bool) {
        let kind = if simulated { "real, and the others are simulated" } else { "simulated" };
        let others = self.sessions.extract_if(.., |session| session.header.simulated != simulated);
        self.left_out.extend(others.map(|session| format!("{} is {kind}", session.name())));
    }

    /// Keeps the real sessions if there are any, and otherwise the simulated ones.
    pub fn prefer_real(&mut self) {
        self.keep(self.sessions.iter().all(|session| session.header.simulated));
    }

    /// What the simulated sessions, or the real ones, have covered of the cells of `profile`.
    pub fn coverage(&self, profile: &Profile, simulated: bool) -> Result<Coverage> {
        self.unreadable.iter().for_each(|(_, error)| tracing::warn!("left out of the campaign: {error}"));
        let mut coverage = Coverage::new(profile.coverage.grid());
        for session in self.sessions.iter().filter(|session| session.header.simulated == simulated) {
            Timeline::of(session)?.add_to(&mut coverage);
        }
        Ok(coverage)
    }

    /// The verdict on all sessions; none if there are none.
    pub fn verdict(&self) -> Result<Option<CampaignVerdict>> {
        let timelines: Vec<_> = self.sessions.iter().map(Timeline::of).collect::<Result<_>>()?;
        Ok(CampaignVerdict::on(&timelines, self))
    }
}

/// Greater for the better of two copies.
fn merit(session: &Session) -> impl PartialOrd {
    let corrected = session.folder.join(names::CORRECTIONS).metadata().and_then(|file| file.modified()).ok();
    let absent = Span::covered(absent_audio(session).into_iter().map(|(_, span)| span));
    let logs = session.wind.readings().len() + session.head.readings().len();
    (session.journal.len(), logs, -absent.0, corrected)
}

/// Each import draws its own id, so only the checksums of these named sessions show that a recording was
/// imported twice.
pub fn repeated_recordings<'a>(
    sessions: impl IntoIterator<Item = (&'a String, &'a BTreeMap<String, String>)>,
) -> Vec<Finding> {
    let (mut homes, mut twins) = (BTreeMap::new(), BTreeSet::new());
    for (name, checksums) in sessions {
        for (_, sum) in checksums.iter().filter(|(file, _)| Path::new(file).starts_with(names::RAW)) {
            let first = *homes.entry(sum).or_insert(name);
            twins.extend((first != name).then_some((first, name)));
        }
    }
    twins
        .into_iter()
        .map(|(one, other)| Finding::new(Problem::SameRecording { other: other.clone() }).of_session(one))
        .collect()
}

/// The verdict on several sessions.
#[derive(Clone, Debug, Serialize)]
pub struct CampaignVerdict {
    /// Whether they are simulated.
    pub simulated: bool,
    /// Whether any finding is a loss.
    pub lost_data: bool,
    /// Those of all sessions, and one for each that cannot be read.
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Their sum, in the cells of the latest one's profile.
    pub coverage: Coverage,
    pub sessions: Vec<Verdict>,
    /// The sessions that do not count, each with the reason.
    pub left_out: Vec<String>,
}

impl CampaignVerdict {
    /// The verdict on the `timelines` of a campaign's sessions, in order of their start; none if there are none.
    pub fn on(timelines: &[Timeline], campaign: &Campaign) -> Option<Self> {
        let latest = timelines.last()?.session;
        let mut coverage = Coverage::new(latest.profile.coverage.grid());
        timelines.iter().for_each(|timeline| timeline.add_to(&mut coverage));
        let sessions: Vec<_> = timelines.iter().map(Verdict::on).collect();
        let mut tally = Tally::default();
        for own in &sessions {
            tally.recorded_s += own.tally.recorded_s;
            tally.usable_s += own.tally.usable_s;
            tally.calm_s += own.tally.calm_s;
        }
        let unreadable = campaign.unreadable.iter().map(|(name, _)| name);
        let findings = sessions.iter().flat_map(|own| own.findings.iter().cloned());
        let sums = |session: &Session| (session.name(), checksums::read(&session.folder).unwrap_or_default());
        let sums: Vec<_> = timelines.iter().map(|timeline| sums(timeline.session)).collect();
        let findings: Vec<Finding> = findings
            .chain(repeated_recordings(sums.iter().map(|(name, sums)| (name, sums))))
            .chain(unreadable.clone().map(|name| Finding::new(Problem::Unreadable).of_session(name)))
            .collect();
        let left_out = campaign
            .left_out
            .iter()
            .cloned()
            .chain(unreadable.map(|name| format!("{name} cannot be read")))
            .collect();
        let lost_data = has_loss(&findings);
        Some(Self {
            simulated: latest.header.simulated,
            lost_data,
            findings,
            tally,
            coverage,
            sessions,
            left_out,
        })
    }
}
