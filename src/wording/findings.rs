//! The table from a finding to its title, its sentence and its remedy.

use std::path::Path;

use super::Phrase;
use crate::align::{Remark, Silence};
use crate::assess::{Finding, Problem, Told};
use crate::limits::CALM_NEEDED;
use crate::profile::Role;
use crate::session::{Content, Damage, DamagedFile, Ending, FaultKind, Reason, names};
use crate::store::shell_word;
use crate::wind::CALM;

/// One row of the table.
pub(super) struct Entry {
    /// A few words that name it.
    pub title: String,
    pub phrase: Phrase,
}

fn row(title: impl Into<String>, what: impl Into<String>, remedy: impl Into<String>) -> Entry {
    let remedy = Some(remedy.into()).filter(|remedy| !remedy.is_empty());
    Entry { title: title.into(), phrase: Phrase { what: what.into(), remedy } }
}

/// A few words that name a fault of the journal.
pub fn fault_title(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::AudioLost => "audio dropped",
        FaultKind::CardLost => "sound card lost",
        FaultKind::Suspended => "computer asleep",
        FaultKind::PlaybackLost => "playback failed",
        FaultKind::SpeakerSilent => "speaker silent",
        FaultKind::DeadMic => "dead microphone",
        FaultKind::RolesSwapped => "roles swapped",
        FaultKind::AnemometerLost => "anemometer lost",
        FaultKind::HeadLost => "head not answering",
        FaultKind::HeadStalled => "head stalled",
        FaultKind::CableLimit => "cable limit",
        FaultKind::DiskSlow => "disk slow",
        FaultKind::DiskFull => "disk full",
        FaultKind::DiskFailed => "disk failed",
        FaultKind::BatteryLow => "battery low",
        FaultKind::GnssLost => "GNSS receiver lost",
    }
}

/// What a reason for exclusion means.
pub fn meaning(reason: Reason) -> &'static str {
    match reason {
        Reason::LostAudio => "audio was lost or never recorded, and silence stands in for it",
        Reason::DamagedFile => "the raw file is missing or fails its checksum",
        Reason::Unaligned => "the audio could not be placed to a sample",
        Reason::TimingAmbiguous => "the sound jumps, and either the speaker or a recorder may have done it",
        Reason::SyncBurst => "a sync burst was playing",
        Reason::HeadMoving => "the head was turning or settling",
        Reason::NoStimulus => "the speaker was silent",
        Reason::DeadMic => "the microphone did not hear what the others heard",
        Reason::RolesSwapped => "the wind was on the shielded prototype, so the roles are swapped",
        Reason::WindshieldLeaks => "the shielded prototype heard about as much wind as the exposed one",
        Reason::ResponseChanged => "a gain, a filter or a latency was not as in the rest of the session",
        Reason::Operator => "it was marked by the operator, or in corrections.toml",
        Reason::NoWindReading => "the wind is unknown; labels are still made",
        Reason::HeadUnknown => "the head's angle is unknown; labels are still made",
    }
}

