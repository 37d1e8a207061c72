//! From a noisy pair to a cleaned file, in streaming passes.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::adaptive::Adaptive;
use super::filters::{Beamformer, colour};
use super::fusion::Fusion;
use super::input::{Block, Facts};
use super::lag::Lag;
use super::order::Order;
use super::output::Output;
use super::spectrum::{RATE, Spectrum, Synthesiser, duration_of};
use super::survey::Survey;
use super::{Model, Pair, PairFile, Solver};
use crate::audio::{LengthFault, SoundReader};
use crate::dsp::RateConverter;
use crate::progress::Progress;
use crate::units::{Channel, Decibels, SampleRate, Seconds};

/// Less than this is the odd frame at the edge of a silence.
const LEAST_DROPOUT: Seconds = Seconds(0.1);

/// A way to remove the wind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Replaces only what there is evidence to call wind. Needs no dictionary
    Adaptive,
    /// Joint sparse coding of both microphones, as published
    Fusion,
    /// Sparse coding of the acoustic microphone alone
    Acoustic,
    /// Sparse coding of the contact microphone alone
    Contact,
    Mvdr,
    /// The beamformer, then a Wiener filter
    MvdrWiener,
    /// The contact microphone with its colouring undone
    Colour,
}

impl Method {
    /// Whether it is a method of sparse coding.
    pub fn is_sparse(self) -> bool {
        matches!(self, Self::Fusion | Self::Acoustic | Self::Contact)
    }
}

/// How to clean. All but the first two concern sparse coding only.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
    /// Whether the channels stay as given even if they sound swapped.
    pub keep_channels: bool,
    /// The contact microphone's share of the weight, between 0 and 1.
    pub eta: f32,
    /// The weight of sparsity; none for the method's usual.
    pub lambda: Option<f32>,
    /// How often to code. The transfer function is refined in between.
    pub rounds: usize,
    /// How the codes are found.
    pub solver: Solver,
}

/// What a cleaning did.
#[derive(Clone, Debug, Serialize)]
pub struct Cleaned {
    pub method: Method,
    /// The length of the input and the output.
    pub duration_s: Seconds,
    pub rate_hz: SampleRate,
    /// Where the microphones were taken to be, once a swap was put right.
    pub acoustic_channel: Channel,
    pub contact_channel: Channel,
    /// How late the contact channel was before it was put in step; negative if it was early.
    pub contact_lag_s: Seconds,
    /// For sparse coding, the mean of its cost function over the frames.
    pub objective: Option<f64>,
    /// Whether the input holds less than its header states.
    pub cut_short: bool,
    /// What the user should look into.
    pub warnings: Vec<String>,
}

impl Cleaned {
    /// The command that a cleaned file's header names as its maker.
    pub const MAKER: &str = "denoise run";
}

