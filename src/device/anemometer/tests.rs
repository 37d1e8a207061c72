//! The sensors' messages, and each driver on a pseudo-terminal.

use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::device::serial::Protocol;
use crate::device::serial::pty::{Pty, eventually, stopped_clock};

const WMT700: &str = "driver = 'wmt700'\nunit = 'm/s'";
const STREAMING_WMT700: &str = "driver = 'wmt700'\nunit = 'm/s'\nmode = 'listen'";
const NMEA: &str = "driver = 'nmea'";
const GILL: &str = "driver = 'gill'";
const MESSAGE_25: &str = "$03.22,75.29,03.38,03.07,22.13,0,3E";

/// Speed to the millimetre per second, and direction. The outer `None` is no reading at all.
type Read = Option<Option<(f64, Option<f64>)>>;

fn settings(keys: &str, port: &Path) -> profile::Anemometer {
    toml::from_str(&format!("{keys}\nport = {port:?}")).unwrap()
}

fn read(report: Option<AnemometerReport>) -> Read {
    let AnemometerReport::Reading { wind, .. } = report? else { return None };
    Some(wind.map(|wind| ((wind.speed.0 * 1e3).round() / 1e3, wind.from.map(|from| from.degrees()))))
}

fn wind(speed: f64, from_deg: f64) -> Read {
    Some(Some((speed, Some(from_deg))))
}

/// What one driver makes of the lines, in order.
fn decode(keys: &str, lines: &[impl AsRef<[u8]>]) -> Vec<Read> {
    let settings = settings(keys, Path::new("unused"));
    let mut protocol: Box<dyn Protocol<Report = AnemometerReport>> = match settings.driver {
        AnemometerDriver::Wmt700 => Box::new(wmt700::Wmt700::new(&settings)),
        AnemometerDriver::Gill => Box::new(gill::Gill::new(&settings)),
        _ => Box::new(mwv::Mwv::new(&settings)),
    };
    lines.iter().map(|line| read(protocol.decode(line.as_ref()))).collect()
}

fn checksum(text: &str) -> String {
    format!("{:02X}", text.bytes().fold(0, |sum, byte| sum ^ byte))
}

fn nmea(body: &str) -> String {
    format!("${body}*{}", checksum(body))
}

fn frame(body: &str) -> String {
    format!("\x02{body}\x03{}", checksum(body))
}

#[test]
fn mwv_is_read_in_all_its_spellings() {
    for (line, expected) in [
        ("$WIMWV,270,R,10,N,A*17", wind(5.144, 270.0)),
        (&nmea("WIMWV,011,R,018.00,K,A"), wind(5.0, 11.0)),
        (&nmea("PAMWV,32.5,R,10.0,S,A"), wind(4.47, 32.5)),
        ("$WIMWV,68.00,R,11.66,N,A*2d", wind(5.998, 68.0)),
        ("$02MWV,327.6,R,1.89,N*62", wind(0.972, 327.6)),
        (&nmea("IIMWV,87,R,8.7,M,00"), wind(8.7, 87.0)),
        (&nmea("IIMWV,,R,0.02,M,A"), Some(Some((0.02, None)))),
        ("$WIMWV,-45,R,3.0,M,A*21", wind(3.0, 315.0)),
        ("$WIMWV,360.0,R,3.0,M,A*26", wind(3.0, 0.0)),
        ("\0$WIMWV,147,R,0,N,A*21", wind(0.0, 147.0)),
        ("\\c:1754242770*39\\$WIMWV,147,R,0,N,A*21", wind(0.0, 147.0)),
    ] {
        assert_eq!(decode(NMEA, &[line]), [expected], "{line}");
    }
}

#[test]
fn an_invalid_reading_is_missing_rather_than_calm() {
    let bodies =
        ["999,R,999.9,M,V", "21,R,2.1,M,V", ",R,,N,V", ",,,,", "76,R,nan,M,A", "7,R,3,X,A", "7,R,3,M,04"];
    for body in bodies {
        assert_eq!(decode(NMEA, &[nmea(&format!("WIMWV,{body}"))]), [Some(None)], "{body}");
    }
    assert_eq!(decode(STREAMING_WMT700, &["$999.00,999.00"]), [Some(None)]);
    assert_eq!(decode(GILL, &[frame("Q,123,004.56,M,04,")]), [Some(None)]);
}

