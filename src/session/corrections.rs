//! `corrections.toml`: what the user found wrong at home. Raw data is never edited.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use super::{Access, Exclusion, Reason, Session, names};
use crate::profile::{Profile, Role, parse_toml};
use crate::store::{StagedFile, text};
use crate::units::{
    Bearing, Channel, Dbfs, Mic, RelativeAngle, Seconds, Span, Speed, SpeedUnit, parse_clock,
};

/// The contents of `corrections.toml`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Corrections {
    /// The true bearing of head angle 0.
    pub zero_deg: Option<Bearing>,
    /// The unit that the sensor, or the imported table, really used.
    pub wind_unit: Option<SpeedUnit>,
    prototype: BTreeMap<String, PrototypeCorrection>,
    exclude: Vec<Stretch>,
    note: Vec<StatedNote>,
    swap: Vec<StatedSwap>,
}

/// A stretch of aligned time in which each of two prototypes was on the other's inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Swap {
    pub span: Span,
    pub prototypes: [String; 2],
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct StatedSwap {
    #[serde(deserialize_with = "seconds_or_clock")]
    start_s: Seconds,
    #[serde(default = "for_ever", deserialize_with = "seconds_or_clock")]
    end_s: Seconds,
    /// Without them, the first shielded and the first exposed one.
    prototypes: Option<[String; 2]>,
}

fn for_ever() -> Seconds {
    Seconds(f64::INFINITY)
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct PrototypeCorrection {
    role: Option<Role>,
    /// The inputs that its microphones really were on, from microphone 1.
    channels: Option<Vec<Channel>>,
    mic_azimuth_deg: Option<Vec<RelativeAngle>>,
    mic_dbfs_at_94_db: Option<Vec<Dbfs>>,
}

/// In aligned time, as an editor shows it for the aligned files.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stretch {
    #[serde(deserialize_with = "seconds_or_clock")]
    start_s: Seconds,
    #[serde(deserialize_with = "seconds_or_clock")]
    end_s: Seconds,
    prototype: Option<String>,
    mic: Option<Mic>,
    note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct StatedNote {
    #[serde(deserialize_with = "seconds_or_clock")]
    time_s: Seconds,
    text: String,
}

/// Seconds, or a time as `status` and the report show it.
fn seconds_or_clock<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Seconds, D::Error> {
    let seconds = match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(whole) => Some(Seconds(whole as f64)),
        toml::Value::Float(number) => Some(Seconds(number)),
        toml::Value::String(text) => parse_clock(&text),
        _ => None,
    };
    let expected = r#"expected seconds such as 247.5, or a time in quotes such as "4:07.5" or "1:04:07""#;
    seconds.ok_or_else(|| serde::de::Error::custom(expected))
}

/// One bracket too few or too many is easily typed, since the profile has `[[prototype]]`.
fn has_no_slips(text: &str) -> Result<()> {
    let table: toml::Table = parse_toml(text)?;
    for list in ["exclude", "note", "swap"] {
        ensure!(
            table.get(list).is_none_or(toml::Value::is_array),
            "begin each one with `[[{list}]]`, in double brackets"
        );
    }
    ensure!(
        table.get("prototype").is_none_or(toml::Value::is_table),
        "here a prototype's name goes in its heading: write `[prototype.NAME]`, and its `role` below that"
    );
    // A bearing wraps as it is read, which would hide a slip such as 2120.
    let zero = table
        .get("zero_deg")
        .and_then(|zero| zero.as_float().or(zero.as_integer().map(|whole| whole as f64)));
    ensure!(zero.is_none_or(|zero| zero.abs() <= 360.0), "`zero_deg` must be an angle from -360 to 360");
    Ok(())
}

impl Corrections {
    /// Returns them with the profile that they correct.
    pub(super) fn parse(text: &str, recorded: &Profile) -> Result<(Self, Profile)> {
        has_no_slips(text)?;
        let corrections: Self = parse_toml(text)?;
        let profile = corrections.apply(recorded)?;
        Ok((corrections, profile))
    }