/// Writes the cleaned speech to `out`: mono, at the rate and of the length of `file`.
pub fn clean(
    file: &PairFile,
    model: Option<&Model>,
    settings: Settings,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Cleaned> {
    let mut file = file.clone();
    if settings.method == Method::Acoustic && SoundReader::open(&file.path)?.format().channels == 1 {
        // This method never listens to the contact microphone, so any channel can stand in for it.
        file.channels.contact = file.channels.acoustic;
    }
    progress.stage("measuring");
    let uses_contact = settings.method != Method::Acoustic;
    let found_lag = if uses_contact { Lag::of(&file, progress)? } else { None };
    let mut lag = found_lag.unwrap_or_default();
    let mut survey = Survey::of(&file, lag, progress)?;
    let Facts { format, frames, length_fault, .. } = survey.facts;
    let mut warnings: Vec<_> =
        length_fault.iter().map(|fault| format!("{}: {fault}", file.path.display())).collect();
    let order = match survey.order {
        _ if settings.keep_channels || !uses_contact => Order::AsGiven,
        // Channels that may be out of step prove nothing.
        Order::Swapped if found_lag.is_none() => Order::Doubtful,
        order => order,
    };
    let Pair { acoustic, contact } = file.channels;
    ensure!(
        order != Order::Doubtful,
        "channel {contact} of {} sounds brighter than channel {acoustic}, so the two may be swapped or far out of \
         step, or something rubs on the contact microphone; if that is on channel {contact}, give --keep-channels, and otherwise \
         --acoustic-channel {contact} --contact-channel {acoustic}",
        file.path.display()
    );
    if order == Order::Swapped {
        (file.channels, lag) = (file.channels.exchanged(), Lag(-lag.0));
        survey = Survey::of(&file, lag, progress)?;
        warnings.push(format!(
            "the voice is more muffled on channel {acoustic} than on {contact}, so the two were taken to be swapped and \
             were put right; if the result is muffled, give --keep-channels"
        ));
    }
    let mut pass =
        Pass { file: &file, lag, survey: &survey, method: settings.method, out, progress, peak: 0.0 };
    let objective = if survey.facts.silent.iter().all(|&silent| silent) {
        warnings.push(format!("both channels of {} are silent, and so is the result", file.path.display()));
        pass.each_frame(|frame| frame.acoustic)?
    } else {
        // Even the contact microphone's own methods need the other one, to learn how it colours speech.
        file.check_alive(&survey.facts, Pair { acoustic: true, contact: false }, "")?;
        if uses_contact {
            warnings.extend(check_contact(&file, &survey, found_lag.is_some(), settings.method)?);
        }
        pass.run(model, settings)?
    };
    if pass.peak > 1.0 {
        warnings.push(format!(
            "the result passes full scale by {:.1} dB, so it is stored as floating point; turn it down by that \
             much before you play or convert it",
            (Decibels::from_power_ratio(f64::from(pass.peak).powi(2)).0 * 10.0).ceil() / 10.0
        ));
    }
    Ok(Cleaned {
        method: settings.method,
        duration_s: format.rate.seconds(frames),
        rate_hz: format.rate,
        acoustic_channel: file.channels.acoustic,
        contact_channel: file.channels.contact,
        contact_lag_s: lag.seconds(),
        objective,
        cut_short: length_fault.is_some_and(LengthFault::is_loss),
        warnings,
    })
}

/// Refuses a file with no contact microphone, and returns the warnings for a faulty one.
fn check_contact(
    file: &PairFile,
    survey: &Survey,
    shares_speech: bool,
    method: Method,
) -> Result<Vec<String>> {
    let remedy = "; --method acoustic does without it";
    file.check_alive(&survey.facts, Pair { acoustic: false, contact: true }, remedy)?;
    ensure!(
        !survey.whole.are_copies(),
        "both channels of {} hold the same mono signal, so there is no contact microphone{remedy}",
        file.path.display()
    );
    let effect = if method == Method::Adaptive { "less wind is removed" } else { "speech may be lost" };
    let mut warnings = Vec::new();
    if duration_of(survey.dropouts) >= LEAST_DROPOUT {
        warnings.push(format!(
            "the contact microphone drops out for {} in all, and there {effect}; check its cable, and turn \
             off any noise gate",
            duration_of(survey.dropouts)
        ));
    }
    if !shares_speech {
        warnings.push(format!(
            "channels {} and {} share hardly any speech, so {effect}: a microphone may be dead, loose or on \
             the wrong channel, the two may be over half a second out of step (`windrig align` mends that), or \
             nobody speaks aloud",
            file.channels.acoustic, file.channels.contact
        ));
    }
    Ok(warnings)
}

/// The last pass. Its methods return the objective, where there is one.
struct Pass<'a> {
    file: &'a PairFile,
    lag: Lag,
    survey: &'a Survey,
    method: Method,
    out: &'a Path,
    progress: &'a dyn Progress,
    /// The size of the largest sample written.
    peak: f32,
}