#[test]
fn true_wind_other_sentences_and_echoed_polls_are_not_readings() {
    let lines = [&nmea("WIMWV,43,T,4.3,M,A"), "$IIVWR,75,R,1.0,N,0.51,M,1.85,K*6C", "$IIWIQ,MWV*2F"];
    assert_eq!(decode(NMEA, &lines), [None; 3]);
    assert_eq!(decode(STREAMING_WMT700, &["$0POLL,25", ">$WMT700 v2.0", "ready."]), [None; 3]);
}

#[test]
fn a_missing_checksum_is_accepted_only_on_request_and_a_wrong_one_never() {
    let lines = ["$IIMWV,30,R,1.85,M,A", "$IIMWV,30,R,1.85,M,A*00"];
    assert_eq!(decode(NMEA, &lines), [None, None]);
    assert_eq!(decode("driver = 'nmea'\nrequire_checksum = false", &lines), [wind(1.85, 30.0), None]);
}

#[test]
fn only_one_of_two_talkers_is_believed() {
    let lines = ["02MWV,10,R,1,M", "24MWV,20,R,2,M", "02MWV,30,R,3,M"].map(nmea);
    assert_eq!(decode(NMEA, &lines), [wind(1.0, 10.0), None, wind(3.0, 30.0)]);
    assert_eq!(decode("driver = 'nmea'\ntalker = '24'", &lines), [None, wind(2.0, 20.0), None]);
}

#[test]
fn the_wmt700_manuals_messages_are_read_whatever_their_status() {
    let lines = [
        "$00.08,299.20",
        "$03.21,75.83,03.34,03.15,22.37,12.2,23.5,20.0,32",
        "$03.45,76.03,03.58,03.37,21.97,23.8,23.6,23.8,0,0B",
        MESSAGE_25,
    ];
    let expected = [wind(0.08, 299.2), wind(3.21, 75.83), wind(3.45, 76.03), wind(3.22, 75.29)];
    assert_eq!(decode(STREAMING_WMT700, &lines), expected);
}

#[test]
fn neither_a_cut_message_nor_x_and_y_pass_for_message_21() {
    assert_eq!(decode(WMT700, &["$03.22,7"]), [None]);
    assert_eq!(decode(STREAMING_WMT700, &[MESSAGE_25, "$03.22,7"])[1], None);
    assert_eq!(decode(STREAMING_WMT700, &["$-00.04,00.07", "$00.04,00.07"]), [None, None]);
}

