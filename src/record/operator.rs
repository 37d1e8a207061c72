//! The one way to watch, hear and steer a trip. The terminal, each phone and each shell hold an
//! [`Operator`], and the trip holds the [`Link`]. Neither end ever waits for the other.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::Instant;

use anyhow::Result;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{broadcast, oneshot, watch};

use super::View;
use super::monitor::{Delivery, Monitor};
use crate::control::{Command, Refusal};
use crate::profile::Profile;
use crate::units::{Mic, Seconds};

/// Commands that may wait for the next pass of the event loop.
const MAX_WAITING: usize = 1024;
/// Commands that may wait for the disk.
const MAX_UNSAVED: usize = 256;
/// How many commands are known again by their ids.
const REMEMBERED: usize = 1024;
/// Passes of the event loop by which a listener may fall behind before it skips audio.
const AUDIO_BACKLOG: usize = 8;

/// Whether a command was done. One that is journaled is on the disk by then.
pub type Answer = Result<(), Refusal>;

/// A command on its way.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub command: Command,
    /// An order that repeats the id of one that was done is answered, and not done again.
    pub id: Option<String>,
    /// How long ago the operator gave it.
    pub age: Seconds,
}

impl From<Command> for Order {
    fn from(command: Command) -> Self {
        Self { command, id: None, age: Seconds(0.0) }
    }
}

struct Sent {
    order: Order,
    at: Instant,
    reply: oneshot::Sender<Answer>,
}

/// The answer to come. Dropping it does not call the command off.
pub struct Receipt(oneshot::Receiver<Answer>);

impl Receipt {
    pub async fn answer(self) -> Answer {
        self.0.await.unwrap_or(Err(Refusal::Over))
    }

    /// The same, for a thread that may block.
    pub fn wait(self) -> Answer {
        self.0.blocking_recv().unwrap_or(Err(Refusal::Over))
    }

    /// The answer if it has come. It is given only once.
    pub fn take(&mut self) -> Option<Answer> {
        match self.0.try_recv() {
            Ok(answer) => Some(answer),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Closed) => Some(Err(Refusal::Over)),
        }
    }
}

/// A way to watch and steer a trip, from any thread. There may be several.
#[derive(Clone)]
pub struct Operator {
    /// The latest state. One who falls behind skips those in between. It closes when the trip ends.
    pub views: watch::Receiver<View>,
    orders: SyncSender<Sent>,
    audio: broadcast::WeakSender<Delivery>,
    profile: Arc<Profile>,
}

impl Operator {
    pub fn send(&self, order: impl Into<Order>) -> Receipt {
        let (reply, receipt) = oneshot::channel();
        let sent = Sent { order: order.into(), at: Instant::now(), reply };
        if let Err(TrySendError::Full(sent)) = self.orders.try_send(sent) {
            let _ = sent.reply.send(Err(Refusal::Busy));
        }
        Receipt(receipt)
    }

    /// A copy of the latest state, so that the trip never waits for a reader's lock.
    pub fn view(&self) -> View {
        self.views.borrow().clone()
    }

    /// Whether the trip has closed its session, or failed.
    pub fn is_over(&self) -> bool {
        self.views.has_changed().is_err()
    }

    /// What a microphone picks up from now on.
    pub fn listen(&self, prototype: &str, mic: Mic) -> Result<Monitor> {
        Monitor::new(&self.profile, prototype, mic, self.audio.upgrade().map(|audio| audio.subscribe()))
    }

    /// The rig, as the session's header has it.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }
}

/// The trip's end of its link to the operators.
pub(super) struct Link {
    pub view: watch::Sender<View>,
    /// Both are none once the trip takes no more commands.
    orders: Option<Receiver<Sent>>,
    audio: Option<broadcast::Sender<Delivery>>,
    done: VecDeque<String>,
    /// When the head was last told to stop or pause.
    held_at: Option<Instant>,
    /// The answers that wait for the disk, each with the count of log lines that must have reached it.
    unsaved: VecDeque<(u64, oneshot::Sender<Answer>)>,
}

impl Link {
    pub fn new(profile: &Profile, first: View) -> (Self, Operator) {
        let ((orders, taken), (view, views)) = (mpsc::sync_channel(MAX_WAITING), watch::channel(first));
        let audio = broadcast::Sender::new(AUDIO_BACKLOG);
        let operator = Operator { views, orders, audio: audio.downgrade(), profile: profile.clone().into() };
        let (done, unsaved) = Default::default();
        (Self { view, orders: Some(taken), audio: Some(audio), done, held_at: None, unsaved }, operator)
    }

