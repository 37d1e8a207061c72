//! What is written of a solution: the audio, its description and its exclusions.

pub mod burst_trials;
pub mod damage;
pub mod description;
pub mod destination;
pub mod logs;
pub mod mask;
pub mod render;
pub mod shared_file;
