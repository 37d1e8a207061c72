//! The legend and the colour bar, which stand above the plot and so hide no data.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::Scale;
use super::canvas::{Canvas, Drawn, TEXT, font, px, stroke, text_width};
use super::marks::{draw_guide, draw_marker};
use super::palette;

const ROW: f64 = 19.0;
const SWATCH: f64 = 18.0;
const COLOUR_STEPS: i32 = 24;
const LONGEST_COLOUR_BAR: f64 = 340.0;

/// How a series looks in the legend. The numbers are those of series.
pub(super) enum Swatch {
    Line(usize),
    Marker(usize),
    Patch(RGBAColor),
    Guide,
}

/// Entries with the middle of their left ends, in as many rows as they need.
pub(super) struct Legend(Vec<(String, Swatch, (i32, i32))>);

impl Legend {
    pub fn new(entries: Vec<(String, Swatch)>, room: Range<i32>) -> Self {
        let (mut x, mut y) = (room.start, px(ROW / 2.0));
        let place = |(name, swatch): (String, Swatch)| {
            let width = px(SWATCH + 4.0) + text_width(&name);
            if x > room.start && x + width > room.end {
                (x, y) = (room.start, y + px(ROW));
            }
            let at = (x, y);
            x += width + px(10.0);
            (name, swatch, at)
        };
        Self(entries.into_iter().map(place).collect())
    }

    pub fn height(&self) -> i32 {
        self.0.last().map_or(0, |(.., (_, y))| y + px(ROW / 2.0))
    }

    pub fn draw(&self, canvas: &Canvas) -> Drawn {
        for &(ref name, ref swatch, (x, y)) in &self.0 {
            let (ends, middle) = ([(x, y), (x + px(SWATCH), y)], (x + px(SWATCH / 2.0), y));
            match *swatch {
                Swatch::Line(series) => {
                    canvas.draw(&PathElement::new(ends, stroke(palette::series(series), 1.5)))?;
                    draw_marker(canvas, middle, series)?;
                }
                Swatch::Marker(series) => draw_marker(canvas, middle, series)?,
                Swatch::Patch(colour) => {
                    let corners = [(x, y - px(5.0)), (x + px(SWATCH), y + px(5.0))];
                    canvas.draw(&Rectangle::new(corners, colour.filled()))?;
                }
                Swatch::Guide => draw_guide(canvas, ends)?,
            }
            canvas.draw_text(name, &font(TEXT, HPos::Left), (x + px(SWATCH + 4.0), y))?;
        }
        Ok(())
    }
}

pub(super) fn colour_bar_height() -> i32 {
    px(44.0)
}

pub(super) fn draw_colour_bar(canvas: &Canvas, scale: &Scale, room: Range<i32>, top: i32) -> Drawn {
    let length = (room.end - room.start).min(px(LONGEST_COLOUR_BAR));
    canvas.draw_text(&scale.label, &font(TEXT, HPos::Left), (room.start, top + px(8.0)))?;
    for step in 0..COLOUR_STEPS {
        // Each runs to the far end, under the next, so that no seams show.
        let left = room.start + length * step / COLOUR_STEPS;
        let colour = palette::ramp(f64::from(step) / f64::from(COLOUR_STEPS - 1));
        let corners = [(left, top + px(18.0)), (room.start + length, top + px(27.0))];
        canvas.draw(&Rectangle::new(corners, colour.filled()))?;
    }
    for (value, text) in &scale.ticks {
        let x = room.start + (scale.share(*value) * f64::from(length)) as i32;
        canvas.draw_text(text, &font(TEXT - 1.0, HPos::Center), (x, top + px(36.0)))?;
    }
    Ok(())
}
