//! Outline ET turntables, over UDP. Moves are relative, and the table does not count turns.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep, timeout};

use super::task::{Driver, READ_INTERVAL};
use super::{udp, winding};
use crate::device::Trouble;
use crate::profile::{self, CableLimits, Endpoint, OutlineKeys, Reversed};
use crate::units::HeadAngle;

const FORWARD: u8 = 1;
const BACKWARD: u8 = 2;
const STOP: u8 = 3;
const READ_POSITION: u8 = 4;
/// Moves are multiples of this.
const STEP_DEG: f64 = 0.5;
/// Well under a turn, so that the heading tells how far a move has got, even after a silence.
const LONGEST_LEG_DEG: f64 = 300.0;
/// The maker's own software keeps packets this far apart.
const PACKET_SPACING: Duration = Duration::from_millis(10);
/// It also leaves a silent table alone for this long. One skipped reply is not yet silence, or each
/// would be a gap in the angles.
const REST: Duration = Duration::from_secs(2);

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

/// A table has room for few clients, and knows each by its port. So every run speaks from the same
/// one: that which the maker's own software uses.
fn usual_local_port(table: IpAddr) -> u16 {
    match table {
        IpAddr::V4(address) => 20_000 + ((address.to_bits() & 0xFFFF) % 10_000) as u16,
        IpAddr::V6(_) => 20_000,
    }
}

pub struct Table {
    table: Endpoint,
    position_port: u16,
    local_port: Option<u16>,
    reversed: Reversed,
    home: HeadAngle,
    limits: Option<CableLimits>,
    socket: Option<(UdpSocket, SocketAddr)>,
    angle: Option<HeadAngle>,
    /// Where to go, once the table is known to stand still.
    target: Option<HeadAngle>,
    /// Where the last move that was sent ends.
    leg_end: Option<HeadAngle>,
    /// A stop may be lost, so it is sent until the table says that it stands still.
    stopping: bool,
    skipped_reply: bool,
    resting_until: Option<Instant>,
}

impl Table {
    pub fn new(settings: &profile::Head, keys: &OutlineKeys) -> Result<Self> {
        Ok(Self {
            table: keys.endpoint()?,
            position_port: keys.position_port()?,
            local_port: keys.local_port,
            reversed: keys.reversed.unwrap_or_default(),
            home: settings.home(),
            limits: settings.limits(),
            socket: None,
            angle: None,
            target: None,
            leg_end: None,
            stopping: false,
            skipped_reply: false,
            resting_until: None,
        })
    }

    /// None if the reply was skipped, as old tables sometimes do.
    async fn ask(&mut self, opcode: u8, degrees: f64) -> Result<Option<Reply>, Trouble> {
        self.exchange(opcode, degrees).await.map_err(|error| {
            self.socket = None;
            let table = self.table.clone();
            match error.kind() {
                io::ErrorKind::AddrInUse => Trouble::TableInUse { table },
                _ => Trouble::TableUnreachable { table, cause: error.to_string() },
            }
        })
    }

    async fn exchange(&mut self, opcode: u8, degrees: f64) -> io::Result<Option<Reply>> {
        let opened = match self.socket.take() {
            Some(opened) => opened,
            None => {
                udp::socket_towards(&self.table, |table| self.local_port.unwrap_or(usual_local_port(table)))
                    .await?
            }
        };
        let (socket, table) = self.socket.insert(opened);
        let mut buffer = [0; 16];
        sleep(PACKET_SPACING).await;
        // A late reply must not be taken for this one.
        while socket.try_recv_from(&mut buffer).is_ok() {}
        let port = if opcode == READ_POSITION { self.position_port } else { self.table.port };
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
    async fn advance(&mut self, angle: HeadAngle) -> Result<(), Trouble> {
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
        let opcode = if self.reversed.apply(turn_deg) > 0.0 { FORWARD } else { BACKWARD };
        // Moves are relative, so resending one after a lost reply would turn the table twice.
        if self.ask(opcode, turn_deg.abs()).await? == Some(Reply::Refused) {
            return Err(Trouble::TableRefused);
        }
        Ok(())
    }
}

impl Driver for Table {
    async fn read(&mut self) -> Result<Option<HeadAngle>, Trouble> {
        if self.resting_until.is_some_and(|until| Instant::now() < until) {
            return Ok(None);
        }
        let Some(Reply::Position { degrees, moving }) = self.ask(READ_POSITION, 0.0).await? else {
            if !std::mem::replace(&mut self.skipped_reply, true) {
                return Ok(None);
            }
            (self.target, self.resting_until) = (None, Some(Instant::now() + REST));
            return Err(Trouble::TableSilent {
                table: Endpoint { port: self.position_port, ..self.table.clone() },
            });
        };
        self.skipped_reply = false;
        let heading_deg = self.reversed.apply(degrees);
        let expected =
            self.angle.map(|last| HeadAngle(f64::midpoint(last.0, self.leg_end.unwrap_or(last).0)));
        let angle = *self.angle.insert(match expected {
            Some(expected) => winding::nearest(heading_deg, expected),
            None => winding::first(heading_deg, self.home, self.limits),
        });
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
    async fn turn_to(&mut self, target: HeadAngle) -> Result<(), Trouble> {
        self.stop().await?;
        self.target = Some(target);
        Ok(())
    }

    async fn stop(&mut self) -> Result<(), Trouble> {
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

    #[test]
    fn the_local_port_is_that_of_the_makers_software() {
        assert_eq!(usual_local_port([192, 168, 1, 120].into()), 20_376);
        assert_eq!(usual_local_port([10, 0, 200, 1].into()), 21_201);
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
