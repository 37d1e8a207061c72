//! Hamlib's rotator server, in its extended protocol, whose replies all end with an `RPRT` line.

use std::io;

use anyhow::{Context, Result, anyhow, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::task::{ANSWER_WAIT, Declined, Driver};
use super::winding;
use crate::device::serial::{Lines, decimal};
use crate::profile::{self, CableLimits};
use crate::units::HeadAngle;

pub struct Rotctld {
    host: String,
    port: u16,
    limits: Option<CableLimits>,
    connection: Option<TcpStream>,
    /// Sent back with each move, so that a rotator with two axes only pans.
    elevation_deg: Option<f64>,
    has_moved: bool,
}

#[derive(Default)]
struct Reply {
    azimuth_deg: Option<f64>,
    elevation_deg: Option<f64>,
    /// Hamlib's error code, negated; it ends the reply.
    code: Option<i32>,
}

impl Reply {
    fn take_line(&mut self, line: &[u8]) {
        match str::from_utf8(line).ok().and_then(|line| line.split_once(' ')) {
            Some(("Azimuth:", value)) => self.azimuth_deg = decimal(value),
            Some(("Elevation:", value)) => self.elevation_deg = decimal(value),
            Some(("RPRT", code)) => self.code = code.trim().parse().ok(),
            _ => {}
        }
    }
}

impl Rotctld {
    pub fn new(settings: &profile::Head) -> Result<Self> {
        let (host, port) = settings.endpoint()?;
        Ok(Self {
            host,
            port,
            limits: settings.limits(),
            connection: None,
            elevation_deg: None,
            has_moved: false,
        })
    }

    async fn ask(&mut self, command: &str) -> Result<Reply> {
        let answer = tokio::time::timeout(ANSWER_WAIT, self.exchange(command)).await;
        let reply = answer.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
            anyhow!(
                "rotctld at {}:{} does not answer ({error}); start it, or correct `address`",
                self.host,
                self.port
            )
        })?;
        let remedy = match reply.code.unwrap_or_default() {
            0 => return Ok(reply),
            -1 | -21 => "keep `limits_deg` within the rotator's own range",
            _ => "check the rotator's power and its cable",
        };
        bail!(Declined(format!(
            "rotctld answers `{command}` with error {}; {remedy}",
            reply.code.unwrap_or_default()
        )))
    }

    /// The connection is kept only after a whole reply, so that a late one is never taken for the next.
    async fn exchange(&mut self, command: &str) -> io::Result<Reply> {
        let mut stream = match self.connection.take() {
            Some(stream) => stream,
            None => TcpStream::connect((self.host.as_str(), self.port)).await?,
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
}

impl Driver for Rotctld {
    async fn read(&mut self) -> Result<Option<HeadAngle>> {
        let reply = self.ask("p").await?;
        let angle = HeadAngle(
            reply.azimuth_deg.context("rotctld gives no azimuth; check that `address` is a rotator's")?,
        );
        self.elevation_deg = self.elevation_deg.or(reply.elevation_deg);
        // Some rotators, sent to 350, call it -10. Until one is sent anywhere its word is taken, so
        // that a head left beyond the limits is noticed.
        Ok(Some(if self.has_moved { winding::within(angle, self.limits) } else { angle }))
    }

    async fn turn_to(&mut self, target: HeadAngle) -> Result<()> {
        self.has_moved = true;
        self.ask(&format!("P {:.2} {:.2}", target.0, self.elevation_deg.unwrap_or(0.0))).await.map(drop)
    }

    async fn stop(&mut self) -> Result<()> {
        self.ask("S").await.map(drop)
    }
}
