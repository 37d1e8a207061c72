//! When a session without calm may use another's calibration.

use anyhow::{Result, anyhow};

use super::Calibration;
use crate::dataset::settings::Settings;
use crate::dataset::sources::conditions::Census;
use crate::dataset::sources::input::Input;
use crate::dsp::tally::Moments;
use crate::limits::CALM_NEEDED;
use crate::units::{Decibels, Seconds};
use crate::wording;

/// A gain change of 2 dB adds 12 dB to N_tot, and would label all calm as wind.
const BURST_TOLERANCE: Decibels = Decibels(0.5);

/// The bursts lie above the label bands, and miss a low-cut filter; the programme shows that. Its
/// spectrum colours the comparison, so this is wider.
const RESPONSE_TOLERANCE: Decibels = Decibels(1.0);

/// What decides whether a calibration fits another session.
pub struct Lender<'a> {
    name: &'a str,
    id: &'a str,
    simulated: bool,
    frame: usize,
    /// For each microphone, how many bands are calibrated, and the burst ratio.
    mics: Vec<(usize, Option<Decibels>)>,
    /// None until it has been listened to.
    calibration: Option<&'a Calibration>,
}

impl<'a> Lender<'a> {
    pub fn of(calibration: &'a Calibration) -> Self {
        let Calibration { session: name, id, simulated, frame, mics, .. } = calibration;
        let mics = mics.iter().map(|mic| (mic.gains.len(), mic.burst_ratio_db)).collect();
        Self { name, id, simulated: *simulated, frame: *frame, mics, calibration: Some(calibration) }
    }

    /// A session that has not been listened to yet, if all goes well with its calibration.
    pub fn hoped_for(input: &'a Input, settings: &Settings) -> Self {
        Self {
            name: input.name(),
            id: &input.provenance.id,
            simulated: input.provenance.simulated,
            frame: settings.frames.frame,
            calibration: None,
            mics: input.burst_ratios.iter().map(|&ratio| (input.recorded_bands(), ratio)).collect(),
        }
    }

    /// The largest difference between the burst ratios, or why this calibration does not fit.
    fn mismatch(
        &self,
        input: &Input,
        census: &[Census],
        gains: &[Vec<Option<Decibels>>],
        settings: &Settings,
    ) -> Result<Decibels, String> {
        if self.simulated != input.provenance.simulated {
            return Err("simulated and real sessions never share a calibration".to_owned());
        }
        if self.frame != settings.frames.frame {
            return Err(format!("it was made with --frame {}", self.frame));
        }
        if self.mics.len() != input.mics() {
            return Err(format!("it is for {} microphones, not {}", self.mics.len(), input.mics()));
        }
        let mut worst = Decibels(0.0);
        for mic in input.exposed.mics().filter(|mic| census[mic.index()].usable > 0) {
            let (bands, ratio) = self.mics[mic.index()];
            if bands < settings.labels.bands.indices().end {
                return Err(format!("it does not cover microphone {mic} in the label bands"));
            }
            let Some((theirs, own)) = ratio.zip(input.burst_ratios[mic.index()]) else {
                return Err(format!(
                    "microphone {mic} did not hear bursts in both sessions, so gains cannot be compared"
                ));
            };
            let change = own.0 - theirs.0;
            if change.abs() > BURST_TOLERANCE.0 {
                return Err(format!(
                    "the exposed-to-shielded burst level of microphone {mic} differs by {change:+.2} dB, and at most \
                     {} dB is allowed: a gain or the windshield has changed, or a gale blurred the bursts",
                    BURST_TOLERANCE.0
                ));
            }
            let mut off = Moments::default();
            for (calibration, gains) in self.calibration.iter().zip(gains.get(mic.index())) {
                let lent = &calibration.mics[mic.index()].gains[settings.labels.bands.indices()];
                gains
                    .iter()
                    .zip(lent)
                    .filter_map(|(own, lent)| Some((*own)?.0 + 20.0 * lent.log10()))
                    .for_each(|db| off.add(db));
            }
            if 2 * off.count as usize >= settings.labels.bands.indices().len()
                && off.mean().abs() > RESPONSE_TOLERANCE.0
            {
                return Err(format!(
                    "microphone {mic} hears the programme {:+.1} dB off in the label bands: a low-cut filter or the \
                     surroundings have changed",
                    off.mean()
                ));
            }
            worst.0 = worst.0.max(change.abs());
        }
        Ok(worst)
    }
}

/// The place in `lenders` of the one whose burst levels agree best, and how well. The session has
/// only so much `calm` itself. Its `gains` in the label bands are empty until it has been listened to.
pub fn choose_lender(
    lenders: &[Lender],
    input: &Input,
    census: &[Census],
    gains: &[Vec<Option<Decibels>>],
    calm: Seconds,
    settings: &Settings,
) -> Result<(usize, Decibels)> {
    let (mut fitting, mut objections) = (Vec::new(), String::new());
    for (place, lender) in lenders.iter().enumerate() {
        match lender.mismatch(input, census, gains, settings) {
            Ok(mismatch) => fitting.push((place, mismatch)),
            Err(why) => objections += &format!("\n  The calibration of {} does not fit: {why}.", lender.name),
        }
    }
    let best =
        fitting.into_iter().min_by(|a, b| a.1.0.total_cmp(&b.1.0).then(lenders[a.0].id.cmp(lenders[b.0].id)));
    best.ok_or_else(|| refusal(input, census, calm, settings, &objections))
}

fn refusal(
    input: &Input,
    census: &[Census],
    calm: Seconds,
    settings: &Settings,
    objections: &str,
) -> anyhow::Error {
    let by_readings = settings.frames.duration(census.iter().map(|mic| mic.calm).max().unwrap_or(0));
    let cause = if census.iter().all(|mic| mic.usable == 0) {
        "\n  All of it is excluded.".to_owned()
    } else if calm < by_readings {
        format!(
            "\n  In {} more, the microphones heard wind, or only their own noise: are the wind readings \
             and their unit right, and was the speaker playing?",
            by_readings - calm
        )
    } else {
        String::new()
    };
    let cause =
        wording::pressing(&input.findings).iter().fold(cause, |cause, alike| format!("{cause}\n  {alike}"));
    anyhow!(
        "session {} cannot be calibrated: it has {calm} of usable calm (wind readings below {} m/s), and needs \
         {CALM_NEEDED}.{cause}{objections}\n  Record a minute or more in calm air, indoors if need be, with the same \
         rig and gains and with the speaker and the anemometer on. Give that session too, or give its dataset's \
         calibration.json with --calibration.",
        input.name(),
        settings.labels.calm_below_mps.0
    )
}
