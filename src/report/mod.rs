//! Pages and plots.

pub mod clock_plot;
pub mod dataset_card;
pub mod measure;
pub mod mix_card;
pub mod model_plots;
pub mod page;
pub mod plot;
pub mod trip;
