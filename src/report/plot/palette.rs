//! Colours that colour-blind readers can tell apart, and that survive a grey printer.

use plotters::style::RGBColor;
use plotters::style::colors::colormaps::ViridisRGB;

pub(super) const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub(super) const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);
pub(super) const GUIDE: RGBColor = RGBColor(0x70, 0x70, 0x70);

/// Okabe and Ito's set, ordered so that neighbours differ in lightness, with grey for its yellow,
/// which is too pale for a line on white.
const SERIES: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x99, 0x99, 0x99),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
];

/// How much of the ramp is paler than viridis.
const PALE_SHARE: f64 = 0.3;

/// The colour of a series.
pub(super) fn series(index: usize) -> RGBColor {
    SERIES[index % SERIES.len()]
}

/// From light (0) to dark (1), so that more is more ink, in grey too: viridis backwards, led into
/// from near white, since its yellow would make the emptiest parts of a map the loudest.
pub(super) fn ramp(share: f64) -> RGBColor {
    let share = if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) };
    let RGBColor(red, green, blue) = ViridisRGB::get_color(1.0 - share);
    let whiteness = 0.85 * (1.0 - share / PALE_SHARE).max(0.0);
    let pale = |part: u8| part + (f64::from(255 - part) * whiteness) as u8;
    RGBColor(pale(red), pale(green), pale(blue))
}

/// A colour for text on `ramp(share)`.
pub(super) fn on_ramp(share: f64) -> RGBColor {
    if share < 0.5 { RGBColor(0, 0, 0) } else { RGBColor(255, 255, 255) }
}