impl Pass<'_> {
    fn run(&mut self, model: Option<&Model>, settings: Settings) -> Result<Option<f64>> {
        let model = || model.context("this method needs a dictionary, which `windrig denoise train` makes");
        let survey = self.survey;
        let beamformer =
            |noise| Beamformer::new(survey.transfer_function(noise), noise, survey.facts.format.rate);
        match self.method {
            Method::Adaptive => {
                let mut adaptive = Adaptive::new();
                self.write(|block| adaptive.push(block)).map(|()| None)
            }
            Method::Mvdr => self.each_frame(beamformer(&model()?.noise_covariance).mvdr()),
            Method::MvdrWiener => self.each_frame(beamformer(&model()?.noise_covariance).mvdr_wiener()),
            Method::Colour => self.each_frame(colour(survey.transfer_function(&model()?.noise_covariance))),
            Method::Fusion | Method::Acoustic | Method::Contact => {
                self.code(Fusion::new(model()?, survey, settings))
            }
        }
    }

    fn each_frame(&mut self, mut filter: impl FnMut(&Pair<Spectrum>) -> Spectrum) -> Result<Option<f64>> {
        self.write(|block| block.pairs().iter().map(&mut filter).collect()).map(|()| None)
    }

    /// A short recording is solved whole. A long one has its transfer function refined on an
    /// excerpt, after which its frames no longer depend on each other.
    fn code(&mut self, mut fusion: Fusion) -> Result<Option<f64>> {
        let excerpt = &self.survey.excerpt;
        self.progress.stage("fitting");
        if excerpt.is_whole() {
            let separations = fusion.solve(&excerpt.frames, self.progress)?;
            let mut speech = separations.iter().flat_map(|separation| fusion.speech(separation));
            self.write(|block| speech.by_ref().take(block.spectra[0].len()).collect())?;
            let objective: f64 = separations.iter().map(|separation| separation.objective).sum();
            return Ok(Some(objective / excerpt.frames.len() as f64));
        }
        fusion.fit_transfer(&excerpt.at_most_a_quarter(), self.progress)?;
        let (coder, mut objective, mut count) = (fusion.coder()?, 0.0, 0);
        self.write(|block| {
            let frames = block.pairs();
            let separations = fusion.separate(&coder, &frames);
            objective += separations.iter().map(|separation| separation.objective).sum::<f64>();
            count += frames.len();
            separations.iter().flat_map(|separation| fusion.speech(separation)).collect()
        })?;
        Ok(Some(objective / count as f64))
    }

    /// Only the *change* to the acoustic signal is converted back to the file's rate, and added
    /// to that signal. So what lies above 8 kHz stays as it was. `estimate` may hold frames back
    /// until it has seen the last.
    fn write(&mut self, mut estimate: impl FnMut(&Block) -> Vec<Spectrum>) -> Result<()> {
        let Facts { format, frames, .. } = self.survey.facts;
        let mut output = Output::create(self.out, format, frames)?;
        let kept = if matches!(self.method, Method::Contact | Method::Colour) { 0.0 } else { 1.0 };
        let (mut synthesiser, mut converter) =
            (Synthesiser::new(), RateConverter::new(RATE, format.rate, 1)?);
        let (mut originals, mut changes) = (VecDeque::<f32>::new(), Vec::new());
        let mut write_ready = |originals: &mut VecDeque<f32>, changes: &mut Vec<f32>| {
            let ready = originals.len().min(changes.len());
            let sum = originals.drain(..ready).zip(changes.drain(..ready));
            output.write(&sum.map(|(original, change)| kept * original + change).collect::<Vec<_>>())
        };

        self.progress.stage("cleaning");
        let mut waiting = VecDeque::<Spectrum>::new();
        let read = self.file.read(self.lag, self.progress, |block| {
            let (cleaned, mut change) = (estimate(block), Vec::new());
            waiting.extend(&block.spectra[0]);
            for (speech, noisy) in cleaned.iter().zip(waiting.drain(..cleaned.len())) {
                synthesiser.push(std::array::from_fn(|bin| speech[bin] - noisy[bin] * kept), &mut change);
            }
            converter.push(&change, &mut changes)?;
            originals.extend(&block.samples[0]);
            write_ready(&mut originals, &mut changes)
        })?;
        ensure!(
            read.frames == frames,
            "{} is still being written; wait until it is whole",
            self.file.path.display()
        );
        converter.finish(&mut changes)?;
        write_ready(&mut originals, &mut changes)?;
        self.peak = output.finish()?;
        Ok(())
    }
}
