//! Arranging a chart's key, axes and marks.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::Chart;
use super::axis::Scale;
use super::canvas::{self, Canvas, Drawn, TEXT, font, px, stroke, text_width};
use super::chart::Mark;
use super::key::{self, Legend, Swatch};
use super::marks::Plot;
use super::palette::{self, GRID, GUIDE};

/// Pixels from one tick to the next, at least.
const TICK_ROOM: (u32, u32) = (60, 32);
const RIGHT_MARGIN: f64 = 16.0;
/// Keeps the tallest letters of an axis's label inside the picture.
const EDGE: f64 = 3.0;

impl Chart {
    /// As [`svg`](Self::svg), `width` pixels wide.
    pub fn svg_of_width(&self, width: u32) -> String {
        let corners: Vec<_> = self.marks.iter().flat_map(|(_, mark)| mark.corners()).collect();
        let x = self.x.fit(corners.iter().map(|corner| corner.0), width / TICK_ROOM.0);
        let y = self.y.fit(corners.iter().map(|corner| corner.1), self.height / TICK_ROOM.1);
        let shades = self.marks.iter().flat_map(|(_, mark)| mark.shades());
        let colour = self.colour.as_ref().map(|axis| axis.fit(shades, 6));

        let width = px(width.into());
        let widest_tick = y.ticks.iter().map(|tick| text_width(&tick.1)).max().unwrap_or(0);
        let left = (widest_tick + px(if y.label.is_empty() { 12.0 } else { 30.0 }))
            .max(px(self.least_left.into()))
            .min(width / 2);
        let right = width - px(RIGHT_MARGIN);
        let legend = Legend::new(self.legend_entries(), left..right);
        let top = legend.height() + colour.as_ref().map_or(0, |_| key::colour_bar_height());

        canvas::svg((width, top + px(self.height.into())), |canvas| {
            legend.draw(canvas)?;
            if let Some(colour) = &colour {
                key::draw_colour_bar(canvas, colour, left..right, legend.height())?;
            }
            let plot = draw_axes(canvas, (x, y, colour), (left, top))?;
            let series = self.series();
            let mut above = String::new();
            for (name, mark) in &self.marks {
                let index = series.iter().position(|own| own == name).unwrap_or(0);
                // Its own points already show whose a line is, and would be lost among other markers.
                let has_points =
                    self.marks.iter().any(|(own, mark)| own == name && matches!(mark, Mark::Points(_)));
                above += &plot.draw(mark, index, series.len() > 1 && !has_points)?;
            }
            Ok(above)
        })
    }

    /// The names that need a colour, in order of appearance.
    fn series(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for (name, mark) in &self.marks {
            let coloured = !matches!(mark, Mark::Guide(_) | Mark::Cells(_) | Mark::Raster(_));
            if coloured && !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    fn legend_entries(&self) -> Vec<(String, Swatch)> {
        let swatch = |index: usize, name: &str| {
            let has =
                |kind: fn(&Mark) -> bool| self.marks.iter().any(|(own, mark)| own == name && kind(mark));
            if has(|mark| matches!(mark, Mark::Line(_))) {
                Swatch::Line(index)
            } else if has(|mark| matches!(mark, Mark::Points(_))) {
                Swatch::Marker(index)
            } else if has(|mark| matches!(mark, Mark::Boxes(_))) {
                Swatch::Patch(palette::series(index).mix(1.0))
            } else {
                Swatch::Patch(palette::series(index).mix(super::marks::BAND_OPACITY))
            }
        };
        let series = self.series().into_iter().enumerate().map(|(index, name)| (name, swatch(index, name)));
        let guides = self.marks.iter().filter(|(_, mark)| matches!(mark, Mark::Guide(_)));
        series
            .chain(guides.map(|(name, _)| (name.as_str(), Swatch::Guide)))
            .filter(|(name, _)| !name.is_empty())
            .map(|(name, swatch)| (name.to_owned(), swatch))
            .collect()
    }
}

fn draw_axes<'a, 'b>(
    canvas: &'a Canvas<'b>,
    (x, y, colour): (Scale, Scale, Option<Scale>),
    (left, top): (i32, i32),
) -> Drawn<Plot<'a, 'b>> {
    let mut axes = ChartBuilder::on(canvas)
        .margin_top(top + px(8.0))
        .margin_left(px(EDGE))
        .margin_bottom(px(EDGE))
        .margin_right(px(RIGHT_MARGIN))
        .x_label_area_size(px(if x.label.is_empty() { 22.0 } else { 40.0 }))
        .y_label_area_size(left - px(EDGE))
        .build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = axes.configure_mesh();
    if colour.is_some() {
        mesh.disable_mesh();
    }
    mesh.bold_line_style(stroke(GRID, 0.75))
        .axis_style(stroke(GUIDE, 0.75))
        .set_all_tick_mark_size(px(3.5))
        .label_style(font(TEXT, HPos::Center))
        .x_desc(&x.label)
        .y_desc(&y.label)
        .draw()?;
    Ok(Plot { canvas, area: axes.plotting_area().get_pixel_range(), x, y, colour })
}