/// Commands in the remedy name the session as `folder`.
pub(super) fn entry(finding: &Finding, folder: &Path) -> Entry {
    const KEEP_SETTINGS: &str = "it is excluded; keep the settings as they were in the calm, or, to use this stretch \
                                 instead, exclude the rest in corrections.toml";
    let folder = shell_word(folder);
    let copy_again = format!("copy the session again, until `windrig verify {folder}` passes");
    let add_audio = format!(
        "add it with `windrig import {folder} --audio {}=FILE`",
        finding.prototype.as_deref().unwrap_or("NAME")
    );
    let borrow = "`windrig dataset --calibration FILE` can borrow another session's calibration";
    match &finding.problem {
        Problem::Spoilt { reason, cause } => spoilt(*reason, cause.as_ref(), finding, &copy_again),
        Problem::Weathered(Told { fault, message }) => row(fault_title(*fault), message, ""),
        Problem::GainChanged { by_db } => {
            let way = if by_db.0 > 0.0 { "louder" } else { "quieter" };
            row(
                "gain changed",
                format!(
                    "its gain or its twin's changed: it is {:.1} dB {way} against its shielded twin",
                    by_db.0.abs()
                ),
                KEEP_SETTINGS,
            )
        }
        Problem::LevelChanged { by_db } => row(
            "level changed",
            format!("all microphones heard the bursts {:.0} dB more faintly than at other times", by_db.0),
            "a lower speaker volume does no harm, but if the gains differed, so do the wind levels: then put \
             either this stretch or the rest under `[[exclude]]` in corrections.toml",
        ),
        Problem::ResponseChanged => row(
            "response changed",
            "it hears the programme otherwise than its twin does, as when a low-cut filter, a latency or a nearby \
             wall or sound comes between them",
            KEEP_SETTINGS,
        ),
        Problem::WindshieldLeaks { less_db } => row(
            "windshield leaks",
            format!("the shielded prototype hears wind too, {:.0} dB less than the exposed one", less_db.0),
            "labels there are a lower bound; check the windshield",
        ),
        Problem::WeakMic { by_db } => row(
            "weak microphone",
            format!("it hears the bursts {:.0} dB more faintly than the others", by_db.0),
            "check its port, its cable and its gain",
        ),
        Problem::Alignment(remark) => remarked(remark),
        Problem::Damaged(DamagedFile { name, content, damage }) => {
            let state = if *damage == Damage::Missing { "is missing" } else { "is damaged" };
            let cost = match content {
                Content::Log => "so times and figures may be wrong",
                Content::Programme => "so the checks that need it are not made",
                Content::Audio => "so its audio is left out",
                Content::Checksums => "so no other file can be checked",
            };
            row(format!("{name} {state}"), format!("{name} {state}, {cost}"), copy_again)
        }
        Problem::UnfinishedCopy => {
            row("unfinished copy", "raw/ holds less than was recorded, as in an unfinished copy", copy_again)
        }
        Problem::FailsVerification { name } => {
            row(format!("{name} fails"), format!("{name} is not as it should be"), copy_again)
        }
        Problem::InputCutShort => {
            row("a file is cut short", "a sound file lacks its end", "if it is a copy, copy it again")
        }
        Problem::InputUnreadable { name } => row(
            "a file cannot be read",
            format!("{name} cannot be read, and is left out"),
            "copy it again, or convert it to WAV",
        ),
        Problem::NoAudio { on_card: true } => row(
            "no audio",
            "raw/ holds no audio of its card",
            format!("`windrig verify {folder}` says what is missing"),
        ),
        Problem::NoAudio { on_card: false } | Problem::Awaited => {
            row("no audio", "it has no audio yet", add_audio)
        }
        Problem::CutShort => row(
            "the trip was cut short",
            "the trip was cut short, as by a flat battery",
            "the session needs no repair: all but its last second or two is there",
        ),
        Problem::EndedEarly { ending } => {
            let remedy = if *ending == Ending::DiskFull { "make room on it" } else { "test it" };
            row(
                "the disk ended the trip early",
                "the disk ended the trip early",
                format!("{remedy} before the next trip"),
            )
        }
        Problem::DiskLost { saved_s } => row(
            "the disk failed",
            format!(
                "the disk failed with the first {saved_s} of audio on it, and the session could not be closed"
            ),
            "connect it again and run `windrig status` on the session, and record the rest to another disk",
        ),
        Problem::Stale { silence_s } => row(
            "recorder stalled",
            format!("the recorder has written nothing for {silence_s}, so these figures are old"),
            "look at it and its disk",
        ),
        Problem::Forced { failure } => {
            row("forced", format!("recorded although the preflight failed: {failure}"), "")
        }
        Problem::ExclusionPastEnd { start_s, end_s } => row(
            "unused correction",
            format!(
                "{} has a stretch from {} s, but the session ends at {:.0} s",
                names::CORRECTIONS,
                start_s.0,
                end_s.0
            ),
            "correct that",
        ),
        Problem::MisnamedCorrections { name } => row(
            "unused correction",
            format!("{name} is not read"),
            format!("rename it to {}", names::CORRECTIONS),
        ),
        Problem::MissingRole { role } => {
            let role = if *role == Role::Shielded { "shielded" } else { "exposed" };
            row(
                "missing role",
                format!("no prototype is {role}, and labels need one"),
                "corrections.toml can set roles",
            )
        }
        Problem::AnglesNotMeasured => row(
            "angles not measured",
            "the head's angles are those that were asked for, and were not measured",
            "",
        ),
        Problem::NoWindLog => row(
            "no wind readings",
            "without wind readings there is no coverage and no calibration",
            format!("`windrig import {folder} --wind FILE` adds them"),
        ),
        Problem::LittleCalm { calm_s, running } => row(
            "little calm",
            format!("calibration needs {CALM_NEEDED} below {} m/s, and there is {calm_s}", CALM.0),
            if *running { "wait for a lull, or record one indoors" } else { borrow },
        ),
        Problem::NotAligned => row(
            "it could not be aligned",
            "the session could not be aligned, so only its logs are shown",
            format!("`windrig align {folder}` says why"),
        ),
        Problem::Unreadable => row(
            "unreadable",
            "the session cannot be read, and is left out",
            format!("`windrig status {folder}` says why"),
        ),
        Problem::Uncalibrated => row(
            "no calibration",
            "it worked in too little of the calm, and is excluded as no_calibration",
            "record some calm while it works",
        ),
        Problem::WindInCalm { time_s } => row(
            "wind in the calm",
            format!("{time_s} of the calm plainly holds wind, and is left out of the calibration"),
            "check the wind readings, their timing and their unit",
        ),
        Problem::CalmLabelledWindy { share } => row(
            "calm labelled windy",
            format!("{:.0} % of its calm frames are labelled windy", 100.0 * share),
            "check the wind readings and their unit, and listen for a noise that only it hears",
        ),
        Problem::SameRecording { other } => row(
            "same recording",
            format!(
                "it and {other} hold the same recording, which counts twice, and may lie in two splits of a dataset"
            ),
            "leave one out",
        ),
    }
}

