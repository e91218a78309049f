//! The functional linear model.
