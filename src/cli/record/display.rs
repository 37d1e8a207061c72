//! Shows a trip, on a thread of its own so that a terminal which blocks cannot hold it up.

use std::io::{IsTerminal, stdin};
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use tokio::sync::watch::Receiver;

use super::{Options, dashboard, wording};
use crate::cli::console::{progress, say};
use windrig::control::{Command, Phase, RaisedAlarm};
use windrig::device::platform::is_in_foreground;
use windrig::profile::Head;
use windrig::record::preflight::{Grade, Item};
use windrig::record::{Operator, Trip, View};
use windrig::store::printable;
use windrig::units::{HeadAngle, Seconds};

const STATUS_EVERY: Seconds = Seconds(30.0);

pub(super) struct Display {
    /// The session's folder, and its site.
    pub title: String,
    pub has_anemometer: bool,
    pub has_head: bool,
    pub has_speaker: bool,
    /// What preflight did not pass. The dashboard covers those lines as soon as they are written.
    pub cautions: Vec<String>,
    has_manual_head: bool,
    /// Whether a progress bar is all that is worth showing.
    brief: bool,
}

impl Display {
    pub fn new(Trip { header, real_time, .. }: &Trip, items: &[Item], options: &Options) -> Self {
        let site = header.site.as_ref().map(|site| format!(" at {site}")).unwrap_or_default();
        let simulated = if header.simulated { " (simulated)" } else { "" };
        let profile = &header.profile;
        Self {
            title: printable(&format!("{}{site}{simulated}", options.out.display())),
            has_anemometer: profile.anemometer.is_some(),
            has_head: profile.head.is_some(),
            has_speaker: profile.playback.as_ref().is_some_and(|playback| playback.device.is_some()),
            has_manual_head: profile.head.as_ref().is_some_and(Head::is_manual),
            cautions: items.iter().filter(|item| item.grade != Grade::Pass).map(Item::on_one_line).collect(),
            brief: options.quiet || !real_time,
        }
    }

    /// The thread ends when the trip drops its end of `views`.
    pub fn start(self, Operator { commands, views }: Operator) -> Result<JoinHandle<()>> {
        Ok(thread::Builder::new().name("display".into()).spawn(move || {
            if self.brief || !dashboard::is_possible() || dashboard::run(&self, &views, &commands).is_err() {
                self.write_lines(&views, commands);
            }
        })?)
    }

    fn write_lines(&self, views: &Receiver<Option<View>>, commands: Sender<Command>) {
        let bar = if self.brief { progress("Recording").0 } else { ProgressBar::hidden() };
        if !self.brief {
            say(format_args!("Recording {}; Ctrl-C ends the trip.", self.title));
        }
        // A background job that read its terminal would be stopped.
        if self.has_manual_head && (!stdin().is_terminal() || is_in_foreground()) {
            thread::spawn(move || {
                stdin().lines().map_while(Result::ok).try_for_each(|_| commands.send(Command::ConfirmHead))
            });
        }
        let mut told = Told::default();
        loop {
            let is_last = views.has_changed().is_err();
            // Cloned, so that the trip never waits for this thread's lock.
            let view = views.borrow().clone();
            if let Some(view) = view {
                bar.set_length((view.recorded_s + view.planned_left_s.unwrap_or_default()).0 as u64);
                bar.set_position(view.recorded_s.0 as u64);
                self.news(&view, &mut told).into_iter().for_each(|line| bar.suspend(|| say(line)));
            }
            if is_last {
                return;
            }
            thread::sleep(Duration::from_millis(if self.brief { 20 } else { 250 }));
        }
    }

    fn news(&self, view: &View, told: &mut Told) -> Vec<String> {
        let mut lines = Vec::new();
        for raised in &view.alarms {
            let same = |old: &&RaisedAlarm| {
                (&old.alarm, old.count, old.since) == (&raised.alarm, raised.count, raised.since)
            };
            match told.alarms.iter().find(same) {
                None => lines.push(format!("ALARM {}", wording::alarm(view, raised, &[]))),
                Some(old) if old.active && !raised.active => {
                    lines.push(format!("over: {}", wording::alarm(view, raised, &[]).what))
                }
                Some(_) => {}
            }
        }
        if let Some(prompt) = view.prompt_deg.filter(|_| view.prompt_deg != told.prompt) {
            lines.push(format!("HEAD: {}", wording::prompt(prompt)));
        }
        let is_due = told.phase != Some(view.phase) || view.recorded_s - told.status_at >= STATUS_EVERY;
        if is_due
            && !self.brief
            && view.phase > Phase::Opening
            && (self.has_head || view.phase != Phase::Unwinding)
        {
            lines.push(self.status(view));
            told.status_at = view.recorded_s;
        }
        (told.alarms, told.prompt, told.phase) = (view.alarms.clone(), view.prompt_deg, Some(view.phase));
        lines
    }

    fn status(&self, view: &View) -> String {
        let phase = wording::phase(view).to_lowercase();
        if view.phase != Phase::Recording {
            return phase;
        }
        let active = view.alarms.iter().filter(|alarm| alarm.active).count();
        let parts = [
            Some(format!("{phase} {}", wording::time(view))),
            self.has_anemometer.then(|| format!("wind {}", wording::wind(view))),
            self.has_head.then(|| format!("head {}", wording::head(view))),
            self.has_speaker.then(|| wording::burst(view)),
            Some(wording::supplies(view)),
            (active > 0).then(|| format!("{active} ALARM(S)")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" | ")
    }
}

/// What has been written already.
#[derive(Default)]
struct Told {
    alarms: Vec<RaisedAlarm>,
    prompt: Option<HeadAngle>,
    phase: Option<Phase>,
    status_at: Seconds,
}
