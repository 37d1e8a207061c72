//! Drives the built program and the library as their users do.

mod align;
mod audio;
mod dataset;
mod denoise;
mod faults;
mod findings;
mod import;
mod instruments;
mod measure;
mod mix;
mod models;
mod profile;
mod record;
mod released;
mod remote;
mod report;
mod status;
mod storage;
mod support;
