//! Exports in the layouts of loggers, with made-up readings.

use super::*;

const WANTED: [[f64; 3]; 2] = [[1.0, 5.0, 90.0], [2.0, 2.5, 225.0]];

const TOA5: &str =
    "\"TOA5\",\"Wind speed mast\",\"CR1000\",\"1\",\"CR1000.Std.32\",\"CPU:wind_dir.CR1\",\"7\",\"Time\"\r\n";

fn choosing(columns: &[&str]) -> WindOptions {
    WindOptions { columns: columns.iter().map(|own| own.parse().unwrap()).collect(), ..Default::default() }
}

fn checksum(body: &str) -> u8 {
    body.bytes().fold(0, |sum, byte| sum ^ byte)
}

pub(super) fn nmea(body: &str) -> String {
    format!("${body}*{:02X}", checksum(body))
}

pub(super) fn gill(body: &str) -> String {
    format!("\u{2}{body}\u{3}{:02X}", checksum(body))
}

#[test]
fn loggers_exports_are_read_as_they_are() {
    let campbell = |table: &str| format!("{TOA5}{table}");
    for text in [
        campbell(
            "\"TIMESTAMP\",\"RECORD\",\"WS_ms_S_WVT\",\"WindDir_D1_WVT\",\"WindDir_SD1_WVT\",\"WS_ms_Max\",\"WS_ms_TMx\"\r\n\
             \"TS\",\"RN\",\"meters/second\",\"Deg\",\"Deg\",\"meters/second\",\"meters/second\"\r\n\
             \"\",\"\",\"WVc\",\"WVc\",\"WVc\",\"Max\",\"TMx\"\r\n\
             \"2024-05-06 10:30:01\",0,5,90,3,7,\"2024-05-06 10:30:00.5\"\r\n\
             \"2024-05-06 10:30:02\",1,2.5,225,4,8,\"2024-05-06 10:30:01.5\"\r\n",
        ),
        campbell(
            "\"TIMESTAMP\",\"RECORD\",\"Ux\",\"Uy\",\"Uz\",\"Ts\",\"diag_csat\"\r\n\
             \"TS\",\"RN\",\"m/s\",\"m/s\",\"m/s\",\"C\",\"m/s\"\r\n\"\",\"\",\"Smp\",\"Smp\",\"Smp\",\"Smp\",\"Smp\"\r\n\
             \"2024-05-06 10:30:01\",0,-5,0,1,20,0\r\n\"2024-05-06 10:30:02\",1,1.7678,1.7678,1,20,0\r\n",
        ),
        "\"Plot Title: roof\"\r\n\"#\",\"Date Time, GMT-04:00\",\"Wind Speed, mph (LGR S/N: 1, SEN S/N: 2, LBL: high)\",\
         \"Gust Speed, mph (LGR S/N: 1, SEN S/N: 2)\",\"Wind Direction, ø (LGR S/N: 1, SEN S/N: 3)\",\"Stopped (LGR S/N: 1)\"\r\n\
         1,05/06/24 06:30:01 AM,11.185,15,90,\r\n2,05/06/24 06:30:02 AM,5.592,15,225,\r\n3,05/06/24 06:30:03 AM,,,,Logged\r\n"
            .into(),
        "\"Line#\",\"Date\",\"Time\",\"Wind Speed (S-WCF 1:2-1), km/h, High ground\",\"Wind Direction (S-WCF 1:2-3), *, High ground\"\n\
         1,05/06/2024,07:30:01 -0300,18,90\n2,05/06/2024,07:30:02 -0300,9,225\n"
            .into(),
        "#,Date-Time (CEST),Ch:1 - Wind Speed (m/s),Ch:2 - Direction (°)\n1,06.05.2024 12:30:01,5,90\n2,06.05.2024 12:30:02,2.5,225\n"
            .into(),
        "#,Date-Time (GMT/BST),Wind Speed (m/s),Direction\n1,2024-05-06 11:30:01,5,90\n2,2024-05-06 11:30:02,2.5,225\n"
            .into(),
        "Device Name,WEATHER - 1\nDevice Model,5500L\nSerial Number,1\n\
         FORMATTED DATE_TIME,Wind Speed,Crosswind,Headwind,Compass Magnetic Direction,Compass True Direction,Wind Chill\n\
         yyyy-MM-dd hh:mm:ss a,km/h,km/h,km/h,Deg,Deg,°C,Data Type,Record name,Start time,Location address\n\
         2024-05-06 10:30:02 AM,\"9,0\",--,--,220,225,\"8,1\",point,,,\"1 Quay, Harbour\",\n\
         2024-05-06 10:30:01 AM,\"18,0\",--,--,85,90,\"8,1\",point,,,\"1 Quay, Harbour\",\n"
            .into(),
        "Name:,WEATHER\nFirmware:,1.21\n\nTime,Temp,Wind Speed,Dens. Alt.,Crosswind,Mag. Dir.,True Dir.,\n\
         yyyy-MM-dd hh:mm:ss,Celsius,m/s,Meters,m/s,Degrees,Degrees,\n\
         2024-05-06 10:30:01,9,5,3,***,85,90,\n2024-05-06 10:30:02,9,2.5,3,***,220,225,\n"
            .into(),
        "FORMATTED DATE-TIME,DT,MG,TR,WS,CW,HW\n,s,Mag,True,m/s,m/s,m/s\n\
         2024-05-06 10:30:01,768306601,85,90,5,1,1\n2024-05-06 10:30:02,768306602,220,225,2.5,1,1\n"
            .into(),
        "Time zone: Europe/Helsinki\nDate;Time;Wind (m/s);Wind dir\n6.5.2024;13:30:01;5;E\n6.5.2024;13:30:02;2,5;SW\n".into(),
    ] {
        assert_eq!(numbers(parse(&text)), WANTED, "{text}");
    }
}

