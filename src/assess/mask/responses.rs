//! What becomes of the stretches in which a microphone's response to the programme does not hold.

use std::path::Path;

use anyhow::Result;

use crate::acoustics::{self, Cause, Departure, Played, Scene};
use crate::assess::{Finding, Problem};
use crate::limits::CALM_NEEDED;
use crate::profile::{Prototype, Role};
use crate::session::{Aligned, Exclusion, Reason, Session};
use crate::units::Span;
use crate::wind::CALM;

/// The exclusions, and the findings that have more to say than an exclusion does.
pub fn follow(
    session: &Session,
    aligned: &Aligned,
    scratch: &Path,
) -> Result<(Vec<Exclusion>, Vec<Finding>)> {
    let (mut mask, mut findings, alignment) = (Vec::new(), Vec::new(), &aligned.alignment);
    let in_role = |role: Role| {
        let prototypes = session.profile.prototypes.iter();
        prototypes.filter(move |own| own.role == role && alignment.prototypes.contains_key(&own.name))
    };
    let pairs: Vec<_> =
        in_role(Role::Shielded).flat_map(|twin| in_role(Role::Exposed).map(move |own| (own, twin))).collect();
    let position = |time| alignment.certain_stimulus_position(time);
    let programme = session.programme(scratch).filter(|_| !pairs.is_empty());
    let played = programme.map(|programme| Played::new(programme, &position)).transpose()?;
    let calm = aligned.wind.slower_than(CALM);
    for (exposed, shielded) in pairs {
        let usable = |mic| aligned.clear_with_twin(exposed, shielded, mic, Reason::hides_the_response);
        let usable: Vec<Vec<Span>> = exposed.mics().map(usable).collect();
        let scene = Scene { usable: &usable, calm: &calm, calm_needed: CALM_NEEDED, played: played.as_ref() };
        let departures = acoustics::follow(
            &aligned.audio(&exposed.name),
            &aligned.audio(&shielded.name),
            &scene,
            scratch,
        )?;
        for departure in &departures {
            let (exclusion, problem) = judge(departure, &departures, exposed, shielded);
            // A windshield that lets a little through is worth mending, but spoils nothing.
            mask.extend((!matches!(departure.cause, Cause::Leak(_))).then(|| exclusion.clone()));
            findings.extend(
                problem
                    .map(|problem| Finding::during(exclusion, problem))
                    .filter(|own| !findings.contains(own)),
            );
        }
    }
    Ok((mask, findings))
}

fn judge(
    departure: &Departure,
    all: &[Departure],
    exposed: &Prototype,
    shielded: &Prototype,
) -> (Exclusion, Option<Problem>) {
    let &Departure { mic, span, cause } = departure;
    let own = |reason| Exclusion { span, prototype: Some(exposed.name.clone()), mic: Some(mic), reason };
    let twin = |reason| {
        let mic = mic.twin_among(shielded.channels.len());
        Exclusion { span, prototype: Some(shielded.name.clone()), mic: Some(mic), reason }
    };
    // Microphones in the lee may hear too little wind to tell, and were moved with the others.
    let alike = all.iter().filter(|other| other.cause == cause && other.span.intersect(span).is_some());
    let is_on_most = 2 * alike.count() >= exposed.channels.len();
    let shelter = |reason| if is_on_most { Exclusion::new(span, reason) } else { twin(reason) };
    match cause {
        Cause::Gain(by_db) => (own(Reason::ResponseChanged), Some(Problem::GainChanged { by_db })),
        Cause::Shape => (own(Reason::ResponseChanged), Some(Problem::ResponseChanged)),
        Cause::Dead(Role::Exposed) => (own(Reason::DeadMic), None),
        Cause::Dead(Role::Shielded) => (twin(Reason::DeadMic), None),
        Cause::Swapped => (shelter(Reason::RolesSwapped), None),
        Cause::Unsheltered => (shelter(Reason::WindshieldLeaks), None),
        Cause::Leak(less_db) => (twin(Reason::WindshieldLeaks), Some(Problem::WindshieldLeaks { less_db })),
    }
}
