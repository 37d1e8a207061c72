//! TOML errors that point at the line and suggest the word that was meant.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;

const TIME_HINT: &str = "\nGive a time in quotes with its unit, such as \"30s\" or \"1h 30m\".";
/// A word that is less like a known one than this was not a slip for it.
const ALIKE: f64 = 0.75;

/// Parses a file that a user typed.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let (message, typed) = (error.message(), error.span().and_then(|span| text.get(span)).unwrap_or(""));
        let hint = if message.starts_with("unknown field") && belongs_on_top::<T>(text, typed) {
            Some(format!("\n`{typed}` is not part of a table; move it above the first heading in brackets."))
        } else if message.contains("expected a duration") {
            Some(TIME_HINT.to_owned())
        } else if message.contains("two-digit hour") || message.contains("invalid time") {
            Some("\nPut a time with colons in quotes, such as \"0:10\".".to_owned())
        } else {
            nearest_known_word(message).map(|word| format!("\nDid you mean `{word}`?"))
        };
        anyhow!("{}{}", error.to_string().trim_end(), hint.unwrap_or_default())
    })
}

/// A key that is added at the end of a file falls into its last table.
fn belongs_on_top<T: DeserializeOwned>(text: &str, key: &str) -> bool {
    let tried = toml::from_str::<T>(&format!("{key} = 0")).err();
    let is_plain = |message: &str| {
        !["unknown field", "a sequence", "struct", "a map"].iter().any(|sign| message.contains(sign))
    };
    let is_free = text.parse::<toml::Table>().is_ok_and(|top| !top.contains_key(key));
    is_free && !key.is_empty() && tried.is_none_or(|error| is_plain(error.message()))
}

/// Serde quotes the unknown word first, and then each that it knows.
fn nearest_known_word(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let typed = quoted.next()?.to_lowercase();
    let likeness = |known: &str| strsim::jaro_winkler(&typed, known);
    let shares_a_word = |known: &str| {
        known
            .split('_')
            .any(|word| typed.split(['_', '-']).any(|own| strsim::jaro_winkler(own, word) >= ALIKE))
    };
    quoted
        .filter(|known| likeness(known) >= ALIKE || shares_a_word(known))
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use crate::profile::Profile;
    use proptest::prelude::*;

    const PROFILE: &str = r#"name = "rig"
[[card]]
name = "box"
device = "Box"
channels = 4
rate_hz = 48000
[[prototype]]
name = "exposed"
role = "exposed"
card = "box"
channels = [1, 2]
mic_azimuth_deg = [0, 90]
mic_pairs = [[1, 2]]
[playback]
channels = 2
level_dbfs = -26
[sync]
every = "30s"
seed = 7
[anemometer]
driver = "nmea"
port = "/dev/ttyUSB0"
rate_hz = 4
[head]
driver = "simulated"
limits_deg = [-180, 180]
zero_deg = 0
[motion]
plan = "steps"
angles_deg = [0, 45]
dwell = "60s"
[coverage]
sector_deg = 30
speed_edges_mps = [1, 2]"#;

    const ODD_VALUES: [&str; 16] = [
        "0",
        "-1",
        "nan",
        "inf",
        "1e308",
        "65535",
        "9223372036854775807",
        "\"\"",
        "\"0s\"",
        "\"1ns\"",
        "\"500000000000y\"",
        "[]",
        "[0]",
        "[nan, nan]",
        "[[0, 65535]]",
        "{}",
    ];

    #[test]
    fn an_odd_value_is_refused_or_survives_being_stored() {
        Profile::parse(PROFILE).unwrap();
        for (key, value) in PROFILE.lines().filter_map(|line| line.split_once(" = ")) {
            for odd in ODD_VALUES {
                let text = PROFILE.replace(&format!("{key} = {value}"), &format!("{key} = {odd}"));
                if let Ok(profile) = Profile::parse(&text) {
                    assert_eq!(
                        Profile::parse(&toml::to_string(&profile).unwrap()).unwrap(),
                        profile,
                        "{key} = {odd}"
                    );
                }
            }
        }
    }

    #[test]
    fn only_a_similar_word_is_suggested() {
        let hint = |typed: &str| {
            let message = format!("unknown field `{typed}`, expected `role` or `mic_azimuth_deg`");
            super::nearest_known_word(&message).map(str::to_owned)
        };
        assert_eq!([hint("channels"), hint("gain")], [None, None]);
        assert_eq!([hint("rloe").unwrap(), hint("azimuth").unwrap()], ["role", "mic_azimuth_deg"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(1000))]
        #[test]
        fn mistyped_text_gives_a_profile_or_a_message(start in 0..PROFILE.len(), length in 0usize..9, typed in ".{0,6}") {
            let mut text = PROFILE.to_owned();
            text.replace_range(start..PROFILE.len().min(start + length), &typed);
            match Profile::parse(&text) {
                Ok(profile) => prop_assert!(!profile.prototypes.is_empty()),
                Err(error) => prop_assert!(!error.to_string().is_empty()),
            }
        }
    }
}
