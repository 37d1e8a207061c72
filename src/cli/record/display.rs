//! Shows a trip, on a thread of its own so that a terminal which blocks cannot hold it up.

use std::io::{IsTerminal, stdin};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use super::dashboard;
use super::phones::Phones;
use crate::cli::console::{progress, say};
use windrig::control::{Command, Phase, RaisedAlarm};
use windrig::device::platform::is_in_foreground;
use windrig::profile::Head;
use windrig::record::{Operator, View, phrases};
use windrig::units::{HeadAngle, Seconds};

const STATUS_EVERY: Seconds = Seconds(30.0);

pub(super) struct Display {
    pub operator: Operator,
    pub phones: Option<Phones>,
    /// Whether a progress bar is all that is worth showing.
    pub brief: bool,
}

impl Display {
    /// The thread ends with the trip.
    pub fn start(self) -> Result<JoinHandle<()>> {
        Ok(thread::Builder::new().name("display".into()).spawn(move || {
            if self.brief
                || !dashboard::is_possible()
                || dashboard::run(&self.operator, self.phones.as_ref()).is_err()
            {
                self.write_lines();
            }
        })?)
    }

    fn write_lines(&self) {
        let operator = self.operator.clone();
        let bar = self.brief.then(|| progress("Recording").0);
        if !self.brief {
            say(format_args!("Recording {}; Ctrl-C ends the trip.", operator.view().title));
        }
        let has_manual_head = operator.profile().head.as_ref().is_some_and(Head::is_manual);
        // A background job that read its terminal would be stopped.
        if has_manual_head && (!stdin().is_terminal() || is_in_foreground()) {
            thread::spawn(move || {
                stdin()
                    .lines()
                    .map_while(Result::ok)
                    .for_each(|_| drop(operator.send(Command::Confirm { angle_deg: None })));
            });
        }
        let mut told = Told::default();
        loop {
            let (is_last, view) = (self.operator.is_over(), self.operator.view());
            let news = self.news(&view, &mut told);
            if let Some(bar) = &bar {
                bar.set_length((view.recorded_s + view.planned_left_s.unwrap_or_default()).0 as u64);
                bar.set_position(view.recorded_s.0 as u64);
                news.iter().for_each(|line| bar.suspend(|| say(line)));
            } else {
                news.iter().for_each(say);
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
            match told.alarms.iter().find(|old| old.number == raised.number) {
                None => lines.push(format!("ALARM {}", phrases::alarm(view, raised, &[]))),
                Some(old) if old.active && !raised.active => {
                    lines.push(format!("over: {}", phrases::alarm(view, raised, &[]).what))
                }
                Some(_) => {}
            }
        }
        if let Some(prompt) = view.prompt_deg.filter(|_| view.prompt_deg != told.prompt) {
            lines.push(format!("HEAD: {} [Enter]", phrases::prompt(prompt)));
        }
        let is_due = told.phase != Some(view.phase) || view.recorded_s - told.status_at >= STATUS_EVERY;
        if is_due
            && !self.brief
            && view.phase != Phase::Opening
            && (view.has_head || view.phase != Phase::Unwinding)
        {
            lines.push(self.status(view));
            told.status_at = view.recorded_s;
        }
        (told.alarms, told.prompt, told.phase) = (view.alarms.clone(), view.prompt_deg, Some(view.phase));
        lines
    }

    fn status(&self, view: &View) -> String {
        let phase = phrases::phase(view).to_lowercase();
        if view.phase == Phase::Waiting {
            return format!("{phase} {}", phrases::time(view));
        }
        if view.phase != Phase::Recording {
            return phase;
        }
        let active = view.alarms.iter().filter(|alarm| alarm.active).count();
        let parts = [
            Some(format!("{phase} {}", phrases::time(view))),
            view.has_anemometer.then(|| format!("wind {}", phrases::wind(view))),
            view.has_head.then(|| format!("head {}", phrases::head(view))),
            view.has_speaker.then(|| phrases::burst(view)),
            Some(phrases::supplies(view)),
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
