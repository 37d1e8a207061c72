//! The frame table: its columns, and its Parquet files.

mod columns;
mod reader;
mod writer;

use serde::{Deserialize, Serialize};

pub(super) use columns::{Rows, schema};
pub use reader::{RowGroup, Selection, Table};
pub(super) use writer::{Encoder, PartWriter};

use super::features::Framing;
use super::settings::LabelRule;
use super::split::Shares;

/// The version of the table's columns and of the stamp.
const FORMAT_VERSION: u32 = 1;
/// The stamp's key in a Parquet file's metadata.
const STAMP_KEY: &str = "windrig";

/// What each file says about itself, so that files made on different machines can be read as one
/// table, and those that do not belong together are noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stamp {
    format_version: u32,
    session: String,
    id: String,
    simulated: bool,
    frames: Framing,
    labels: LabelRule,
    shares: Shares,
}
