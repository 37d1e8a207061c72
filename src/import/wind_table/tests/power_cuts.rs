//! Logs that a power cut tore at any byte.

use super::loggers::{gill, nmea};
use super::*;

const ROWS: usize = 30;

/// Time, speed and direction of a row. No part of a value is another row's value.
fn truth(row: usize) -> [f64; 3] {
    [10.0 + row as f64, 11.25 + row as f64, 201.0 + row as f64]
}

/// The header, and the lines without their ends.
fn log(layout: usize) -> (&'static str, Vec<String>) {
    let header = [
        "utc,speed_mps,wind_from_deg\n",
        "\"TIMESTAMP\",\"RECORD\",\"WindDir\",\"WS_ms\"\n\"TS\",\"RN\",\"Deg\",\"m/s\"\n",
        "Date;Time;Wind dir;Speed (m/s)\n",
        "",
        "",
        "time_s,speed_mps,wind_from_deg\n",
    ];
    let line = |row: usize| {
        let [time, speed, from] = truth(row);
        match layout {
            0 => format!("2024-05-06T10:30:{time},{speed},{from}"),
            1 => format!("\"2024-05-06 10:30:{time}\",{row},{from},{speed}"),
            2 => format!("06.05.2024;10:30:{time};{from};{speed}"),
            3 => format!("2024-05-06T10:30:{time}Z {}", nmea(&format!("WIMWV,{from},R,{speed},M,A"))),
            4 => format!("2024-05-06T10:30:{time}Z {}", gill(&format!("Q,{from},{speed:06.2},M,00,"))),
            _ => format!("{time},{speed},{from}"),
        }
    };
    (header[layout], (0..ROWS).map(line).collect())
}

/// Every row is read but those that were `hit`, and nothing that was not written.
#[track_caller]
fn assert_only_whole_rows(text: &str, hit: std::ops::Range<usize>) {
    let read = numbers(parse(text).with_context(|| format!("{text:?}")));
    assert!(read.iter().all(|own| (0..ROWS).any(|row| truth(row) == *own)), "{text:?}");
    assert!((0..ROWS).all(|row| hit.contains(&row) || read.contains(&truth(row))), "{text:?}");
}

#[test]
fn a_log_that_stops_at_any_byte_keeps_its_whole_rows_and_no_torn_value() {
    for layout in 0..6 {
        let (header, lines) = log(layout);
        let (before, after) = (lines[..20].join("\r\n"), lines[21..].join("\r\n"));
        for kept in 0..=lines[20].len() {
            let torn = format!("{header}{before}\r\n{}", &lines[20][..kept]);
            assert_only_whole_rows(&torn, 20..ROWS);
            assert_only_whole_rows(&format!("{torn}\0\0\0"), 20..ROWS);
            assert_only_whole_rows(&format!("{torn}\0\0\0{after}\r\n"), 20..21);
            assert_only_whole_rows(&format!("{torn}\0\0\0\r\n{header}{after}\r\n"), 20..21);
            // Without dates, nothing shows where the next row begins.
            if layout < 5 {
                assert_only_whole_rows(&format!("{torn}{after}\r\n"), 20..21);
            }
        }
    }
}

#[test]
fn rows_that_ran_together_or_stop_inside_quotes_are_left_out() {
    let (header, lines) = log(5);
    for separator in [",", ";"] {
        let text = format!("{header}{}\n", lines.join("\n")).replace("221\n", "2").replace(',', separator);
        assert_only_whole_rows(&text, 20..22);
    }
    let (header, mut lines) = log(1);
    lines[20].truncate(15);
    assert_only_whole_rows(&format!("{header}{}\n", lines.join("\n")), 20..21);
}

#[test]
fn a_torn_first_row_is_left_out_and_a_date_in_a_title_tears_nothing() {
    for layout in 0..6 {
        let (header, lines) = log(layout);
        for kept in 0..lines[0].len() {
            assert_only_whole_rows(
                &format!("{header}{}\0\0{}\n", &lines[0][..kept], lines[1..].join("\n")),
                0..1,
            );
        }
    }
    let (header, lines) = log(0);
    assert_only_whole_rows(&format!("2024-05-06 roof\nn,{header}7,{}\n", lines.join("\n7,")), 0..0);
}

proptest! {
    #![proptest_config(crate::seeded_cases(1000))]
    #[test]
    fn a_block_of_nuls_costs_only_the_rows_under_it(layout in 0..6usize, start in 100..300usize, count in 1..90usize) {
        let (header, lines) = log(layout);
        let mut body = lines.join("\n") + "\n";
        let row_at = |place: usize| body[..place].matches('\n').count();
        let hit = row_at(start)..row_at(start + count) + 1;
        body.replace_range(start..start + count, &"\0".repeat(count));
        assert_only_whole_rows(&format!("{header}{body}"), hit);
    }
}
