//! The dataset card, as Markdown and as a page with histograms.

mod text;

use std::fmt::Write;

use maud::{Markup, html};
use rayon::prelude::*;

use super::page::{self, Page};
use super::plot::{Axis, Chart};
use crate::dataset::features::Feature;
use crate::dataset::{Summary, names};
use crate::dsp::tally::Histogram;
pub(super) use text::Block;
use text::{blocks, title};

/// The card as one page.
pub fn html(summary: &Summary) -> String {
    let labels = ["n_tot_db".to_owned()].into_iter().chain(Feature::all().map(|feature| match feature {
        Feature::Rms => "rms (dBFS)".to_owned(),
        _ => feature.to_string(),
    }));
    let filled = labels
        .zip(&summary.distributions.0)
        .filter(|(_, classes)| classes.iter().any(|class| class.total() > 0));
    let figures: Vec<Markup> =
        filled.collect::<Vec<_>>().par_iter().map(|(label, classes)| histogram(label, classes)).collect();
    Page::new("dataset", title(summary)).render(html! {
        @for block in blocks(summary) {
            @match block {
                Block::Heading(text) => h2 { (text) },
                Block::Text(text) => p { (text) },
                Block::Warning(text) => p.warning { (text) },
                Block::Code(text) => div.table { pre { (text) } },
                Block::Table(headings, rows) => (page::table(headings, rows)),
            }
        }
        h2 { "Features by class" }
        p { "All labelled rows. Each class sums to 100 %, and values beyond an axis count in its last step." }
        div.figures { @for figure in figures { (figure) } }
    })
}

fn histogram(label: &str, classes: &[Histogram; 2]) -> Markup {
    let mut chart = Chart::new(label, Axis::new("Rows of the class (%)").including(0.0)).height(200);
    for (name, class) in ["calm", "windy"].into_iter().zip(classes) {
        let total = class.total().max(1) as f64;
        let steps = class
            .bins()
            .flat_map(|(bin, count)| [bin.start, bin.end].map(|x| (x.into(), 100.0 * count as f64 / total)));
        chart = chart.line(name, steps);
    }
    page::figure(label, "", &chart)
}

/// The card as Markdown, which refers to the page for the histograms.
pub fn markdown(summary: &Summary) -> String {
    markdown_of(title(summary), blocks(summary))
        + &format!("\n## Features by class\n\nThe histograms are in [{0}]({0}).\n", names::CARD)
}

pub(super) fn markdown_of(title: &str, blocks: Vec<Block>) -> String {
    let mut card = format!("# {title}\n");
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    for block in blocks {
        let text = match block {
            Block::Heading(text) => format!("## {text}\n"),
            Block::Text(text) => escaped(&text) + "\n",
            Block::Warning(text) => format!("> **Warning:** {}\n", escaped(&text)),
            Block::Code(text) => format!("```\n{text}\n```\n"),
            Block::Table(headings, rows) => {
                let head = [
                    headings.iter().map(|&text| text.to_owned()).collect(),
                    vec!["---".to_owned(); headings.len()],
                ];
                let rows = rows.iter().map(|row| row.iter().map(|cell| escaped(cell)).collect());
                head.into_iter().chain(rows).map(line).collect()
            }
        };
        let _ = write!(card, "\n{text}");
    }
    card
}

/// Names and licences are the user's text, and must not become markup.
fn escaped(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let mut out = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let is_letter = |at: usize| letters.get(at).is_some_and(|beside| beside.is_alphanumeric());
        let inside_word = is_letter(at.wrapping_sub(1)) && is_letter(at + 1);
        if "\\`*[]<>|&~$".contains(letter) || (letter == '_' && !inside_word) {
            out.push('\\');
        }
        out.push(if letter.is_control() { ' ' } else { letter });
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_cannot_become_markup() {
        assert_eq!(escaped("<b>|[a](x)\n_n_tot_"), r"\<b\>\|\[a\](x) \_n_tot\_");
    }
}
