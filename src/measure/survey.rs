//! Going through the sessions, and adding each frame to its cells.

use std::collections::BTreeMap;

use anyhow::Result;
use realfft::num_complex::Complex64;

use super::Effort;
use super::caveat::{Caveat, Lack};
use super::cells::{Place, is_stepped};
use super::frames::{Framing, Piece};
use super::gust::Gust;
use super::pool::{PairSums, Pool, SideBySide};
use super::subject::Subject;
use super::tally::Heard;
use super::weather::Weather;
use super::workers;
use crate::assess::Timeline;
use crate::dsp::pipeline::in_order;
use crate::profile::{Prototype, Role};
use crate::progress::Progress;
use crate::session::Aligned;
use crate::wind::Grid;

pub(super) struct Survey<'a> {
    grid: &'a Grid,
    effort: Effort,
    pub pools: Vec<Pool>,
    /// By the numbers of two pools, the lower first.
    pub side_by_side: BTreeMap<(usize, usize, Place), Box<SideBySide>>,
    pub gusts: Vec<Gust>,
    pub caveats: Vec<Caveat>,
}

impl<'a> Survey<'a> {
    pub fn new(grid: &'a Grid, effort: Effort) -> Self {
        Self {
            grid,
            effort,
            pools: Vec::new(),
            side_by_side: BTreeMap::new(),
            gusts: Vec::new(),
            caveats: Vec::new(),
        }
    }

    pub fn add(&mut self, number: usize, timeline: &Timeline, progress: &dyn Progress) -> Result<()> {
        let Some(aligned) = &timeline.aligned else {
            self.lacks(timeline, None, Lack::Alignment);
            return Ok(());
        };
        let weather =
            Weather::new(timeline, Framing::new(aligned.alignment.rate_hz, timeline.span.length()), number);
        workers::within_memory(timeline, || self.add_aligned(&weather, aligned, progress))
    }

    fn lacks(&mut self, timeline: &Timeline, prototype: Option<&Prototype>, lack: Lack) {
        let prototype = prototype.map(|prototype| prototype.name.clone());
        self.caveats.push(Caveat { session: Some(timeline.session.name()), prototype, lack });
    }

    fn add_aligned(&mut self, weather: &Weather, aligned: &Aligned, progress: &dyn Progress) -> Result<()> {
        let (timeline, profile) = (weather.timeline, &weather.timeline.session.profile);
        let has_audio = |prototype: &&Prototype| aligned.alignment.prototypes.contains_key(&prototype.name);
        let with_role =
            |role: Role| profile.prototypes.iter().filter(move |own| own.role == role).filter(has_audio);
        let twin = with_role(Role::Shielded).next();
        let mut subjects = Vec::new();
        for prototype in with_role(Role::Exposed) {
            progress.stage(&format!("{}: the response of {}", timeline.session.name(), prototype.name));
            subjects.push(Subject::prepare(weather, aligned, prototype, twin, self.effort.study)?.0);
        }
        self.note_lacks(weather, &subjects, twin);
        let pools: Vec<usize> = subjects.iter().map(|subject| self.pool_of(timeline, subject)).collect();
        self.gusts.extend(Gust::candidates(weather, &subjects, &pools, twin));

        let is_windy =
            |&piece: &usize| Framing::frames(piece).any(|frame| weather.is_windy(self.grid, frame));
        let numbers =
            weather.sample((0..weather.framing.pieces).filter(is_windy).collect(), self.effort.most_wind);
        progress.stage(&timeline.session.name());
        progress.begin(numbers.len() as u64);
        let read = |index: usize| {
            let pieces: Result<Vec<_>> =
                subjects.iter().map(|own| own.analyser.piece(numbers[index])).collect();
            Ok((numbers[index], pieces?))
        };
        in_order(numbers.len(), read, |(number, pieces)| {
            for (index, frame) in Framing::frames(number).enumerate() {
                self.add_frame(weather, frame, index, subjects.iter().zip(&pools).zip(&pieces));
            }
            progress.advance(1);
            Ok(())
        })
    }

    fn note_lacks(&mut self, weather: &Weather, subjects: &[Subject], twin: Option<&Prototype>) {
        let timeline = weather.timeline;
        if subjects.is_empty() {
            return self.lacks(timeline, None, Lack::ExposedPrototype);
        }
        let has_angles = timeline.wind.intervals().any(|(_, wind, _)| wind.from.is_some())
            && timeline.head.as_ref().is_none_or(|head| head.intervals().next().is_some());
        if !weather.has_readings {
            self.lacks(timeline, None, Lack::WindReadings);
        } else if !has_angles && !is_stepped(timeline) {
            self.lacks(timeline, None, Lack::Angles);
        }
        let is_usable = |subject: &&Subject| subject.clear.iter().any(|clear| !clear.is_empty());
        let has_calm = |subject: &Subject| subject.backgrounds.iter().any(|background| background.is_still());
        if twin.is_none() && timeline.session.profile.playback.is_some() {
            self.lacks(timeline, None, Lack::Twin);
        } else if weather.has_readings && !subjects.iter().filter(is_usable).all(has_calm) {
            self.lacks(timeline, None, if is_stepped(timeline) { Lack::StillStep } else { Lack::Calm });
        }
        for subject in subjects {
            if !is_usable(&subject) {
                self.lacks(timeline, Some(subject.prototype), Lack::UsableAudio);
            } else if twin.is_some() && subject.setup.sensitivity().is_none() {
                self.lacks(timeline, Some(subject.prototype), Lack::Response);
            }
            if subject.prototype.mic_dbfs_at_94_db.is_some() && subject.setup.calibration.is_none() {
                self.lacks(timeline, Some(subject.prototype), Lack::TwinCalibration);
            }
        }
    }

