//! One exposed prototype on one trip, made ready to measure.

use anyhow::{Context, Result, ensure};

use super::background::Background;
use super::bands::{Band, edges_hz};
use super::frames::{Analyser, Frame, Framing, PIECE_FRAMES, Piece};
use super::ratio::mean;
use super::setup::{Setup, loop_gain_db};
use super::weather::Weather;
use crate::acoustics::{Response, Rows, Study, Twins};
use crate::dsp::pipeline::in_order;
use crate::dsp::quantile;
use crate::profile::Prototype;
use crate::session::{Aligned, Reason};
use crate::units::{Decibels, Mic, Seconds, Span};

/// The background is taken from about so much sound at most, divided among the microphones.
const MOST_BACKGROUND: Seconds = Seconds(960.0);
const MOST_BACKGROUND_EACH: Seconds = Seconds(120.0);
/// Without wind readings, this share of the pieces, the quietest, bounds the background.
const QUIETEST_SHARE: f64 = 0.1;
/// Without wind, a microphone is left with no more than so many times all that its twin hears.
const MOST_BEYOND_TWIN: f64 = 4.0;
/// This share of a twin's frames, the quietest, is as near as it comes to hearing only the background.
const PAUSES_SHARE: f64 = 0.15;

pub(super) struct Subject<'a> {
    pub prototype: &'a Prototype,
    pub analyser: Analyser,
    pub setup: Setup,
    /// For each microphone, where it and its twin are clear of the mask.
    pub clear: Vec<Vec<Span>>,
    pub backgrounds: Vec<Background>,
}

/// A prototype's aligned audio.
pub(super) fn rows(aligned: &Aligned, prototype: &Prototype, framing: Framing) -> Result<Rows> {
    let rows =
        Rows::open(&aligned.audio(&prototype.name), framing.rate).context("run `windrig align` again")?;
    ensure!(
        rows.mics() == prototype.channels.len(),
        "the aligned audio of `{}` has {} channels, not {}; run `windrig align` again",
        prototype.name,
        rows.mics(),
        prototype.channels.len()
    );
    Ok(rows)
}

/// Where `mic` of `prototype` and its twin are both clear of each reason that `counts`.
pub(super) fn clear(
    weather: &Weather,
    prototype: &Prototype,
    twin: Option<&Prototype>,
    mic: Mic,
    counts: impl Fn(Reason) -> bool,
) -> Vec<Span> {
    let timeline = weather.timeline;
    let holes = twin.map(|twin| {
        timeline.span.without(timeline.clear(&[twin], mic.twin_among(twin.channels.len()), &counts))
    });
    Span::difference(&timeline.clear(&[prototype], mic, &counts), holes.unwrap_or_default())
}

impl<'a> Subject<'a> {
    /// With the response to the `twin`, if there is one.
    pub fn prepare(
        weather: &Weather,
        aligned: &Aligned,
        prototype: &'a Prototype,
        twin: Option<&Prototype>,
        study: Study,
    ) -> Result<(Self, Option<Response>)> {
        let framing = weather.framing;
        let clear_of = |counts: fn(Reason) -> bool| -> Vec<_> {
            prototype.mics().map(|mic| clear(weather, prototype, twin, mic, counts)).collect()
        };
        let exposed = rows(aligned, prototype, framing)?;
        let (analyser, response) = match twin {
            None => (Analyser::alone(exposed, framing, prototype.pairs()), None),
            Some(twin) => {
                let twins = Twins { exposed, shielded: rows(aligned, twin, framing)? };
                let teaching = clear_of(Reason::hides_the_response);
                let response = Response::learn(&twins, &teaching, study)?;
                (Analyser::twinned(twins, &response, framing, prototype.pairs()), Some(response))
            }
        };
        let thirds = analyser.runs.len();
        let gains = |response: &Response| {
            let gain =
                |mic: Mic, third| (third < thirds).then(|| response.gain(mic.index(), edges_hz(third)))?;
            prototype.mics().map(|mic| std::array::from_fn(|third| gain(mic, third))).collect()
        };
        let reference = twin.unwrap_or(prototype);
        let calibration = |levels: &Vec<_>| {
            prototype.mics().map(|mic| levels[mic.twin_among(reference.channels.len()).index()]).collect()
        };
        let setup = Setup {
            gains: response.as_ref().map(gains),
            calibration: reference.mic_dbfs_at_94_db.as_ref().map(calibration),
            widths: analyser.runs.iter().map(|run| run.width).collect(),
            loop_gain_db: loop_gain_db(weather.timeline, reference),
        };
        let clear = clear_of(Reason::spoils_audio);
        let mut subject = Self { prototype, analyser, setup, clear, backgrounds: Vec::new() };
        let pieces = subject.find_backgrounds(weather)?;
        if let Some(twin) = twin.filter(|_| !subject.backgrounds.iter().all(Background::is_still)) {
            subject.bound_by_twin(
                twin,
                &Analyser::alone(rows(aligned, twin, framing)?, framing, Vec::new()),
                &pieces,
            )?;
        }
        Ok((subject, response))
    }

