//! Pages and plots.
