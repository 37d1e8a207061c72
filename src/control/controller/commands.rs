//! Doing what the operator asks.

use super::Controller;
use crate::control::motion::MotionEvent;
use crate::control::{Action, Command, Refusal};
use crate::session::{Ending, Event, Reason};
use crate::units::{HostTime, Seconds, Span};

impl Controller {
    /// Does a command that was given `age` ago.
    pub fn obey(&mut self, now: HostTime, age: Seconds, command: Command) -> Result<Vec<Action>, Refusal> {
        command.check(age)?;
        let given = now - age;
        match command {
            Command::Note { text } => self.note(given, &text),
            Command::Mark { last_s, note } => {
                let back = Seconds(last_s.0.min(self.recorded(given).0));
                note.iter().for_each(|text| self.note(given - back, text));
                let was_bad = self.is_marked_bad();
                // In the journal, one end closes every stretch that is open.
                self.end_bad(now);
                self.begin_bad(Span::new(given - last_s, given));
                self.end_bad(given);
                if was_bad {
                    self.begin_bad(Span::new(now, now));
                }
            }
            Command::Bad { ago_s } => {
                self.end_bad(now);
                self.begin_bad(Span::new(given - ago_s, now));
            }
            Command::Good => self.end_bad(now),
            Command::Pause => self.steer(now, MotionEvent::Pause),
            Command::Resume => self.steer(now, MotionEvent::Resume),
            Command::Stop => self.steer(now, MotionEvent::Stop),
            Command::Confirm { angle_deg } => {
                let is_meant = |asked: &mut _| angle_deg.is_none_or(|seen| seen == *asked);
                self.prompt.take_if(is_meant).ok_or(Refusal::NotPrompted)?;
                self.ledger.actions.push(Action::ConfirmHead);
            }
            Command::Acknowledge { through } => self.ledger.acknowledge(through.unwrap_or(u32::MAX)),
            Command::Interrupt if self.homeward => {
                self.steer(now, MotionEvent::Stop);
            }
            Command::End | Command::Interrupt => self.close(now, Ending::Operator),
        }
        Ok(std::mem::take(&mut self.ledger.actions))
    }

    fn note(&mut self, time: HostTime, text: &str) {
        self.ledger.log(time, Event::Note { text: text.trim().to_owned() });
    }

    /// `past` is the part of the stretch that the coverage may have counted already.
    fn begin_bad(&mut self, past: Span<HostTime>) {
        self.ledger.log(past.start, Event::Exclude(Reason::Operator.into()));
        self.motion.discount(past);
    }

    fn end_bad(&mut self, time: HostTime) {
        self.ledger.log(time, Event::Include(Reason::Operator.into()));
    }
}
