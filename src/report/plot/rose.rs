//! The wind rose.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::WIDTH;
use super::axis::round_ticks;
use super::canvas::{self, Canvas, Drawn, TEXT, font, px, stroke};
use super::key::{Legend, Swatch};
use super::palette::{self, GRID};

const RADIUS: f64 = 122.0;
/// Room around the circle for its bearings.
const RIM: f64 = 24.0;
/// How much of its sector a petal fills.
const PETAL_WIDTH: f64 = 0.9;

/// Petals around a compass, each stacked from the middle outwards.
#[derive(Clone, Debug)]
pub struct Rose {
    /// The names of the layers, from the innermost.
    pub layers: Vec<String>,
    /// For equal sectors clockwise, the first centred on north: each layer's share in per cent.
    pub petals: Vec<Vec<f64>>,
}

impl Rose {
    /// The rose as an SVG document.
    pub fn svg(&self) -> String {
        let width = px(WIDTH.into());
        let entry =
            |(layer, name): (usize, &String)| (name.clone(), Swatch::Patch(self.colour(layer).mix(1.0)));
        let legend = Legend::new(self.layers.iter().enumerate().map(entry).collect(), px(10.0)..width);
        let centre = (width / 2, legend.height() + px(RADIUS + RIM));
        canvas::svg((width, centre.1 + px(RADIUS + RIM)), |canvas| {
            legend.draw(canvas)?;
            self.draw(canvas, centre)?;
            Ok(String::new())
        })
    }

    fn colour(&self, layer: usize) -> RGBColor {
        palette::ramp((layer + 1) as f64 / self.layers.len() as f64)
    }

    fn draw(&self, canvas: &Canvas, centre: (i32, i32)) -> Drawn {
        let at = |bearing: f64, pixels: f64| {
            let (east, north) = bearing.to_radians().sin_cos();
            (centre.0 + px(east * pixels), centre.1 - px(north * pixels))
        };
        let totals: Vec<f64> = self.petals.iter().map(|petal| petal.iter().sum()).collect();
        let longest = totals.iter().copied().fold(1.0, f64::max);
        let reach = |percent: f64| RADIUS * percent / longest;
        let rings = round_ticks(longest / 100.0, longest, 5);
        for pixels in rings.iter().map(|ring| reach(ring.0)).chain([RADIUS]) {
            canvas.draw(&Circle::new(centre, px(pixels), stroke(GRID, 1.0)))?;
        }
        for bearing in (0..8).map(|point| f64::from(point) * 45.0) {
            canvas.draw(&PathElement::new([centre, at(bearing, RADIUS)], stroke(GRID, 1.0)))?;
            let label = if bearing == 0.0 { "0° (north)".to_owned() } else { format!("{bearing}°") };
            let clearance = 12.0 + 9.0 * bearing.to_radians().sin().abs();
            canvas.draw_text(&label, &font(TEXT, HPos::Center), at(bearing, RADIUS + clearance))?;
        }
        let sector = 360.0 / self.petals.len() as f64;
        for (index, petal) in self.petals.iter().enumerate() {
            let mut outer = totals[index];
            for (layer, share) in petal.iter().enumerate().rev().filter(|(_, share)| **share > 0.0) {
                let bearing = |step: i32| sector * (index as f64 + PETAL_WIDTH * f64::from(step) / 6.0);
                let wedge: Vec<_> =
                    (-3..=3).map(|step| at(bearing(step), reach(outer))).chain([centre]).collect();
                canvas.draw(&Polygon::new(wedge, self.colour(layer)))?;
                outer -= share;
            }
        }
        // The rings are labelled opposite the longest petal, where there is usually room.
        let prevailing = totals.iter().position(|&total| total == longest).unwrap_or(0) as f64 * sector;
        let bearing = if (90.0..270.0).contains(&prevailing) { 10.0 } else { 190.0 };
        rings.iter().try_for_each(|(percent, text)| {
            canvas.draw_text(
                &format!("{text} %"),
                &font(TEXT - 1.0, HPos::Center),
                at(bearing, reach(*percent)),
            )
        })
    }
}
