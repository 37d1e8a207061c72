//! GNSS receivers that speak NMEA 0183.

use anyhow::Result;
use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use nmea0183::{GPSQuality, Mode, ParseResult, Parser, RMC};

use super::HostClock;
use super::serial::{Protocol, Reader, Trouble};
use crate::profile;
use crate::units::HostTime;

/// Where the receiver is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fix {
    /// Degrees north.
    pub latitude_deg: f64,
    /// Degrees east.
    pub longitude_deg: f64,
    /// Above mean sea level.
    pub altitude_m: Option<f64>,
    /// The receiver's time, which is up to a second old on arrival.
    pub utc: Option<DateTime<Utc>>,
}

/// What a receiver has to tell.
#[derive(Clone, Debug, PartialEq)]
pub enum GnssReport {
    /// A position, about once a second.
    Fix(Fix),
    /// Why there is none, with the remedy. The driver keeps trying by itself.
    Trouble(String),
}

impl Trouble for GnssReport {
    fn trouble(message: String) -> Self {
        Self::Trouble(message)
    }
}

/// A receiver that is being read.
pub struct Gnss(Reader<GnssReport>);

/// Starts reading a receiver. Never waits.
pub fn open(settings: &profile::Gnss, clock: HostClock) -> Result<Gnss> {
    Reader::start(&settings.port, settings.baud(), Sentences::default(), clock).map(Gnss)
}

impl Gnss {
    /// The next report, with the time at which it arrived. Never waits.
    pub fn next_report(&mut self) -> Option<(HostTime, GnssReport)> {
        self.0.next(HostTime(f64::INFINITY))
    }
}

/// RMC has position and date; GGA adds the height.
#[derive(Default)]
struct Sentences {
    altitude_m: Option<f64>,
}

impl Protocol for Sentences {
    type Report = GnssReport;

    fn expected(&self) -> &'static str {
        "an RMC sentence"
    }

    fn decode(&mut self, line: &[u8]) -> Option<GnssReport> {
        let sentence = [&line[line.iter().rposition(|&byte| byte == b'$')?..], b"\r\n"].concat();
        match Parser::new().parse_from_bytes(&sentence).next()?.ok()? {
            ParseResult::GGA(gga) => {
                let height =
                    gga.filter(|gga| gga.gps_quality != GPSQuality::NoFix).and_then(|gga| gga.altitude);
                let metres = height.map(|height| (f64::from(height.meters) * 100.0).round() / 100.0);
                self.altitude_m = metres.filter(|metres| metres.is_finite());
                None
            }
            ParseResult::RMC(rmc) => Some(match rmc.and_then(|rmc| self.fix(&rmc)) {
                Some(fix) => GnssReport::Fix(fix),
                None => GnssReport::Trouble(
                    "the GNSS receiver has no fix yet; give it a view of the sky".to_owned(),
                ),
            }),
            _ => None,
        }
    }
}

impl Sentences {
    fn fix(&self, rmc: &RMC) -> Option<Fix> {
        let (latitude_deg, longitude_deg) = (rmc.latitude.as_f64(), rmc.longitude.as_f64());
        let valid = matches!(rmc.mode, Mode::Autonomous | Mode::Differential);
        (valid && latitude_deg.abs() <= 90.0 && longitude_deg.abs() <= 180.0).then(|| Fix {
            latitude_deg,
            longitude_deg,
            altitude_m: self.altitude_m,
            utc: utc(&rmc.datetime),
        })
    }
}

fn utc(stamp: &nmea0183::datetime::DateTime) -> Option<DateTime<Utc>> {
    let (date, time) = (&stamp.date, &stamp.time);
    let day = NaiveDate::from_ymd_opt(date.year.into(), date.month.into(), date.day.into())?;
    let minute = day.and_hms_opt(time.hours.into(), time.minutes.into(), 0)?.and_utc();
    let seconds = Some(time.seconds).filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some(minute + TimeDelta::milliseconds((seconds * 1000.0).round() as i64))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::device::serial::pty::{Pty, eventually, stopped_clock};

    const RMC_FIELDS: &str = "GNRMC,101530.25,A,4807.038,S,01131.000,W,0.0,,170524,,,A";
    const GGA_FIELDS: &str = "GNGGA,101530.25,4807.038,S,01131.000,W,1,08,0.9,545.4,M,46.9,M,,";

    fn sentence(body: &str) -> String {
        format!("${body}*{:02X}", body.bytes().fold(0, |sum, byte| sum ^ byte))
    }

    #[test]
    fn a_receiver_gives_position_height_and_time() {
        let folder = tempfile::tempdir().unwrap();
        let port = folder.path().join("gnss");
        let mut receiver = Pty::plug(&port);
        let settings = profile::Gnss { port: port.display().to_string(), baud: None };
        let mut gnss = open(&settings, stopped_clock()).unwrap();
        let fix = eventually(|| {
            receiver.send(format!("{}\r\n{}\n", sentence(GGA_FIELDS), sentence(RMC_FIELDS)));
            match gnss.next_report()?.1 {
                GnssReport::Fix(fix) if fix.altitude_m == Some(545.4) => Some(fix),
                _ => None,
            }
        });
        assert!((fix.latitude_deg + 48.1173).abs() < 1e-6 && (fix.longitude_deg + 11.516_667).abs() < 1e-6);
        assert_eq!(fix.utc.unwrap().to_rfc3339(), "2024-05-17T10:15:30.250+00:00");
    }

    #[test]
    fn a_void_position_is_no_fix() {
        let void = sentence(&RMC_FIELDS.replace(",A,", ",V,").replace(",,A", ",,N"));
        assert!(matches!(Sentences::default().decode(void.as_bytes()), Some(GnssReport::Trouble(_))));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(3000))]

        #[test]
        fn no_field_gives_a_position_off_the_earth(gga: bool, index in 0..13_usize, field in "[-0-9.NSEWainfé]{0,9}") {
            let mut fields: Vec<&str> = if gga { GGA_FIELDS } else { RMC_FIELDS }.split(',').collect();
            fields[index] = &field;
            if let Some(GnssReport::Fix(fix)) = Sentences::default().decode(sentence(&fields.join(",")).as_bytes()) {
                prop_assert!(fix.latitude_deg.abs() <= 90.0 && fix.longitude_deg.abs() <= 180.0);
            }
        }
    }
}
