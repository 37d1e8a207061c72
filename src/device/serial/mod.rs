//! Serial ports, and what every instrument that speaks in lines needs.

mod lines;
mod ports;
#[cfg(test)]
pub(super) mod pty;
mod reader;
mod reports;

pub(super) use lines::{Lines, decimal, has_checksum, printable};
pub use ports::{SerialPortName, ports};
pub(super) use reader::{Protocol, Reader, open_port, read_some};
pub(super) use reports::{Reporter, Reports, report_queue};
