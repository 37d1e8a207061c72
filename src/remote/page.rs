//! The page's files, which are served as they are written.

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

pub(super) const INDEX: &str = "index.html";
const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "page.css",
    "alerts.js",
    "commands.js",
    "connection.js",
    "coverage.js",
    "dom.js",
    "listening.js",
    "main.js",
    "meters.js",
    "screen.js"
];

/// The media type and the text of the file of this name.
pub(super) fn file(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, text) = FILES.iter().find(|file| file.0 == name)?;
    let media_type = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, text))
}
