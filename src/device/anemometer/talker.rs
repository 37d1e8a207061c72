//! Keeps to one sensor on a line that carries several, since they may disagree.

use super::AnemometerReport;
use crate::device::Trouble;
use crate::wind::message::Message;

pub struct OneTalker {
    chosen: Option<String>,
    /// Whether the operator knows which was chosen.
    known: bool,
}

impl OneTalker {
    /// Without a `named` one, the first that is heard.
    pub fn new(named: Option<String>) -> Self {
        Self { known: named.is_some(), chosen: named }
    }

    /// The reading, if it comes from the chosen talker.
    pub fn filter(&mut self, Message { talker, wind, status }: Message) -> Option<AnemometerReport> {
        let chosen = self.chosen.get_or_insert_with(|| talker.to_owned());
        if chosen.eq_ignore_ascii_case(talker) {
            return Some(AnemometerReport::Reading { wind, status });
        }
        (!std::mem::replace(&mut self.known, true))
            .then(|| Trouble::TwoTalkers { used: chosen.clone(), other: talker.to_owned() }.into())
    }
}
