//! A speaker with a clock and a latency of its own, and the sound that it has put in the air.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::interpolation::{self, TAPS};
use super::{Script, World};
use crate::device::SoundTrouble;
use crate::device::sound::{PLAYBACK_LEAD_FRAMES, Playback, PlaybackReport};
use crate::profile::{Mishap, Simulation};
use crate::units::{Frames, HostTime, SampleRate, Seconds, Span};

const RATE: SampleRate = SampleRate::STANDARD;
/// More than the longest latency, and than any card lags behind.
const REMEMBERED_FRAMES: usize = 3 * 48_000;

pub(super) struct Speaker {
    script: Arc<Script>,
    origin: HostTime,
    ticks_per_s: f64,
    latency: Seconds,
    /// How often its clock has ticked since `origin`.
    ticks: i64,
    queue: VecDeque<f32>,
    taken: Frames,
    skips_done_to: HostTime,
    unplugged: bool,
    /// Stretches of sound by the tick of their first frame. Between them is silence.
    air: VecDeque<(i64, Vec<f32>)>,
    reports: VecDeque<PlaybackReport>,
}

impl Speaker {
    pub fn new(settings: &Simulation, script: Arc<Script>, now: HostTime) -> Self {
        Self {
            script,
            origin: now,
            ticks_per_s: RATE.hz() * settings.speaker_ppm.ratio(),
            latency: settings.speaker_latency.into(),
            ticks: 0,
            queue: VecDeque::new(),
            taken: Frames(0),
            skips_done_to: now,
            unplugged: false,
            air: VecDeque::new(),
            reports: VecDeque::new(),
        }
    }

    pub fn advance(&mut self, now: HostTime) {
        let due = ((now - self.origin).0 * self.ticks_per_s) as i64;
        while self.ticks < due {
            let time = self.origin + Seconds(self.ticks as f64 / self.ticks_per_s);
            let unchanged = (self.script.until_next_change(time, RATE).0 * self.ticks_per_s).ceil() as i64;
            let ticks = unchanged.clamp(1, due - self.ticks);
            self.skip(time);
            self.play(time, ticks as usize);
            self.ticks += ticks;
        }
    }

    fn skip(&mut self, time: HostTime) {
        let is_due = |span: &Span<HostTime>| self.skips_done_to < span.start && span.start <= time;
        let frames: u64 = self
            .script
            .spans(Mishap::SpeakerSkip)
            .filter(is_due)
            .map(|span| RATE.frames(span.length()).0)
            .sum();
        // A skip cannot reach past what the host has handed over.
        self.take(frames as usize);
        self.skips_done_to = time;
    }

    fn take(&mut self, frames: usize) -> Vec<f32> {
        let sound: Vec<f32> = self.queue.drain(..frames.min(self.queue.len())).collect();
        self.taken += Frames(sound.len() as u64);
        sound
    }

    fn play(&mut self, time: HostTime, ticks: usize) {
        let script = self.script.clone();
        let is = |kind| script.is_active(kind, time);
        if is(Mishap::SpeakerUnplugged) && !self.unplugged {
            self.reports.push_back(PlaybackReport::Lost(SoundTrouble::Disconnected));
        }
        self.unplugged = is(Mishap::SpeakerUnplugged);
        if self.unplugged || is(Mishap::SpeakerStall) || is(Mishap::Suspend) || self.queue.is_empty() {
            return;
        }
        let first = self.taken;
        let sound = self.take(ticks);
        self.reports.push_back(PlaybackReport::Played { frames: Span::new(first, self.taken), at: time });
        if !is(Mishap::SpeakerMute) {
            self.air.push_back((self.ticks, sound));
        }
        while self.air.iter().skip(1).map(|stretch| stretch.1.len()).sum::<usize>() > REMEMBERED_FRAMES {
            self.air.pop_front();
        }
    }

    /// Fills `out` with what leaves the speaker at `start`, `start + period` and so on.
    pub fn radiated(&self, start: HostTime, period: Seconds, out: &mut [f32]) {
        let position = (start - self.origin - self.latency).0 * self.ticks_per_s;
        let step = period.0 * self.ticks_per_s;
        let first = position.floor() as i64 - TAPS as i64;
        let mut signal = vec![0.0; (out.len() as f64 * step) as usize + 2 * TAPS + 2];
        let wanted = Span::new(first, first + signal.len() as i64);
        for (tick, sound) in &self.air {
            if let Some(Span { start, end }) = Span::new(*tick, tick + sound.len() as i64).intersect(wanted) {
                signal[(start - first) as usize..(end - first) as usize]
                    .copy_from_slice(&sound[(start - tick) as usize..(end - tick) as usize]);
            }
        }
        interpolation::sample(&signal, position - first as f64, step, out);
    }
}

/// The host's side of the speaker.
pub(super) struct SpeakerLink(pub Rc<World>);

impl Playback for SpeakerLink {
    fn room(&mut self, now: HostTime) -> usize {
        let mut speaker = self.0.speaker.borrow_mut();
        speaker.advance(now);
        PLAYBACK_LEAD_FRAMES.saturating_sub(speaker.queue.len())
    }

    fn write(&mut self, samples: &[f32]) {
        self.0.speaker.borrow_mut().queue.extend(samples);
    }

    fn written(&self) -> Frames {
        let speaker = self.0.speaker.borrow();
        speaker.taken + Frames(speaker.queue.len() as u64)
    }

    fn next_report(&mut self, now: HostTime) -> Option<PlaybackReport> {
        let mut speaker = self.0.speaker.borrow_mut();
        speaker.advance(now);
        speaker.reports.pop_front()
    }
}
