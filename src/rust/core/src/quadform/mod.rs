//! Tails of quadratic forms in normal variables, to relative accuracy.
//!
//! Every form gives its cumulant generating function to the one routine in `inversion`.

mod implicit;
mod inversion;
mod log_product;
mod low_rank;
mod spectrum;

pub use implicit::Implicit;
pub use spectrum::Spectrum;

use statrs::function::erf::{erfc, erfc_inv};

use crate::Result;

/// A probability, as a logarithm so that it does not underflow.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Tail {
    pub ln_p: f64,
}

impl Tail {
    pub fn new(p: f64) -> Self {
        Self { ln_p: p.min(1.0).ln() }
    }

    /// The chance that a standard normal variable exceeds `z`.
    pub fn normal(z: f64) -> Self {
        if z < 30.0 {
            return Self::new(erfc(z / std::f64::consts::SQRT_2) / 2.0);
        }
        let mills = (1.0 - z.powi(-2) + 3.0 * z.powi(-4) - 15.0 * z.powi(-6)) / z;
        Self { ln_p: mills.ln() - (z * z + std::f64::consts::TAU.ln()) / 2.0 }
    }

    pub fn p(self) -> f64 {
        self.ln_p.exp()
    }

    /// The `z` whose normal tail this is.
    pub fn normal_score(self) -> f64 {
        if self.ln_p > -600.0 {
            return std::f64::consts::SQRT_2 * erfc_inv(2.0 * self.p());
        }
        let rough = -2.0 * self.ln_p;
        (rough - (std::f64::consts::TAU * rough).ln()).sqrt()
    }

    /// This probability times `factor`, at most 1.
    pub fn times(self, factor: f64) -> Self {
        Self { ln_p: (self.ln_p + factor.ln()).min(0.0) }
    }

    pub fn min(self, other: Self) -> Self {
        Self { ln_p: self.ln_p.min(other.ln_p) }
    }
}

/// `P(Σ weights[k] χ²_1 > x)`, for weights of either sign.
pub fn upper_tail(weights: &[f64], x: f64) -> Result<Tail> {
    Spectrum::new(weights.to_vec(), Vec::new()).upper_tail(x)
}
