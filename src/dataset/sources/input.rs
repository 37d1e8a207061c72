//! One session as the dataset sees it: small enough that a campaign's are all held at once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::align::Remark;
use crate::assess::{self, Finding, Problem, Verdict};
use crate::audio::Take;
use crate::dataset::features::{BANDS, Extractor, Framing};
use crate::dataset::settings::Settings;
use crate::dsp::median;
use crate::profile::{Prototype, Role};
use crate::progress::{Progress, Silent};
use crate::session::{Aligned, Alignment, Event, Reason, Session, Turn, checksums, names};
use crate::stimulus::BURST_LENGTH;
use crate::units::{Bearing, Decibels, Mic, SampleRate, Seconds, Span};
use crate::wording::Alike;

/// Where a session came from.
#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub name: String,
    /// The session's random id.
    pub id: String,
    /// Whether any device was simulated.
    pub simulated: bool,
    pub rig: String,
    /// When recording began, if that is known.
    pub started_utc: Option<DateTime<Utc>>,
    /// The length of the aligned audio.
    pub duration_s: Seconds,
    /// The rate of the aligned audio.
    pub rate_hz: SampleRate,
    /// The logs that are missing or fail their checksums.
    pub damaged_logs: Vec<String>,
    /// Only if the user asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// The SHA-256 of each input, by its path in the session.
    pub checksums: BTreeMap<String, String>,
}

/// Where a session was recorded.
#[derive(Clone, Debug, Serialize)]
pub struct Position {
    /// The operator's name for the place.
    pub site: Option<String>,
    /// The last GNSS fix, in degrees north and east.
    pub latitude_longitude_deg: Option<[f64; 2]>,
}

impl Provenance {
    /// One digest of all checksums.
    pub fn digest(&self) -> String {
        let list: String = self.checksums.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect();
        hex::encode(Sha256::digest(list))
    }
}

pub struct Input {
    pub folder: PathBuf,
    pub provenance: Provenance,
    /// For file names: safe in any shell and file system, and not hidden from Parquet readers.
    pub stem: String,
    /// Differs between trips, but not between two imports of one, which get the same blocks.
    pub trip_key: String,
    pub shielded: Prototype,
    pub exposed: Prototype,
    pub zero: Bearing,
    /// For each microphone, how much louder the exposed prototype heard the bursts.
    pub burst_ratios: Vec<Option<Decibels>>,
    /// From which sample on the shielded and the exposed prototype have clipped.
    pub clip_levels: [f32; 2],
    pub findings: Vec<Finding>,
    _turn: Option<Turn>,
}

impl Input {
    /// Aligns the session if it needs that.
    pub fn open(folder: &Path, settings: &Settings, progress: &dyn Progress) -> Result<Self> {
        let session = Session::open(folder)?;
        Self::of(&session, settings, progress).with_context(|| format!("session {}", folder.display()))
    }

