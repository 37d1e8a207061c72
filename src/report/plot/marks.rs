//! Drawing data between the axes.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::coord::ranged1d::Ranged;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::Cell;
use super::axis::Scale;
use super::canvas::{Canvas, Drawn, TEXT, font, px, stroke, text_width};
use super::chart::Mark;
use super::palette::{self, GRID, GUIDE};

pub(super) const BAND_OPACITY: f64 = 0.25;
/// How many markers a line carries, by which it is known in grey print.
const MARKERS_PER_LINE: usize = 6;
/// The eye tells no more shades apart, and fewer compress better.
const RASTER_SHADES: u8 = 64;

type Point = (i32, i32);

/// The part of the canvas between the axes.
pub(super) struct Plot<'a, 'b> {
    pub canvas: &'a Canvas<'b>,
    pub area: (Range<i32>, Range<i32>),
    pub x: Scale,
    pub y: Scale,
    pub colour: Option<Scale>,
}

impl Plot<'_, '_> {
    /// Draws `mark` as the series of that number, and returns any SVG that plotters cannot write.
    pub fn draw(&self, mark: &Mark, series: usize, one_of_several: bool) -> Drawn<String> {
        let colour = palette::series(series);
        match mark {
            Mark::Line(points) => self.line(points, series, one_of_several)?,
            Mark::Guide(ends) => {
                if let [Some(from), Some(to)] = ends.map(|(x, y)| self.place(x, y)) {
                    draw_guide(self.canvas, [from, to])?;
                }
            }
            Mark::Band(points) => self.band(points, colour)?,
            Mark::Points(points) => {
                for &(x, y, error) in points {
                    if let Some(ends) = self.corners((x, x), (y - error, y + error)) {
                        self.canvas.draw(&PathElement::new(ends, stroke(colour, 1.0)))?;
                    }
                    self.place(x, y).map_or(Ok(()), |at| draw_marker(self.canvas, at, series))?;
                }
            }
            Mark::Ceilings(points) => {
                let mut placed = points.iter().filter_map(|&(x, y)| self.place(x, y));
                placed.try_for_each(|at| draw_ceiling(self.canvas, at, series))?;
            }
            Mark::Boxes(boxes) => {
                let fill = colour.mix(if one_of_several { 0.8 } else { 1.0 }).filled();
                for [from, to] in boxes.iter().filter_map(|&(x, y)| self.corners(x, y)) {
                    self.canvas.draw(&Rectangle::new([from, (to.0.max(from.0 + px(1.0)), to.1)], fill))?;
                }
            }
            Mark::Cells(cells) => cells.iter().try_for_each(|cell| self.cell(cell))?,
            Mark::Raster(rows) => return Ok(self.raster(rows).unwrap_or_default()),
        }
        Ok(String::new())
    }

    fn place(&self, x: f64, y: f64) -> Option<Point> {
        let (across, down) = &self.area;
        (!x.is_nan() && !y.is_nan())
            .then(|| (self.x.map(&x, (across.start, across.end)), self.y.map(&y, (down.end, down.start))))
    }

    /// The top left and the bottom right.
    fn corners(&self, x: (f64, f64), y: (f64, f64)) -> Option<[Point; 2]> {
        let (a, b) = (self.place(x.0, y.0)?, self.place(x.1, y.1)?);
        Some([(a.0.min(b.0), a.1.min(b.1)), (a.0.max(b.0), a.1.max(b.1))])
    }

    fn shade(&self, value: f64) -> f64 {
        self.colour.as_ref().map_or(0.0, |scale| scale.share(value))
    }

    fn line(&self, points: &[(f64, f64)], series: usize, marked: bool) -> Drawn {
        let colour = palette::series(series);
        let placed: Vec<_> = points.iter().map(|&(x, y)| self.place(x, y)).collect();
        for run in placed.split(Option::is_none) {
            let mut run: Vec<Point> = run.iter().flatten().copied().collect();
            run.dedup();
            match run[..] {
                [] => {}
                [alone] => self.canvas.draw(&Circle::new(alone, px(1.25), colour.filled()))?,
                _ => self.canvas.draw(&PathElement::new(run, stroke(colour, 1.5)))?,
            }
        }
        let stride = (placed.len() / MARKERS_PER_LINE).max(1);
        let mut markers = placed.iter().skip(stride * (series % 4) / 4).step_by(stride).flatten();
        if marked { markers.try_for_each(|&at| draw_marker(self.canvas, at, series)) } else { Ok(()) }
    }