    /// `text` without its notes and comments, which are no reason to align again.
    pub(super) fn without_remarks(text: &str) -> Result<String> {
        let mut table: toml::Table = parse_toml(text)?;
        table.remove("note");
        Ok(table.to_string())
    }

    fn apply(&self, recorded: &Profile) -> Result<Profile> {
        let known = |name: &str| {
            recorded.prototype(name).with_context(|| {
                let names: Vec<_> =
                    recorded.prototypes.iter().map(|prototype| prototype.name.as_str()).collect();
                format!("the session has no prototype `{name}`; it has {}", names.join(", "))
            })
        };
        self.prototype.keys().try_for_each(|name| known(name).map(drop))?;
        for Stretch { start_s, end_s, prototype, mic, .. } in &self.exclude {
            ensure!(
                start_s < end_s,
                "an [[exclude]] runs from {} to {}; `end_s` must be later",
                start_s.0,
                end_s.0
            );
            let most =
                recorded.prototypes.iter().map(|prototype| prototype.channels.len()).max().unwrap_or(0);
            let mics = prototype.as_deref().map(known).transpose()?.map_or(most, |one| one.channels.len());
            ensure!(
                mic.is_none_or(|mic| mic.index() < mics),
                "an [[exclude]] has a `mic` above {mics}, the last there is"
            );
        }
        let mut profile = recorded.clone();
        for prototype in &mut profile.prototypes {
            let Some(correction) = self.prototype.get(&prototype.name) else { continue };
            prototype.role = correction.role.unwrap_or(prototype.role);
            if let Some(channels) = &correction.channels {
                ensure!(
                    channels.len() == prototype.channels.len(),
                    "`channels` of `{}` has {} entries for {} microphones; give the channel that each really was on",
                    prototype.name,
                    channels.len(),
                    prototype.channels.len()
                );
                prototype.channels.clone_from(channels);
            }
            // When cables were swapped, the layout written for a role belongs to whichever
            // prototype really had that role.
            if let Some(meant) = recorded
                .first(prototype.role)
                .filter(|meant| meant.channels.len() == prototype.channels.len())
            {
                prototype.mic_azimuth_deg =
                    prototype.mic_azimuth_deg.take().or(meant.mic_azimuth_deg.clone());
                prototype.mic_pairs = prototype.mic_pairs.take().or(meant.mic_pairs.clone());
            }
            prototype.mic_azimuth_deg =
                correction.mic_azimuth_deg.clone().or(prototype.mic_azimuth_deg.take());
            prototype.mic_dbfs_at_94_db =
                correction.mic_dbfs_at_94_db.clone().or(prototype.mic_dbfs_at_94_db.take());
        }
        self.swap_is_whole(recorded, &profile)?;
        let swaps = self.swaps(&profile);
        ensure!(
            swaps.len() == self.swap.len()
                && (profile.prototypes.len() == 2 || self.swap.iter().all(|swap| swap.prototypes.is_some())),
            "say which two changed places in each [[swap]], as in `prototypes = [\"shielded\", \"exposed\"]`"
        );
        for (index, Swap { span, prototypes: [one, other] }) in swaps.iter().enumerate() {
            ensure!(
                span.start < span.end,
                "a [[swap]] runs from {} to {}; `end_s` must be later",
                span.start.0,
                span.end.0
            );
            ensure!(
                one != other && known(one)?.channels.len() == known(other)?.channels.len(),
                "a [[swap]] needs two different prototypes with as many microphones, which `{one}` and `{other}` are not"
            );
            ensure!(
                swaps[..index].iter().all(|earlier| earlier.span.intersect(*span).is_none()),
                "two [[swap]] stretches overlap; give the earlier one an `end_s`"
            );
        }
        profile.validate()?;
        Ok(profile)
    }

    /// A role that vanishes is most likely half of a swap, unless every role is spelled out.
    fn swap_is_whole(&self, recorded: &Profile, corrected: &Profile) -> Result<()> {
        let mut names = recorded.prototypes.iter().map(|prototype| &prototype.name);
        let unstated = names.find(|name| self.prototype.get(*name).is_none_or(|own| own.role.is_none()));
        for (role, word) in [(Role::Shielded, "shielded"), (Role::Exposed, "exposed")] {
            let vanished = recorded.first(role).is_some() && corrected.first(role).is_none();
            if let Some(name) = unstated.filter(|_| vanished) {
                bail!(
                    "this leaves no {word} prototype; for a swap, add `[prototype.{name}]` with \
                     `role = \"{word}\"`, and otherwise state every prototype's role"
                );
            }
        }
        Ok(())
    }

