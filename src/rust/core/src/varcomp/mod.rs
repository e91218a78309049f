//! Variance components.