    /// The number of the pool that a prototype on one trip belongs in, which is made if need be.
    fn pool_of(&mut self, timeline: &Timeline, Subject { prototype, setup, .. }: &Subject) -> usize {
        let (name, trip) = (timeline.session.design_name(prototype).to_owned(), timeline.session.name());
        let layout = |own: &Prototype| (own.channels.len(), own.mic_azimuth_deg.clone(), own.pairs());
        let is_like = |pool: &Pool| {
            pool.prototype.name == name
                && layout(&pool.prototype) == layout(prototype)
                && pool.setup.is_like(setup)
        };
        if let Some(number) = self.pools.iter().position(is_like) {
            let pool = &mut self.pools[number];
            pool.trips.push(trip);
            let is_borrowed = pool.setup.unit() != setup.unit();
            pool.setup.pool(setup, pool.trips.len());
            let caveat = Caveat { session: None, prototype: Some(name), lack: Lack::OwnCalibration };
            self.caveats.extend((is_borrowed && !self.caveats.contains(&caveat)).then_some(caveat));
            return number;
        }
        let is_variant = self.pools.iter().any(|pool| pool.prototype.name == name);
        if is_variant {
            self.lacks(timeline, Some(prototype), Lack::SameSetup);
        }
        self.pools.push(Pool {
            name: if is_variant { format!("{name} ({trip})") } else { name.clone() },
            prototype: Prototype { name, ..(*prototype).clone() },
            trips: vec![trip],
            setup: setup.clone(),
            tallies: BTreeMap::new(),
            by_trip: BTreeMap::new(),
            pairs: vec![PairSums::default(); prototype.pairs().len()],
        });
        self.pools.len() - 1
    }

    /// Adds the session's frame of that `number`, which is at `index` in each subject's piece.
    fn add_frame<'b>(
        &mut self,
        weather: &Weather,
        number: usize,
        index: usize,
        subjects: impl Iterator<Item = ((&'b Subject<'b>, &'b usize), &'b Piece)>,
    ) {
        let (block, span, time) =
            (weather.block(number), weather.framing.span(number), weather.framing.hop());
        let (speed, mut earlier) = (weather.speed(number), Vec::new());
        for ((subject, &pool), piece) in subjects {
            let (prototype, mut unclipped) = (subject.prototype, Vec::new());
            for mic in prototype.mics() {
                let frame = &piece.mics[mic.index()][index];
                let place = weather.place(self.grid, number, mic, prototype.azimuth(mic).unwrap_or_default());
                let Some(place) =
                    place.filter(|_| span.lies_in(&subject.clear[mic.index()]) && frame.is_sound())
                else {
                    continue;
                };
                let heard = Heard::new(frame, subject.backgrounds[mic.index()].net(frame));
                let trips = self.pools[pool].by_trip.entry(place).or_default();
                trips.entry(weather.session).or_default().add(speed, &heard);
                for place in place.and_all_angles() {
                    self.pools[pool].tallies.entry(place).or_default().add(block, time, speed, &heard);
                    for &(other, _, ref winds) in earlier.iter().filter(|(_, own, _)| *own == place) {
                        let both =
                            self.side_by_side.entry((pool.min(other), pool.max(other), place)).or_default();
                        let (above, below) =
                            if other < pool { (&heard.winds, winds) } else { (winds, &heard.winds) };
                        both.time += time;
                        both.winds.add(block, above, below);
                    }
                    earlier.push((pool, place, heard.winds));
                }
                unclipped.extend((!frame.clipped).then_some(mic));
            }
            for ((sums, frames), pair) in
                self.pools[pool].pairs.iter_mut().zip(&piece.pairs).zip(prototype.pairs())
            {
                if pair.iter().all(|mic| unclipped.contains(mic)) {
                    for (sums, products) in sums.iter_mut().zip(frames[index]) {
                        let cross = Complex64::new(products.cross.re.into(), products.cross.im.into());
                        *sums = (
                            sums.0 + f64::from(products.first),
                            sums.1 + f64::from(products.second),
                            sums.2 + cross,
                        );
                    }
                }
            }
        }
    }
}
