//! A session's mask and readings on one clock, and the time that they leave usable.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::mask::logs;
use super::{Finding, Problem};
use crate::audio::SoundReader;
use crate::profile::{Prototype, Role};
use crate::progress::Silent;
use crate::session::absent_audio;
use crate::session::{Aligned, Event, Exclusion, FaultKind, Origin, Reason, Session, names};
use crate::stimulus::{BURST_LENGTH, BurstNumber};
use crate::units::{HeadAngle, HostTime, Mic, SampleRate, Seconds, Span};
use crate::wind::{Blend, CALM, Coverage, Series, Wind};

/// A session in aligned time: exactly if it has been aligned, and otherwise as its logs tell it.
pub struct Timeline<'a> {
    pub session: &'a Session,
    /// What `align` found, if that is up to date.
    pub aligned: Option<Aligned>,
    /// From 0 to the end.
    pub span: Span,
    /// The mask, in order of time.
    pub mask: Vec<Exclusion>,
    pub wind: Series<Seconds, Wind>,
    /// None if the rig cannot turn.
    pub head: Option<Series<Seconds, HeadAngle>>,
    /// The findings that only the audio shows, or that it could not be aligned.
    pub(super) heard: Vec<Finding>,
    /// The host time of aligned time 0, by the journal.
    origin: HostTime,
}

impl<'a> Timeline<'a> {
    /// From the aligned folder if that is up to date, and otherwise from the logs.
    pub fn of(session: &'a Session) -> Result<Self> {
        session
            .current_alignment()
            .map_or_else(|| Self::logged(session), |aligned| Self::aligned(session, aligned))
    }

    /// As `align` found it.
    pub(super) fn aligned(session: &'a Session, aligned: Aligned) -> Result<Self> {
        Ok(Self {
            heard: read_heard(&aligned.folder)?,
            session,
            span: aligned.alignment.span(),
            mask: aligned.exclusions.clone(),
            wind: aligned.wind.clone(),
            head: session.has_head().then(|| aligned.head.clone()),
            origin: first_burst(session).unwrap_or_default(),
            aligned: Some(aligned),
        })
    }

    /// For a session that should have been aligned, and could not be.
    pub fn not_aligned(session: &'a Session) -> Result<Self> {
        Ok(Self { heard: vec![Finding::new(Problem::NotAligned)], ..Self::logged(session)? })
    }

    /// From the journal, the logs and the user's corrections.
    fn logged(session: &'a Session) -> Result<Self> {
        let logged = logged_span(session)?;
        let origin = first_burst(session).unwrap_or(logged.start);
        let span = Span::new(Seconds(0.0), Seconds((logged.end - origin).0.max(0.0)));
        let from_logs = logs::within(session, logged).into_iter().map(|exclusion| {
            let Exclusion { span, prototype, mic, reason } = exclusion;
            Exclusion { span: span.map(|time| time - origin), prototype, mic, reason }
        });
        let mut timeline = Self {
            session,
            aligned: None,
            span,
            mask: Vec::new(),
            heard: Vec::new(),
            wind: counted_from(origin, &session.wind),
            head: session.has_head().then(|| counted_from(origin, &session.head)),
            origin,
        };
        let outages = timeline.lost_on_cards(timeline.outages().into_iter().chain(timeline.absent()));
        let mask = from_logs.chain(session.corrections.exclusions()).chain(implied(session, origin, span));
        timeline.mask = Exclusion::tidy(mask.chain(outages), span);
        Ok(timeline)
    }

    /// All that was spoilt before the trip was over, in order of time. A loss that closed the trip
    /// lies past the end of the mask. What the findings in `heard` tell of is not repeated.
    pub(super) fn damage(&self) -> Vec<Exclusion> {
        // The journal's times are good to well within this.
        const SLACK: Seconds = Seconds(1.0);
        let session = self.session;
        let last_gaps = session.journal.iter().filter_map(|entry| match &entry.event {
            Event::Gap(gap) => {
                let start = self.time_of(entry.host_s);
                let span = Span::new(start, start + session.duration_of(gap));
                (span.end > self.span.end + SLACK).then_some((gap.card.as_str(), span))
            }
            _ => None,
        });
        let beyond = self.lost_on_cards(self.outages().into_iter().chain(last_gaps));
        let played = session.journal.iter().find_map(|entry| match entry.event {
            Event::BurstPlayed { number: BurstNumber::CLOSING, .. } => {
                Some(self.time_of(entry.host_s) + BURST_LENGTH)
            }
            _ => None,
        });
        let end = self.aligned.as_ref().and_then(|aligned| aligned.alignment.trip_end()).or(played);
        // A file's times are rounded outwards, which must not carry a stretch back into the trip.
        let is_in_trip = |own: &&Exclusion| end.is_none_or(|end| own.span.start + Seconds(1e-3) < end);
        let without_audio = session.without_audio();
        let is_news = |own: &&Exclusion| {
            own.reason != Reason::ResponseChanged
                && without_audio.iter().all(|absent| own.prototype.as_ref() != Some(&absent.name))
        };
        let spoilt =
            self.mask.iter().filter(|own| own.reason.is_a_fault()).filter(is_in_trip).filter(is_news);
        Exclusion::tidy(spoilt.cloned().chain(beyond), Span::new(Seconds(0.0), Seconds(f64::INFINITY)))
    }

