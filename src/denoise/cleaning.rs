//! From a noisy pair to a cleaned file, in two streaming passes.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::covariance::Covariance;
use super::filters::{Beamformer, colour};
use super::fusion::Fusion;
use super::input::Facts;
use super::pauses::Stretch;
use super::spectrum::{RATE, Spectrum, Synthesiser, duration_of};
use super::survey::Survey;
use super::unheard::without_contact;
use super::{Model, Pair, PairFile, Solver};
use crate::audio::{Encoding, Format, LengthFault, SoundReader, WavWriter};
use crate::dsp::RateConverter;
use crate::progress::Progress;
use crate::units::{Decibels, SampleRate, Seconds};

/// Steady hiss varies by about half of this, and a voice by far more.
const LEAST_VOICE_RANGE: Decibels = Decibels(4.0);
/// Less than this is the odd frame at the edge of a silence.
const LEAST_DROPOUT: Seconds = Seconds(0.1);
/// 125 to 2000 Hz, where both microphones hear the voice.
const SHARED_BINS: Range<usize> = 4..64;
/// A real throat in gusts 10 dB above the speech still gives twice this; unrelated sounds give far less.
const LEAST_COHERENCE: f64 = 0.02;

/// A way to remove the wind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Beamformer and Wiener filter that allow for a real throat, with the noise taken from the
    /// recording's own pauses. Needs no dictionary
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

/// How to clean. All but the method concern sparse coding only.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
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
    let file = &file;
    progress.stage("measuring");
    let survey = Survey::of(file, progress)?;
    let Facts { format, frames, length_fault, .. } = survey.facts;
    let mut warnings: Vec<_> =
        length_fault.iter().map(|fault| format!("{}: {fault}", file.path.display())).collect();
    let pass = Pass { file, survey: &survey, method: settings.method, out, progress };
    let objective = if survey.facts.silent.iter().all(|&silent| silent) {
        warnings.push(format!("both channels of {} are silent, and so is the result", file.path.display()));
        pass.each_frame(|frame| frame.acoustic)?
    } else {
        check_channels(file, &survey, settings.method, &mut warnings)?;
        pass.run(model, settings)?
    };
    Ok(Cleaned {
        method: settings.method,
        duration_s: format.rate.seconds(frames),
        rate_hz: format.rate,
        objective,
        cut_short: length_fault.is_some_and(LengthFault::is_loss),
        warnings,
    })
}

fn check_channels(
    file: &PairFile,
    survey: &Survey,
    method: Method,
    warnings: &mut Vec<String>,
) -> Result<()> {
    // Even the contact microphone's own methods need the other one, to learn how it colours speech.
    file.check_alive(&survey.facts, Pair { acoustic: true, contact: false }, "")?;
    if method == Method::Acoustic {
        return Ok(());
    }
    let remedy = "; --method acoustic does without it";
    file.check_alive(&survey.facts, Pair { acoustic: false, contact: true }, remedy)?;
    ensure!(
        !survey.whole.are_copies(),
        "both channels of {} hold the same mono signal, so there is no contact microphone{remedy}",
        file.path.display()
    );
    let effect = if method == Method::Adaptive { "the wind is left in" } else { "speech may be lost" };
    if duration_of(survey.dropouts) >= LEAST_DROPOUT {
        warnings.push(format!(
            "the contact microphone drops out for {} in all, and there {effect}; check its cable, and turn \
             off any noise gate",
            duration_of(survey.dropouts)
        ));
    }
    if survey.contact_range() < LEAST_VOICE_RANGE {
        warnings.push(format!(
            "channel {} holds only a steady sound: the contact microphone may be dead or loose{remedy}",
            file.channels.contact
        ));
    } else if survey.whole.coherence(SHARED_BINS) < LEAST_COHERENCE {
        warnings.push(format!(
            "channels {} and {} share hardly any speech, so the result may be worse than the input: a \
             microphone may be dead or on another channel, the two may be out of step (`windrig align` \
             mends that), or there is only wind",
            file.channels.acoustic, file.channels.contact
        ));
    } else if survey.looks_swapped {
        let Pair { acoustic, contact } = file.channels;
        warnings.push(format!(
            "channel {contact} is much windier than channel {acoustic}, so they may be swapped; \
             if the result is muffled, give --acoustic-channel {contact} --contact-channel {acoustic}"
        ));
    } else if let Some(longest) = survey.unheard.longest() {
        warnings.push(format!(
            "for {} in all, longest from {} to {}, channel {} holds a voice that the contact microphone does \
             not hear, and there {effect}; unless someone else is speaking, fix it more firmly to the talker",
            duration_of(survey.unheard.frames()),
            duration_of(longest.start),
            duration_of(longest.end),
            file.channels.acoustic
        ));
    }
    Ok(())
}

/// The second pass. Its methods return the objective, where there is one.
struct Pass<'a> {
    file: &'a PairFile,
    survey: &'a Survey,
    method: Method,
    out: &'a Path,
    progress: &'a dyn Progress,
}