    /// Hands each waiting command and its age to `obey`, which returns how many log lines there are by then.
    pub fn take_orders(&mut self, mut obey: impl FnMut(Command, Seconds) -> Result<u64, Refusal>) {
        for Sent { order: Order { command, id, age }, at, reply } in
            self.orders.iter().flat_map(Receiver::try_iter).take(MAX_WAITING)
        {
            let is_journaled = command.is_journaled();
            let is_seen = matches!(command, Command::Acknowledge { .. });
            let lines = if is_journaled && self.unsaved.len() >= MAX_UNSAVED {
                Err(Refusal::Busy)
            } else if id.as_ref().is_some_and(|id| self.done.contains(id)) {
                // The first try may still be waiting for the disk.
                Ok(self.unsaved.back().map_or(0, |last| last.0))
            } else if command == Command::Resume
                && self.held_at.is_some_and(|held| (at - held).as_secs_f64() < age.0)
            {
                // A poor network has let a later stop overtake it.
                Err(Refusal::Late)
            } else {
                if matches!(command, Command::Stop | Command::Pause) {
                    self.held_at = Some(at);
                }
                obey(command, age + at.elapsed().into()).inspect(|_| self.done.extend(id))
            };
            self.done.drain(..self.done.len().saturating_sub(REMEMBERED));
            if is_seen {
                self.view.send_modify(|view| view.cautions.clear());
            }
            match lines {
                Ok(lines) if is_journaled => self.unsaved.push_back((lines, reply)),
                answer => drop(reply.send(answer.map(drop))),
            }
        }
    }

    /// Answers the commands whose log lines are among the first `lines`, which are on the disk.
    pub fn confirm_saved(&mut self, lines: u64) {
        while let Some((_, reply)) = self.unsaved.pop_front_if(|first| first.0 <= lines) {
            let _ = reply.send(Ok(()));
        }
    }

    /// Passes on the blocks of one pass, each with the index of its card.
    pub fn play(&self, blocks: Delivery) {
        if let Some(audio) = self.audio.as_ref().filter(|_| !blocks.is_empty()) {
            // It fails if nobody listens.
            let _ = audio.send(blocks);
        }
    }

    /// Refuses every further command, and ends the audio. The view stays open.
    pub fn close(&mut self) {
        (self.orders, self.audio) = (None, None);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.unsaved.drain(..).for_each(|(_, reply)| _ = reply.send(Err(Refusal::NotSaved)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link() -> (Link, Operator) {
        let profile = Profile::load("simulated".as_ref()).unwrap();
        Link::new(&profile, View::of_rig(&profile))
    }

    fn note(id: &str) -> Order {
        Order { id: Some(id.into()), ..Command::Note { text: "tram".into() }.into() }
    }

    #[test]
    fn a_note_is_confirmed_by_the_disk_and_a_stop_does_not_wait_for_that() {
        let (mut link, operator) = link();
        let (mut noted, mut stopped) = (operator.send(note("a")), operator.send(Command::Stop));
        link.take_orders(|_, _| Ok(7));
        link.confirm_saved(6);
        assert_eq!((noted.take(), stopped.take()), (None, Some(Ok(()))));
        link.confirm_saved(7);
        assert_eq!(noted.take(), Some(Ok(())));
    }

    #[test]
    fn a_repeated_order_is_done_once_and_is_not_confirmed_before_the_first() {
        let (mut link, operator) = link();
        let (_, mut again, mut count) = (operator.send(note("a")), operator.send(note("a")), 0);
        link.take_orders(|_, _| {
            count += 1;
            Ok(7)
        });
        link.confirm_saved(6);
        assert_eq!((count, again.take()), (1, None));
        link.confirm_saved(7);
        assert_eq!(again.take(), Some(Ok(())));
    }

    #[test]
    fn a_resume_that_was_given_before_a_stop_does_not_undo_it() {
        let (mut link, operator) = link();
        let overtaken = Order { age: Seconds(4.0), ..Command::Resume.into() };
        let mut receipts =
            [Command::Stop.into(), overtaken, Command::Resume.into()].map(|own| operator.send(own));
        link.take_orders(|_, _| Ok(0));
        let answers = receipts.each_mut().map(|receipt| receipt.take().unwrap());
        assert_eq!(answers, [Ok(()), Err(Refusal::Late), Ok(())]);
    }

    #[test]
    fn notes_that_pile_up_behind_a_stalled_disk_do_not_keep_the_head_from_stopping() {
        let (mut link, operator) = link();
        let mut notes: Vec<_> = (0..=MAX_UNSAVED).map(|id| operator.send(note(&id.to_string()))).collect();
        let mut stopped = operator.send(Command::Stop);
        link.take_orders(|_, _| Ok(1));
        assert_eq!((notes[MAX_UNSAVED].take(), stopped.take()), (Some(Err(Refusal::Busy)), Some(Ok(()))));
        drop(link);
        assert_eq!(notes[0].take(), Some(Err(Refusal::NotSaved)));
        assert_eq!(operator.send(Command::Stop).wait(), Err(Refusal::Over));
    }
}
