//! Hamlib's rotator server, in its extended protocol, whose replies all end with an `RPRT` line.

use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::task::{ANSWER_WAIT, Driver};
use super::winding;
use crate::device::Trouble;
use crate::device::serial::{Lines, decimal};
use crate::profile::{self, CableLimits, Endpoint, Reversed, RotctldKeys};
use crate::units::HeadAngle;

/// Hamlib takes up to 2.8 s to give up on a silent controller. A client that hangs up sooner never
/// learns why, and leaves a thread behind in the server each time.
const REPLY_WAIT: Duration = Duration::from_secs(6);
/// Some controllers take the shorter way round. For a move of less than half a turn, that is the
/// way that stays within the limits.
const LONGEST_LEG_DEG: f64 = 170.0;
/// The next leg is sent this far before the end of the last, so that the head need not stop.
const LEG_OVERLAP_DEG: f64 = 45.0;
/// The back ends known to go where a negative azimuth says: the dummy and SPID's. Those for GS-232
/// offer -180 too, but add 360, which sends the head the long way round.
const SIGNED_MODELS: [f64; 4] = [1.0, 901.0, 902.0, 903.0];
/// More than any reply has.
const MAX_NUMBERS: usize = 16;

// Hamlib's error codes, negated as it sends them.
const TIMED_OUT: i32 = -5;
const INPUT_OUTPUT: i32 = -6;
const NOT_AVAILABLE: i32 = -11;

pub struct Rotctld {
    server: Endpoint,
    limits: Option<CableLimits>,
    reversed: Reversed,
    connection: Option<TcpStream>,
    /// Asked for on each connection, since the server may have been started with another model.
    abilities: Option<Abilities>,
    angle: Option<HeadAngle>,
    /// Sent back with each move, so that a rotator with two axes only pans.
    elevation_deg: Option<f64>,
    /// Where the leg that was sent ends, and the target that lies beyond it.
    journey: Option<(HeadAngle, HeadAngle)>,
    has_moved: bool,
}

/// What the server can safely be asked for.
#[derive(Clone, Debug, PartialEq)]
struct Abilities {
    azimuths_deg: RangeInclusive<f64>,
    elevations_deg: RangeInclusive<f64>,
    south_zero: bool,
}

impl Abilities {
    /// From the numbers of `\dump_state`, which only newer servers label.
    fn of(state: &[f64]) -> Self {
        let [_version, model, least, most, lowest, highest, ref rest @ ..] = *state else {
            return Self { azimuths_deg: 0.0..=360.0, elevations_deg: 0.0..=90.0, south_zero: false };
        };
        // A server with a negative offset offers less than -180, and wraps that much above 0.
        let seam = (-180.0 - least).max(0.0);
        Self {
            azimuths_deg: if SIGNED_MODELS.contains(&model) { least } else { least.max(seam) }..=most,
            elevations_deg: lowest..=highest,
            south_zero: rest.first() == Some(&1.0),
        }
    }
}

#[derive(Default)]
struct Reply {
    /// The last word of each line that ends in a number.
    numbers: Vec<f64>,
    /// It ends the reply.
    code: Option<i32>,
}

impl Reply {
    fn take_line(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        if let Some(code) = line.strip_prefix("RPRT ") {
            self.code = code.trim().parse().ok();
        } else if self.numbers.len() < MAX_NUMBERS {
            self.numbers.extend(line.rsplit([' ', '=']).next().and_then(decimal));
        }
    }
}

impl Rotctld {
    pub fn new(settings: &profile::Head, keys: &RotctldKeys) -> Result<Self> {
        Ok(Self {
            server: keys.endpoint()?,
            limits: settings.limits(),
            reversed: keys.reversed.unwrap_or_default(),
            connection: None,
            abilities: None,
            angle: None,
            elevation_deg: None,
            journey: None,
            has_moved: false,
        })
    }

    async fn ask(&mut self, command: &str) -> Result<Vec<f64>, Trouble> {
        let server = self.server.clone();
        let answer = timeout(REPLY_WAIT, self.exchange(command)).await;
        self.abilities.take_if(|_| self.connection.is_none());
        let trouble = match answer {
            Ok(Ok(Reply { numbers, code })) => match code.unwrap_or_default() {
                0 => return Ok(numbers),
                TIMED_OUT => Trouble::ControllerSilent,
                INPUT_OUTPUT => Trouble::ControllerUnplugged,
                code => Trouble::OrderDeclined { code },
            },
            Ok(Err(error)) => Trouble::ServerUnreachable { server, cause: error.to_string() },
            Err(_) => Trouble::ServerHung { server },
        };
        self.journey = None;
        Err(trouble)
    }

