//! Users' text in a CSV cell.

use std::borrow::Cow;

/// `text`, with an apostrophe in front if a spreadsheet would otherwise run it as a formula.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}").into() } else { text.into() }
}
