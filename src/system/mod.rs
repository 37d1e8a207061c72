//! How files and folders differ between operating systems. `device::platform` has the rest.
//!
//! `unix` and `windows` offer the same names.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