    /// The connection is kept only after a whole reply, so that a late one is never taken for the next.
    async fn exchange(&mut self, command: &str) -> io::Result<Reply> {
        let Endpoint { host, port } = &self.server;
        let mut stream = match self.connection.take() {
            Some(stream) => stream,
            None => timeout(ANSWER_WAIT, TcpStream::connect((host.as_str(), *port))).await??,
        };
        stream.write_all(format!("+{command}\n").as_bytes()).await?;
        let (mut lines, mut reply, mut buffer) = (Lines::default(), Reply::default(), [0; 256]);
        while reply.code.is_none() {
            match stream.read(&mut buffer).await? {
                0 => return Err(io::ErrorKind::ConnectionReset.into()),
                count => lines.push(&buffer[..count]).iter().for_each(|line| reply.take_line(line)),
            }
        }
        self.connection = Some(stream);
        Ok(reply)
    }

    async fn abilities(&mut self) -> Result<Abilities, Trouble> {
        if let Some(abilities) = &self.abilities {
            return Ok(abilities.clone());
        }
        let state = match self.ask("\\dump_state").await {
            Err(Trouble::OrderDeclined { .. }) => Vec::new(),
            state => state?,
        };
        Ok(self.abilities.insert(Abilities::of(&state)).clone())
    }

    async fn read_angle(&mut self) -> Result<HeadAngle, Trouble> {
        self.abilities().await?;
        let position = self.ask("p").await.map_err(|trouble| match trouble {
            Trouble::OrderDeclined { code: NOT_AVAILABLE } => Trouble::CannotTellAngle,
            other => other,
        })?;
        let [azimuth_deg, elevation_deg] = position[..] else {
            return Err(Trouble::NotARotator { server: self.server.clone() });
        };
        self.elevation_deg.get_or_insert(elevation_deg);
        let angle = HeadAngle(self.reversed.apply(azimuth_deg));
        // Some rotators, sent to 350, call it -10. Until one is sent anywhere its word is taken, so
        // that a head left beyond the limits is noticed.
        let is_alias = self.has_moved && azimuth_deg < 0.0;
        Ok(*self.angle.insert(if is_alias { winding::within(angle, self.limits) } else { angle }))
    }

    async fn send_leg(&mut self, from: HeadAngle, target: HeadAngle) -> Result<(), Trouble> {
        let Abilities { azimuths_deg, elevations_deg, south_zero } = self.abilities().await?;
        let end = HeadAngle(target.0.clamp(from.0 - LONGEST_LEG_DEG, from.0 + LONGEST_LEG_DEG));
        self.journey = None;
        if south_zero {
            return Err(Trouble::SouthZero);
        }
        if let Some(target) =
            [target, end].into_iter().find(|angle| !azimuths_deg.contains(&self.reversed.apply(angle.0)))
        {
            return Err(Trouble::BeyondRange { target, range: self.as_head_angles(&azimuths_deg) });
        }
        // A controller with no elevation motor reads anything, and Hamlib refuses what is out of range.
        let elevation_deg =
            self.elevation_deg.unwrap_or(0.0).min(*elevations_deg.end()).max(*elevations_deg.start());
        self.has_moved = true;
        self.journey = (end != target).then_some((end, target));
        self.ask(&format!("P {:.2} {elevation_deg:.2}", self.reversed.apply(end.0))).await.map(drop)
    }

    fn as_head_angles(&self, azimuths_deg: &RangeInclusive<f64>) -> CableLimits {
        let [first, last] = [azimuths_deg.start(), azimuths_deg.end()].map(|end| self.reversed.apply(*end));
        CableLimits { lowest: HeadAngle(first.min(last)), highest: HeadAngle(first.max(last)) }
    }
}

impl Driver for Rotctld {
    async fn read(&mut self) -> Result<Option<HeadAngle>, Trouble> {
        let angle = self.read_angle().await?;
        if let Some((_, target)) = self.journey.filter(|(end, _)| (end.0 - angle.0).abs() < LEG_OVERLAP_DEG) {
            self.send_leg(angle, target).await?;
        }
        Ok(Some(angle))
    }

    async fn turn_to(&mut self, target: HeadAngle) -> Result<(), Trouble> {
        let from = match self.angle {
            Some(angle) => angle,
            None => self.read_angle().await?,
        };
        self.send_leg(from, target).await
    }

    async fn stop(&mut self) -> Result<(), Trouble> {
        self.journey = None;
        self.ask("S").await.map(drop)
    }

    fn range(&self) -> Option<CableLimits> {
        Some(self.as_head_angles(&self.abilities.as_ref()?.azimuths_deg))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn abilities(state: &str) -> Abilities {
        let mut reply = Reply::default();
        state.lines().for_each(|line| reply.take_line(line.as_bytes()));
        Abilities::of(&reply.numbers)
    }

    #[test]
    fn negative_azimuths_are_believed_only_of_back_ends_that_keep_them() {
        assert_eq!(abilities("1\n901\n-180.0\n540.0\n-20.0\n210.0\nRPRT 0").azimuths_deg, -180.0..=540.0);
        assert_eq!(
            abilities("1\n603\nmin_az=-180\nmax_az=450\nmin_el=0\nmax_el=180").azimuths_deg,
            0.0..=450.0
        );
        assert_eq!(abilities("1\n603\n-200\n430\n0\n180").azimuths_deg, 20.0..=430.0);
        assert_eq!(abilities("RPRT -1").azimuths_deg, 0.0..=360.0);
    }
}
