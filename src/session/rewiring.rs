//! Corrected `channels`: microphones that were not on the inputs which the profile gave them.

use anyhow::{Result, ensure};

use super::{Event, Session};
use crate::units::Mic;

impl Session {
    /// The profile can check only the prototypes on a card, and not those that share a file.
    pub(super) fn check_rewiring(&self) -> Result<()> {
        let is_rewired = |name: &String| {
            let channels =
                |profile: &crate::profile::Profile| Some(profile.prototype(name)?.channels.clone());
            channels(&self.profile) != channels(&self.header.profile)
        };
        if !self.profile.prototypes.iter().any(|prototype| is_rewired(&prototype.name)) {
            return Ok(());
        }
        for recording in self.recordings() {
            for own in recording.prototypes.iter().filter(|own| is_rewired(&own.name)) {
                for other in recording.prototypes.iter().filter(|other| other.name != own.name) {
                    ensure!(
                        !own.channels.iter().any(|channel| other.channels.contains(channel)),
                        "`{}` and `{}` would share a channel of one recording; give both their `channels`",
                        own.name,
                        other.name
                    );
                }
            }
        }
        Ok(())
    }

    /// What the recorder said of a microphone was true of its input, so it goes to the microphone
    /// that really was there, and is dropped if none was.
    pub(super) fn rewire_journal(&mut self) {
        let (recorded, corrected) = (&self.header.profile, &self.profile);
        let rewire = |name: &mut String, mic: &mut Mic| {
            let Some(believed) = recorded.prototype(name) else { return true };
            let Some(input) = believed.channels.get(mic.index()) else { return true };
            let neighbours = (corrected.prototypes.iter())
                .filter(|own| own.name == believed.name || (own.card.is_some() && own.card == believed.card));
            let mut found = neighbours
                .filter_map(|own| Some((own, own.channels.iter().position(|channel| channel == input)?)));
            found
                .next()
                .map(|(own, index)| (*name, *mic) = (own.name.clone(), Mic::from_index(index)))
                .is_some()
        };
        self.journal.retain_mut(|entry| match &mut entry.event {
            Event::Exclude(subject) | Event::Include(subject) => subject
                .prototype
                .as_mut()
                .zip(subject.mic.as_mut())
                .is_none_or(|(name, mic)| rewire(name, mic)),
            Event::Fault { device, prototype: Some(name), mic: Some(mic), .. }
            | Event::Recovered { device, prototype: Some(name), mic: Some(mic), .. } => {
                let is_there = rewire(name, mic);
                *device = Some(mic.name_on(name));
                is_there
            }
            Event::BurstHeard { mics, .. } => {
                mics.retain_mut(|hearing| rewire(&mut hearing.prototype, &mut hearing.mic));
                true
            }
            _ => true,
        });
    }
}
