//! The surface that every plot is drawn on.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::INK;

/// Plotters draws at whole coordinates, so a pixel is several of them, or lines would be jagged.
const UNITS_PER_PIXEL: f64 = 4.0;
/// Plotters divides a font's size by this.
const FONT_SHRINK: f64 = 1.24;
/// The size of text, in pixels.
pub(super) const TEXT: f64 = 13.0;

pub(super) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// A length in pixels, in the canvas's coordinates.
pub(super) fn px(pixels: f64) -> i32 {
    (pixels * UNITS_PER_PIXEL).round() as i32
}

/// A generous guess at how wide `text` is, since the reader's browser chooses the font.
pub(super) fn text_width(text: &str) -> i32 {
    px(text.chars().count() as f64 * TEXT * 0.58)
}

/// Text of `pixels` in size, centred vertically on its position.
pub(super) fn font(pixels: f64, anchor: HPos) -> TextStyle<'static> {
    let size = pixels * UNITS_PER_PIXEL * FONT_SHRINK;
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(anchor, VPos::Center))
}

pub(super) fn stroke(colour: RGBColor, pixels: f64) -> ShapeStyle {
    colour.stroke_width(px(pixels) as u32)
}

/// The SVG text of what `draw` draws, under the SVG elements that it returns.
pub(super) fn svg((width, height): (i32, i32), draw: impl FnOnce(&Canvas) -> Drawn<String>) -> String {
    let mut text = String::new();
    let canvas = SVGBackend::with_string(&mut text, (width as u32, height as u32)).into_drawing_area();
    let above = canvas.fill(&WHITE).and_then(|()| draw(&canvas)).expect("writing to a string cannot fail");
    drop(canvas);
    let size = |unit: i32| format!(r#"width="{}" height="{}""#, width / unit, height / unit);
    let end = text.rfind("</svg>").unwrap_or(text.len());
    text.insert_str(end, &above);
    text.replacen(&size(1), &(size(px(1.0)) + r#" role="img" stroke-linejoin="round""#), 1)
}
