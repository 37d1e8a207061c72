//! One microphone of a running trip, for somebody to listen to.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::audio::Encoding;
use crate::device::sound::Block;
use crate::profile::{Card, Profile, Prototype};
use crate::units::{Channel, Mic, SampleRate};

/// What the cards delivered in one pass of the event loop, each block with the index of its card.
pub(super) type Delivery = Vec<(usize, Arc<Block>)>;

/// The listener's own thread picks its channel out, so the trip does no work for it.
pub struct Monitor {
    /// None if the trip's audio had ended.
    deliveries: Option<Receiver<Delivery>>,
    index: usize,
    card: Card,
    channel: Channel,
}

impl Monitor {
    pub(super) fn new(
        profile: &Profile,
        prototype: &str,
        mic: Mic,
        deliveries: Option<Receiver<Delivery>>,
    ) -> Result<Self> {
        let (prototype, channel) = find_mic(profile, prototype, mic)?;
        let index = (profile.cards.iter().position(|card| prototype.card.as_ref() == Some(&card.name)))
            .with_context(|| format!("`{}` records by itself, so it cannot be heard live", prototype.name))?;
        Ok(Self { deliveries, index, card: profile.cards[index].clone(), channel })
    }

    pub fn rate(&self) -> SampleRate {
        self.card.rate_hz
    }

    /// The next samples, as [`Encoding::I24`]; none once capture has ended. What the listener was
    /// too slow for is left out.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        let mut samples = Vec::new();
        while samples.is_empty() {
            let delivery = match self.deliveries.as_mut()?.recv().await {
                Err(RecvError::Lagged(_)) => continue,
                received => received.ok()?,
            };
            for (_, block) in delivery.iter().filter(|(card, _)| *card == self.index) {
                block.append_channel(&self.card, self.channel, &mut samples);
            }
        }
        let mut bytes = vec![0; samples.len() * Encoding::I24.bytes()];
        Encoding::I24.encode(&samples, &mut bytes);
        Some(bytes)
    }
}

/// The prototype of this name, and the channel of its microphone.
pub(super) fn find_mic<'a>(profile: &'a Profile, name: &str, mic: Mic) -> Result<(&'a Prototype, Channel)> {
    let prototype = profile.prototype(name).with_context(|| {
        let names: Vec<_> = profile.prototypes.iter().map(|prototype| prototype.name.as_str()).collect();
        format!("there is no prototype {name:?}; choose among {}", names.join(", "))
    })?;
    let channel = prototype.channels.get(mic.index()).with_context(|| {
        format!("`{name}` has no microphone {mic}; choose from 1 to {}", prototype.channels.len())
    })?;
    Ok((prototype, *channel))
}
