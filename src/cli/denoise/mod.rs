//! `windrig denoise`.

mod run;
mod score;
mod train;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::console::{Console, Outcome, UsageError, say};
use windrig::denoise::{Pair, PairFile};
use windrig::units::Channel;

/// Remove wind noise by fusing a contact microphone with an acoustic one
#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    step: Step,
}

#[derive(Debug, clap::Subcommand)]
enum Step {
    Train(train::Arguments),
    Run(run::Arguments),
    Score(score::Arguments),
}

/// Runs the command.
pub fn run(arguments: Arguments, console: Console) -> Result<Outcome> {
    match arguments.step {
        Step::Train(arguments) => train::run(arguments, console),
        Step::Run(arguments) => run::run(arguments, console),
        Step::Score(arguments) => score::run(arguments, console),
    }
}

#[derive(Debug, clap::Args)]
struct Channels {
    /// The pair's channel that has the acoustic microphone
    #[arg(long, value_name = "N", default_value = "1")]
    acoustic_channel: Channel,
    /// The pair's channel that has the contact microphone
    #[arg(long, value_name = "N", default_value = "2")]
    contact_channel: Channel,
}

impl Channels {
    fn of(&self, path: PathBuf) -> Result<PairFile> {
        let (acoustic, contact) = (self.acoustic_channel, self.contact_channel);
        ensure!(
            acoustic != contact,
            UsageError(format!(
                "both microphones are on channel {acoustic}; set --acoustic-channel and --contact-channel"
            ))
        );
        Ok(PairFile { path, channels: Pair { acoustic, contact } })
    }
}

fn warn_of(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
}
