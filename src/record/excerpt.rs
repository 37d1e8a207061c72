//! A few seconds from one card, kept in memory, as for reading a calibrator's tone.

use anyhow::{Context, Result, bail, ensure};

use super::opening;
use super::rig::TICK;
use crate::device::host::Backlog;
use crate::device::sound::CaptureReport;
use crate::profile::{Card, Profile};
use crate::units::{Channel, Seconds};
use crate::wording;

/// Converters click, and their filters settle, as they start.
const WARM_UP: Seconds = Seconds(0.5);
const MAX_LENGTH: Seconds = Seconds(60.0);
/// A sound server may take seconds to begin.
const MAX_DELAY: Seconds = Seconds(8.0);

/// An unbroken `length` of each of `channels` of `card`, at the card's rate. Nothing else of the
/// rig is opened, so nothing plays and the head stays still.
pub fn capture_excerpt(
    profile: &Profile,
    card: &Card,
    channels: &[Channel],
    length: Seconds,
) -> Result<Vec<Vec<f32>>> {
    let name = &card.name;
    ensure!(length <= MAX_LENGTH, "{length} is too long to keep in memory; give at most {MAX_LENGTH}");
    if let Some(channel) = channels.iter().find(|channel| channel.number() > card.channels) {
        bail!("card `{name}` records {} channels, so it has no channel {channel}", card.channels);
    }
    let mut alone = Profile {
        cards: vec![card.clone()],
        simulation: profile.simulation.clone(),
        ..Profile::of_prototypes(&profile.name, profile.prototypes.clone())
    };
    let (mut rig, _) = opening::open(&mut alone, false)?;
    let card = &alone.cards[0];
    let mut capture = rig.cards.pop().context("the card was not opened")?;
    let (began, wanted) = (rig.host.now(), card.rate_hz.frames(length).0 as usize);
    let (mut rows, mut frames) = (vec![Vec::with_capacity(wanted); channels.len()], 0);
    while frames < wanted {
        rig.host.wait(TICK, Backlog::default())?;
        let now = rig.host.now();
        ensure!(
            now - began < length + MAX_DELAY,
            "card `{name}` delivers no unbroken audio; close other programs, and try `windrig check`"
        );
        while let Some(report) = capture.next_report(now) {
            match report {
                CaptureReport::Audio(block) if block.captured < began + WARM_UP => {}
                CaptureReport::Audio(block) => block.decode(card, |samples| {
                    let run = samples.chunks_exact(card.channels.into());
                    for (row, channel) in rows.iter_mut().zip(channels) {
                        row.extend(run.clone().map(|frame| frame[channel.index()]));
                    }
                    frames += run.len();
                }),
                CaptureReport::Overrun => {
                    rows.iter_mut().for_each(Vec::clear);
                    frames = 0;
                }
                CaptureReport::Lost(trouble) => bail!("card `{name}`: {}", wording::sound_trouble(&trouble)),
            }
        }
    }
    rows.iter_mut().for_each(|row| row.truncate(wanted));
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::mean_square;
    use crate::units::Decibels;

    #[test]
    fn a_design_has_as_much_less_wind_as_its_table_says() {
        let level_of_foam = |attenuation_db: f64| {
            let mut profile = Profile::load("simulated-designs".as_ref()).unwrap();
            let designs = &mut profile.simulation.as_mut().unwrap().prototypes;
            designs.get_mut("foam").unwrap().wind_attenuation_db = Decibels(attenuation_db);
            let channels = &profile.prototype("foam").unwrap().channels[..1];
            let rows = capture_excerpt(&profile, &profile.cards[1], channels, Seconds(1.0)).unwrap();
            assert_eq!((rows.len(), rows[0].len()), (1, 48_000));
            Decibels::from_power_ratio(mean_square(&rows[0])).0
        };
        assert!((level_of_foam(0.0) - level_of_foam(12.0) - 12.0).abs() < 0.01);
    }
}
