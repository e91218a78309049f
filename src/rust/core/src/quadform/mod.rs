//! Tails of quadratic forms in normal variables.
