//! Genetic kernels.