    fn of(session: &Session, settings: &Settings, progress: &dyn Progress) -> Result<Self> {
        ensure!(
            !session.is_running(),
            "it is still being recorded; make the dataset when the trip has ended"
        );
        let shielded = choose(session, Role::Shielded, settings.shielded.as_deref())?;
        let exposed = choose(session, Role::Exposed, settings.exposed.as_deref())?;
        ensure!(
            shielded.channels.len() >= exposed.channels.len(),
            "each exposed microphone is compared with the shielded one of its number, but `{}` has {} and `{}` \
             only {}; record or import with as many on both",
            exposed.name,
            exposed.channels.len(),
            shielded.name,
            shielded.channels.len()
        );
        let timeline = assess::prepare(session, progress)?;
        let (verdict, aligned) =
            (Verdict::on(&timeline), timeline.aligned.as_ref().context("it is not aligned")?);
        let alignment = &aligned.alignment;
        let is_other_stimulus =
            |own: &&Finding| matches!(own.problem, Problem::Alignment(Remark::WrongSpacing { .. }));
        if let Some(finding) = verdict.findings.iter().find(is_other_stimulus) {
            bail!(Alike::one(finding).message());
        }
        for Prototype { name, .. } in [&exposed, &shielded] {
            let damaged = (aligned.exclusions.iter())
                .filter(|own| own.reason == Reason::DamagedFile && own.prototype.as_ref() == Some(name));
            ensure!(
                !alignment.span().without(damaged.map(|own| own.span)).is_empty(),
                "all the audio of `{name}` is in damaged files; restore those that `windrig verify` names from \
                 another copy, or leave the session out"
            );
            ensure!(
                alignment.prototypes.contains_key(name),
                "`{name}` has no recording; add it with `windrig import SESSION --audio {name}=FILE`"
            );
        }
        let burst_ratios =
            exposed.mics().map(|mic| burst_ratio(aligned, [&exposed, &shielded], mic)).collect();
        let provenance = provenance(session, alignment, verdict.damaged_logs, settings)?;
        let input = Self {
            folder: session.folder.clone(),
            stem: file_stem(&provenance.name),
            trip_key: format!(
                "{} {}",
                alignment.frames.0,
                session.profile.sync.seed.map_or(0, |seed| seed.0)
            ),
            provenance,
            clip_levels: [&shielded, &exposed].map(|prototype| session.clip_level(&prototype.name)),
            shielded,
            exposed,
            zero: session.zero(),
            burst_ratios,
            findings: verdict.findings,
            _turn: aligned.turn.clone(),
        };
        ensure!(
            settings.labels.bands.indices().end <= input.recorded_bands(),
            "at {} it does not reach the label bands {}; choose lower ones with --bands",
            alignment.rate_hz,
            settings.labels.bands
        );
        Ok(input)
    }

    pub fn name(&self) -> &str {
        &self.provenance.name
    }

    pub fn mics(&self) -> usize {
        self.exposed.channels.len()
    }

    /// How many of the bands have their centres below half the sample rate.
    pub fn recorded_bands(&self) -> usize {
        BANDS.partition_point(|&centre| 2 * centre < self.provenance.rate_hz.0)
    }

    pub fn aligned(&self) -> Result<Aligned> {
        Aligned::open(&self.folder.join(names::ALIGNED))
    }

    /// The shielded and the exposed audio.
    pub fn extractors(&self, framing: Framing, scratch: &Path) -> Result<[Extractor; 2]> {
        let open = |prototype: &Prototype, pairs: &[_]| {
            let path = Aligned::audio_in(&self.folder.join(names::ALIGNED), &prototype.name);
            let take = Take::open_file(&path, scratch)?;
            let format = take.format();
            ensure!(
                format.channels >= self.mics()
                    && format.rate.seconds(take.frames()) == self.provenance.duration_s,
                "{} is not as `windrig align` wrote it; delete the aligned folder and try again",
                path.display()
            );
            Ok(Extractor::new(take, self.mics(), pairs, framing))
        };
        Ok([open(&self.shielded, &[])?, open(&self.exposed, &self.exposed.pairs())?])
    }
}

/// How much louder the exposed `mic` heard the bursts than its twin, where its response was the usual one.
fn burst_ratio(aligned: &Aligned, [exposed, shielded]: [&Prototype; 2], mic: Mic) -> Option<Decibels> {
    let usual = aligned.clear_with_twin(exposed, shielded, mic, Reason::hides_the_response);
    // Burst 0 may start a fraction of a sample before time 0.
    let bursts = aligned.alignment.bursts.iter();
    let bursts = bursts
        .filter(|own| Span::new(Seconds(own.time_s.0.max(0.0)), own.time_s + BURST_LENGTH).lies_in(&usual));
    let mut ratios: Vec<(f64, f64)> = Vec::from_iter(bursts.filter_map(|burst| {
        let heard = |prototype: &Prototype| {
            let own = burst.heard.get(&prototype.name)?;
            let error = own.level_errors_db.get(mic.index())?.map_or(f64::INFINITY, |error| error.0);
            Some(((*own.levels_dbfs.get(mic.index())?)?, error))
        };
        let (own, twin) = (heard(exposed)?, heard(shielded)?);
        Some((own.1.hypot(twin.1), (own.0 - twin.0).0))
    }));
    // Wind and clipping bias a level, so only the clearer half counts.
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    median(ratios[..ratios.len().div_ceil(2)].iter().map(|ratio| ratio.1)).map(Decibels)
}

