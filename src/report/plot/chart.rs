//! Saying what a chart shows.

use super::Axis;

const USUAL_HEIGHT: u32 = 280;

/// One rectangle of a heat map.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// Its left and right edges.
    pub x: (f64, f64),
    /// Its bottom and top edges.
    pub y: (f64, f64),
    /// What its colour stands for; NaN leaves it blank.
    pub value: f64,
    /// Written in it, if there is room.
    pub text: String,
}

#[derive(Clone, Debug)]
pub(super) enum Mark {
    Line(Vec<(f64, f64)>),
    Guide([(f64, f64); 2]),
    /// Each is x, low and high.
    Band(Vec<(f64, f64, f64)>),
    /// Each is x, y and the length of its error bar to either side.
    Points(Vec<(f64, f64, f64)>),
    /// Each is x, and a y that the true value lies under.
    Ceilings(Vec<(f64, f64)>),
    /// Each is the range of x and the range of y.
    Boxes(Vec<((f64, f64), (f64, f64))>),
    Cells(Vec<Cell>),
    /// Rows of equal length, from the top, which fill the plot.
    Raster(Vec<Vec<f32>>),
}

impl Mark {
    /// The points that the axes must reach.
    pub fn corners(&self) -> Vec<(f64, f64)> {
        match self {
            Self::Line(points) | Self::Ceilings(points) => points.clone(),
            Self::Guide(ends) => ends.to_vec(),
            Self::Band(points) => points.iter().flat_map(|&(x, low, high)| [(x, low), (x, high)]).collect(),
            Self::Points(points) => {
                points.iter().flat_map(|&(x, y, error)| [(x, y), (x, y - error), (x, y + error)]).collect()
            }
            Self::Boxes(boxes) => boxes.iter().flat_map(|(x, y)| [(x.0, y.0), (x.1, y.1)]).collect(),
            Self::Cells(cells) => {
                cells.iter().flat_map(|Cell { x, y, .. }| [(x.0, y.0), (x.1, y.1)]).collect()
            }
            Self::Raster(_) => Vec::new(),
        }
    }

    /// The values that the colour scale must reach.
    pub fn shades(&self) -> Vec<f64> {
        match self {
            Self::Cells(cells) => cells.iter().map(|cell| cell.value).collect(),
            Self::Raster(rows) => rows.iter().flatten().map(|&value| value.into()).collect(),
            _ => Vec::new(),
        }
    }
}

/// A chart with two axes. Marks of one name share a colour and an entry in the legend; those
/// named `""` have no entry. Later marks lie over earlier ones.
#[derive(Clone, Debug)]
pub struct Chart {
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) colour: Option<Axis>,
    pub(super) marks: Vec<(String, Mark)>,
    pub(super) height: u32,
    pub(super) least_left: u32,
}

impl Chart {
    /// An empty chart.
    pub fn new(x: impl Into<Axis>, y: impl Into<Axis>) -> Self {
        Self {
            x: x.into(),
            y: y.into(),
            colour: None,
            marks: Vec::new(),
            height: USUAL_HEIGHT,
            least_left: 0,
        }
    }

    /// Sets the height in pixels, the legend apart.
    pub fn height(self, height: u32) -> Self {
        Self { height, ..self }
    }

    /// Leaves at least so many pixels left of the plot, so that stacked charts line up.
    pub fn indent(self, least_left: u32) -> Self {
        Self { least_left, ..self }
    }

