//! Verdicts as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::Alike;
use crate::assess::{Action, CampaignVerdict, Problem, Severity, State, Step, Tally, Verdict};
use crate::session::{Ending, names};
use crate::store::{printable, shell_word};
use crate::units::{Seconds, clock};
use crate::wind::Coverage;

/// A screen holds no more findings or notes than this; `--json` has them all.
const MOST_ROWS: usize = 12;

impl Display for State {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Ended(Ending::Completed) => "ended as planned",
            Self::Ended(Ending::Operator) => "ended by the operator",
            Self::Ended(Ending::DiskFull) => "ended by a full disk",
            Self::Ended(Ending::WriteFailed) => "ended by a failing disk",
            Self::CutShort => "cut short",
            Self::Imported => "imported",
        })
    }
}

impl Tally {
    /// `time` in the unit that suits the recorded time, so that figures side by side compare at a glance.
    pub fn spell(&self, time: Seconds) -> String {
        if self.recorded_s.0 < 60.0 {
            format!("{:.1} s", time.0)
        } else {
            format!("{:.1} min", time.0 / 60.0)
        }
    }

    /// How much is usable.
    pub fn sentence(&self) -> String {
        format!("{} of {} is usable.", self.spell(self.usable_s), self.spell(self.recorded_s))
    }
}

fn row(f: &mut Formatter<'_>, label: &str, text: impl Display) -> fmt::Result {
    writeln!(f, "{label:<9} {}", printable(&text.to_string()))
}

fn rows(f: &mut Formatter<'_>, label: &str, texts: impl IntoIterator<Item = String>) -> fmt::Result {
    let mut labels = [label].into_iter();
    texts.into_iter().try_for_each(|text| row(f, labels.next().unwrap_or(""), text))
}

fn tally(f: &mut Formatter<'_>, tally: Tally, planned: Option<Seconds>) -> fmt::Result {
    // Early in a trip the recorded time is in seconds, which do not suit a plan of hours.
    let spell = |planned: Seconds| if planned.0 < 120.0 { tally.spell(planned) } else { planned.to_string() };
    let planned = planned.map(|planned| format!(" ({} planned)", spell(planned))).unwrap_or_default();
    row(f, "Recorded", tally.spell(tally.recorded_s) + &planned)?;
    row(f, "Usable", tally.spell(tally.usable_s))?;
    row(f, "Calm", tally.spell(tally.calm_s) + " for calibration")
}

fn coverage(f: &mut Formatter<'_>, coverage: &Coverage) -> fmt::Result {
    row(f, "Coverage", coverage.summary())?;
    if coverage.grid().cells().all(|cell| coverage.seconds(cell).0 == 0.0) {
        return Ok(());
    }
    coverage.lines().iter().try_for_each(|line| writeln!(f, "{line}"))
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let folder = shell_word(&self.folder);
        match self.action {
            Action::BackUp => write!(
                f,
                "Copy the session to a second disk, and run `windrig verify COPY --against {folder}`."
            ),
            Action::Align => {
                write!(f, "Run `windrig align {folder}`: until then these figures are estimates.")
            }
            Action::Report => write!(f, "Run `windrig report {folder}` to see the trip on one page."),
        }
    }
}

impl Verdict {
    /// The verdict in one sentence.
    pub fn headline(&self) -> String {
        const MOST_TITLES: usize = 3;
        let losses = Alike::among(self.findings.iter().filter(|own| own.severity() == Severity::Loss));
        let mut titles: Vec<String> = losses.iter().take(MOST_TITLES).map(Alike::title).collect();
        titles
            .extend((losses.len() > MOST_TITLES).then(|| format!("and {} more", losses.len() - MOST_TITLES)));
        let losses = match self.state {
            _ if !titles.is_empty() => format!("Data was lost: {}", titles.join("; ")),
            State::Imported if !self.aligned => "Not aligned yet".to_owned(),
            State::Running => "Nothing was lost so far".to_owned(),
            _ => "Nothing was lost".to_owned(),
        };
        format!("{} {losses}.", self.tally.sentence())
    }

    fn finding_rows(&self) -> Vec<String> {
        let all = Alike::among(&self.findings);
        let mut rows: Vec<String> = all.iter().take(MOST_ROWS).map(Alike::to_string).collect();
        rows.extend(
            (all.len() > MOST_ROWS).then(|| format!("and {} more; --json lists them", all.len() - MOST_ROWS)),
        );
        if rows.is_empty() { vec!["none".to_owned()] } else { rows }
    }

    fn note_rows(&self) -> Vec<String> {
        let (earlier, latest) = self.notes.split_at(self.notes.len().saturating_sub(MOST_ROWS));
        let count =
            (!earlier.is_empty()).then(|| format!("{} earlier ones; --json lists them", earlier.len()));
        count
            .into_iter()
            .chain(latest.iter().map(|note| format!("at {}  {}", clock(note.time_s), note.text)))
            .collect()
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let simulated = if self.simulated { " (simulated)" } else { "" };
        row(f, "Session", format_args!("{}{simulated}: {}", self.session, self.state))?;
        rows(f, "Site", self.site.clone())?;
        rows(f, "Started", self.started_utc.map(|start| start.format("%F %H:%M UTC").to_string()))?;
        rows(f, "Corrected", self.corrected.then(|| format!("by {}", names::CORRECTIONS)))?;
        row(f, "Verdict", self.headline())?;
        tally(f, self.tally, self.planned_s)?;
        rows(f, "Disk", self.disk_left_s.map(|time| format!("room for {time}")))?;
        rows(f, "Battery", self.battery_percent.map(|percent| format!("{percent:.0} %")))?;
        let excluded: Vec<_> =
            self.excluded_s.iter().map(|(reason, time)| format!("{reason} {time}")).collect();
        rows(f, "Excluded", excluded.chunks(3).map(|some| some.join(", ")))?;
        rows(f, "Findings", self.finding_rows())?;
        rows(f, "Notes", self.note_rows())?;
        coverage(f, &self.coverage)?;
        rows(f, "Next", self.next.iter().map(Step::to_string))
    }
}

impl Display for CampaignVerdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let simulated = if self.simulated { " simulated" } else { "" };
        row(f, "Campaign", format_args!("{}{simulated} session(s)", self.sessions.len()))?;
        let line = |own: &Verdict| format!("{}, {}: {}", own.session, own.state, own.headline());
        rows(f, "Sessions", self.sessions.iter().map(line))?;
        rows(f, "Left out", self.left_out.clone())?;
        rows(
            f,
            "Findings",
            super::lines(self.findings.iter().filter(|own| own.problem == Problem::Unreadable)),
        )?;
        tally(f, self.tally, None)?;
        coverage(f, &self.coverage)
    }
}