    /// The true speed of a reading that was stored on the belief that the sensor used `assumed`.
    pub(super) fn true_speed(&self, stored: Speed, assumed: SpeedUnit) -> Speed {
        self.wind_unit.map_or(stored, |real| real.speed(stored.0 / assumed.speed(1.0).0))
    }

    /// Whether the user has said which prototype had which role.
    pub fn states_roles(&self) -> bool {
        !self.swap.is_empty() || self.prototype.values().any(|own| own.role.is_some())
    }

    /// The swaps in mid-trip, given the corrected profile.
    pub fn swaps(&self, profile: &Profile) -> Vec<Swap> {
        let usual = || {
            Some([profile.first(Role::Shielded)?.name.clone(), profile.first(Role::Exposed)?.name.clone()])
        };
        let swap = |own: &StatedSwap| {
            Some(Swap {
                span: Span::new(own.start_s, own.end_s),
                prototypes: own.prototypes.clone().or_else(usual)?,
            })
        };
        self.swap.iter().filter_map(swap).collect()
    }

    /// The stretches to exclude, in aligned time.
    pub fn exclusions(&self) -> impl Iterator<Item = Exclusion> {
        self.exclude.iter().map(|stretch| Exclusion {
            span: Span::new(stretch.start_s, stretch.end_s),
            prototype: stretch.prototype.clone(),
            mic: stretch.mic,
            reason: Reason::Operator,
        })
    }

    /// The notes, those on excluded stretches too, each with its aligned time.
    pub fn notes(&self) -> impl Iterator<Item = (Seconds, &str)> {
        let on_stretches = self.exclude.iter().filter_map(|own| Some((own.start_s, own.note.as_deref()?)));
        on_stretches.chain(self.note.iter().map(|note| (note.time_s, note.text.as_str())))
    }
}

/// What a command can add to the corrections, in aligned time.
#[derive(Clone, Copy, Debug)]
pub enum Addition<'a> {
    Note(Seconds, &'a str),
    /// A stretch, and perhaps a note on it.
    Exclude(Span, Option<&'a str>),
}

impl Addition<'_> {
    /// Its heading and its keys. A line break within a text is that text's own.
    fn toml_lines(self) -> Vec<String> {
        let time =
            |key, time: Seconds| format!("{key} = {}", toml::Value::Float((time.0 * 1e3).round() / 1e3));
        let words = |key, text| format!("{key} = {}", toml::Value::from(text));
        match self {
            Self::Note(at, text) => vec!["[[note]]".into(), time("time_s", at), words("text", text)],
            Self::Exclude(Span { start, end }, note) => {
                let lines = ["[[exclude]]".into(), time("start_s", start), time("end_s", end)];
                lines.into_iter().chain(note.map(|text| words("note", text))).collect()
            }
        }
    }
}

impl Session {
    /// Adds to the end of `corrections.toml`, and keeps all that the user wrote there.
    pub fn add_correction(&self, addition: Addition) -> Result<()> {
        let _turn = self.turn(Access::Write)?;
        let path = self.folder.join(names::CORRECTIONS);
        let staged = StagedFile::new(&path, |_| true)?;
        let typed = if path.exists() { text::read(&path)? } else { String::new() };
        let newline = if typed.contains("\r\n") { "\r\n" } else { "\n" };
        let (kept, added) = (typed.trim_end(), addition.toml_lines().join(newline) + newline);
        let whole = if kept.is_empty() { added.clone() } else { format!("{kept}{newline}{newline}{added}") };
        Corrections::parse(&whole, &self.header.profile).with_context(|| {
            format!("{} is unchanged, since this cannot be added to it:\n{added}", path.display())
        })?;
        staged.commit_with(whole)
    }
}
