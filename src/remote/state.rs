//! The JSON of `state` and `events`: the view, and the same in the words that the terminal uses, so
//! that the page judges and phrases nothing itself.

use serde::Serialize;
use serde_json::{Value, json};

use crate::assess::{Finding, Severity, Verdict};
use crate::record::{View, phrases};
use crate::units::{Seconds, clock};
use crate::wording::{Alike, fault_title, pressing};

/// How a trip has ended.
#[derive(Clone, Debug)]
pub struct Epilogue {
    /// As `record --json` prints it.
    verdict: Value,
    findings: Vec<Finding>,
    words: EpilogueWords,
}

#[derive(Clone, Debug, Serialize)]
struct EpilogueWords {
    title: String,
    headline: String,
    is_sound: bool,
    /// Each is a label and its value.
    figures: Vec<(&'static str, String)>,
    next: Vec<String>,
}

impl Epilogue {
    pub fn of(verdict: &Verdict) -> Self {
        let tally = verdict.tally;
        let times = [("Recorded", tally.recorded_s), ("Usable", tally.usable_s), ("Calm", tally.calm_s)];
        let words = EpilogueWords {
            title: verdict.state.to_string(),
            headline: verdict.headline(),
            is_sound: !verdict.lost_data,
            figures: times.map(|(label, time)| (label, tally.spell(time))).into(),
            next: verdict.next.iter().map(ToString::to_string).collect(),
        };
        Self { verdict: json!(verdict), findings: verdict.findings.clone(), words }
    }

    /// For a trip that left no session to judge.
    pub fn of_failure(error: &anyhow::Error, findings: &[Finding]) -> Self {
        let headline = format!("{error:#}");
        let verdict = json!({ "error": headline, "findings": findings });
        let words = EpilogueWords {
            title: "stopped".into(),
            headline,
            is_sound: false,
            figures: vec![],
            next: vec![],
        };
        Self { verdict, findings: findings.to_vec(), words }
    }
}

#[derive(Serialize)]
struct State<'a> {
    #[serde(flatten)]
    view: &'a View,
    /// How long the server has run. Unlike the trip's clock, which may be simulated, it keeps real time.
    served_s: Seconds,
    last_alarm: u32,
    verdict: Option<&'a Value>,
    words: Words<'a>,
}

#[derive(Serialize)]
struct Words<'a> {
    phase: &'static str,
    time: String,
    time_left: Option<String>,
    supplies: String,
    wind: String,
    head: String,
    burst: String,
    prompt: Option<String>,
    coverage: String,
    /// For each meter, what it reads and how full it is.
    meters: Vec<(String, f64)>,
    alarms: Vec<AlarmWords>,
    findings: Vec<(Severity, String)>,
    /// Each with its time.
    notes: Vec<(String, &'a str)>,
    verdict: Option<&'a EpilogueWords>,
}

#[derive(Serialize)]
struct AlarmWords {
    title: &'static str,
    what: String,
    remedy: Option<String>,
    active: bool,
    acknowledged: bool,
}

/// On one line.
pub(super) fn to_json(mut view: View, served_s: Seconds, epilogue: Option<&Epilogue>) -> String {
    if let Some(epilogue) = epilogue {
        view.findings.clone_from(&epilogue.findings);
    }
    let view = &view;
    let alarms = phrases::alarm_groups(view).into_iter().map(|(first, more)| {
        let phrase = phrases::alarm(view, first, more);
        AlarmWords {
            title: fault_title(first.alarm.kind),
            what: phrase.what,
            remedy: phrase.remedy,
            active: first.active,
            acknowledged: first.acknowledged,
        }
    });
    // A note such as that of too little calm matters most just before packing.
    let findings = if epilogue.is_some() { Alike::among(&view.findings) } else { pressing(&view.findings) };
    let words = Words {
        phase: phrases::phase(view),
        time: clock(view.recorded_s),
        time_left: phrases::time_left(view),
        supplies: phrases::supplies(view),
        wind: phrases::wind(view),
        head: phrases::motion(view),
        burst: phrases::burst(view),
        prompt: view.prompt_deg.map(phrases::prompt),
        coverage: view.coverage.summary(),
        meters: view.meters.iter().map(phrases::meter).collect(),
        alarms: alarms.collect(),
        findings: findings.iter().map(|alike| (alike.severity(), alike.message())).collect(),
        notes: view.notes.iter().map(|note| (clock(note.time_s), note.text.as_str())).collect(),
        verdict: epilogue.map(|epilogue| &epilogue.words),
    };
    let verdict = epilogue.map(|epilogue| &epilogue.verdict);
    serde_json::to_string(&State { view, served_s, last_alarm: view.last_alarm(), verdict, words })
        .expect("a state has only text keys")
}