#[test]
fn stamped_messages_are_read_in_any_loggers_layout() {
    let frames = ["Q,090,005.00,M,00,", "Q,225,009.00,K,60,"].map(gill);
    let bare = frames.clone().map(|frame| frame.replace(char::is_control, ""));
    for messages in [["WIMWV,90,R,5,M,A", "WIMWV,225,R,9,K,A"].map(nmea), frames, bare] {
        for layout in [
            "2024-05-06T10:30:0#Z @",
            "[2024-05-06 12:30:0#.000 +02:00] mast,@",
            "2024-05-06 10:30:0#,000 INFO @",
            "\"2024-05-06 10:30:0#\",25,\"@\"",
            "2024-05-06 10:30:0#,250,@",
            "[Mon May 06 10:30:0#.000 2024] @",
            "171499140#000;N;@",
            "@,06/05/2024 10:30:0#",
        ] {
            let line = |index: usize| layout.replace('#', ["1", "2"][index]).replace('@', &messages[index]);
            let text =
                [line(0), nmea("IIHDM,10,M"), nmea("WIMWV,10,T,1,M,A"), line(1), String::new()].join("\r\n");
            assert_eq!(numbers(parse(&text)), WANTED, "{text}");
        }
    }
}

#[test]
fn messages_that_cannot_be_placed_or_told_apart_are_refused() {
    let message = nmea("WIMWV,90,R,5,M,A");
    assert_refused(&format!("{message}\n"), "no stamp");
    assert_refused(&format!("2024-05-06T10:30:01Z {}\n", gill("Q,+001.00,-002.00,M,00,")), "UV format");
    let two = format!("2024-05-06T10:30:01Z port {message}\n2024-05-06T10:30:02Z starboard {message}\n");
    assert_refused(&two, "`port WI` (1 readings), `starboard WI`");
    let options = WindOptions { sensor: Some("starboard".into()), ..Default::default() };
    assert_eq!(numbers(parse_with(&two, &options)), [[2.0, 5.0, 90.0]]);
}

#[test]
fn compass_points_are_not_mistaken_for_a_gill_frame() {
    let rows: String =
        (0..900).map(|row| format!("{row},N,2,{},7,{row},{}\n", row % 13, 10 + row % 90)).collect();
    assert_eq!(times(&format!("time_s,direction,speed_mps,a,b,c,humidity\n{rows}")).len(), 900);
}

