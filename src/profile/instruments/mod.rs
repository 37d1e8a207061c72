//! The anemometer, the head and the GNSS receiver.

mod anemometer;
mod head;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use anemometer::{Anemometer, AnemometerDriver, AnemometerMode};
pub use head::*;

use super::Profile;

/// A GNSS receiver that speaks NMEA 0183.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gnss {
    pub port: String,
    pub baud: Option<u32>,
}

impl Gnss {
    /// The line's speed.
    pub fn baud(&self) -> u32 {
        self.baud.unwrap_or(9600)
    }
}

impl Profile {
    pub(super) fn validate_instruments(&self) -> Result<()> {
        self.anemometer.as_ref().map_or(Ok(()), Anemometer::validate).context("[anemometer]")?;
        self.head.as_ref().map_or(Ok(()), Head::validate).context("[head]")?;
        let Some(gnss) = &self.gnss else { return Ok(()) };
        port_is_possible(&gnss.port, gnss.baud()).context("[gnss]")?;
        ensure!(
            self.anemometer.as_ref().is_none_or(|anemometer| anemometer.port.as_ref() != Some(&gnss.port)),
            "[gnss]: `port` is the anemometer's too; give each a port of its own"
        );
        Ok(())
    }
}

fn port_is_possible(port: &str, baud: u32) -> Result<()> {
    ensure!(!port.trim().is_empty(), "`port` is missing; `windrig devices` lists the serial ports");
    ensure!((300..=4_000_000).contains(&baud), "`baud` is {baud}; give the device's setting, such as 9600");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROTCTLD: &str = "head = { driver = 'rotctld', limits_deg = [-90, 90] }";

    fn parse(tables: &str) -> Result<Profile> {
        Profile::parse(&format!(
            "name = 'rig'\nprototype = [{{ name = 'a', role = 'exposed', channels = [1] }}]\n{tables}"
        ))
    }

    #[test]
    fn a_head_that_is_only_read_needs_no_limits() {
        for driver in ["simulated", "flair", "manual"] {
            parse(&format!("head = {{ driver = '{driver}', zero_deg = 20 }}")).unwrap();
        }
    }

    #[test]
    fn an_address_may_leave_out_its_port() {
        for (address, host, port) in [("mast", "mast", 4533), ("::1", "::1", 4533), ("[::1]:9", "::1", 9)] {
            let keys: RotctldKeys = toml::from_str(&format!("address = '{address}'")).unwrap();
            assert_eq!(keys.endpoint().unwrap(), Endpoint { host: host.to_owned(), port });
        }
    }

    #[test]
    fn a_head_parks_where_its_cables_are_slack() {
        for (keys, home) in [
            ("limits_deg = [-180, 180]", 0.0),
            ("limits_deg = [-30, 90]", 0.0),
            ("limits_deg = [10, 350]", 180.0),
            ("limits_deg = [-10, 350]", 170.0),
            ("limits_deg = [10, 350], park_deg = 90", 90.0),
            ("limits_deg = [10, 350], stations_deg = [20, 160, 300]", 160.0),
        ] {
            let profile = parse(&format!("head = {{ driver = 'rotctld', {keys} }}")).unwrap();
            assert_eq!(profile.head.unwrap().home().0, home, "{keys}");
        }
        let table = parse("head = { driver = 'outline-et', address = 'table', limits_deg = [0, 400] }");
        assert_eq!(table.unwrap().head.unwrap().home().0, 0.0, "at 200, its heading 10 would pass for 370");
    }

    #[test]
    fn each_drivers_keys_survive_being_stored_and_can_be_tried_in_simulation() {
        for (driver, keys) in [
            ("rotctld", "address = 'mast', reversed = true, stall_after = '9s'"),
            ("flair", "bind = '::1', sections = [{ angle_deg = 5, section = 1 }]"),
            ("outline-et", "address = 'table', local_port = 6668"),
            ("command", "command = ['turn', '-q']"),
            ("manual", "stations_deg = [0, 9]"),
        ] {
            for driver in [driver, "simulated"] {
                let profile =
                    parse(&format!("head = {{ driver = '{driver}', limits_deg = [0, 9], {keys} }}")).unwrap();
                assert_eq!(Profile::parse(&toml::to_string(&profile).unwrap()).unwrap(), profile);
            }
        }
    }

    #[test]
    fn each_mistake_is_refused_with_its_remedy() {
        let with_head = |motion: &str| format!("{ROTCTLD}\nmotion = {{ {motion} }}");
        for (tables, words) in [
            ("anemometer.driver = 'nmea'", "windrig devices"),
            ("anemometer = { driver = 'wmt700', port = 'p' }", "set `unit`"),
            (
                "anemometer = { driver = 'nmea', port = 'p', unit = 'knots' }",
                "for driver \"wmt700\", not \"nmea\"",
            ),
            ("anemometer = { driver = 'gill', port = 'p', mode = 'poll' }", "listen"),
            ("anemometer = { driver = 'nmea', port = 'p', rate_hz = nan }", "rate_hz"),
            ("anemometer = { driver = 'nmea', port = 'p', poll = \"a\\nb\" }", "one sentence"),
            ("head.driver = 'rotctld'", "limits_deg"),
            ("head.driver = 'rotctl'", "Did you mean `rotctld`"),
            ("[head]\ndriver = 'manual'\nlimts_deg = [0, 9]", "Did you mean `limits_deg`"),
            ("[head]\ndriver = 'manual'\nlimts_deg = [0, 9]", "line 5"),
            ("[head]\ndriver = 'manual'\ntolerance_deg = 'one'", "`tolerance_deg`"),
            (
                "head = { driver = 'manual', address = 'mast' }",
                "for driver \"manual\": unknown field `address`",
            ),
            ("head = { driver = 'manual', limits_deg = [0, 9], park_deg = 10 }", "slack"),
            ("head = { driver = 'rotctld', limits_deg = [90, -90] }", "lower limit first"),
            ("head = { driver = 'rotctld', limits_deg = [-inf, inf] }", "within"),
            ("head = { driver = 'rotctld', address = 'mast:port' }", "host and port"),
            ("head = { driver = 'command', command = [] }", "needs a program"),
            (
                "head = { driver = 'flair', limits_deg = [0, 9], sections = [{ angle_deg = 10, section = 1 }] }",
                "limit",
            ),
            ("head.driver = 'flair'\nmotion.plan = 'fixed'", "sections"),
            ("motion = { plan = 'steps', angles_deg = [9] }", "add a [head]"),
            (&with_head("plan = 'steps', angles_deg = [0, 270]"), "270 is beyond the cable limits"),
            (&with_head("plan = 'steps'"), "angles_deg"),
            (&with_head("plan = 'fixed', angles_deg = [0, 9]"), "steps"),
            (&with_head("plan = 'track'"), "add an [anemometer]"),
            ("coverage.sector_deg = 50", "divides 360"),
            ("coverage.speed_edges_mps = [1, 3, 3]", "rising"),
        ] {
            let message = format!("{:#}", parse(tables).unwrap_err());
            assert!(message.contains(words), "{tables}: {message}");
        }
    }
}
