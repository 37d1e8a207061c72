//! What the operator is told during a trip.

use std::fmt;

use super::Phrase;
use crate::control::{Alarm, MAX_LOOK_BACK, MAX_NOTE_LETTERS, Part, Refusal, Symptom};
use crate::device::{ProgramFailure, SoundTrouble, Trouble};
use crate::units::Mic;

fn say(what: impl Into<String>, remedy: impl Into<String>) -> Phrase {
    Phrase { what: what.into(), remedy: Some(remedy.into()) }
}

/// `cause`, as the reason for `what`.
fn because(what: impl fmt::Display, cause: Phrase) -> Phrase {
    Phrase { what: format!("{what}: {}", cause.what), ..cause }
}

/// Sound that broke off with its device still there.
fn broken_off(what: String, around_sleep: bool) -> Phrase {
    if around_sleep {
        Phrase { what: format!("{what}, since the computer was asleep"), remedy: None }
    } else {
        say(what, "close other programs")
    }
}

pub fn alarm(alarm: &Alarm) -> Phrase {
    alarm_of_mics(alarm, &[])
}

/// One phrase for `alarm` and for the same on `more` microphones of its prototype.
pub fn alarm_of_mics(alarm: &Alarm, more: &[Mic]) -> Phrase {
    let part = match &alarm.part {
        Part::Rig {} => String::new(),
        Part::Card { card } => format!("card `{card}`"),
        Part::Mic { prototype, mic } if more.is_empty() => mic.name_on(prototype),
        Part::Mic { prototype, mic } => {
            more.iter().fold(format!("{prototype} mics {mic}"), |list, mic| format!("{list},{mic}"))
        }
    };
    let explained = |why: &Option<Trouble>, otherwise| why.as_ref().map_or(otherwise, trouble);
    let snagged = "look for a snagged cable or a loose clamp";
    match &alarm.evidence {
        Symptom::Overran { around_sleep } => {
            broken_off(format!("{part} overran and lost audio"), *around_sleep)
        }
        Symptom::UnreportedLoss { lost_s, around_sleep } => {
            broken_off(format!("{part} lost about {lost_s} without reporting it"), *around_sleep)
        }
        Symptom::QueueFull => {
            say(format!("{part} is losing audio because the disk does not keep up"), "check the disk")
        }
        Symptom::CardGone(why) => reopened(because(part, sound_trouble(why))),
        Symptom::Slept { for_s } => {
            say(format!("the computer slept for {for_s}"), "keep its lid open, and turn automatic sleep off")
        }
        Symptom::SpeakerGone(why) => {
            reopened(say(format!("speaker: {}", sound_trouble(why).what), "switch it on and connect it"))
        }
        Symptom::PlaybackBroke { for_s, around_sleep } => {
            broken_off(format!("the playback broke off for {for_s}"), *around_sleep)
        }
        Symptom::BurstUnheard { burst, within_s } => say(
            format!("no microphone heard {burst} within {within_s}: the speaker may be asleep"),
            "wake it and check its volume",
        ),
        Symptom::MicMissedBurst { burst } => {
            say(format!("{part} did not hear {burst}, though others did"), "check the cable, and for water")
        }
        Symptom::MicIsCopy => say(
            format!("{part} has become a copy of another channel"),
            "see whether the system has changed cards",
        ),
        Symptom::WindOnShielded { sheltered, excess_db } => say(
            format!(
                "the shielded prototype hears {:.0} dB more wind than `{sheltered}`, so they are swapped",
                excess_db.0
            ),
            "put each back in its place, or swap their cables; if they are in place, check its microphones",
        ),
        Symptom::NoWind { why } => because(
            "no wind from the anemometer",
            explained(why, say("it is silent", "check its power and cable")),
        ),
        Symptom::NoAngle { why } => because(
            "the head's angle is unknown",
            explained(why, say("it does not answer", "check its power and its cable")),
        ),
        Symptom::HeadStuck { at, target, why } => {
            let what = format!("the head stalled at {:.1}° on its way to {:.1}°", at.0, target.0);
            why.as_ref().map_or(say(&what, snagged), |why| because(&what, trouble(why)))
        }
        Symptom::HeadPushed { from, to } => {
            say(format!("the head was pushed from {:.1}° to {:.1}°", from.0, to.0), snagged)
        }
        Symptom::HeadStrayed { at, target } => say(
            format!("the head moved away from {:.1}°, and was stopped at {:.1}° for good", target.0, at.0),
            "look at the cables, the motor's wiring and `limits_deg` before you resume it",
        ),
        Symptom::HeadRanOut { at } => say(
            format!("the head went on past the cable limits, and was stopped at {:.1}° for good", at.0),
            "look at the cables before you resume it",
        ),
        Symptom::HeadBeyondLimits { at, limits } => say(
            format!("the head is at {:.1}°, beyond the cable limits of {limits}", at.0),
            "look at the cables",
        ),
        Symptom::MoveRefused(why) => because("a move was refused", trouble(why)),
        Symptom::DiskBehind => say(
            "the disk is not keeping up, and audio waits in memory",
            "check its cable, and stop other copying",
        ),
        Symptom::DiskFilling { left_s } => say(
            format!("the disk had space for {left_s} more"),
            "free some, or the trip ends when that is used",
        ),
        Symptom::WriteFailed { cause } => say(cause, "record the rest to another disk"),
        Symptom::BatteryLow { percent } => {
            say(format!("the battery is down to {percent:.0} %"), "connect power, or end the trip")
        }
        Symptom::NoPosition(why) => trouble(why),
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EmptyNote => say("the note is empty", "type some words"),
            Self::LongNote => say(format!("the note has over {MAX_NOTE_LETTERS} characters"), "shorten it"),
            Self::WrongLength => say(
                format!("a bad stretch must have begun within the last {MAX_LOOK_BACK}"),
                "mark an earlier one with `windrig mark --from --to`",
            ),
            Self::Late => say("it was too long on its way", "give it again if you still want it"),
            Self::NotPrompted => say("that turn is not being asked for", "look at the head's state"),
            Self::NotBegun => say("the trip has not begun", "wait for the delay to pass"),
            Self::Over => say("the trip has ended", "`windrig note` and `windrig mark` can still add to it"),
            Self::Busy => say("too many commands are waiting", "try again"),
            Self::NotSaved => {
                say("the disk did not take it", "write it down, and add it with `windrig note`")
            }
        }
        .fmt(f)
    }
}

