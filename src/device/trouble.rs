//! What drivers find wrong, as data. `wording` has the sentences.
//!
//! A `cause` is the system's own words, which are only ever shown.

use std::net::SocketAddr;

use serde::Serialize;

use crate::profile::{CableLimits, Endpoint};
use crate::units::{HeadAngle, SampleRate};

/// Why a card or a speaker gives no sound that can be used.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "trouble", rename_all = "snake_case")]
pub enum SoundTrouble {
    Disconnected,
    /// It is there, but no audio moves.
    Stopped,
    /// Its converters cannot run as the profile asks. This is the nearest that they can.
    OtherFormat {
        rate: SampleRate,
        channels: u16,
    },
    /// It has come back with other inputs or samples than the trip began with.
    ChangedFormat {
        channels: u16,
        bits: u16,
    },
    /// By the host's clock it delivers at another rate than it claims.
    OtherPace {
        measured_hz: f64,
    },
    /// No sample of any microphone differs from the next.
    DigitalSilence,
    /// Two of its channels, counted from 1, have the same samples.
    CopiedChannels {
        first: u16,
        second: u16,
    },
}

/// Why an anemometer, a head or a GNSS receiver gives no reading, or takes no order.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "trouble", rename_all = "snake_case")]
pub enum Trouble {
    /// The event loop was held up for so long that readings were dropped.
    Backlog {
        dropped: u64,
    },
    SimulatedOutage,

    PortMissing {
        port: String,
    },
    PortForbidden {
        port: String,
    },
    PortUnusable {
        port: String,
        cause: String,
    },
    PortFailed {
        port: String,
        cause: String,
    },
    LineSilent {
        port: String,
        expected: &'static str,
    },
    LineUnexpected {
        port: String,
        expected: &'static str,
        line: String,
    },
    LineGarbled {
        port: String,
        baud: u32,
    },
    TwoTalkers {
        used: String,
        other: String,
    },
    InvalidReadings,
    NoFix,

    NoLimits {
        target: HeadAngle,
    },
    BeyondLimits {
        target: HeadAngle,
        limits: CableLimits,
    },
    /// The rotator would refuse the angle, or reach it the long way round.
    BeyondRange {
        target: HeadAngle,
        range: CableLimits,
    },
    /// The head reads a whole turn away from its limits, so the way back may wind the cables.
    TurnUnknown {
        angle: HeadAngle,
    },
    /// Hamlib is set to turn all angles by half a turn, which puts a seam among them.
    SouthZero,

    ServerUnreachable {
        server: Endpoint,
        cause: String,
    },
    ServerHung {
        server: Endpoint,
    },
    NotARotator {
        server: Endpoint,
    },
    ControllerSilent,
    /// The server's serial port has failed, and it never opens that again.
    ControllerUnplugged,
    CannotTellAngle,
    /// Hamlib's error code, negated.
    OrderDeclined {
        code: i32,
    },

    TableUnreachable {
        table: Endpoint,
        cause: String,
    },
    /// Another program of this computer holds the port from which the table is spoken to.
    TableInUse {
        table: Endpoint,
    },
    TableSilent {
        table: Endpoint,
    },
    TableRefused,

    FlairUnreachable {
        server: Endpoint,
        cause: String,
    },
    FlairOnlyRead,
    NoSection {
        target: HeadAngle,
    },
    CannotListen {
        address: SocketAddr,
        cause: String,
    },
    NoFreeD {
        address: SocketAddr,
    },

    ProgramFailed {
        program: String,
        how: ProgramFailure,
        last_words: Option<String>,
    },
    ProgramSilent,
    ProgramSays {
        words: String,
    },
}

/// How a lab's program for its head has failed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramFailure {
    NotStarted { cause: String },
    NotReading,
    Hung,
    Ended,
}
