//! Levels around a circle.

use std::ops::Range;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::WIDTH;
use super::axis::round_ticks;
use super::canvas::{self, Canvas, Drawn, TEXT, font, px, stroke};
use super::key::{Legend, Swatch};
use super::marks::{draw_ceiling, draw_marker};
use super::palette::{self, GRID};

const RADIUS: f64 = 122.0;
/// Room around the circle for its angles.
const RIM: f64 = 24.0;

/// The angle in degrees, the level, and whether that is only an upper bound.
type Point = (f64, f64, bool);

/// Series of levels by angle, clockwise from the top.
#[derive(Clone, Debug)]
pub struct Polar {
    /// From the middle to the rim.
    pub levels: Range<f64>,
    pub unit: String,
    /// Each has a name, and a point for each of some equal sectors in order.
    pub series: Vec<(String, Vec<Point>)>,
}

impl Polar {
    pub fn svg(&self) -> String {
        let width = px(WIDTH.into());
        let entries =
            self.series.iter().enumerate().map(|(index, (name, _))| (name.clone(), Swatch::Line(index)));
        let legend = Legend::new(entries.collect(), px(10.0)..width);
        let centre = (width / 2, legend.height() + px(RADIUS + RIM));
        canvas::svg((width, centre.1 + px(RADIUS + RIM)), |canvas| {
            legend.draw(canvas)?;
            self.draw(canvas, centre)?;
            Ok(String::new())
        })
    }

    fn draw(&self, canvas: &Canvas, centre: (i32, i32)) -> Drawn {
        let at = |degrees: f64, pixels: f64| {
            let (right, up) = degrees.to_radians().sin_cos();
            (centre.0 + px(right * pixels), centre.1 - px(up * pixels))
        };
        let Range { start, end } = self.levels;
        let reach = |level: f64| RADIUS * ((level - start) / (end - start)).clamp(0.0, 1.0);
        let rings = round_ticks(start, end, 5);
        for pixels in rings.iter().map(|ring| reach(ring.0)).chain([RADIUS]) {
            canvas.draw(&Circle::new(centre, px(pixels), stroke(GRID, 1.0)))?;
        }
        for degrees in (-3..=4).map(|eighth| f64::from(eighth) * 45.0) {
            canvas.draw(&PathElement::new([centre, at(degrees, RADIUS)], stroke(GRID, 1.0)))?;
            let clearance = 12.0 + 11.0 * degrees.to_radians().sin().abs();
            let label = format!("{degrees}°").replace('-', "−");
            canvas.draw_text(&label, &font(TEXT, HPos::Center), at(degrees, RADIUS + clearance))?;
        }
        for (series, (_, points)) in self.series.iter().enumerate() {
            let measured = |&(degrees, level, is_ceiling): &(f64, f64, bool)| {
                (level.is_finite() && !is_ceiling).then(|| at(degrees, reach(level)))
            };
            for (point, next) in points.iter().zip(points.iter().cycle().skip(1)) {
                if let Some((from, to)) = measured(point).zip(measured(next)) {
                    canvas.draw(&PathElement::new([from, to], stroke(palette::series(series), 1.5)))?;
                }
                match measured(point) {
                    Some(place) => draw_marker(canvas, place, series)?,
                    None if point.1.is_finite() => draw_ceiling(canvas, at(point.0, reach(point.1)), series)?,
                    None => {}
                }
            }
        }
        for (level, text) in rings.iter().filter(|ring| ring.0 > start) {
            canvas.draw_text(text, &font(TEXT - 2.0, HPos::Center), at(22.5, reach(*level)))?;
        }
        canvas.draw_text(&self.unit, &font(TEXT, HPos::Left), (px(10.0), centre.1 - px(RADIUS)))
    }
}
