//! The serial ports of this computer.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::device::platform::STABLE_PORT_NAMES;

/// A serial port.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SerialPortName {
    /// As a profile's `port` needs it.
    pub port: String,
    /// What else is known of it.
    pub description: String,
}

/// Every serial port, by its stable name where it has one.
pub fn ports() -> Vec<SerialPortName> {
    let found = serialport::available_ports().unwrap_or_default();
    name_ports(
        found.into_iter().map(|port| port.port_name.into()).collect(),
        STABLE_PORT_NAMES.map(Path::new),
    )
}

fn name_ports(mut devices: Vec<PathBuf>, stable_names: Option<&Path>) -> Vec<SerialPortName> {
    let name = |port: &Path, description| SerialPortName { port: port.display().to_string(), description };
    let mut ports = Vec::new();
    for link in stable_names.into_iter().flat_map(std::fs::read_dir).flatten().flatten() {
        if let Ok(device) = link.path().canonicalize() {
            devices.retain(|other| *other != device);
            ports.push(name(&link.path(), format!("now {}", device.display())));
        }
    }
    ports.extend(devices.iter().map(|device| name(device, "no stable name".to_owned())));
    ports.sort_by(|a, b| a.port.cmp(&b.port));
    ports
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_is_listed_once_by_its_stable_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().canonicalize().unwrap().join(name);
        std::fs::create_dir(path("by-id")).unwrap();
        std::fs::write(path("ttyUSB0"), "").unwrap();
        std::os::unix::fs::symlink("../ttyUSB0", path("by-id/usb-adapter")).unwrap();
        let ports = name_ports(vec![path("ttyUSB0"), path("ttyS0")], Some(&path("by-id")));
        let names: Vec<PathBuf> = ports.iter().map(|port| port.port.clone().into()).collect();
        assert_eq!(names, [path("by-id/usb-adapter"), path("ttyS0")]);
    }
}
