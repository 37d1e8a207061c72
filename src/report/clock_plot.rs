//! The clock_plot.
