//! `windrig align`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;
use windrig::align::align_files;
use windrig::assess::{self, Finding, Verdict, has_loss};
use windrig::session::{AlignedPrototype, Alignment, Session, names};
use windrig::store::printable;
use windrig::units::SampleRate;
use windrig::wording;

use super::console::{Console, Outcome, UsageError, progress, say};

/// Put all microphones, the wind and the head angle on one timeline
///
/// For sessions, finds the sync bursts, corrects each recorder's drift and lost frames, and writes
/// SESSION/aligned. With --out, does the same for plain recordings of one scene, which need no
/// bursts; the first file is the reference.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "windrig align <SESSION>...\n       windrig align <REFERENCE> <OTHER>... --out <DIR>"
)]
pub struct Arguments {
    /// Session folders, or sound files
    #[arg(required = true, value_name = "SESSION|FILE")]
    inputs: Vec<PathBuf>,
    /// The folder for aligned sound files
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// The result of aligning one session, or one set of files.
#[derive(Serialize)]
pub(super) struct Aligning {
    #[serde(serialize_with = "windrig::store::lossy_path")]
    folder: PathBuf,
    lost_data: bool,
    /// The losses and the warnings, in words.
    problems: Vec<String>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    alignment: Alignment,
}

impl Aligning {
    fn new(folder: PathBuf, alignment: Alignment, findings: Vec<Finding>) -> Self {
        let problems = wording::pressing(&findings).iter().map(wording::Alike::message).collect();
        Self { folder, lost_data: has_loss(&findings), problems, findings, alignment }
    }

    /// Aligns the session in `folder`, and prints nothing.
    pub fn of_session(folder: &Path) -> Result<Self> {
        let session = Session::open(folder)?;
        let timeline = assess::prepare_anew(&session, &progress(session.name()))?;
        let aligned = folder.join(names::ALIGNED);
        Ok(Self::new(aligned.clone(), Alignment::read(&aligned)?, Verdict::on(&timeline).findings))
    }
}

/// Runs the command.
pub fn run(Arguments { inputs, out }: Arguments, console: Console) -> Result<Outcome> {
    let usage = |message: &str| Err(UsageError(message.to_owned()).into());
    match (out, inputs.as_slice()) {
        (Some(_), _) if inputs.iter().any(|input| input.is_dir()) => {
            usage("--out is for sound files; a session is aligned into its own folder, so leave --out off")
        }
        (Some(out), [reference, others @ ..]) if !others.is_empty() => {
            let placement = align_files(reference, others, &out, &progress("align"))?;
            let result = Aligning::new(out, placement.alignment.clone(), assess::of_files(&placement));
            console.result(&result, &result)?;
            Ok(Outcome::of(&result.findings))
        }
        (Some(_), _) => {
            usage("give the reference file and at least one other: windrig align A.wav B.wav --out DIR")
        }
        (None, _) if inputs.iter().any(|input| input.is_file()) => {
            usage("sound files need a folder for the result: windrig align A.wav B.wav --out DIR")
        }
        (None, _) => sessions(&inputs, console),
    }
}

/// One session that cannot be aligned does not hold up the others.
fn sessions(folders: &[PathBuf], console: Console) -> Result<Outcome> {
    let mut results: Vec<Aligning> = Vec::new();
    for folder in folders {
        match Aligning::of_session(folder) {
            Ok(result) => results.push(result),
            Err(error) if folders.len() == 1 => return Err(error),
            Err(error) => say(format_args!("error: {}: {error:#}", folder.display())),
        }
    }
    let findings: Vec<&Finding> = results.iter().flat_map(|result| &result.findings).collect();
    let text: String = results.iter().map(Aligning::to_string).collect();
    console.result(&serde_json::json!({ "sessions": results, "findings": findings }), text)?;
    if results.len() < folders.len() {
        bail!("{} of {} sessions could not be aligned", folders.len() - results.len(), folders.len());
    }
    Ok(Outcome::of(findings))
}

impl fmt::Display for Aligning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Alignment { reference, prototypes, bursts, .. } = &self.alignment;
        write!(f, "{}: {} aligned", self.folder.display(), self.alignment.span().end)?;
        if !bursts.is_empty() {
            let heard = bursts.iter().filter(|burst| !burst.heard.is_empty()).count();
            write!(f, ", {heard} of {} bursts heard", bursts.len())?;
        }
        writeln!(f)?;
        let width = prototypes.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let (first, rest): (Vec<_>, Vec<_>) = prototypes.iter().partition(|(name, _)| *name == reference);
        for (name, prototype) in first.into_iter().chain(rest) {
            writeln!(
                f,
                "  {:width$}  {}{}",
                printable(name),
                timing(prototype, name == reference, self.alignment.rate_hz),
                edits(prototype)
            )?;
        }
        wording::pressing(&self.findings).iter().try_for_each(|alike| writeln!(f, "  ! {alike}"))?;
        if self.lost_data {
            writeln!(f, "  Each stretch is listed in exclusions.csv; leave those out of any analysis.")?;
        }
        Ok(())
    }
}

fn timing(prototype: &AlignedPrototype, is_reference: bool, rate: SampleRate) -> String {
    match (prototype.offset_s.zip(prototype.drift_ppm), prototype.uncertainty_samples) {
        _ if is_reference => "the reference, copied bit for bit".to_owned(),
        _ if prototype.copied => "on the reference's clock, copied bit for bit".to_owned(),
        (Some((offset, _)), Some(error)) if !prototype.is_placed() => {
            let error_ms = 1e3 * error / rate.hz();
            format!("starts at {:+.4} s, to {error_ms:.2} ms RMS, but is not placed to a sample", offset.0)
        }
        (Some((offset, drift)), Some(error)) => {
            format!(
                "starts at {:+.4} s, drifts {:+.3} ppm, resampled to {error:.3} samples RMS",
                offset.0, drift.0
            )
        }
        (Some((offset, _)), None) => {
            format!("starts at about {:+.2} s, but is not placed to a sample", offset.0)
        }
        (None, _) => "not placed, so its aligned file holds only silence".to_owned(),
    }
}

fn edits(prototype: &AlignedPrototype) -> String {
    let told = |sizes: Vec<u64>, what: &str, place: &str| match sizes.len() {
        0 => String::new(),
        1 => format!("; {} {what} one {place}", sizes[0]),
        count => format!("; {} {what} {count} {place}s", sizes.iter().sum::<u64>()),
    };
    let lost = prototype.gaps.iter().map(|gap| gap.lost_frames.0).collect();
    let gained = prototype.gains.iter().map(|gain| gain.gained_frames.0).collect();
    told(lost, "frames lost in", "gap") + &told(gained, "gained frames left out at", "join")
}
