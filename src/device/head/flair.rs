//! MRMC heads through Flair: pan comes in by FreeD, and programmed sections are run by OSC.
//!
//! Flair also takes jog demands, which hold until changed. They are never sent, since a crash or a
//! lost packet would leave the head turning.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, anyhow, bail};
use rosc::{OscMessage, OscPacket, OscType};
use tokio::net::UdpSocket;
use tokio::time::{Instant, timeout};

use super::task::{ANSWER_WAIT, Declined, Driver, READ_INTERVAL};
use super::{udp, winding};
use crate::profile::{self, CableLimits, Section};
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
    server: Option<(String, u16)>,
    sections: Vec<Section>,
    tolerance_deg: f64,
    sense: f64,
    limits: Option<CableLimits>,
    /// The profile's, or else the first that is heard.
    camera: Option<u8>,
    listener: Option<UdpSocket>,
    angle: Option<HeadAngle>,
    heard_at: Option<Instant>,
}

impl Flair {
    pub fn new(settings: &profile::Head) -> Result<Self> {
        let commanded = settings.address.is_some() || !settings.sections.is_empty();
        let interface = settings.bind.unwrap_or(Ipv4Addr::LOCALHOST.into());
        Ok(Self {
            listen_at: (interface, settings.freed_port.unwrap_or(USUAL_FREED_PORT)).into(),
            server: commanded.then(|| settings.endpoint()).transpose()?,
            sections: settings.sections.clone(),
            tolerance_deg: settings.tolerance_deg(),
            sense: settings.sense(),
            limits: settings.limits(),
            camera: settings.camera_id,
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

    async fn command(&self, name: &str, args: Vec<OscType>) -> Result<()> {
        let Some((host, port)) = &self.server else {
            bail!(Declined(
                "this head is only read; stop it in Flair, or give [head] an `address`".to_owned()
            ));
        };
        let message = OscPacket::Message(OscMessage { addr: format!("/flair/command/{name}"), args });
        let packet = rosc::encoder::encode(&message)?;
        let send = async {
            let (socket, server) = udp::socket_towards(host, *port, 0).await?;
            socket.send_to(&packet, server).await
        };
        let sent = send.await.map(drop);
        sent.map_err(|error| {
            anyhow!("cannot reach Flair at {host}:{port} ({error}); check the network and `address`")
        })
    }
}

impl Driver for Flair {
    async fn read(&mut self) -> Result<Option<HeadAngle>> {
        let address = self.listen_at;
        let listener = match self.listener.take() {
            Some(listener) => listener,
            None => UdpSocket::bind(address).await.map_err(|error| {
                anyhow!("cannot listen for FreeD at {address} ({error}); correct `bind` or `freed_port`")
            })?,
        };
        let heard_at = *self.heard_at.get_or_insert_with(Instant::now);
        let pan_deg = timeout(READ_INTERVAL, self.newest_pan(&listener)).await.ok().flatten();
        self.listener = Some(listener);
        match pan_deg {
            Some(pan_deg) => {
                self.heard_at = Some(Instant::now());
                self.angle = Some(winding::follow(pan_deg * self.sense, self.angle, self.limits));
                Ok(self.angle)
            }
            None if heard_at.elapsed() < ANSWER_WAIT - READ_INTERVAL => Ok(None),
            None => bail!(
                "no FreeD arrives at {address}; send it there from Flair's Data Output, and if Flair runs on \
                 another computer, set `bind` to this one's address"
            ),
        }
    }

    async fn turn_to(&mut self, target: HeadAngle) -> Result<()> {
        // Flair would go back to the section's start, and run it again.
        if self.angle.is_some_and(|angle| (angle.0 - target.0).abs() <= self.tolerance_deg) {
            return Ok(());
        }
        let section = self.sections.iter().find(|section| section.angle_deg == target);
        let section =
            section.with_context(|| format!("no section ends at {}°; add one to `sections`", target.0))?;
        self.command("runpartsection", vec![OscType::Int(section.section.into())]).await
    }

    /// Nothing is acknowledged, so a stop is sent three times.
    async fn stop(&mut self) -> Result<()> {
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
