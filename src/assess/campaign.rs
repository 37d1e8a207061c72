//! The sessions of a campaign, counted together.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Tally, Timeline, Verdict};
use crate::profile::Profile;
use crate::session::{Session, names};
use crate::session::{absent_audio, is_session};
use crate::store::shell_word;
use crate::units::Span;
use crate::wind::Coverage;

/// Sessions in order of their start. A copy of one under another name counts once.
#[derive(Debug, Default)]
pub struct Campaign {
    pub sessions: Vec<Session>,
    /// For each that does not, its name and why.
    pub left_out: Vec<String>,
    /// Whether one was left out because it cannot be read.
    pub has_unreadable: bool,
}

impl Campaign {
    /// The sessions directly inside `folder`, which need not exist yet. One that cannot be read
    /// is left out and named, since it must not keep an operator from recording.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut campaign = Self::default();
        for path in Self::folders_in(folder)? {
            match Session::open(&path) {
                Ok(session) => campaign.add(session),
                Err(error) => {
                    let (error, folder) = (format!("{error:#}"), shell_word(&path));
                    campaign.left_out.push(match error.split_once('\n') {
                        Some((gist, _)) => format!("{gist}; `windrig status {folder}` says more"),
                        None => error,
                    });
                    campaign.has_unreadable = true;
                }
            }
        }
        Ok(campaign)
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
        self.left_out.iter().for_each(|why| tracing::warn!("left out of the campaign: {why}"));
        let mut coverage = Coverage::new(profile.coverage.grid());
        for session in self.sessions.iter().filter(|session| session.header.simulated == simulated) {
            Timeline::of(session)?.add_to(&mut coverage);
        }
        Ok(coverage)
    }

    /// The verdict on all sessions; none if there are none.
    pub fn verdict(&self) -> Result<Option<CampaignVerdict>> {
        let timelines: Vec<_> = self.sessions.iter().map(Timeline::of).collect::<Result<_>>()?;
        let verdict = CampaignVerdict::on(&timelines, self.left_out.clone());
        Ok(verdict.map(|all| CampaignVerdict { lost_data: all.lost_data || self.has_unreadable, ..all }))
    }
}

/// Greater for the better of two copies.
fn merit(session: &Session) -> impl PartialOrd {
    let corrected = session.folder.join(names::CORRECTIONS).metadata().and_then(|file| file.modified()).ok();
    let absent = Span::covered(absent_audio(session).into_iter().map(|(_, span)| span));
    let logs = session.wind.readings().len() + session.head.readings().len();
    (session.journal.len(), logs, -absent.0, corrected)
}

/// The verdict on several sessions.
#[derive(Clone, Debug, Serialize)]
pub struct CampaignVerdict {
    /// Whether they are simulated.
    pub simulated: bool,
    /// Whether any of them lost data, or cannot be read.
    pub lost_data: bool,
    #[serde(flatten)]
    pub tally: Tally,
    /// Their sum, in the cells of the latest one's profile.
    pub coverage: Coverage,
    pub sessions: Vec<Verdict>,
    /// See [`Campaign::left_out`].
    pub left_out: Vec<String>,
}

impl CampaignVerdict {
    /// The verdict on timelines in order of their start; none if there are none.
    pub fn on(timelines: &[Timeline], left_out: Vec<String>) -> Option<Self> {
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
        let lost_data = sessions.iter().any(|verdict| verdict.lost_data);
        Some(Self { simulated: latest.header.simulated, lost_data, tally, coverage, sessions, left_out })
    }
}
