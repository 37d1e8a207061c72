//! Which device a profile's `device` means.

use anyhow::{Result, bail};
use serde::Serialize;

/// A device as the system lists it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SoundDevice {
    /// What a profile's `device` may be set to.
    pub id: String,
    /// What people call it.
    pub name: String,
    /// Whether it can record.
    pub input: bool,
    /// Whether it can play.
    pub output: bool,
}

/// The device with the id `wanted`, or else the only one with `wanted` in its name or id.
pub(super) fn choose<'a>(devices: &'a [SoundDevice], wanted: &str) -> Result<&'a SoundDevice> {
    let whole_id =
        |device: &&SoundDevice| device.id == wanted || device.id.strip_prefix("alsa:") == Some(wanted);
    if let Some(device) = devices.iter().find(whole_id) {
        return Ok(device);
    }
    let part = wanted.to_lowercase();
    let mut matches: Vec<_> = (devices.iter())
        .filter(|device| [&device.name, &device.id].iter().any(|text| text.to_lowercase().contains(&part)))
        .collect();
    // ALSA lists each card many times. Only `plughw` both reads packed samples and bypasses the
    // sound server, and only an id by name survives replugging.
    prefer(&mut matches, |id| id.starts_with("alsa:plughw:"));
    prefer(&mut matches, |id| {
        id.split_once("CARD=").is_none_or(|(_, card)| !card.starts_with(|first: char| first.is_ascii_digit()))
    });
    match matches[..] {
        [device] => Ok(device),
        [] => bail!(
            "no sound device matches {wanted:?}; plug it in, or set `device` to one that `windrig devices` lists"
        ),
        _ => bail!(
            "{wanted:?} matches several sound devices; set `device` to one of {}",
            matches.iter().map(|device| format!("{:?}", device.id)).collect::<Vec<_>>().join(", ")
        ),
    }
}

fn prefer(matches: &mut Vec<&SoundDevice>, is_better: impl Fn(&str) -> bool) {
    if matches.iter().any(|device| is_better(&device.id)) {
        matches.retain(|device| is_better(&device.id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(wanted: &str) -> Result<String> {
        let devices = [
            ("alsa:default", "Default"),
            ("alsa:sysdefault:CARD=Box1", "Box1, USB Audio"),
            ("alsa:hw:CARD=Box1,DEV=0", "Box1, USB Audio"),
            ("alsa:plughw:CARD=Box1,DEV=0", "Box1, USB Audio"),
            ("alsa:plughw:CARD=1,DEV=0", "Box1, USB Audio"),
            ("alsa:plughw:CARD=Box2,DEV=0", "Box2, USB Audio"),
        ]
        .map(|(id, name)| SoundDevice {
            id: id.into(),
            name: name.into(),
            input: true,
            output: true,
        });
        choose(&devices, wanted).map(|device| device.id.clone())
    }

    #[test]
    fn a_cards_name_means_its_plughw_device() {
        assert_eq!(chosen("box1").unwrap(), "alsa:plughw:CARD=Box1,DEV=0");
    }

    #[test]
    fn a_whole_id_wins_over_names_that_contain_it() {
        assert_eq!(chosen("default").unwrap(), "alsa:default");
        assert_eq!(chosen("alsa:hw:CARD=Box1,DEV=0").unwrap(), "alsa:hw:CARD=Box1,DEV=0");
    }

    #[test]
    fn a_name_that_fits_two_cards_or_none_is_refused() {
        assert!(chosen("USB").unwrap_err().to_string().contains("CARD=Box2"));
        assert!(chosen("Box3").unwrap_err().to_string().contains("windrig devices"));
    }
}
