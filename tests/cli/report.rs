//! The page that `report` writes.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::process::Command;

use maud::{PreEscaped, html};

use windrig::session::checksums;

use crate::status::{correct, desk_with_rig, desk_with_trip};
use crate::support::Desk;

const MARKUP: &str = r#"<b id="injected">Dune</b> & 'Ås' </svg></title>"#;

/// Runs in a page that holds the report in a frame as wide as a phone, and leaves its findings.
const INSPECT: &str = r#"onload = () => {
    const page = document.querySelector("iframe").contentDocument;
    const pictures = [...page.querySelectorAll("svg")].filter(svg => svg.getClientRects().length);
    const labels = pictures.flatMap(svg => [...svg.querySelectorAll("text")].filter(text => text.textContent.trim())
        .map(text => ({ text, box: text.getBoundingClientRect(), frame: svg.getBoundingClientRect() })));
    const outside = ({ box, frame }) => box.left < frame.left - 2 || box.right > frame.right + 2;
    document.body.textContent = "FOUND" + JSON.stringify({
        pictures: pictures.length,
        width: page.documentElement.scrollWidth,
        smallest: Math.min(...labels.map(({ box }) => box.height)),
        cut: labels.filter(outside).map(({ text }) => text.textContent),
        injected: page.getElementById("injected") !== null,
        typed: page.body.innerText.split(document.title).length - 1,
    }) + "FOUND";
}"#;

fn page(desk: &Desk, path: &str) -> String {
    fs::read_to_string(desk.path(path)).unwrap()
}

#[test]
fn in_a_browser_on_a_phone_the_page_fits_is_legible_and_shows_users_text_as_typed() {
    let desk = desk_with_rig("");
    assert_eq!(
        desk.run(["record", "rig.toml", "--out", "trip", "--duration", "1m", "--site", MARKUP]).code,
        0
    );
    correct(&desk, &format!("[[exclude]]\nstart_s = 3\nend_s = 4\nnote = {MARKUP:?}"));
    desk.expect(0, "report trip");
    let phone = html! {
        meta charset="utf-8";
        title { (MARKUP) }
        iframe width="360" height="640" srcdoc=(page(&desk, "trip/report.html")) {}
        script { (PreEscaped(INSPECT)) }
    };
    fs::write(desk.path("phone.html"), phone.into_string()).unwrap();
    let shown = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", "--user-data-dir=browser"])
        .args([
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ])
        .args(["--dump-dom", &format!("file://{}", desk.path("phone.html").display())])
        .current_dir(desk.path(""))
        .env("HOME", desk.path(""))
        .output()
        .expect("this test needs chromium, which scripts/test installs");
    let dom = String::from_utf8_lossy(&shown.stdout);
    let found: serde_json::Value = serde_json::from_str(dom.rsplit("FOUND").nth(1).unwrap()).unwrap();
    let figure = |name: &str| found[name].as_f64().unwrap();
    assert!(figure("pictures") >= 12.0 && figure("width") <= 360.0 && figure("smallest") >= 8.0, "{found}");
    assert!(
        found["cut"] == serde_json::json!([]) && found["injected"] == false && found["typed"] == 2,
        "{found}"
    );
}

#[test]
fn advice_on_a_damaged_log_keeps_the_path_off_the_page() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out secret-client/trip --duration 5s");
    let log = OpenOptions::new().write(true).open(desk.path("secret-client/trip/wind.csv")).unwrap();
    log.set_len(200).unwrap();
    desk.expect(3, "report secret-client/trip");
    let page = page(&desk, "secret-client/trip/report.html");
    assert!(page.contains("wind.csv is damaged") && !page.contains("secret-client"));
}

#[test]
fn the_position_is_on_the_page_only_when_asked_for() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out trip --duration 5s");
    let fix = r#"{"host_s":1.0,"event":"position","latitude_deg":61.49812,"longitude_deg":23.76099}"#;
    writeln!(OpenOptions::new().append(true).open(desk.path("trip/events.jsonl")).unwrap(), "{fix}").unwrap();
    checksums::seal(&desk.path("trip"), &["events.jsonl"], &windrig::progress::Silent).unwrap();
    let told = desk.expect(0, "report trip --json").out;
    assert!(!(told + &page(&desk, "trip/report.html")).contains("61.498"));
    desk.expect(0, "report trip --position");
    assert!(page(&desk, "trip/report.html").contains("61.49812"));
}

#[test]
fn a_campaign_is_one_page_that_replaces_nobody_elses_file() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out all/one --duration 10s");
    desk.expect(0, "record rig.toml --out all/two --duration 10s");
    fs::write(desk.path("mine.html"), "mine").unwrap();
    desk.expect(1, "report all/one all/two --out mine.html");
    assert_eq!(page(&desk, "mine.html"), "mine");
    assert!(desk.expect(2, "report all --out all.pdf").err.contains("a browser can print it"));
    desk.expect(0, "report all all/one");
    let campaign = page(&desk, "all/report.html");
    assert!(["Campaign of 2 trips", ">one</h2>", ">two</h2>"].iter().all(|words| campaign.contains(words)));
    assert!(!campaign.contains("different gains"));

    fs::remove_dir_all(desk.path("all/two/raw")).unwrap();
    fs::remove_dir_all(desk.path("all/two/aligned")).unwrap();
    desk.expect(3, "report all");
    assert!(page(&desk, "all/report.html").split("<nav>").next().unwrap().contains("could not be aligned"));
}

#[test]
fn the_page_names_a_dead_microphone_and_shows_the_logs_when_the_audio_is_gone() {
    let desk =
        desk_with_trip(r#"fault = [{ kind = "dead_mic", at = "5s", prototype = "exposed", mic = 2 }]"#, 3);
    desk.expect(3, "report trip");
    assert!(page(&desk, "trip/report.html").contains("exposed microphone 2, "));
    fs::remove_dir_all(desk.path("trip/raw")).unwrap();
    fs::remove_dir_all(desk.path("trip/aligned")).unwrap();
    assert!(desk.expect(3, "report trip").out.contains("from its logs alone"));
    assert!(page(&desk, "trip/report.html").contains("Where the wind came from"));
}

#[test]
fn neither_a_broken_session_nor_a_file_beside_the_sessions_hides_a_campaign() {
    let desk = desk_with_rig("");
    desk.expect(0, "record rig.toml --out all/one --duration 5s");
    fs::create_dir(desk.path("all/torn")).unwrap();
    fs::write(desk.path("all/torn/events.jsonl"), "").unwrap();
    assert!(desk.expect(3, "report all").out.contains("no session.toml"));
    assert!(page(&desk, "all/report.html").contains("torn cannot be read"));
    desk.expect(0, "report all/one all/report.html");
    desk.expect(1, "report all/one all/torn");
}

#[test]
fn a_microphone_with_no_shielded_twin_of_its_number_is_measured_against_the_first() {
    let desk = desk_with_rig("");
    fs::write(desk.path("rig.toml"), page(&desk, "rig.toml").replace("[1, 2]", "[1]")).unwrap();
    desk.expect(0, "record rig.toml --out trip --duration 20s");
    desk.expect(0, "report trip");
    assert!(page(&desk, "trip/report.html").contains("Microphone 2, facing"));
}

#[test]
fn wind_noise_that_clips_is_not_given_as_the_true_level() {
    let desk = desk_with_rig("wind = { speed_mps = 20 }");
    desk.expect(0, "record rig.toml --out trip --duration 10s --force");
    desk.run(["report", "trip"]);
    assert!(page(&desk, "trip/report.html").contains("It clips from "));
}
