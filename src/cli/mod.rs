//! The command line: one file per command.

mod align;
mod calibrate;
mod check;
mod choices;
mod clock_test;
pub mod console;
mod dataset;
mod demo;
mod denoise;
mod detect;
mod devices;
mod evaluate;
mod hmm;
mod import;
mod init;
mod interrupt;
mod listen;
mod mark;
mod measure;
mod mix;
mod note;
mod record;
mod report;
mod status;
mod stimulus;
mod times;
mod train;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use console::{Console, Outcome, UsageError, say};

const AFTER_HELP: &str = "\
New here? `windrig demo` takes a simulated trip through every step.

Exit status: 0 all well; 1 could not do the job; 2 wrong usage;
3 job done, but data is missing or is excluded for a fault (a finding of severity `loss`).";

/// Measure wind noise in microphones: record a rig outdoors, then align, label and analyse
#[derive(Debug, Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Cli {
    /// Print the result as one JSON value
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Arguments),
    Init(init::Arguments),
    Devices(devices::Arguments),
    Check(check::Arguments),
    Calibrate(calibrate::Arguments),
    Record(record::Arguments),
    Note(note::Arguments),
    Mark(mark::Arguments),
    Listen(listen::Arguments),
    Status(status::Arguments),
    Verify(verify::Arguments),
    Stimulus(stimulus::Arguments),
    Import(import::Arguments),
    Align(align::Arguments),
    ClockTest(clock_test::Arguments),
    Report(report::Arguments),
    Measure(measure::Arguments),
    Dataset(dataset::Arguments),
    Mix(mix::Arguments),
    Train(train::Arguments),
    Evaluate(evaluate::Arguments),
    Detect(detect::Arguments),
    Hmm(hmm::Arguments),
    Denoise(denoise::Arguments),
}

impl Command {
    fn run(self, console: Console) -> anyhow::Result<Outcome> {
        // These may drive a rig, and then a signal must end the trip in good order.
        if !matches!(self, Self::Demo(_) | Self::Check(_) | Self::Record(_) | Self::ClockTest(_)) {
            interrupt::watch()?;
        }
        match self {
            Self::Demo(arguments) => demo::run(arguments, console),
            Self::Init(arguments) => init::run(arguments, console),
            Self::Devices(arguments) => devices::run(arguments, console),
            Self::Check(arguments) => check::run(arguments, console),
            Self::Calibrate(arguments) => calibrate::run(arguments, console),
            Self::Record(arguments) => record::run(arguments, console),
            Self::Note(arguments) => note::run(arguments, console),
            Self::Mark(arguments) => mark::run(arguments, console),
            Self::Listen(arguments) => listen::run(arguments, console),
            Self::Status(arguments) => status::run(arguments, console),
            Self::Verify(arguments) => verify::run(arguments, console),
            Self::Stimulus(arguments) => stimulus::run(arguments, console),
            Self::Import(arguments) => import::run(arguments, console),
            Self::Align(arguments) => align::run(arguments, console),
            Self::ClockTest(arguments) => clock_test::run(arguments, console),
            Self::Report(arguments) => report::run(arguments, console),
            Self::Measure(arguments) => measure::run(arguments, console),
            Self::Dataset(arguments) => dataset::run(arguments, console),
            Self::Mix(arguments) => mix::run(arguments, console),
            Self::Train(arguments) => train::run(arguments, console),
            Self::Evaluate(arguments) => evaluate::run(arguments, console),
            Self::Detect(arguments) => detect::run(arguments, console),
            Self::Hmm(arguments) => hmm::run(arguments, console),
            Self::Denoise(arguments) => denoise::run(arguments, console),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .without_time()
        .with_target(false)
        .init();
    ExitCode::from(match command.run(Console { json }) {
        Ok(Outcome::Complete) => 0,
        Ok(Outcome::Failed) => 1,
        Ok(Outcome::Lossy) => 3,
        Err(error) => {
            say(format_args!("error: {error:#}"));
            if error.is::<UsageError>() { 2 } else { 1 }
        }
    })
}