impl std::error::Error for Refusal {}

fn reopened(phrase: Phrase) -> Phrase {
    Phrase { remedy: phrase.remedy.map(|remedy| format!("{remedy}, and it is reopened by itself")), ..phrase }
}

/// Of a card or a speaker, which is "it".
pub fn sound_trouble(trouble: &SoundTrouble) -> Phrase {
    match trouble {
        SoundTrouble::Disconnected => say("it was disconnected", "check its cable and power"),
        SoundTrouble::Stopped => say("it has stopped", "check its cable and power"),
        SoundTrouble::OtherFormat { rate, channels } => say(
            format!("the nearest that it can do is {channels} channels at {rate}"),
            "set the card and its clock source to the profile's `rate_hz` and `channels`",
        ),
        SoundTrouble::ChangedFormat { channels, bits } => say(
            format!("it is back in another format, with {channels} channels of {bits} bits"),
            "set the card as it was",
        ),
        SoundTrouble::OtherPace { measured_hz } => say(
            format!("it loses audio or runs at another rate ({measured_hz:.0} frames a second)"),
            "close other programs, and check its clock source",
        ),
        SoundTrouble::DigitalSilence => say(
            "every microphone gives digital silence",
            "unmute the card's inputs, and check its routing and clock source",
        ),
        SoundTrouble::CopiedChannels { first, second } => say(
            format!("channels {first} and {second} are identical, so the system is copying channels"),
            "see that `device` leads to the right card from `windrig devices`",
        ),
    }
}

