//! MRMC heads through Flair: pan comes in by FreeD, and programmed sections are run by OSC.
//!
//! Flair also takes jog demands, which hold until changed. They are never sent, since a crash or a
//! lost packet would leave the head turning.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use rosc::{OscMessage, OscPacket, OscType};
use tokio::net::UdpSocket;
use tokio::time::{Instant, timeout};

use super::task::{ANSWER_WAIT, Driver, READ_INTERVAL};
use super::{udp, winding};
use crate::device::Trouble;
use crate::profile::{self, CableLimits, Endpoint, FlairKeys, Reversed, Section};
use crate::units::HeadAngle;

const USUAL_FREED_PORT: u16 = 40_000;
const FREED_BYTES: usize = 29;

/// The camera and the pan in degrees of an intact FreeD D1 packet.
fn parse_freed(packet: &[u8]) -> Option<(u8, f64)> {
    let [0xD1, camera, high, middle, low, ..] = *packet else { return None };
    let intact =
        packet.len() == FREED_BYTES && packet.iter().fold(0_u8, |sum, &byte| sum.wrapping_add(byte)) == 0x40;
    // The shift carries the sign of the 24-bit number.
    intact.then(|| (camera, f64::from(i32::from_be_bytes([high, middle, low, 0]) >> 8) / 32768.0))
}

pub struct Flair {
    listen_at: SocketAddr,
    /// Where OSC goes; none if the profile only has the head read.
    server: Option<Endpoint>,
    sections: Vec<Section>,
    tolerance_deg: f64,
    reversed: Reversed,
    home: HeadAngle,
    limits: Option<CableLimits>,
    /// The profile's, or else the first that is heard.
    camera: Option<u8>,
    listener: Option<UdpSocket>,
    angle: Option<HeadAngle>,
    heard_at: Option<Instant>,
}

impl Flair {
    pub fn new(settings: &profile::Head, keys: &FlairKeys) -> Result<Self> {
        let commanded = keys.address.is_some() || !keys.sections.is_empty();
        let interface = keys.bind.unwrap_or(Ipv4Addr::LOCALHOST.into());
        Ok(Self {
            listen_at: (interface, keys.freed_port.unwrap_or(USUAL_FREED_PORT)).into(),
            server: commanded.then(|| keys.endpoint()).transpose()?,
            sections: keys.sections.clone(),
            tolerance_deg: settings.tolerance_deg(),
            reversed: keys.reversed.unwrap_or_default(),
            home: settings.home(),
            limits: settings.limits(),
            camera: keys.camera_id,
            listener: None,
            angle: None,
            heard_at: None,
        })
    }

    /// The pan in the newest packet, waiting for one if none has come.
    async fn newest_pan(&mut self, listener: &UdpSocket) -> Option<f64> {
        let mut buffer = [0; FREED_BYTES + 1];
        let mut newest = None;
        while newest.is_none() {
            listener.readable().await.ok()?;
            while let Ok(count) = listener.try_recv(&mut buffer) {
                let packet = parse_freed(&buffer[..count]);
                let own = packet.filter(|&(camera, _)| *self.camera.get_or_insert(camera) == camera);
                newest = own.map(|(_, pan_deg)| pan_deg).or(newest);
            }
        }
        newest
    }

    async fn command(&self, name: &str, args: Vec<OscType>) -> Result<(), Trouble> {
        let server = self.server.as_ref().ok_or(Trouble::FlairOnlyRead)?;
        let message = OscPacket::Message(OscMessage { addr: format!("/flair/command/{name}"), args });
        let send = async {
            let packet = rosc::encoder::encode(&message).map_err(std::io::Error::other)?;
            let (socket, address) = udp::socket_towards(server, |_| 0).await?;
            socket.send_to(&packet, address).await.map(drop)
        };
        send.await
            .map_err(|error| Trouble::FlairUnreachable { server: server.clone(), cause: error.to_string() })
    }
}

impl Driver for Flair {
    async fn read(&mut self) -> Result<Option<HeadAngle>, Trouble> {
        let address = self.listen_at;
        let listener = match self.listener.take() {
            Some(listener) => listener,
            None => UdpSocket::bind(address)
                .await
                .map_err(|error| Trouble::CannotListen { address, cause: error.to_string() })?,
        };
        let heard_at = *self.heard_at.get_or_insert_with(Instant::now);
        let pan_deg = timeout(READ_INTERVAL, self.newest_pan(&listener)).await.ok().flatten();
        self.listener = Some(listener);
        match pan_deg {
            Some(pan_deg) => {
                self.heard_at = Some(Instant::now());
                let heading_deg = self.reversed.apply(pan_deg);
                self.angle = Some(match self.angle {
                    Some(before) => winding::nearest(heading_deg, before),
                    None => winding::first(heading_deg, self.home, self.limits),
                });
                Ok(self.angle)
            }
            None if heard_at.elapsed() < ANSWER_WAIT - READ_INTERVAL => Ok(None),
            None => Err(Trouble::NoFreeD { address }),
        }
    }

    async fn turn_to(&mut self, target: HeadAngle) -> Result<(), Trouble> {
        // Flair would go back to the section's start, and run it again.
        if self.angle.is_some_and(|angle| (angle.0 - target.0).abs() <= self.tolerance_deg) {
            return Ok(());
        }
        let section = self.sections.iter().find(|section| section.angle_deg == target);
        let section = section.ok_or(Trouble::NoSection { target })?;
        self.command("runpartsection", vec![OscType::Int(section.section.into())]).await
    }

    /// Nothing is acknowledged, so a stop is sent three times.
    async fn stop(&mut self) -> Result<(), Trouble> {
        for _ in 0..3 {
            self.command("stop", Vec::new()).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn packet(pan_high: u8, checksum: u8) -> Vec<u8> {
        [&[0xD1, 1, pan_high][..], &[0; 25], &[checksum]].concat()
    }

    #[test]
    fn pan_is_signed() {
        assert_eq!(parse_freed(&packet(0x2D, 0x41)), Some((1, 90.0)));
        assert_eq!(parse_freed(&packet(0xD3, 0x9B)), Some((1, -90.0)));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]

        #[test]
        fn a_damaged_or_short_packet_gives_no_pan(index in 0..FREED_BYTES, flip in 1..=255_u8) {
            let mut packet = packet(0x2D, 0x41);
            prop_assert_eq!(parse_freed(&packet[..index]), None);
            packet[index] ^= flip;
            prop_assert_eq!(parse_freed(&packet), None);
        }
    }
}