    /// A line through (x, y), broken at each NaN.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name, Mark::Line(points.into_iter().collect()))
    }

    /// A grey dashed line, such as a limit or a diagonal.
    pub fn guide(self, name: &str, ends: [(f64, f64); 2]) -> Self {
        self.with(name, Mark::Guide(ends))
    }

    /// A pale band through (x, low, high), broken at each NaN.
    pub fn band(self, name: &str, points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.with(name, Mark::Band(points.into_iter().collect()))
    }

    /// A marker at each (x, y).
    pub fn points(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.error_bars(name, points.into_iter().map(|(x, y)| (x, y, f64::NAN)))
    }

    /// A marker at each (x, y, error), with a bar from y - error to y + error.
    pub fn error_bars(self, name: &str, points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.with(name, Mark::Points(points.into_iter().collect()))
    }

    /// An open arrowhead, pointing down, at each (x, y) that is only an upper bound.
    pub fn ceilings(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name, Mark::Ceilings(points.into_iter().collect()))
    }

    /// A bar from zero for each (left, right, height).
    pub fn bars(self, name: &str, bars: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        self.boxes(name, bars.into_iter().map(|(left, right, height)| ((left, right), (0.0, height))))
    }

    /// A rectangle for each range of x and range of y. However narrow, it stays visible.
    pub fn boxes(self, name: &str, boxes: impl IntoIterator<Item = ((f64, f64), (f64, f64))>) -> Self {
        self.with(name, Mark::Boxes(boxes.into_iter().collect()))
    }

    /// Bars that count `values` in `bins` equal steps from the least to the greatest.
    pub fn histogram(self, name: &str, values: impl IntoIterator<Item = f64>, bins: usize) -> Self {
        let values: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let range = values.iter().copied().fold(low, f64::max) - low;
        let mut counts = vec![0.0; bins.max(1)];
        let last = counts.len() - 1;
        let width = if range > 0.0 { range / counts.len() as f64 } else { 1.0 };
        values.iter().for_each(|value| counts[(((value - low) / width) as usize).min(last)] += 1.0);
        let edge = |bin: usize| low + bin as f64 * width;
        self.bars(name, counts.iter().enumerate().map(|(bin, &count)| (edge(bin), edge(bin + 1), count)))
    }

    /// A heat map, with a colour bar for the `colour` axis.
    pub fn heat(self, colour: impl Into<Axis>, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self { colour: Some(colour.into()), ..self.with("", Mark::Cells(cells.into_iter().collect())) }
    }

    /// A heat map too fine for cells: `rows` of equal length, from the top, stretched over the
    /// whole plot. Fix the ranges of both axes.
    pub fn raster(self, colour: impl Into<Axis>, rows: Vec<Vec<f32>>) -> Self {
        Self { colour: Some(colour.into()), ..self.with("", Mark::Raster(rows)) }
    }

    /// The chart as an SVG document, which can also stand inside an HTML page.
    pub fn svg(&self) -> String {
        self.svg_of_width(super::WIDTH)
    }

    fn with(mut self, name: &str, mark: Mark) -> Self {
        self.marks.push((name.to_owned(), mark));
        self
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_missing_value_breaks_the_line() {
        let strokes = |middle: f64| {
            let points = [(0.0, 1.0), (1.0, 2.0), (2.0, middle), (3.0, 2.0), (4.0, 1.0)];
            Chart::new("x", "y").line("", points).svg().matches(r##"stroke="#0072B2""##).count()
        };
        assert_eq!((strokes(1.0), strokes(f64::NAN)), (1, 2));
    }

    #[test]
    fn markup_in_a_name_stays_text() {
        let svg = Chart::new("<x>", "y").points("</svg><b>", [(0.0, 0.0)]).svg();
        assert!(svg.contains("&lt;/svg&gt;&lt;b&gt;") && svg.contains("&lt;x&gt;") && !svg.contains("<b>"));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn any_numbers_make_a_small_whole_picture(
            points in prop::collection::vec((prop::num::f64::ANY, prop::num::f64::ANY), 0..6),
            log: bool,
        ) {
            let triples = || points.iter().map(|&(x, y)| (x, y, x));
            let cell = |&(x, y): &(f64, f64)| Cell { x: (x, y), y: (y, x), value: x, text: "1".into() };
            let svg = Chart::new("x", if log { Axis::new("y").log() } else { Axis::new("y") })
                .line("a", points.clone())
                .band("a", triples())
                .error_bars("b", triples())
                .histogram("c", points.iter().map(|point| point.0), 4)
                .heat("z", points.iter().map(cell))
                .svg();
            prop_assert!(svg.ends_with("</svg>\n") && !svg.contains("NaN") && svg.len() < 50_000);
        }
    }
}
