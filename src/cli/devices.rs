//! `windrig devices`.

use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::console::{Console, Outcome};
use windrig::device::{serial, sound};
use windrig::store::printable;

/// ALSA lists these as devices, but they only convert sound on its way to one, or discard it.
const NOT_DEVICES: [&str; 7] = ["null", "lavrate", "samplerate", "speexrate", "speex", "upmix", "vdownmix"];

/// List sound cards and serial ports, spelled as a profile needs them
#[derive(Debug, clap::Args)]
pub struct Arguments {}

/// Runs the command.
pub fn run(_: Arguments, console: Console) -> Result<Outcome> {
    let (mut sound, serial) = (sound::devices()?, serial::ports());
    sound.retain(|device| !NOT_DEVICES.contains(&device.id.trim_start_matches("alsa:")));
    sound.sort_by_key(|device| !device.id.starts_with("alsa:plughw:"));
    let cards = |suits: fn(&sound::SoundDevice) -> bool| {
        sound.iter().filter(|device| suits(device)).map(|device| (&*device.id, &*device.name)).collect()
    };
    let ports = serial.iter().map(|port| (&*port.port, &*port.description)).collect();
    let is_alsa = sound.iter().any(|device| device.id.starts_with("alsa:"));
    let inputs = if is_alsa { "Inputs, for [[card]] (prefer a `plughw` id)" } else { "Inputs, for [[card]]" };
    let text = [
        section(inputs, "device", cards(|device| device.input))?,
        section("Outputs, for [playback]", "device", cards(|device| device.output))?,
        section("Serial ports, for [anemometer] and [gnss]", "port", ports)?,
    ];
    console.result(&json!({ "sound": sound, "serial": serial }), text.join("\n"))?;
    Ok(Outcome::Complete)
}

/// Lines that can be pasted into a profile.
fn section(title: &str, key: &str, devices: Vec<(&str, &str)>) -> Result<String> {
    let mut text = format!("{title}:\n");
    let settings: Vec<_> =
        devices.iter().map(|device| format!("{key} = {}", toml::Value::from(device.0))).collect();
    let width = settings.iter().map(String::len).max().unwrap_or(0);
    for (setting, (_, name)) in settings.iter().zip(&devices) {
        writeln!(text, "  {setting:<width$}  # {}", printable(name))?;
    }
    if devices.is_empty() {
        text.push_str("  none found; plug one in, or try the profile `simulated`\n");
    }
    Ok(text)
}