    fn lost_on_cards(&self, losses: impl Iterator<Item = (&'a str, Span)>) -> Vec<Exclusion> {
        let lost = |(card, span)| {
            let prototypes = self.session.profile.prototypes_on(card);
            prototypes.map(move |own| Exclusion {
                prototype: Some(own.name.clone()),
                ..Exclusion::new(span, Reason::LostAudio)
            })
        };
        losses.flat_map(lost).collect()
    }

    /// The cards that are away as the logs end, each with the time since it went. The journal has
    /// a gap for that only once the card is back, or the trip is closed.
    fn outages(&self) -> Vec<(&'a str, Span)> {
        let mut away = BTreeMap::new();
        for entry in &self.session.journal {
            match &entry.event {
                Event::Fault { kind: FaultKind::CardLost, device: Some(card), .. } => {
                    away.entry(card.as_str()).or_insert(entry.host_s);
                }
                Event::Gap(gap) => _ = away.remove(gap.card.as_str()),
                Event::Recovered { kind: FaultKind::CardLost, device: Some(card), .. } => {
                    _ = away.remove(card.as_str())
                }
                _ => {}
            }
        }
        let end = last_logged(self.session);
        away.into_iter()
            .map(|(card, since)| (card, Span::new(since, end).map(|time| self.time_of(time))))
            .collect()
    }

    /// The stretches that each card delivered, and that its raw files lack.
    fn absent(&self) -> Vec<(&'a str, Span)> {
        let absent = absent_audio(self.session).into_iter();
        absent.map(|(card, span)| (card, span.map(|time| self.time_of(time)))).collect()
    }

    /// The aligned time of an entry in the journal.
    pub fn time_of(&self, host: HostTime) -> Seconds {
        let exact = self.aligned.as_ref().and_then(|aligned| aligned.alignment.time_of(host));
        exact.unwrap_or(host - self.origin)
    }

    /// The prototypes that are compared: the first exposed one, then the first shielded one.
    pub fn compared(&self) -> Vec<&'a Prototype> {
        [Role::Exposed, Role::Shielded]
            .into_iter()
            .filter_map(|role| self.session.profile.first(role))
            .collect()
    }

    /// Where `mic` is clear, on all of `prototypes`, of each reason that `counts`.
    pub fn clear(&self, prototypes: &[&Prototype], mic: Mic, counts: impl Fn(Reason) -> bool) -> Vec<Span> {
        let applies = |exclusion: &&Exclusion| {
            counts(exclusion.reason) && prototypes.iter().any(|one| exclusion.applies_to(&one.name, mic))
        };
        self.span.without(self.mask.iter().filter(applies).map(|exclusion| exclusion.span))
    }

    /// One dead microphone does not spoil the others.
    fn any_clear(&self, counts: impl Fn(Reason) -> bool) -> Vec<Span> {
        let compared = self.compared();
        let pairs = compared.iter().map(|prototype| prototype.channels.len()).min().unwrap_or(0);
        Span::union((0..pairs).flat_map(|index| self.clear(&compared, Mic::from_index(index), &counts)))
    }

    /// Where at least one pair of microphones can be labelled.
    pub fn usable(&self) -> Vec<Span> {
        self.any_clear(Reason::spoils_audio)
    }

    /// The usable time in which the wind and the head's angle are known too.
    pub fn measured(&self) -> Vec<Span> {
        self.any_clear(|_| true)
    }

    /// The measured time that is calm enough for calibration.
    pub fn calm(&self) -> Vec<Span> {
        Span::difference(&self.measured(), self.span.without(self.wind.slower_than(CALM)))
    }

    /// Adds the measured time to the cells of `coverage`.
    pub fn add_to(&self, coverage: &mut Coverage) {
        coverage.add_readings(&self.wind, self.head.as_ref(), self.session.zero(), &self.measured());
    }

