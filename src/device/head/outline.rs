//! Outline ET turntables, over UDP. Moves are relative, and the table does not count turns.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep, timeout};

use super::task::{ANSWER_WAIT, Driver, READ_INTERVAL};
use super::{udp, winding};
use crate::profile::{self, CableLimits};
use crate::units::HeadAngle;

const FORWARD: u8 = 1;
const BACKWARD: u8 = 2;
const STOP: u8 = 3;
const READ_POSITION: u8 = 4;
const USUAL_POSITION_PORT: u16 = 6668;
/// Moves are multiples of this.
const STEP_DEG: f64 = 0.5;
/// Well under a turn, so that the heading tells how far a move has got, even after a silence.
const LONGEST_LEG_DEG: f64 = 300.0;
/// The maker's own software keeps packets this far apart.
const PACKET_SPACING: Duration = Duration::from_millis(10);

#[derive(Debug, PartialEq)]
enum Reply {
    Received,
    Refused,
    Position { degrees: f64, moving: bool },
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum ^ byte)
}

fn encode(opcode: u8, degrees: f64) -> [u8; 4] {
    let [high, low] = ((degrees * 10.0).round() as u16).to_be_bytes();
    [opcode, high, low, checksum(&[opcode, high, low])]
}

fn parse(packet: &[u8]) -> Option<Reply> {
    match *packet {
        [0x33, 0] => Some(Reply::Received),
        [0x66 | 0x77, 0] => Some(Reply::Refused),
        [state @ (4 | 5), a, b, c, d, _direction, _] if checksum(packet) == 0 => {
            let tenths = u32::from_be_bytes([a, b, c, d]);
            (tenths < 3600).then(|| Reply::Position { degrees: f64::from(tenths) / 10.0, moving: state == 4 })
        }
        _ => None,
    }
}

pub struct Table {
    host: String,
    command_port: u16,
    position_port: u16,
    local_port: u16,
    sense: f64,
    limits: Option<CableLimits>,
    socket: Option<(UdpSocket, SocketAddr)>,
    angle: Option<HeadAngle>,
    /// Where to go, once the table is known to stand still.
    target: Option<HeadAngle>,
    /// Where the last move that was sent ends.
    leg_end: Option<HeadAngle>,
    /// A stop may be lost, so it is sent until the table says that it stands still.
    stopping: bool,
    heard_at: Option<Instant>,
}

impl Table {
    pub fn new(settings: &profile::Head) -> Result<Self> {
        let (host, command_port) = settings.endpoint()?;
        Ok(Self {
            host,
            command_port,
            position_port: settings.position_port.unwrap_or(USUAL_POSITION_PORT),
            local_port: settings.local_port.unwrap_or(0),
            sense: settings.sense(),
            limits: settings.limits(),
            socket: None,
            angle: None,
            target: None,
            leg_end: None,
            stopping: false,
            heard_at: None,
        })
    }

    /// None if the reply was skipped, as old tables sometimes do.
    async fn ask(&mut self, opcode: u8, degrees: f64) -> Result<Option<Reply>> {
        self.exchange(opcode, degrees).await.map_err(|error| {
            self.socket = None;
            anyhow!(
                "cannot reach the turntable at {} ({error}); check the network, `address` and `local_port`",
                self.host
            )
        })
    }

    async fn exchange(&mut self, opcode: u8, degrees: f64) -> io::Result<Option<Reply>> {
        let opened = match self.socket.take() {
            Some(opened) => opened,
            None => udp::socket_towards(&self.host, self.command_port, self.local_port).await?,
        };
        let (socket, table) = self.socket.insert(opened);
        let mut buffer = [0; 16];
        sleep(PACKET_SPACING).await;
        // A late reply must not be taken for this one.
        while socket.try_recv_from(&mut buffer).is_ok() {}
        let port = if opcode == READ_POSITION { self.position_port } else { self.command_port };
        socket.send_to(&encode(opcode, degrees), (table.ip(), port)).await?;
        let reply = async {
            loop {
                let (count, sender) = socket.recv_from(&mut buffer).await?;
                let reply = parse(&buffer[..count]).filter(|_| sender.ip() == table.ip());
                if reply
                    .as_ref()
                    .is_some_and(|reply| matches!(reply, Reply::Position { .. }) == (opcode == READ_POSITION))
                {
                    return Ok(reply);
                }
            }
        };
        timeout(READ_INTERVAL, reply).await.unwrap_or(Ok(None))
    }