/// Of an anemometer, a head or a GNSS receiver.
pub fn trouble(trouble: &Trouble) -> Phrase {
    use Trouble::*;
    match trouble {
        Backlog { dropped } => say(
            format!("{dropped} readings were dropped while the computer was too busy"),
            "close other programs",
        ),
        SimulatedOutage => Phrase { what: "the simulated device does not answer".into(), remedy: None },

        PortMissing { port } => say(
            format!("there is no serial port {port}"),
            "plug it in, or take `port` from `windrig devices`",
        ),
        PortForbidden { port } => say(
            format!("the serial port {port} may not be opened"),
            crate::device::platform::ADVICE.port_access,
        ),
        PortUnusable { port, cause } => say(
            format!("cannot open the serial port {port} ({cause})"),
            "close any program that is using it, or take `port` from `windrig devices`",
        ),
        PortFailed { port, cause } => {
            say(format!("the serial port {port} failed ({cause})"), "plug it in again")
        }
        LineSilent { port, expected } => say(
            format!("nothing comes from {port}"),
            format!("check the device's power and wiring, and that it sends {expected}"),
        ),
        LineUnexpected { port, expected, line } => say(
            format!("{port} sends `{line}`, but {expected} is needed"),
            "check the profile against the device's settings",
        ),
        LineGarbled { port, baud } => say(
            format!("what comes from {port} is garbled"),
            format!("check `baud` (now {baud}) and the wiring"),
        ),
        TwoTalkers { used, other } => say(
            format!("both {used:?} and {other:?} send wind on this line, and {used:?} is used"),
            "set `talker` to choose",
        ),
        InvalidReadings => say("its readings are invalid", "clear its paths of water, ice and dirt"),
        NoFix => say("the GNSS receiver has no fix yet", "give it a view of the sky"),

        NoLimits { target } => say(
            format!("{}° is asked for, but the profile gives no cable limits", target.0),
            "add `limits_deg` to [head]",
        ),
        BeyondLimits { target, limits } => {
            say(format!("{}° is beyond the cable limits, {limits}", target.0), "change the plan's angles")
        }
        BeyondRange { target, range } => say(
            format!(
                "{}° is outside the rotator's own range, {range}, so it might pass the cable limits on its way",
                target.0
            ),
            "lay the cables slack in the middle of that range, and keep `limits_deg` and the plan's angles within it",
        ),
        TurnUnknown { angle } => say(
            format!(
                "the head reads {:.1}°, a whole turn from the cable limits, so any move might wind the cables",
                angle.0
            ),
            "give `limits_deg` in the angles that the head itself reports",
        ),
        SouthZero => say(
            "rotctld runs with `south_zero`, so a move past 180° would go the long way round and pass the cable limits",
            "start it without, and set `zero_deg` instead",
        ),

        ServerUnreachable { server, cause } => {
            say(format!("rotctld at {server} does not answer ({cause})"), "start it, or correct `address`")
        }
        ServerHung { server } => say(
            format!("rotctld at {server} is running, but has hung"),
            "check the controller's power, and restart rotctld",
        ),
        NotARotator { server } => {
            say(format!("the server at {server} gives no azimuth"), "check that `address` is a rotator's")
        }
        ControllerSilent => say(
            "rotctld is running, but the rotator's controller is silent",
            "check its power and cable, and rotctld's model and baud rate",
        ),
        ControllerUnplugged => {
            say("rotctld has lost the controller's serial port", "plug it in, and restart rotctld")
        }
        CannotTellAngle => say(
            "this model of rotator cannot report its angle",
            "give rotctld a model that can, or use driver \"manual\"",
        ),
        OrderDeclined { code } => {
            say(format!("rotctld answers with error {code}"), "try the same in `rotctl`, and check the model")
        }

        TableUnreachable { table, cause } => {
            say(format!("cannot reach the turntable at {table} ({cause})"), "check the network and `address`")
        }
        TableInUse { table } => say(
            format!("another program holds the port from which the turntable at {table} is spoken to"),
            "close it, since a second client can hang the table, or else change `local_port`",
        ),
        TableSilent { table } => say(
            format!("the turntable at {table} does not answer"),
            "check its power, `address`, `position_port` and `local_port`",
        ),
        TableRefused => say(
            "the turntable refused a move",
            "close any other program that uses it, and switch it off and on",
        ),

        FlairUnreachable { server, cause } => {
            say(format!("cannot reach Flair at {server} ({cause})"), "check the network and `address`")
        }
        FlairOnlyRead => say("this head is only read", "stop it in Flair, or give [head] an `address`"),
        NoSection { target } => say(format!("no section ends at {}°", target.0), "add one to `sections`"),
        CannotListen { address, cause } => {
            say(format!("cannot listen for FreeD at {address} ({cause})"), "correct `bind` or `freed_port`")
        }
        NoFreeD { address } => say(
            format!("no FreeD arrives at {address}"),
            "send it there from Flair's Data Output, and if Flair runs on another computer, set `bind` to this one's address",
        ),

        ProgramFailed { program, how, last_words } => {
            let how = match how {
                ProgramFailure::NotStarted { cause } => &format!("cannot be started ({cause})"),
                ProgramFailure::NotReading => "has ended, or does not read its input",
                ProgramFailure::Hung => "has hung",
                ProgramFailure::Ended => "has ended",
            };
            let last_words = last_words.as_ref().map(|line| format!(", last saying `{line}`"));
            say(
                format!("the head's program {program:?} {how}{}", last_words.unwrap_or_default()),
                "check `command`, and try it by hand",
            )
        }
        ProgramSilent => say(
            "the head's program does not answer `read`",
            "make it print `angle <degrees>` and flush its output",
        ),
        ProgramSays { words } => Phrase { what: format!("the head's program says: {words}"), remedy: None },
    }
}
