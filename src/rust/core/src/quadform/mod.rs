//! Tails of quadratic forms in normal variables, to relative accuracy.
//!
//! Every normal form gives its cumulant generating function to the one routine in `inversion`.

mod bulk;
mod covariates;
mod implicit;
mod inversion;
mod log_product;
mod low_rank;
mod lumpy;
mod spectrum;
mod tail;

pub use covariates::Covariates;
pub use implicit::Implicit;
pub use lumpy::{Component, Lumpy};
pub use spectrum::Spectrum;
pub use tail::{Method, Tail};

use crate::Result;

/// `P(Σ weights[k] χ²_1 > x)`, for weights of either sign.
pub fn upper_tail(weights: &[f64], x: f64) -> Result<Tail> {
    Spectrum::new(weights.to_vec(), Vec::new()).upper_tail(x)
}
