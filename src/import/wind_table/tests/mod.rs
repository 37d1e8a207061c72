//! Tables as people save them.

mod loggers;
mod power_cuts;

use proptest::prelude::*;

use super::*;
use crate::units::Speed;

const PLAIN: &str = "time_s,speed_mps,wind_from_deg\n0.25,3.5,350\n1200.5,,\n1201,4,10.5\n";

fn parse_with(text: &str, options: &WindOptions) -> Result<WindTable> {
    WindTable::parse(text.to_owned(), options, parse_time("2024-05-06T10:30:00Z").ok(), Seconds(3600.0))
}

fn parse(text: &str) -> Result<WindTable> {
    parse_with(text, &WindOptions::default())
}

/// Time, speed and direction to two decimals, with -1 for a missing value.
fn numbers(table: Result<WindTable>) -> Vec<[f64; 3]> {
    let of_row = |row: &Row| {
        let (speed, from) = (row.wind().map(|wind| wind.speed.0), row.wind().and_then(|wind| wind.from));
        [Some(row.time.0), speed, from.map(Bearing::degrees)]
            .map(|own| (own.unwrap_or(-1.0) * 100.0).round() / 100.0)
    };
    table.unwrap().rows.iter().map(of_row).collect()
}

fn times(text: &str) -> Vec<f64> {
    parse(text).unwrap().rows.iter().map(|row| row.time.0).collect()
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let message = format!("{:#}", parse(text).unwrap_err());
    assert!(message.contains(words), "{message}");
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_rows() {
    let plain = parse(PLAIN).unwrap().rows;
    assert_eq!(numbers(parse(PLAIN)), [[0.25, 3.5, 350.0], [1200.5, -1.0, -1.0], [1201.0, 4.0, 10.5]]);
    for text in [
        "sep=;\r\nRoof, 2nd \"trip;;\r\n;;\r\nTIME_S; Speed (m/s) ;Wind from [°]\r\n0,25;3,5;350\r\n1.200,5;NaN;-\r\n1.201;4;10,5",
        "time_s\tspeed_mps\twind_from_deg\rs\tm/s\tdeg\r0.25\t3.5 m/s\t-10°\r1,200.5\t#N/A\t\r1,201\t4\t10.5\r",
        ",wind_from_deg,note,speed_mps,time_s\n,\"10,5\",\"two\nlines\",4,1201\n,999,,999,\"1 200,5\"\n,350,,\"3,5\",\"0,25\"\n",
        "time_s,speed_mps,wind_from_deg\n0:00:00.25,3.5,350\n# pause\ntime_s,speed_mps,wind_from_deg\n0:20:00.5\n0:20:01,4,10.5\nMean,3.75,\n",
        &format!("{PLAIN}1201,4,10.5\n\n,,\nExported by Logger 2.1\n"),
    ] {
        assert_eq!(parse(text).unwrap().rows, plain, "{text}");
    }
}

#[test]
fn every_spelling_of_a_date_gives_the_same_time() {
    for stamp in [
        "2024-05-06T10:30:01.5Z",
        "2024-05-06 10:30:01,500",
        "2024/5/6 12:30:01.5+02:00",
        "2024-05-06 05:00:01.5 -0530",
        "06.05.2024 10:30:01.5 UTC",
        "5/6/24 10:30:01.5 AM",
        "6/5/2024 10:30:01.5",
        "Mon, 6 May 2024 10:30:01.5 GMT",
        "May 6th, 2024 10:30:01.5 a.m.",
        "2024-05-06 12:30:01.5 CEST",
        "20240506T103001.5Z",
        "Mon May 06 10:30:01.500 2024",
        "45418 10:30:01.5",
        "06-May-24 10:30:01.5",
        "1714991401.5",
        "1714991401500",
        "45418.43751736",
    ] {
        assert_eq!(times(&format!("utc;speed_mps;wind_from_deg\n{stamp};1;2\n")), [1.5], "{stamp}");
    }
}

#[test]
fn a_start_that_could_be_two_dates_is_refused() {
    assert!(parse_utc("05/06/2024 10:30").unwrap_err().contains("either way"));
    assert_eq!(parse_utc("17/05/2024 10:30 pm"), parse_utc("2024-05-17T22:30:00Z"));
}

#[test]
fn readings_stamped_to_the_second_are_spread_over_it() {
    assert_eq!(times("time_s,speed_mps,wind_from_deg\n7,1,0\n7,2,0\n8,2,0\n8,2,0\n"), [7.0, 7.5, 8.0, 8.5]);
}

#[test]
fn what_cannot_be_known_is_refused_with_its_cause() {
    let utc = |rows: &str| format!("utc,speed_mps,wind_from_deg\n{rows}");
    assert_refused(
        &utc("5/6/2024 10:30,1,0\n5/6/2024 10:30,2,0\n5/6/2024 10:31,2,0\n"),
        "dropped the seconds",
    );
    assert_refused(&utc("30:01.5,1,0\n"), "line 2: utc is \"30:01.5\"");
    assert_refused(&utc("2024-05-06 12:30:00,1,0\n"), "local time");
    assert_refused(&utc("2024-05-06 10:30:00 CST,1,0\n"), "line 2");
    assert_refused(&utc("5/6/2024 10:31,1,0\n6/5/2024 10:32,1,0\n"), "day first or month first");
    assert_refused(&PLAIN.replace("3.5", "3,5"), "decimal commas");
    assert_refused(&PLAIN.replace("3.5", "3.5 bft"), "line 2: speed_mps is \"3.5 bft\"");
    assert_refused(&PLAIN.replace('\n', "\r\n\r\n").replace("10.5", "seaward"), "line 7: wind_from_deg");
    assert_refused(&PLAIN.replace("\n0.25", "\ns,knots,deg\n0.25"), "knots");
    assert_refused(&PLAIN.replace("0.25", ""), "no time");
    assert_refused(&PLAIN.replace("0.25", "#DIV/0!"), "line 2: time_s");
    assert_refused(&PLAIN.replace("350", "350,\"gust"), "quotation mark");
    assert_refused(&PLAIN.replace("speed_mps", "speed"), "--wind-unit");
    assert_refused(&PLAIN.replace("_deg", "_deg,utc"), "both time_s and utc");
    assert_refused(&PLAIN.replace("_deg", "_deg,Head"), "head_deg");
    assert_refused("time_s,speed_mps,wind_from_deg\n1714991401,1,2\n", "first sample");
}

proptest! {
    #![proptest_config(crate::seeded_cases(2000))]
    #[test]
    fn any_text_gives_ordered_finite_rows_or_a_message(
        header in "(time_s|utc),speed_mps,wind_from_deg(,head_deg)?\n",
        rows in "(([0-9]{1,4}|2024-05-06 10:3[0-9]|[0-9:/.TZ+e\"é−\r -]{0,22}|.{0,3}),[0-9],[0-9.e\"]{0,4}[,\n]\n){0,5}",
    ) {
        if let Ok(table) = parse(&(header + &rows)) {
            prop_assert!(table.rows.iter().all(|row| row.time.0.is_finite()));
            prop_assert!(table.rows.is_sorted_by(|a, b| a.time <= b.time));
        }
    }
}

#[test]
fn stated_units_are_converted_however_they_are_spelt() {
    for (speed_unit, speed, angle_unit, angle) in [
        ("km/hr", "36", "deg", "90"),
        ("[knot]", "19.438", "°", "E"),
        ("mph", "22.369", "", "east"),
        ("ft/s", "32.808", "gon", "100"),
        ("cm s-1", "1000", "rad", "1.5708"),
        ("m/min", "600", "Degrees", "-270"),
        ("meters/second", "10", "deg", "90°"),
    ] {
        let below =
            format!("time_s,speed,direction\ns,{speed_unit},{angle_unit}\n,Min,Smp\n1,{speed},{angle}\n");
        let beside = format!("time_s,Speed ({speed_unit}),Direction ({angle_unit})\n1,{speed},{angle}\n");
        assert_eq!(
            [below, beside].map(|text| numbers(parse(&text))),
            [[[1.0, 10.0, 90.0]]; 2],
            "{speed_unit}"
        );
    }
}

#[test]
fn nines_are_markers_unless_the_directions_are_signed() {
    let valid = |rows: &str| -> Vec<bool> {
        let table = parse(&format!("time_s,speed_mps,wind_from_deg\n{rows}")).unwrap();
        table.rows.iter().map(|row| row.wind().is_some_and(|wind| wind.from.is_some())).collect()
    };
    assert_eq!(valid("1,3,270\n2,3,-99\n3,99.9,270\n"), [true, false, false]);
    assert_eq!(valid("1,3,-97\n2,3,-99\n"), [true, true]);
    let calm = parse("time_s,speed_mps,wind_from_deg\n1,0.25,-1\n").unwrap();
    assert_eq!(calm.rows[0].wind(), Wind::checked(Speed(0.25), None));
}

#[test]
fn a_logger_that_was_restarted_is_not_shuffled_into_its_first_run() {
    let run = |start: f64, speed: u32| -> String {
        (0..100).map(|row| format!("{},{speed},90\n", start + f64::from(row) / 4.0)).collect()
    };
    let table = |runs: [String; 2]| format!("time_s,speed_mps,wind_from_deg\n{}", runs.concat());
    assert_refused(&table([run(0.0, 3), run(0.1, 8)]), "at line 102 the time goes back");
    assert_eq!(times(&table([run(25.0, 3), run(0.0, 8)])).len(), 200);
    assert_eq!(times(&table([run(0.0, 3), run(10.0, 3)])).len(), 140);
}

#[test]
fn a_long_table_keeps_every_row_near_the_recording_and_few_others() {
    let rows: String = (-400_000..100_000).map(|time| format!("{time},1,2\n")).collect();
    let table = WindTable::parse(
        format!("time_s,speed_mps,wind_from_deg\n{rows}"),
        &WindOptions::default(),
        None,
        Seconds(100.0),
    )
    .unwrap();
    assert_eq!(table.rows.len(), 200_000 + 2 * 43_200 + 101);
}

#[test]
fn typed_steps_are_steady_and_never_blend_into_each_other() {
    let rows = parse("Start (s);End (s);Speed (m/s)\r\n10;20,5;2,5\r\n0;10;0\r\n30;40;10\r\n").unwrap().rows;
    let wind = crate::wind::Series::new(rows.iter().map(|row| (row.time, row.wind())).collect());
    let speeds =
        [9.9, 9.9995, 10.1, 20.4, 25.0, 35.0].map(|time| wind.at(Seconds(time)).map(|wind| wind.speed.0));
    assert_eq!(speeds, [Some(0.0), None, Some(2.5), Some(2.5), None, Some(10.0)]);
}

#[test]
fn steps_that_cannot_be_meant_are_refused_by_their_line() {
    for (rows, words) in [
        ("0,10,0\n8,20,3", "lines 2 and 3 overlap"),
        ("10,5,3", "line 2: the step runs from 10 to 5"),
        ("0,,3", "line 2: end_s"),
        ("0,10,", "line 2: the step has no possible speed"),
        ("5000,5010,3", "no step lies within"),
    ] {
        assert_refused(&format!("start_s,end_s,speed_mps\n{rows}\n"), words);
    }
    assert_refused("start_s,speed_mps\n0,3\n", "no column end_s");
}
