//! The frame of every HTML page: one file that loads nothing and runs nothing.

use std::path::Path;

use maud::{Markup, PreEscaped, html};

use super::plot::Chart;
use crate::store::starts_with;

const STYLE: &str = include_str!("page.css");
/// Tells the browser to load and run nothing, whatever the page holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:";
const WIDE: u32 = 900;
/// A cell of no more letters than this is not wrapped, so that a number keeps its unit.
const SHORT_CELL: usize = 18;

/// A page that a command writes.
pub struct Page<'a> {
    command: &'a str,
    title: &'a str,
}

impl<'a> Page<'a> {
    /// The page is marked as made by `command`, for [`was_made_by`].
    pub fn new(command: &'a str, title: &'a str) -> Self {
        Self { command, title }
    }

    /// The whole file, with the title as a heading above `body`.
    pub fn render(&self, body: Markup) -> String {
        let page = html! {
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { (self.title) }
                    (body)
                    footer { "Made by windrig " (crate::VERSION) " (" code { "windrig " (self.command) } ")." }
                }
            }
        };
        opening(self.command) + &page.into_string() + "\n"
    }
}

fn opening(command: &str) -> String {
    format!("<!DOCTYPE html>\n<!-- windrig {command} -->\n")
}

/// Whether `path` is a page that `command` wrote, and so may write again.
pub fn was_made_by(path: &Path, command: &str) -> bool {
    starts_with(path, &opening(command))
}

/// An anchor, a heading and what stands under it.
pub(super) type Section = (&'static str, &'static str, Markup);

pub(super) fn sections(sections: &[Section]) -> Markup {
    html! {
        nav { @for (anchor, heading, _) in sections { a href={ "#" (anchor) } { (heading) } } }
        @for (anchor, heading, body) in sections { h2 id=(anchor) { (heading) } (body) }
    }
}

/// A chart under its title and over its caption. Inside `div.figures`, two stand side by side.
pub fn figure(title: &str, caption: &str, chart: &Chart) -> Markup {
    svg_figure(title, caption, &chart.svg())
}

/// As [`figure`], for SVG text from [`plot`](super::plot).
pub(super) fn svg_figure(title: &str, caption: &str, svg: &str) -> Markup {
    html! { figure { (captioned(title, caption, PreEscaped(svg.to_owned()))) } }
}

/// As [`figure`], across the whole page.
pub fn wide_figure(title: &str, caption: &str, chart: &Chart) -> Markup {
    // Shrunk to a phone, a wide chart's text could not be read, so the page holds it at both widths.
    let both = html! {
        div.on-wide { (PreEscaped(chart.svg_of_width(WIDE))) }
        div.on-narrow { (PreEscaped(chart.svg())) }
    };
    html! { figure.wide { (captioned(title, caption, both)) } }
}

fn captioned(title: &str, caption: &str, picture: Markup) -> Markup {
    html! {
        @if !title.is_empty() { h4 { (title) } }
        (picture)
        @if !caption.is_empty() { figcaption { (caption) } }
    }
}

/// A number with a true minus sign, and none in front of a zero.
pub(super) fn number(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    if value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit)) {
        format!("−{digits}")
    } else {
        digits
    }
}

/// A sentence in which backticks mark commands.
pub(super) fn with_code(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// A table of text, which scrolls by itself where the screen is too narrow.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Markup {
    html! {
        div.table { table {
            thead { tr { @for heading in headings { th { (heading) } } } }
            tbody { @for row in rows { tr { @for cell in row { td.whole[cell.chars().count() <= SHORT_CELL] { (cell) } } } } }
        } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_knows_its_own_page_and_no_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, Page::new("report", "Roof").render(html! {})).unwrap();
        assert!(was_made_by(file.path(), "report") && !was_made_by(file.path(), "clock-test"));
    }
}
