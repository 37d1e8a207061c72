//! The wind of a session, with the programme taken out where there is a twin.

use std::path::Path;

use anyhow::Result;

use super::stretches::{Search, Weather};
use super::{Device, Recording};
use crate::acoustics::Shelved;
use crate::assess::Timeline;
use crate::measure::Purity;
use crate::mix::scan::{Remarks, Track};
use crate::mix::{Caveat, Settings, WindSource};
use crate::profile::{Prototype, Role};
use crate::progress::Progress;
use crate::session::{Aligned, Reason};
use crate::store::printable;
use crate::units::{Bearing, HeadAngle, RelativeAngle, Seconds, Span, Speed};
use crate::wind::{CALM, wind_angle};

/// As often as an anemometer reads.
const READING_STEP: Seconds = Seconds(0.25);

/// Gives the windy spells of each channel of a sound file.
pub type WindEar<'a> = &'a dyn Fn(&Path, &dyn Progress) -> Result<Vec<Vec<Span>>>;

/// None if it has no wind that can be used.
pub fn survey(
    timeline: &Timeline,
    aligned: &Aligned,
    settings: &Settings,
    ear: WindEar,
    scratch: &Path,
    remarks: &mut Remarks,
    progress: &dyn Progress,
) -> Result<Option<Recording>> {
    let (session, name) = (timeline.session, timeline.session.name());
    let with_role = |role: Role| {
        let has_audio = |own: &&Prototype| aligned.alignment.prototypes.contains_key(&own.name);
        session.profile.prototypes.iter().filter(move |own| own.role == role).filter(has_audio)
    };
    let (twin, design) = (with_role(Role::Shielded).next(), |own| session.design_name(own).to_owned());
    let mut exposed: Vec<&Prototype> = with_role(Role::Exposed).collect();
    if !settings.exposed.is_empty() {
        exposed.retain(|own| settings.exposed.iter().any(|name| *name == own.name || *name == design(own)));
    } else if exposed.len() > 1 {
        let prototypes = exposed.iter().copied().map(design).collect();
        remarks.caveats.add(Caveat::FirstDesign { session: name.clone(), prototypes });
        exposed.truncate(1);
    }
    if exposed.is_empty() {
        remarks.caveats.add(Caveat::NoExposedPrototype { session: name.clone() });
    }

    let (mut devices, mut stretches, [_, length]) = (Vec::new(), Vec::new(), settings.taken());
    let (mut knows_floor, mut any_clipped) = (true, false);
    let has_readings = timeline.wind.intervals().next().is_some();
    for prototype in exposed {
        progress.stage(&printable(&format!("{name}: the wind of {}", prototype.name)));
        let mut purity =
            Purity::survey(timeline, aligned, prototype, twin, |hz| settings.passed(hz), progress)?;
        let tracks: Vec<Track> =
            purity.mics.drain(..).map(|own| Track::new(&own, purity.hop, purity.frame)).collect();
        // Nothing else would tell the wind from the talk before and after it.
        if twin.is_none() && !has_readings {
            for (clear, spells) in
                purity.clear.iter_mut().zip(ear(&aligned.audio(&prototype.name), progress)?)
            {
                *clear = Span::difference(clear, Span::difference(clear, spells));
            }
        }
        let device = devices.len();
        let search =
            Search { device, tracks: &tracks, clear: &purity.clear, is_gauged: true, settings, length };
        let found = search.run(|span, mic| {
            let azimuth = mic.and_then(|mic| prototype.azimuth(mic)).unwrap_or_default();
            let weather = weather(timeline, Span::new(span.start, span.start + settings.length_s), azimuth);
            weather.speed.map_or(!has_readings, |speed| speed >= CALM).then_some(weather)
        });
        (knows_floor, any_clipped) = (knows_floor && purity.knows_floor, any_clipped || found.any_clipped);
        if found.stretches.is_empty() {
            let (session, prototype) = (name.clone(), design(prototype));
            remarks.caveats.add(match found.any_clear {
                true => Caveat::Impure { session, prototype },
                false => Caveat::Excluded { session, prototype },
            });
            continue;
        }
        let response = purity.response.map(|response| Shelved::new(&response, scratch)).transpose()?;
        devices.push(Device {
            prototype: Some(design(prototype)),
            rate: purity.rate,
            mics: tracks.len(),
            pairs: prototype.pairs(),
            repeats_after: None,
            audio: aligned.audio(&prototype.name),
            twin: twin.map(|twin| aligned.audio(&twin.name)).zip(response),
        });
        stretches.extend(found.stretches);
    }
    if twin.is_none() {
        remarks.caveats.add(Caveat::NoTwin { session: name.clone() });
    }
    if !knows_floor && (twin.is_some() || session.profile.playback.is_none()) {
        remarks.caveats.add(Caveat::NoCalm { session: name.clone() });
    }
    if any_clipped {
        remarks.caveats.add(Caveat::Clipped { names: vec![name.clone()] });
    }

    stretches.sort_by_key(|stretch| stretch.tick);
    stretches.shrink_to_fit();
    let source = WindSource {
        name,
        id: Some(session.header.id.clone()),
        rig: Some(session.header.profile.name.clone()),
        started_utc: session.header.started_utc,
        simulated: session.header.simulated,
        prototypes: devices.iter().filter_map(|device| device.prototype.clone()).collect(),
        twin: twin.map(|twin| session.design_name(twin).to_owned()),
        length_s: timeline.span.length(),
        usable_s: Span::covered(stretches.iter().map(|stretch| stretch.span(length))),
        ..WindSource::default()
    };
    Ok((!stretches.is_empty()).then_some(Recording { source, bundle: None, devices, stretches }))
}

/// The wind during `span`, as something that faces `azimuth` met it.
fn weather(timeline: &Timeline, span: Span, azimuth: RelativeAngle) -> Weather {
    let count = (span.length().0 / READING_STEP.0).ceil() as usize;
    let times =
        (0..count).map(|step| span.start + Seconds((step as f64 + 0.5) * span.length().0 / count as f64));
    let speeds = times.clone().map(|time| Some(timeline.wind.at(time)?.speed.0));
    let angles = times.map(|time| {
        let head = timeline.head.as_ref().map_or(Some(HeadAngle(0.0)), |head| head.at(time))?;
        let angle = wind_angle(timeline.wind.at(time)?.from?, timeline.session.zero(), head, azimuth);
        Some(Bearing::from_degrees(angle.degrees()))
    });
    let is_known = |reason: Reason| {
        !timeline.mask.iter().any(|own| own.reason == reason && own.span.intersect(span).is_some())
    };
    let speed = speeds.sum::<Option<f64>>().filter(|_| is_known(Reason::NoWindReading));
    let angles =
        angles.collect::<Option<Vec<_>>>().filter(|_| speed.is_some() && is_known(Reason::HeadUnknown));
    Weather {
        speed: speed.map(|sum| Speed(sum / count as f64)),
        angle: angles.and_then(Bearing::mean).map(|mean| RelativeAngle::from_degrees(mean.degrees())),
    }
}
