//! `windrig devices`.

use super::console::{Console, Outcome};

/// Not built yet
#[derive(Debug, clap::Args)]
pub struct Arguments {}

/// Runs the command.
pub fn run(_: Arguments, _: Console) -> anyhow::Result<Outcome> {
    anyhow::bail!("not built yet")
}