    /// Sends the next move towards the target, from rest at `angle`.
    async fn advance(&mut self, angle: HeadAngle) -> Result<()> {
        let between_legs = self.leg_end.is_none_or(|end| (end.0 - angle.0).abs() <= STEP_DEG);
        let Some(target) = self.target.take_if(|_| between_legs) else { return Ok(()) };
        let mut turn_deg = ((target.0 - angle.0) / STEP_DEG).round() * STEP_DEG;
        if self.limits.is_some_and(|limits| limits.excess_deg(HeadAngle(angle.0 + turn_deg)) > 1e-6) {
            turn_deg = ((target.0 - angle.0) / STEP_DEG).trunc() * STEP_DEG;
        }
        if turn_deg.abs() > LONGEST_LEG_DEG {
            (turn_deg, self.target) = (LONGEST_LEG_DEG.copysign(turn_deg), Some(target));
        }
        if turn_deg == 0.0 {
            return Ok(());
        }
        self.leg_end = Some(HeadAngle(angle.0 + turn_deg));
        let opcode = if turn_deg * self.sense > 0.0 { FORWARD } else { BACKWARD };
        // Moves are relative, so resending one after a lost reply would turn the table twice.
        if self.ask(opcode, turn_deg.abs()).await? == Some(Reply::Refused) {
            bail!(
                "the turntable refused a move; close any other program that uses it, and switch it off and on"
            );
        }
        Ok(())
    }
}

impl Driver for Table {
    async fn read(&mut self) -> Result<Option<HeadAngle>> {
        let heard_at = *self.heard_at.get_or_insert_with(Instant::now);
        let Some(Reply::Position { degrees, moving }) = self.ask(READ_POSITION, 0.0).await? else {
            if heard_at.elapsed() < ANSWER_WAIT - READ_INTERVAL {
                return Ok(None);
            }
            self.target = None;
            bail!(
                "the turntable at {} does not answer on port {}; check its power, `address`, `position_port` \
                 and `local_port`",
                self.host,
                self.position_port
            );
        };
        self.heard_at = Some(Instant::now());
        let expected =
            self.angle.map(|last| HeadAngle(f64::midpoint(last.0, self.leg_end.unwrap_or(last).0)));
        let angle = *self.angle.insert(winding::follow(degrees * self.sense, expected, self.limits));
        if !moving {
            if std::mem::take(&mut self.stopping) {
                self.leg_end = None;
            }
            self.advance(angle).await?;
        } else if self.stopping {
            self.ask(STOP, 0.0).await?;
        }
        Ok(Some(angle))
    }

    /// The move itself is sent by [`Self::read`], since its length depends on where the table stops.
    async fn turn_to(&mut self, target: HeadAngle) -> Result<()> {
        self.stop().await?;
        self.target = Some(target);
        Ok(())
    }

    async fn stop(&mut self) -> Result<()> {
        (self.target, self.stopping) = (None, true);
        if self.ask(STOP, 0.0).await?.is_none() {
            self.ask(STOP, 0.0).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn packets_are_those_of_the_makers_software() {
        assert_eq!(encode(FORWARD, 90.0), [0x01, 0x03, 0x84, 0x86]);
        assert_eq!(encode(BACKWARD, 360.0), [0x02, 0x0E, 0x10, 0x1C]);
        assert_eq!(encode(STOP, 0.0), [3, 0, 0, 3]);
        assert_eq!(
            parse(&[5, 0, 0, 0x04, 0xD2, 1, 0xD2]),
            Some(Reply::Position { degrees: 123.4, moving: false })
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]

        #[test]
        fn a_damaged_or_short_position_is_no_position(tenths in 0..3600_u16, index in 0..7_usize, flip in 1..=255_u8) {
            let [high, low] = tenths.to_be_bytes();
            let mut packet = [5, 0, 0, high, low, 1, 4 ^ high ^ low];
            prop_assert!(parse(&packet).is_some());
            prop_assert_eq!(parse(&packet[..index]), None);
            packet[index] ^= flip;
            prop_assert_eq!(parse(&packet), None);
        }
    }
}
