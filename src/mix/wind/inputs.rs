//! From the paths that the user gave to recordings, each of which counts once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Recording, WindEar, plain, session};
use crate::assess::{self, Campaign, CampaignVerdict, Problem, Timeline};
use crate::mix::scan::{Input, Remarks, settled};
use crate::mix::{Caveat, Mixtures, Settings, names};
use crate::profile::Role;
use crate::progress::Progress;
use crate::session::{Session, checksums, is_session};
use crate::store::printable;

/// The sessions and the plain recordings, in an order that does not depend on how they were given.
pub struct Inputs {
    campaign: Campaign,
    files: Vec<Input>,
    /// Those that hold the plain recordings, and perhaps their licence.
    pub folders: BTreeSet<PathBuf>,
}

impl Inputs {
    /// Reads no audio.
    pub fn gather(given: &[PathBuf], settings: &Settings, remarks: &mut Remarks) -> Result<Self> {
        let (mut sessions, mut files, mut folders) = (Vec::new(), Vec::new(), BTreeSet::new());
        let has_sound = given.iter().any(|path| path.is_dir() || Input::has_sound_name(path));
        for path in given {
            let own = settled(path)?;
            if is_session(path) || Campaign::is_one(path) {
                sessions.push(path.clone());
            } else if path.is_dir() {
                let (inside, loose) = sort_out(&own)?;
                if inside.is_empty() {
                    // Of an earlier result, the noisy and the clean files are no wind.
                    let is_result = Mixtures::around(&own).is_some();
                    let is_wind =
                        |file: &PathBuf| !is_result || file.with_file_name("").ends_with(names::WIND);
                    files.extend(loose.into_iter().filter(is_wind).map(|file| Input::under(&own, file)));
                    folders.insert(own);
                } else if !loose.is_empty() {
                    let names = loose.into_iter().map(|file| Input::under(&own, file).name).collect();
                    remarks.caveats.add(Caveat::BesideSessions { names });
                }
                sessions.extend(inside);
            } else if !has_sound || Input::has_sound_name(path) {
                // `campaign/*` also brings what lies beside the sessions, such as the last report.
                let folder = own.with_file_name("");
                files.push(Input::under(&folder, own));
                folders.insert(folder);
            }
        }
        files.sort_by(|a, b| (&a.path, &a.name).cmp(&(&b.path, &b.name)));
        files.dedup_by(|a, b| a.path == b.path);
        number_namesakes(&mut files);
        folders.extend(files.iter().map(|file| file.path.with_file_name("")));

        let mut campaign =
            if sessions.is_empty() { Campaign::default() } else { Campaign::gather(&sessions)? };
        for session in campaign.sessions.extract_if(.., |session| session.is_running()) {
            remarks.caveats.add(Caveat::StillRecording { session: session.name() });
        }
        campaign.sessions.sort_by_cached_key(|session| (session.header.started_utc, session.name()));
        check_names(&campaign.sessions, &settings.exposed)?;
        Ok(Self { campaign, files, folders })
    }

    /// Aligns the sessions that need it. No command changes them while the result lives.
    pub fn timelines(&self, remarks: &mut Remarks, progress: &dyn Progress) -> Result<Vec<Timeline<'_>>> {
        let mut whys = self.campaign.left_out.clone();
        whys.extend(self.campaign.unreadable.iter().map(|(_, error)| error.clone()));
        let mut timelines = Vec::new();
        for session in &self.campaign.sessions {
            progress.stage(&printable(&format!("aligning {}", session.name())));
            timelines.push(assess::prepare(session, progress).or_else(|error| {
                whys.push(format!("{} cannot be aligned: {error:#}", session.name()));
                Timeline::not_aligned(session)
            })?);
        }
        whys.into_iter().for_each(|why| remarks.caveats.add(Caveat::LeftOut { why }));
        remarks
            .findings
            .extend(CampaignVerdict::on(&timelines, &self.campaign).into_iter().flat_map(|own| own.findings));
        Ok(timelines)
    }

    /// The recordings that have wind to give.
    pub fn survey(
        &self,
        timelines: &[Timeline],
        settings: &Settings,
        ear: WindEar,
        scratch: &Path,
        remarks: &mut Remarks,
        progress: &dyn Progress,
    ) -> Result<Vec<Recording>> {
        let (mut recordings, mut in_sessions) = (Vec::new(), BTreeSet::new());
        for timeline in timelines {
            let (name, Some(aligned)) = (timeline.session.name(), &timeline.aligned) else { continue };
            let repeats =
                |problem: &Problem| matches!(problem, Problem::SameRecording { other } if *other == name);
            if remarks.findings.iter().any(|finding| repeats(&finding.problem)) {
                remarks.caveats.add(Caveat::Repeated { names: vec![name] });
                continue;
            }
            in_sessions.extend(checksums::read(&timeline.session.folder).unwrap_or_default().into_values());
            let recording = session::survey(timeline, aligned, settings, ear, scratch, remarks, progress);
            recordings.extend(recording.with_context(|| format!("cannot take the wind of {name}"))?);
        }
        // A session's aligned audio is no recording of its own, though its checksums do not show that.
        let folders: Vec<PathBuf> =
            timelines.iter().map(|own| settled(&own.session.folder)).collect::<Result<_>>()?;
        let (inside, files): (Vec<Input>, Vec<Input>) = self
            .files
            .iter()
            .cloned()
            .partition(|file| folders.iter().any(|folder| file.path.starts_with(folder)));
        inside.into_iter().for_each(|file| remarks.caveats.add(Caveat::Repeated { names: vec![file.name] }));
        recordings.extend(plain::survey(&files, &in_sessions, settings, remarks, progress)?);
        Ok(recordings)
    }
}

/// The table tells recordings apart by name, and must not name the folders that they differ by.
fn number_namesakes(files: &mut [Input]) {
    let mut counts = BTreeMap::<String, usize>::new();
    for file in files {
        let count = counts.entry(file.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            file.name += &format!(" ({count})");
        }
    }
}

/// The sessions at any depth in `folder`, and the sound files outside them.
fn sort_out(folder: &Path) -> Result<(BTreeSet<PathBuf>, Vec<PathBuf>)> {
    let (mut sessions, mut loose) = (BTreeSet::new(), Vec::new());
    for file in Input::all_in(&[folder.to_owned()])? {
        match file.ancestors().skip(1).take_while(|above| *above != folder).find(|above| is_session(above)) {
            Some(session) => _ = sessions.insert(session.to_owned()),
            None => loose.push(file),
        }
    }
    Ok((sessions, loose))
}

/// Refuses two sessions of one name, and a `wanted` prototype that none has.
fn check_names(sessions: &[Session], wanted: &[String]) -> Result<()> {
    let mut names = BTreeSet::new();
    if let Some(session) = sessions.iter().find(|session| !names.insert(session.name())) {
        bail!(
            "two sessions are called {}, and the table tells sessions apart by name; rename {}",
            session.name(),
            session.folder.display()
        );
    }
    let mut exposed = BTreeSet::new();
    for session in sessions {
        let own = session.profile.prototypes.iter().filter(|own| own.role == Role::Exposed);
        exposed.extend(own.flat_map(|own| [own.name.as_str(), session.design_name(own)]));
    }
    for name in wanted {
        ensure!(
            !exposed.is_empty(),
            "--exposed names a prototype, but no session that was given has an exposed one"
        );
        ensure!(
            exposed.contains(name.as_str()),
            "no session has an exposed prototype `{name}`; give --exposed one of: {}",
            Vec::from_iter(exposed).join(", ")
        );
    }
    Ok(())
}