#[test]
fn gill_polar_frames_are_read_and_uv_frames_are_not() {
    for (line, expected) in [
        ("\x02Q,229,002.74,M,00,\x0316", wind(2.74, 229.0)),
        ("\x02Q,,000.03,M,00,\x032D", Some(Some((0.03, None)))),
        ("SUS,\x02A,325,009.31,M,+344.00,+020.63,60,\x0303", wind(9.31, 325.0)),
        (&frame("A,325,003.31,M,50,"), wind(3.31, 325.0)),
        (&frame("A,325,003.31,M,62,"), wind(3.31, 325.0)),
        (&frame("A,325,003.31,M,63,"), wind(3.31, 325.0)),
        (&frame("A,325,003.31,M,65,"), wind(3.31, 325.0)),
        (&frame("A,325,003.31,M,04,"), Some(None)),
        (&frame("Q,010,1000,F,00,"), wind(5.08, 10.0)),
        (&frame("Q,+001.20,+002.74,M,00,"), None),
    ] {
        assert_eq!(decode(GILL, &[line]), [expected], "{line:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(1000))]

    #[test]
    fn a_damaged_byte_never_changes_a_reading(driver in 0..3_usize, place: prop::sample::Index, byte: u8) {
        let (keys, line) =
            [(WMT700, MESSAGE_25), (NMEA, "$WIMWV,270,R,10,N,A*17"), (GILL, "\x02Q,229,002.74,M,00,\x0316")][driver];
        let mut damaged = line.as_bytes().to_vec();
        damaged[place.index(line.len())] = byte;
        let read = decode(keys, &[damaged, line.into()]);
        prop_assert!(read[0].is_none() || read[0] == read[1]);
    }

    #[test]
    fn no_fields_give_an_impossible_wind(first in "[-+0-9.einfaé]{0,6}", second in "[-+0-9.einfa,]{0,6}") {
        let lines = [
            (STREAMING_WMT700, format!("${second},{first}")),
            (NMEA, nmea(&format!("WIMWV,{first},R,{second},M,A"))),
            (GILL, frame(&format!("Q,{first},{second},M,00,"))),
        ];
        for (keys, line) in lines {
            if let Some(Some((speed, from))) = decode(keys, &[line])[0] {
                prop_assert!((0.0..=100.0).contains(&speed) && from.is_none_or(|from| (0.0..360.0).contains(&from)));
            }
        }
    }
}

fn next(sensor: &mut dyn Anemometer) -> Option<AnemometerReport> {
    sensor.next_report(HostTime(0.0)).map(|(_, report)| report)
}

fn complains_of(sensor: &mut dyn Anemometer, words: &str) -> Option<()> {
    matches!(next(sensor)?, AnemometerReport::Trouble(trouble) if crate::wording::trouble(&trouble).to_string().contains(words)).then_some(())
}

#[test]
fn a_polled_sensor_is_found_again_after_it_was_unplugged() {
    let folder = tempfile::tempdir().unwrap();
    let port = folder.path().join("port");
    let mut sensor = open(&settings(WMT700, &port), stopped_clock()).unwrap();
    for _ in 0..2 {
        eventually(|| complains_of(sensor.as_mut(), "plug it in"));
        let mut line = Pty::plug(&port);
        let reading = eventually(|| {
            for poll in line.receive() {
                assert_eq!(poll.trim(), "$0POLL,25");
                line.send(format!("{poll}\r\n{MESSAGE_25}\r\n"));
            }
            read(next(sensor.as_mut()))
        });
        assert_eq!(Some(reading), wind(3.22, 75.29));
    }
}

#[test]
fn silence_garbage_and_the_wrong_message_each_get_their_own_remedy() {
    let cases: [(&[u8], &str); 3] = [
        (b"", "power and wiring"),
        (b"\xf0\x9e\x80", "`baud`"),
        (b"$IIMWV,30,R,1.85,M,A\n", "`require_checksum`"),
    ];
    std::thread::scope(|scope| {
        for (sent, remedy) in cases {
            scope.spawn(move || {
                let folder = tempfile::tempdir().unwrap();
                let port = folder.path().join("port");
                let mut line = Pty::plug(&port);
                let mut sensor = open(&settings(NMEA, &port), stopped_clock()).unwrap();
                eventually(|| {
                    line.send(sent);
                    complains_of(sensor.as_mut(), remedy)
                });
            });
        }
    });
}

/// Reviews a sensor that has these settings, and returns with that all that it was sent.
fn review(keys: &str, values: &[(&str, f64)]) -> (Result<SettingsReview>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let port = folder.path().join("port");
    let mut line = Pty::plug(&port);
    let settings = settings(keys, &port);
    let reviewing = std::thread::spawn(move || review_wmt700(&settings));
    let mut heard: Vec<String> = Vec::new();
    eventually(|| {
        for command in line.receive() {
            let name = command.trim_start_matches("G ");
            let value = values.iter().find(|value| value.0 == name).map_or(0.0, |value| value.1);
            if !values.is_empty() {
                line.send(format!("{command}\r\ns {name:<12},{value}\r\n>"));
            }
            heard.push(command.trim().to_owned());
        }
        heard.last().filter(|last| *last == "CLOSE").map(drop)
    });
    (reviewing.join().unwrap(), heard)
}

#[test]
fn factory_settings_are_objected_to_but_not_changed() {
    let (review, heard) =
        review(WMT700, &[("wndAvg", 1.0), ("wndCover", 4.0), ("wndUnit", 3.0), ("wndDirOffset", 9.0)]);
    let review = review.unwrap();
    assert_eq!(review.commands, ["$0OPEN", "S wndAvg,0.25", "S wndCover,0", "S wndUnit,0", "CLOSE"]);
    assert!(review.objections[2].contains("it sends knots") && review.remarks[0].contains("zero_deg"));
    assert!(heard[1..heard.len() - 1].iter().all(|command| command.starts_with("G ")), "{heard:?}");
}

#[test]
fn a_sensor_set_for_streaming_suits_listening_only() {
    let values = [("wndAvg", 0.25), ("autoSend", 25.0), ("autoInt", 0.25)];
    assert_eq!(review(STREAMING_WMT700, &values).0.unwrap(), SettingsReview::default());
    assert_eq!(review(WMT700, &values).0.unwrap().commands[1], "S autoSend,0");
}

#[test]
fn a_silent_sensor_is_asked_once_and_not_left_in_configuration_mode() {
    let (review, heard) = review(WMT700, &[]);
    assert!(format!("{:#}", review.unwrap_err()).contains("does not answer"));
    assert_eq!(heard, ["$0OPEN", "G wndAvg", "CLOSE"]);
}
