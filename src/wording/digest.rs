//! Findings as people read them: those that are alike make one line.

use std::fmt;
use std::path::Path;

use super::findings::{Entry, entry};
use crate::assess::{Finding, Problem, Severity};
use crate::store::printable;
use crate::units::{Mic, Span, clock};

/// Findings that differ only in microphone and time, or only in prototype.
pub struct Alike<'a> {
    /// The longest of them, which speaks for all.
    lead: &'a Finding,
    prototypes: Vec<&'a str>,
    mics: Vec<Option<Mic>>,
    spans: Vec<Span>,
}

impl<'a> Alike<'a> {
    pub fn one(finding: &'a Finding) -> Self {
        Self {
            lead: finding,
            prototypes: Vec::from_iter(finding.prototype.as_deref()),
            mics: vec![finding.mic],
            spans: Vec::from_iter(finding.span),
        }
    }

    /// In the order in which each first occurs.
    pub fn among(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Self> {
        let fault = |finding: &Finding| match &finding.problem {
            Problem::Spoilt { cause, .. } => cause.as_ref().map(|told| told.fault),
            _ => None,
        };
        let key = |own: &'a Finding| {
            (&own.session, &own.prototype, own.kind(), own.severity(), fault(own), own.span.is_some())
        };
        let length = |finding: &Finding| finding.span.map(Span::length);
        let mut groups: Vec<Self> = Vec::new();
        for finding in findings {
            let is_alike = |group: &&mut Self| {
                key(group.lead) == key(finding)
                    && (finding.span.is_some() || group.lead.problem == finding.problem)
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => {
                    group.mics.push(finding.mic);
                    group.spans.extend(finding.span);
                    group.lead = if length(finding) > length(group.lead) { finding } else { group.lead };
                }
                None => groups.push(Self::one(finding)),
            }
        }
        let mut merged: Vec<Self> = Vec::new();
        for mut group in groups {
            group.mics.sort();
            group.mics.dedup();
            // The prototypes on one card lose the same audio.
            let is_same = |other: &&mut Self| {
                let (own, theirs) = (group.lead, other.lead);
                (&own.session, &own.problem, &group.mics, &group.spans)
                    == (&theirs.session, &theirs.problem, &other.mics, &other.spans)
                    && own.span.is_some()
                    && own.prototype.is_some() == theirs.prototype.is_some()
            };
            match merged.iter_mut().find(is_same) {
                Some(other) => other.prototypes.append(&mut group.prototypes),
                None => merged.push(group),
            }
        }
        merged
    }

    pub fn severity(&self) -> Severity {
        self.lead.severity()
    }

    pub fn session(&self) -> Option<&str> {
        self.lead.session.as_deref()
    }

    /// Commands name the session by its folder's name alone, since pages and tables get sent around.
    fn entry(&self) -> Entry {
        entry(self.lead, Path::new(self.session().unwrap_or("SESSION")))
    }

    fn subject(&self) -> Option<String> {
        // None sorts first, and means all.
        let mics: Vec<String> = self.mics.iter().map_while(|mic| Some((*mic)?.to_string())).collect();
        let mics = (!mics.is_empty())
            .then(|| format!("microphone{} {}", if mics.len() > 1 { "s" } else { "" }, mics.join(", ")));
        let parts: Vec<String> = [self.prototypes.join(" and ")]
            .into_iter()
            .filter(|names| !names.is_empty())
            .chain(mics)
            .collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    fn time(&self) -> Option<String> {
        let (first, spans) = (
            self.spans.iter().map(|span| span.start).reduce(|a, b| if b < a { b } else { a })?,
            Span::union(self.spans.clone()),
        );
        let length = Span::covered(spans.iter().copied());
        Some(match spans.len() {
            0 => format!("at {}", clock(first)),
            1 => format!("{length} from {}", clock(first)),
            count => format!("{length} in {count} stretches from {}", clock(first)),
        })
    }

    /// A few words, such as `dead microphone (exposed microphone 2)`.
    pub fn title(&self) -> String {
        self.entry().title + &self.subject().map(|subject| format!(" ({subject})")).unwrap_or_default()
    }

    /// A few words for a place that already names the subject, such as `dead microphone, 44.0 s from 0:46`.
    pub fn brief(&self) -> String {
        self.entry().title + &self.time().map(|time| format!(", {time}")).unwrap_or_default()
    }

    /// Where and when, what happened and what to do.
    pub fn message(&self) -> String {
        let place: Vec<String> = self.subject().into_iter().chain(self.time()).collect();
        let place = if place.is_empty() { String::new() } else { place.join(", ") + ": " };
        format!("{place}{}", self.entry().phrase)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Loss => "loss",
        })
    }
}

/// For a terminal.
impl fmt::Display for Alike<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.severity(), printable(&self.message()))
    }
}

/// The losses and the warnings, which every command shows. Only `status` and the report add the notes.
pub fn pressing<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Alike<'a>> {
    Alike::among(findings.into_iter().filter(|finding| finding.severity() > Severity::Note))
}

/// One line for each of the [`pressing`] findings, with its session.
pub fn lines<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<String> {
    let line =
        |own: &Alike| own.session().map(|name| format!("{name}: ")).unwrap_or_default() + &own.message();
    pressing(findings).iter().map(|own| format!("{}: {}", own.severity(), printable(&line(own)))).collect()
}