impl Pass<'_> {
    fn run(&self, model: Option<&Model>, settings: Settings) -> Result<Option<f64>> {
        let model = || model.context("this method needs a dictionary, which `windrig denoise train` makes");
        let beamformer = |noise| {
            Beamformer::new(self.survey.transfer_function(noise), noise, self.survey.facts.format.rate)
        };
        match self.method {
            Method::Adaptive => self.among_pauses(beamformer(&self.survey.noise).adaptive()),
            Method::Mvdr => self.each_frame(beamformer(&model()?.noise_covariance).mvdr()),
            Method::MvdrWiener => self.each_frame(beamformer(&model()?.noise_covariance).mvdr_wiener()),
            Method::Colour => {
                self.each_frame(colour(self.survey.transfer_function(&model()?.noise_covariance)))
            }
            Method::Fusion | Method::Acoustic | Method::Contact => {
                self.code(Fusion::new(model()?, self.survey, settings))
            }
        }
    }

    fn each_frame(&self, mut filter: impl FnMut(&Pair<Spectrum>) -> Spectrum) -> Result<Option<f64>> {
        self.write(|frames| frames.iter().map(&mut filter).collect()).map(|()| None)
    }

    fn among_pauses(
        &self,
        mut filter: impl FnMut(&Pair<Spectrum>, &[Covariance]) -> Spectrum,
    ) -> Result<Option<f64>> {
        let (mut pauses, mut done) = (self.survey.pauses.clone(), 0);
        let trusted = |(frame, number): (&Pair<Spectrum>, usize)| {
            if self.survey.unheard.contains(number) { without_contact(frame) } else { *frame }
        };
        self.write(|frames| {
            let mut stretches: Vec<Stretch> =
                frames.iter().zip(done..).map(trusted).filter_map(|frame| pauses.push(&frame)).collect();
            done += frames.len();
            stretches.extend((done >= self.survey.excerpt.seen()).then(|| pauses.finish()));
            stretches.iter().flat_map(Stretch::frames).map(|(frame, noise)| filter(frame, &noise)).collect()
        })
        .map(|()| None)
    }

    /// A short recording is solved whole. A long one has its transfer function refined on an
    /// excerpt, after which its frames no longer depend on each other.
    fn code(&self, mut fusion: Fusion) -> Result<Option<f64>> {
        let excerpt = &self.survey.excerpt;
        self.progress.stage("fitting");
        if excerpt.is_whole() {
            let separations = fusion.alternate(&excerpt.frames, self.progress)?;
            let mut speech = separations.iter().flat_map(|separation| fusion.speech(separation));
            self.write(|frames| speech.by_ref().take(frames.len()).collect())?;
            let objective: f64 = separations.iter().map(|separation| separation.objective).sum();
            return Ok(Some(objective / excerpt.frames.len() as f64));
        }
        if fusion.rounds() > 1 {
            fusion.alternate(&excerpt.frames, self.progress)?;
        }
        let (coder, mut objective, mut count) = (fusion.coder()?, 0.0, 0);
        self.write(|frames| {
            let separations = fusion.separate(&coder, frames);
            objective += separations.iter().map(|separation| separation.objective).sum::<f64>();
            count += frames.len();
            separations.iter().flat_map(|separation| fusion.speech(separation)).collect()
        })?;
        Ok(Some(objective / count as f64))
    }

    /// Only the *change* to the acoustic signal is converted back to the file's rate, and added
    /// to that signal. So what lies above 8 kHz stays as it was. `estimate` may hold frames back
    /// until it has seen the last.
    fn write(&self, mut estimate: impl FnMut(&[Pair<Spectrum>]) -> Vec<Spectrum>) -> Result<()> {
        let Facts { format, frames, .. } = self.survey.facts;
        let encoding = if format.encoding.is_float() { Encoding::F32 } else { Encoding::I24 };
        let mut writer = WavWriter::create(
            self.out,
            Format { channels: 1, encoding, ..format },
            Some(frames),
            Cleaned::MAKER,
        )?;
        let kept = if matches!(self.method, Method::Contact | Method::Colour) { 0.0 } else { 1.0 };
        let (mut synthesiser, mut converter) =
            (Synthesiser::new(), RateConverter::new(RATE, format.rate, 1)?);
        let (mut originals, mut changes) = (VecDeque::<f32>::new(), Vec::new());
        let mut write_ready = |originals: &mut VecDeque<f32>, changes: &mut Vec<f32>| {
            let ready = originals.len().min(changes.len());
            let sum = originals.drain(..ready).zip(changes.drain(..ready));
            writer.write(&sum.map(|(original, change)| kept * original + change).collect::<Vec<_>>())
        };

        self.progress.stage("cleaning");
        let mut waiting = VecDeque::<Spectrum>::new();
        let read = self.file.read(self.progress, |block| {
            let (cleaned, mut change) = (estimate(&block.pairs()), Vec::new());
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
        writer.finish().map(drop)
    }
}