fn choose(session: &Session, role: Role, name: Option<&str>) -> Result<Prototype> {
    let word = if role == Role::Shielded { "shielded" } else { "exposed" };
    let fit: Vec<_> = session.profile.prototypes.iter().filter(|prototype| prototype.role == role).collect();
    ensure!(
        !fit.is_empty(),
        "labels compare an exposed prototype with a shielded one, and it has no {word} one; \
         if a role is wrong, set it in corrections.toml"
    );
    let names = fit.iter().map(|prototype| prototype.name.as_str()).collect::<Vec<_>>().join(", ");
    if name.is_none() && fit.len() > 1 {
        tracing::warn!(
            "{} has the {word} prototypes {names}; the first is used unless --{word} names another",
            session.name()
        );
    }
    let chosen = fit.into_iter().find(|prototype| name.is_none_or(|name| prototype.name == name));
    chosen.cloned().with_context(|| {
        format!("it has no {word} prototype `{}`; give --{word} one of: {names}", name.unwrap_or(""))
    })
}

fn provenance(
    session: &Session,
    alignment: &Alignment,
    damaged_logs: Vec<String>,
    settings: &Settings,
) -> Result<Provenance> {
    let mut checksums = checksums::read(&session.folder)?;
    // What a crash left unsealed, and what the user wrote, is not in the session's own list.
    let audio = session.recordings().into_iter().flat_map(|recording| recording.parts).map(|part| part.path);
    let others = [names::HEADER, names::JOURNAL, names::WIND, names::HEAD, names::CORRECTIONS];
    for path in audio.chain(others.map(|name| session.folder.join(name))).filter(|path| path.is_file()) {
        let name = crate::store::portable_name(path.strip_prefix(&session.folder)?);
        if !checksums.contains_key(&name) || name == names::CORRECTIONS {
            checksums.insert(name, checksums::of_file(&path, &Silent)?);
        }
    }
    let fix = session.journal.iter().rev().find_map(|entry| match entry.event {
        Event::Position { latitude_deg, longitude_deg, .. } => Some([latitude_deg, longitude_deg]),
        _ => None,
    });
    let header = &session.header;
    Ok(Provenance {
        name: session.name(),
        id: header.id.clone(),
        simulated: header.simulated,
        rig: header.profile.name.clone(),
        started_utc: header.started_utc,
        duration_s: alignment.span().end,
        rate_hz: alignment.rate_hz,
        damaged_logs,
        position: settings
            .with_position
            .then(|| Position { site: header.site.clone(), latitude_longitude_deg: fix }),
        checksums,
    })
}

/// The name itself if it is plain. Otherwise a plain likeness with a digest, which keeps it unique.
fn file_stem(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || "-_".contains(c) { c } else { '-' };
    let likeness: String =
        name.chars().map(plain).skip_while(|c| !c.is_ascii_alphanumeric()).take(100).collect();
    if likeness == name && !name.is_empty() {
        return likeness;
    }
    format!(
        "{likeness}{}{}",
        if likeness.is_empty() { "" } else { "-" },
        hex::encode(&Sha256::digest(name)[..4])
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_session_names_give_distinct_plain_file_names() {
        assert_eq!(file_stem("roof_2026-05"), "roof_2026-05");
        let stems = ["_roof", ".roof", "-roof", "a b", "a*b", "屋上"].map(file_stem);
        assert!(stems.iter().all(|stem| stem.starts_with(char::is_alphanumeric) && stem.is_ascii()));
        assert_eq!(stems.iter().collect::<std::collections::BTreeSet<_>>().len(), stems.len());
    }
}