    /// Whether a speaker played, and there is no twin to take that out with.
    pub fn keeps_programme(&self, weather: &Weather) -> bool {
        !self.setup.has_twin() && weather.timeline.session.profile.playback.is_some()
    }

    /// Returns the pieces that it read.
    fn find_backgrounds(&mut self, weather: &Weather) -> Result<Vec<usize>> {
        let stillest: Vec<_> = self.clear.iter().map(|clear| weather.stillest(clear)).collect();
        let most = Seconds((MOST_BACKGROUND.0 / stillest.len() as f64).min(MOST_BACKGROUND_EACH.0));
        let mut numbers: Vec<usize> = Vec::new();
        for (frames, _) in &stillest {
            // Pieces that hold much of it go first, since calm comes in scraps as well as in spells.
            let mut runs: Vec<_> = frames.chunk_by(|a, b| a / PIECE_FRAMES == b / PIECE_FRAMES).collect();
            let usual = quantile(runs.iter().map(|run| run.len() as f64), 0.5).unwrap_or_default();
            runs.retain(|run| 2.0 * run.len() as f64 >= usual);
            let own: Vec<_> = runs.iter().map(|run| run[0] / PIECE_FRAMES).collect();
            let sample = weather.sample(own.clone(), most);
            if 2 * own.iter().filter(|piece| numbers.binary_search(piece).is_ok()).count() < sample.len() {
                numbers.extend(sample);
                numbers.sort_unstable();
                numbers.dedup();
            }
        }
        // A programme that cannot be taken out is too unsteady to subtract.
        let has_programme = self.keeps_programme(weather);
        let pieces = read(&self.analyser, &numbers)?;
        for (mic, (wanted, is_still)) in stillest.iter().enumerate() {
            let all = numbers
                .iter()
                .zip(&pieces)
                .flat_map(|(&number, piece)| Framing::frames(number).zip(&piece.mics[mic]));
            let mut frames: Vec<_> = all
                .filter(|(number, frame)| wanted.binary_search(number).is_ok() && frame.is_sound())
                .collect();
            if !weather.has_readings {
                frames = quietest(&frames);
            }
            let frames: Vec<_> =
                frames.into_iter().map(|(number, frame)| (weather.block(number), frame)).collect();
            self.backgrounds.push(Background::of(&frames, *is_still && !has_programme));
        }
        Ok(numbers)
    }

    /// Wind that never drops leaves no background to see, but the twin shows how loud that can be.
    fn bound_by_twin(&mut self, twin: &Prototype, analyser: &Analyser, numbers: &[usize]) -> Result<()> {
        let pieces = read(analyser, numbers)?;
        let sensitivity = self.setup.sensitivity();
        for (mic, background) in self.prototype.mics().zip(&mut self.backgrounds) {
            let frames =
                pieces.iter().flat_map(|piece| &piece.mics[mic.twin_among(twin.channels.len()).index()]);
            let heard = |third: usize| {
                frames.clone().filter(|frame| frame.is_sound()).map(move |own| own.thirds[third].left.into())
            };
            let most = |third: usize, power: Option<f64>| {
                let gain = Decibels(self.setup.nearest_gain(mic, Band(third))?.0.max(sensitivity?.0));
                power.filter(|&power| power > 0.0).map(|power| MOST_BEYOND_TWIN * gain.gain().powi(2) * power)
            };
            if !background.is_still() {
                background.bound_by(|third| most(third, mean(heard(third))));
                background.expect(|third| most(third, quantile(heard(third), PAUSES_SHARE)));
            }
        }
        Ok(())
    }
}

fn read(analyser: &Analyser, numbers: &[usize]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let keep = |piece: Piece| {
        pieces.push(Piece { pairs: Vec::new(), ..piece });
        Ok(())
    };
    in_order(numbers.len(), |index| analyser.piece(numbers[index]), keep)?;
    Ok(pieces)
}

/// Those of some numbered frames that lie in the quietest pieces.
fn quietest<'a>(frames: &[(usize, &'a Frame)]) -> Vec<(usize, &'a Frame)> {
    let pieces = || frames.chunk_by(|a, b| a.0 / PIECE_FRAMES == b.0 / PIECE_FRAMES);
    let power = |piece: &[(usize, &Frame)]| {
        let powers = piece.iter().flat_map(|(_, frame)| &frame.thirds);
        powers.map(|powers| f64::from(powers.left)).sum::<f64>() / piece.len() as f64
    };
    let limit = quantile(pieces().map(power), QUIETEST_SHARE).unwrap_or_default();
    pieces().filter(|piece| power(piece) <= limit).flatten().copied().collect()
}