#[test]
fn rival_columns_are_listed_and_options_settle_what_the_table_leaves_open() {
    let text = "Time,WS_top,WS_low,WD\n2024-05-06 13:30:01,40,18,90\n2024-05-06 13:30:02,40,9,225\n";
    assert_refused(text, "2 `WS_top`, 3 `WS_low`; choose one with --wind-column speed=");
    for column in ["speed=ws_low", "speed=3", "speed=low"] {
        let mut options = choosing(&[column]);
        assert!(format!("{:#}", parse_with(text, &options).unwrap_err()).contains("--wind-zone"));
        options.zone = "Europe/Helsinki".parse().ok();
        assert!(format!("{:#}", parse_with(text, &options).unwrap_err()).contains("--wind-unit"));
        options.unit = "km/h".parse().ok();
        assert_eq!(numbers(parse_with(text, &options)), WANTED);
    }
    assert_refused("Date-Time (CST),WS m/s\n2024-05-06 04:30:01,1\n", "could be one of several");
}

#[test]
fn the_hour_that_summer_time_repeats_stays_in_order() {
    let text = "Time,speed_mps\n2024-10-27 02:59:58,1\n2024-10-27 02:59:59,2\n2024-10-27 02:00:00,3\n";
    let options = WindOptions { zone: "Europe/Berlin".parse().ok(), ..Default::default() };
    let table =
        WindTable::parse(text.into(), &options, parse_time("2024-10-27T00:59:58Z").ok(), Seconds(9.0));
    assert_eq!(numbers(table), [[0.0, 1.0, -1.0], [1.0, 2.0, -1.0], [2.0, 3.0, -1.0]]);
}

#[test]
fn infinity_and_a_loggers_markers_are_missing_readings() {
    for marker in ["INF", "\"-INF\"", "\"NAN\"", "7999", "-7999", "***"] {
        let text = format!("time_s,WS_kmh,WindDir\n1,{marker},90\n2,9,225\n");
        assert_eq!(numbers(parse(&text)), [[1.0, -1.0, -1.0], WANTED[1]], "{marker}");
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(1000))]
    #[test]
    fn any_line_around_a_message_gives_its_wind_or_is_left_out(
        before in "(2024-05-06T10:30:0[0-9]Z|1714991401|[\\PC\0\r\\\\$,:*]{0,4}){0,3}",
        after in "[\\PC\0\r\u{2}\u{3}$,*\"]{0,4}",
        message in prop::sample::select(vec![nmea("WIMWV,90,R,5,M,A"), gill("Q,090,005.00,M,00,")]),
    ) {
        if let table @ Ok(_) = parse(&format!("{before} {message}{after}\n")) {
            prop_assert!(numbers(table).iter().all(|row| row[1..] == [5.0, 90.0]));
        }
    }
}

#[test]
fn a_column_that_only_looks_like_wind_or_a_rival_is_not_taken() {
    for text in [
        "time_s,Fan setting,Wind Speed (ft/min),Head_Temp\n1,2,1968.5,20\n",
        "time_s,Wind Speed 1 min avg (m/s),Hi Speed (m/s)\n1,10,15\n",
        "time_s,WS,SW_dir\ns,m/s,W/m^2\n1,10,300\n",
        "time_s;Wind Speed, m/s (LGR S/N: 1);Batt, V (LGR S/N: 1)\n1;10;4.1\n",
    ] {
        assert_eq!(numbers(parse(text)), [[1.0, 10.0, -1.0]], "{text}");
    }
    assert_refused("time_s,WS_low,WS_high\ns,m/s,m/s\n1,2,3\n", "`WS_low`, 3 `WS_high`");
}

#[test]
fn a_stated_zone_is_read_rightly_or_refused() {
    let table = |above: &str| format!("{above}\nTime,speed_mps\n2024-05-06 12:30:05,3\n");
    let messages = format!("# Time zone: UTC+02:00\n7,2024-05-06 12:30:05,{}\n", nmea("WIMWV,20,R,3,M,A"));
    for text in
        [table("Time zone: Etc/GMT-2"), table("Exported time: 2024-06-15 08:00 UTC\nZone: CEST"), messages]
    {
        assert_eq!(times(&text), [5.0], "{text}");
    }
    for above in ["UTC offset (h): 2", "Times in UTC+3.5"] {
        assert_refused(&table(above), "no plain offset");
    }
}