    /// How long each reason applies to any microphone. Reasons may overlap.
    pub fn excluded(&self) -> BTreeMap<Reason, Seconds> {
        let mut spans: BTreeMap<Reason, Vec<Span>> = BTreeMap::new();
        for exclusion in &self.mask {
            spans.entry(exclusion.reason).or_default().push(exclusion.span);
        }
        spans.into_iter().map(|(reason, spans)| (reason, Span::covered(spans))).collect()
    }
}

/// A finding in the aligned folder: its prototype, microphone, span and problem.
type Heard = (Option<String>, Option<Mic>, Option<Span>, Problem);

pub(super) fn write_heard(folder: &Path, findings: &[Finding]) -> Result<()> {
    let heard: Vec<_> =
        findings.iter().map(|own| (&own.prototype, own.mic, own.span, &own.problem)).collect();
    Ok(std::fs::write(folder.join(names::HEARD), serde_json::to_string_pretty(&heard)? + "\n")?)
}

fn read_heard(folder: &Path) -> Result<Vec<Finding>> {
    let path = folder.join(names::HEARD);
    let heard: Vec<Heard> = serde_json::from_str(&crate::store::text::read(&path)?)
        .with_context(|| format!("cannot read {}; run `windrig align` again", path.display()))?;
    Ok(heard
        .into_iter()
        .map(|(prototype, mic, span, problem)| Finding { session: None, prototype, mic, span, problem })
        .collect())
}

fn counted_from<V: Blend>(origin: HostTime, series: &Series<HostTime, V>) -> Series<Seconds, V> {
    Series::new(series.readings().iter().map(|&(time, value)| (time - origin, value)).collect())
}

fn last_logged(session: &Session) -> HostTime {
    let times = session.journal.iter().map(|entry| entry.host_s);
    let times = times.chain(session.wind.readings().last().map(|reading| reading.0));
    HostTime(times.map(|time| time.0).fold(0.0, f64::max))
}

fn logged_span(session: &Session) -> Result<Span<HostTime>> {
    if let Some(span) = session.recorded_span() {
        return Ok(span);
    }
    if session.header.origin == Origin::Recorded {
        // No card has delivered, or every prototype records by itself.
        let start = session.journal.first().map(|entry| entry.host_s).unwrap_or_default();
        return Ok(Span::new(start, last_logged(session)));
    }
    let mut end = HostTime(0.0);
    for part in session.recordings().first().iter().flat_map(|reference| &reference.parts) {
        // A file that cannot be opened is a finding of its own.
        let Ok(mut file) = SoundReader::open(&part.path) else { break };
        let frames = file.expected_frames().map_or_else(|| file.measure(&Silent), Ok)?;
        end = end + file.format().rate.seconds(frames);
    }
    Ok(Span::new(HostTime(0.0), end))
}

/// When burst 0 arrived, or would have, going by the first that was heard, or else played.
fn first_burst(session: &Session) -> Option<HostTime> {
    let schedule = session.schedule()?;
    let estimate = |heard: bool| {
        session.journal.iter().find_map(|entry| {
            let number = match entry.event {
                Event::BurstHeard { number, frame: Some(_), .. } if heard => number,
                Event::BurstPlayed { number, .. } if !heard => number,
                _ => return None,
            };
            Some(entry.host_s - SampleRate::STANDARD.seconds(schedule.start(number)?))
        })
    };
    estimate(true).or_else(|| estimate(false))
}

/// What the journal does not spell out: the bursts of a stimulus that something else played, and
/// the silence after the closing burst.
fn implied(session: &Session, origin: HostTime, span: Span) -> Vec<Exclusion> {
    let Some(schedule) = session.schedule() else { return Vec::new() };
    let played: Vec<_> = (session.journal.iter())
        .filter_map(|entry| match entry.event {
            Event::BurstPlayed { number, .. } => Some((number, entry.host_s - origin)),
            _ => None,
        })
        .collect();
    match played.last() {
        Some(&(BurstNumber::CLOSING, start)) => {
            vec![Exclusion::new(Span::new(start + BURST_LENGTH, span.end), Reason::NoStimulus)]
        }
        Some(_) => Vec::new(),
        None => (0..)
            .map_while(|number| schedule.start(BurstNumber(number)))
            .map(|start| SampleRate::STANDARD.seconds(start))
            .take_while(|&start| start < span.end)
            .map(|start| Exclusion::new(Span::new(start, start + BURST_LENGTH), Reason::SyncBurst))
            .collect(),
    }
}