    fn band(&self, points: &[(f64, f64, f64)], colour: RGBColor) -> Drawn {
        let placed: Vec<_> = points.iter().map(|&(x, low, high)| self.corners((x, x), (low, high))).collect();
        for run in placed.split(Option::is_none).filter(|run| run.len() > 1) {
            let edge = |side: usize| run.iter().flatten().map(move |ends| ends[side]);
            let outline: Vec<Point> = edge(0).chain(edge(1).rev()).collect();
            self.canvas.draw(&Polygon::new(outline, colour.mix(BAND_OPACITY)))?;
        }
        Ok(())
    }

    fn cell(&self, cell: &Cell) -> Drawn {
        let Some([from, to]) = self.corners(cell.x, cell.y) else { return Ok(()) };
        let (shade, gap) = (self.shade(cell.value), px(0.5));
        let (fill, ink) = if cell.value.is_nan() {
            (GRID.mix(0.5), GUIDE)
        } else {
            (palette::ramp(shade).mix(1.0), palette::on_ramp(shade))
        };
        let inner = [(from.0 + gap, from.1 + gap), (to.0 - gap, to.1 - gap)];
        self.canvas.draw(&Rectangle::new(inner, fill.filled()))?;
        let size = TEXT * (f64::from(to.0 - from.0 - gap) / f64::from(text_width(&cell.text))).min(0.92);
        if !cell.text.is_empty() && size >= 9.0 && px(size) <= to.1 - from.1 {
            let middle = ((from.0 + to.0) / 2, (from.1 + to.1) / 2);
            self.canvas.draw_text(&cell.text, &font(size, HPos::Center).color(&ink), middle)?;
        }
        Ok(())
    }

    /// An `image` element with a PNG inside it; none if the rows make no rectangle.
    fn raster(&self, rows: &[Vec<f32>]) -> Option<String> {
        let darkest = f64::from(RASTER_SHADES - 1);
        let colours = (0..RASTER_SHADES).map(|shade| palette::ramp(f64::from(shade) / darkest));
        let pixels: Vec<u8> =
            rows.iter().flatten().map(|&value| (self.shade(value.into()) * darkest).round() as u8).collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, rows.first()?.len() as u32, rows.len() as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(
            colours.flat_map(|RGBColor(red, green, blue)| [red, green, blue]).collect::<Vec<_>>(),
        );
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).ok()?;
        let (across, down) = &self.area;
        Some(format!(
            r#"<image x="{}" y="{}" width="{}" height="{}" preserveAspectRatio="none" href="data:image/png;base64,{}"/>"#,
            across.start,
            down.start,
            across.len(),
            down.len(),
            BASE64_STANDARD.encode(file)
        ))
    }
}

pub(super) fn draw_guide(canvas: &Canvas, ends: [Point; 2]) -> Drawn {
    if ends[0] == ends[1] {
        return Ok(());
    }
    canvas.draw(&DashedPathElement::new(ends, px(7.0), px(5.0), stroke(GUIDE, 1.0)))
}

pub(super) fn draw_ceiling(canvas: &Canvas, (x, y): Point, series: usize) -> Drawn {
    let outline = [(x - px(3.0), y), (x + px(3.0), y), (x, y + px(5.0)), (x - px(3.0), y)];
    canvas.draw(&PathElement::new(outline, stroke(palette::series(series), 0.75)))
}

/// Each series has a shape of its own as well as a colour.
pub(super) fn draw_marker(canvas: &Canvas, (x, y): Point, series: usize) -> Drawn {
    let outline: &[(f64, f64)] = match series % 5 {
        1 => &[(-2.5, -2.5), (2.5, -2.5), (2.5, 2.5), (-2.5, 2.5)],
        2 => &[(0.0, -3.75), (3.5, 2.5), (-3.5, 2.5)],
        3 => &[(0.0, -3.75), (3.75, 0.0), (0.0, 3.75), (-3.75, 0.0)],
        4 => &[(0.0, 3.75), (3.5, -2.5), (-3.5, -2.5)],
        _ => return canvas.draw(&Circle::new((x, y), px(2.75), palette::series(series).filled())),
    };
    let corners: Vec<Point> = outline.iter().map(|&(right, down)| (x + px(right), y + px(down))).collect();
    canvas.draw(&Polygon::new(corners, palette::series(series)))
}
