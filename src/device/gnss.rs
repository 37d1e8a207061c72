//! GNSS receivers that speak NMEA 0183.

use anyhow::Result;
use chrono::{DateTime, NaiveDateTime, Utc};

use super::serial::{Protocol, Reader, decimal, has_checksum};
use super::{HostClock, Trouble};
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
    /// Why there is none. The driver keeps trying by itself.
    Trouble(Trouble),
}

impl From<Trouble> for GnssReport {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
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

/// RMC has position and date; GGA adds the height. Only the fields that are needed are read, since
/// real receivers fill the others in ways that no standard foresees.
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
        let sentence = str::from_utf8(&line[line.iter().rposition(|&byte| byte == b'$')? + 1..]).ok()?;
        let (body, checksum) = sentence.split_once('*')?;
        if !has_checksum(body, checksum.trim_end()) {
            return None;
        }
        let fields: Vec<&str> = body.split(',').collect();
        // A talker that begins with P is a maker's own sentence, such as Garmin's PGRMC.
        match fields[0].get(2..).filter(|_| !body.starts_with('P'))? {
            "GGA" => {
                let has_fix = matches!(*fields.get(6)?, "1" | "2" | "3" | "4" | "5");
                self.altitude_m = fields.get(9).and_then(|metres| decimal(metres)).filter(|_| has_fix);
                None
            }
            "RMC" => Some(self.fix(&fields).map_or(Trouble::NoFix.into(), GnssReport::Fix)),
            _ => None,
        }
    }
}

impl Sentences {
    fn fix(&self, rmc: &[&str]) -> Option<Fix> {
        let [_, time, "A" | "D", latitude, north, longitude, east, _, _, date, ..] = *rmc else {
            return None;
        };
        // Not valid, estimated, typed in, or simulated.
        if matches!(rmc.get(12), Some(&("N" | "E" | "M" | "S"))) {
            return None;
        }
        let utc = NaiveDateTime::parse_from_str(&format!("{date} {time}"), "%d%m%y %H%M%S%.f");
        Some(Fix {
            latitude_deg: degrees(latitude, 90.0)? * sign(north, "N", "S")?,
            longitude_deg: degrees(longitude, 180.0)? * sign(east, "E", "W")?,
            altitude_m: self.altitude_m,
            utc: utc.ok().map(|utc| utc.and_utc()),
        })
    }
}

/// Degrees and minutes run together, as in `4807.038`.
fn degrees(field: &str, most: f64) -> Option<f64> {
    let number = decimal(field).filter(|number| *number >= 0.0 && number % 100.0 < 60.0)?;
    Some((number / 100.0).floor() + number % 100.0 / 60.0).filter(|degrees| *degrees <= most)
}

fn sign(letter: &str, positive: &str, negative: &str) -> Option<f64> {
    (letter == positive).then_some(1.0).or((letter == negative).then_some(-1.0))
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
    fn status_and_mode_alone_decide_whether_there_is_a_fix() {
        for (body, has_fix) in [
            ("GPRMC,093000,A,6010.1234,N,02456.5678,E,,,140625,,", true),
            ("GNRMC,093000.00,A,6010.1234,N,02456.5678,E,0.0,20.5,140625,,E,A", true),
            ("GNRMC,093000.00,A,6010.12340000,N,02456.56780000,E,0.003,316.55,140625,10.1,E,R,V", true),
            ("YDRMC,093000.00,D,6010.1234,N,02456.5678,E,0.1,20.5,140625,8.1,E,D,C", true),
            ("GNRMC,093000.00,V,6010.1234,N,02456.5678,E,0.0,,140625,,,A", false),
            ("GNRMC,093000.00,A,6010.1234,N,02456.5678,E,0.0,,140625,,,E", false),
            ("GNRMC,,V,,,,,,,,,,N", false),
        ] {
            match Sentences::default().decode(sentence(body).as_bytes()).unwrap() {
                GnssReport::Fix(fix) => {
                    assert!(has_fix && (fix.latitude_deg - 60.168_723).abs() < 1e-6, "{body}");
                    assert_eq!(fix.utc.unwrap().to_rfc3339(), "2025-06-14T09:30:00+00:00");
                }
                GnssReport::Trouble(_) => assert!(!has_fix, "{body}"),
            }
        }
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
