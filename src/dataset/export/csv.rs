//! The frame table as text, with nulls as empty cells.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int8Type, Int16Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use crate::dataset::table::schema;
use crate::store::spreadsheet_text;

/// Begins a session's file with the header.
pub fn create(folder: &Path, stem: &str) -> Result<BufWriter<File>> {
    let mut file = super::create_in(folder, &format!("{stem}.csv"))?;
    writeln!(
        file,
        "{}",
        schema().fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(",")
    )?;
    Ok(file)
}

/// The rows of `batch`. Numbers have as many digits as bring back the stored value.
pub fn lines(batch: &RecordBatch) -> Result<Vec<u8>> {
    let (mut table, mut cell) = (csv::Writer::from_writer(Vec::new()), Vec::new());
    for row in 0..batch.num_rows() {
        for column in batch.columns() {
            cell.clear();
            match column.data_type() {
                _ if column.is_null(row) => Ok(()),
                DataType::Float32 => write!(cell, "{}", column.as_primitive::<Float32Type>().value(row)),
                DataType::Float64 => write!(cell, "{}", column.as_primitive::<Float64Type>().value(row)),
                DataType::Int8 => write!(cell, "{}", column.as_primitive::<Int8Type>().value(row)),
                DataType::Int16 => write!(cell, "{}", column.as_primitive::<Int16Type>().value(row)),
                DataType::Int64 => write!(cell, "{}", column.as_primitive::<Int64Type>().value(row)),
                DataType::Boolean => write!(cell, "{}", column.as_boolean().value(row)),
                DataType::Utf8 => write!(cell, "{}", spreadsheet_text(column.as_string::<i32>().value(row))),
                other => bail!("a column of {other} has no form in CSV"),
            }?;
            table.write_field(&cell)?;
        }
        table.write_record(None::<&[u8]>)?;
    }
    Ok(table.into_inner()?)
}
