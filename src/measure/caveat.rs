//! What could not be measured, and why.

use std::fmt;

use serde::Serialize;

/// What a measurement had to do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    Alignment,
    ExposedPrototype,
    UsableAudio,
    WindReadings,
    Wind,
    Angles,
    Calm,
    StillStep,
    Twin,
    Response,
    SameSetup,
    CommonReference,
    TwinCalibration,
    OwnCalibration,
    Agreement,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Caveat {
    pub session: Option<String>,
    pub prototype: Option<String>,
    #[serde(rename = "lacks")]
    pub lack: Lack,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = match (&self.prototype, &self.session) {
            (Some(prototype), Some(session)) => format!("On trip {session}, {prototype}"),
            (None, Some(session)) => format!("Trip {session}"),
            (prototype, None) => prototype.clone().unwrap_or_default(),
        };
        let words = match self.lack {
            Lack::Alignment => "could not be aligned, so it is not measured; `windrig align` says why",
            Lack::ExposedPrototype => {
                "has no audio of an exposed prototype, so there is no wind noise to measure. If one stood in the \
                 wind, import its audio, or set `role = \"exposed\"` under its `[prototype.NAME]` in corrections.toml"
            }
            Lack::UsableAudio => "is excluded throughout, or its twin is; `windrig status` says why",
            Lack::WindReadings => {
                "has no wind readings, so its levels are means over all of its time, with no speed or angle, and \
                 its background is not taken out. Add readings or typed steps with `windrig import --wind`"
            }
            Lack::Wind => {
                "has no usable second of wind in any speed bin, so it has no levels; record in more wind"
            }
            Lack::Angles => {
                "has no wind direction, or no head angle, so its levels are for all angles together"
            }
            Lack::Calm => {
                "has no calm, so its background is not taken out, and wind that is not clearly louder than the \
                 quietest stretches gets only a ceiling. Record half a minute in still air to reach lower"
            }
            Lack::StillStep => {
                "has no step at 0 m/s, so its background is unknown, and wind that is not clearly louder than the \
                 slowest step gets only a ceiling. Record some seconds with the fan off, and type them as a step"
            }
            Lack::Twin => {
                "has no shielded prototype, so the programme counts as background, and wind near it gets only a \
                 ceiling. Record with a shielded twin, or with the speaker off"
            }
            Lack::Response => {
                "shares too little sound with its twin to show its response, so a less sensitive design looks \
                 quieter. Play the programme on the next trip"
            }
            Lack::SameSetup => {
                "was recorded otherwise than before: at different gains or speaker volumes, or with another twin, \
                 layout, sample rate or calibration. So it is not pooled with the earlier trips, but listed by itself"
            }
            Lack::CommonReference => {
                "never stood side by side, and their trips differ in gain or in speaker volume, so they are not \
                 compared. Give both trips `mic_dbfs_at_94_db`, from `windrig calibrate`"
            }
            Lack::TwinCalibration => {
                "has a calibration that is not used, since levels count from the twin. Give the shielded prototype \
                 `mic_dbfs_at_94_db`"
            }
            Lack::OwnCalibration => {
                "is pooled over trips of which only some are calibrated, as if all had the same gain. If they did \
                 not, give each its own `mic_dbfs_at_94_db`"
            }
            Lack::Agreement => {
                "is pooled over trips whose wind noise differs by 6 dB or more in like wind. If they had different \
                 windscreens, give those different names; if different gains, measure them one by one"
            }
        };
        write!(f, "{subject} {words}.")
    }
}