fn spoilt(reason: Reason, cause: Option<&Told>, finding: &Finding, copy_again: &str) -> Entry {
    let (title, remedy) = match reason {
        Reason::LostAudio => ("audio lost", "leave it out of any analysis"),
        Reason::DamagedFile => ("damaged audio", copy_again),
        Reason::Unaligned => {
            ("not aligned", "it is excluded; unless it lies beside a loss, a louder speaker would help")
        }
        Reason::TimingAmbiguous => ("doubtful timing", "it is excluded; a wired speaker does not skip"),
        Reason::NoStimulus => ("speaker silent", "it is excluded; keep the speaker awake and charged"),
        Reason::DeadMic => ("dead microphone", "it is excluded; check the cable, and for water"),
        Reason::RolesSwapped if finding.span.is_some_and(|span| span.start.0 > 0.0) => (
            "roles swapped",
            "it is excluded until corrections.toml has a `[[swap]]` with the `start_s` at which they changed \
             places, and their names as `prototypes` if the rig has more than two",
        ),
        Reason::RolesSwapped => {
            ("roles swapped", "it is excluded until corrections.toml gives each prototype its true `role`")
        }
        Reason::WindshieldLeaks => {
            ("windshield leaks", "it is excluded; check that the windshield is on and closed")
        }
        Reason::NoWindReading => ("no wind readings", "check the anemometer"),
        Reason::HeadUnknown => ("unknown angle", "check the head"),
        Reason::SyncBurst | Reason::HeadMoving | Reason::ResponseChanged | Reason::Operator => {
            ("excluded", "")
        }
    };
    // Where a reason has several causes, what the operator was told says which it was.
    match cause.filter(|_| !matches!(reason, Reason::DeadMic | Reason::RolesSwapped)) {
        Some(Told { fault, message }) => {
            row(fault_title(*fault), format!("{title}, as the recorder noticed: {message}"), "")
        }
        None => row(title, meaning(reason), remedy),
    }
}

fn remarked(remark: &Remark) -> Entry {
    match remark {
        Remark::WrongLength { file, fault } => {
            row(format!("{file} has the wrong length"), format!("{file}: {fault}"), "")
        }
        Remark::NoBursts { why } => {
            let remedy = match why {
                Silence::Everywhere => "check that the speaker was playing",
                Silence::OnlyHere => {
                    "another recorder heard them, so check its microphones and its `channels`"
                }
                Silence::OtherSeed => {
                    "it holds bursts of another seed, so import it again with the `--seed` that was played"
                }
            };
            row("no burst was heard", "no burst was heard, so time 0 is its first sample", remedy)
        }
        Remark::Restarted => row(
            "playback restarted",
            "the playback was started more than once, and time 0 goes by the first time",
            "",
        ),
        Remark::Unplaced { cause } => row("not placed", format!("it could not be placed: {cause}"), ""),
        Remark::BurstsOutOfTurn => row(
            "bursts out of turn",
            "it holds bursts out of their turn",
            "if its files were given in the wrong order, import them into a new session",
        ),
        Remark::Outlasts { reference, by_s, .. } => row(
            "the reference ends early",
            format!(
                "`{reference}` stops {by_s} before it; the aligned files end there, and leave the rest out"
            ),
            "",
        ),
        Remark::WrongSpacing { heard_s, planned_s } => row(
            "another stimulus was played",
            format!(
                "the bursts are {:.1} s apart, not {:.1} s, so times in the stimulus are wrong",
                heard_s.0, planned_s.0
            ),
            "import the audio into a new session, with the profile that `windrig stimulus` was given",
        ),
        Remark::RunsApart => row(
            "channels run apart",
            "it runs apart from the other channels of its file",
            crate::align::ONE_CLOCK_REMEDY,
        ),
    }
}
