//! The body of a POST to `command`.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::control::Command;
use crate::record::Order;
use crate::units::Seconds;

const MAX_ID_BYTES: usize = 64;

#[derive(Deserialize)]
struct Posted {
    id: Option<String>,
    /// When the operator gave it, on the clock of the state's `served_s`.
    given_s: Option<Seconds>,
    #[serde(flatten)]
    command: Map<String, Value>,
}

/// `now` is on the clock of `served_s`.
pub(super) fn parse(body: &[u8], now: Seconds) -> Result<Order> {
    let Posted { id, given_s, command: keys } = serde_json::from_slice(body)?;
    ensure!(id.as_ref().is_none_or(|id| id.len() <= MAX_ID_BYTES), "`id` has over {MAX_ID_BYTES} bytes");
    let command = Command::deserialize(&keys)?;
    // serde lets a command without fields ignore any, and `resume` with an angle must not pass for understood.
    let known = serde_json::to_value(&command)?;
    if let Some(key) = keys.keys().find(|key| known.get(key).is_none()) {
        bail!("{} takes no {key:?}", known["do"]);
    }
    Ok(Order { command, id, age: now - Seconds(given_s.unwrap_or(now).0.clamp(0.0, now.0)) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::control::REACTION;

    fn parsed(body: &str) -> Result<Order> {
        parse(body.as_bytes(), Seconds(100.0))
    }

    #[test]
    fn an_order_has_its_defaults_its_id_and_its_age() {
        assert_eq!(parsed(r#"{"do": "bad"}"#).unwrap(), Command::Bad { ago_s: REACTION }.into());
        let order = Order { command: Command::Stop, id: Some("a".into()), age: Seconds(3.0) };
        assert_eq!(parsed(r#"{"do": "stop", "id": "a", "given_s": 97}"#).unwrap(), order);
    }

    #[test]
    fn nothing_that_names_an_angle_or_a_limit_is_understood() {
        for body in [
            r#"{"do": "turn", "angle_deg": 90}"#,
            r#"{"do": "resume", "angle_deg": 90}"#,
            r#"{"do": "pause", "limits_deg": [-720, 720]}"#,
            r#"{"do": "interrupt"}"#,
            r#"{"text": "tram"}"#,
            r#"["stop"]"#,
        ] {
            assert!(parsed(body).is_err(), "{body}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]
        #[test]
        fn any_text_and_any_time_give_that_note_within_the_trip(text in ".*", given_s in -1e12..1e12) {
            let body = serde_json::json!({ "do": "note", "text": text, "given_s": given_s });
            let order = parsed(&body.to_string()).unwrap();
            prop_assert!((0.0..=100.0).contains(&order.age.0));
            prop_assert_eq!(order.command, Command::Note { text });
        }
    }
}
