//! The model_plots.
