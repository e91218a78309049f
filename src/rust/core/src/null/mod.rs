//! Null models of the set tests: a trait regressed on its covariates.

mod fit;
mod keys;
mod links;

pub use fit::{Fit, fit};
pub use links::softplus;

use crate::linalg::dot;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::operator::project_out;

/// A fit in the form that the tests use. With `v` the trait's variance (1 if quantitative),
/// scores are `G'r` and their covariance is `G'√v (I - XX') √v G`.
pub struct Null {
    pub fit: Fit,
    pub robust: bool,
    /// `r`: residuals, over their standard deviation if the trait is quantitative.
    pub residuals: Vec<f64>,
    /// `√v`
    pub deviation: Vec<f64>,
    /// `r` and the columns of `√v X`, eight abreast, for one pass over the genotypes.
    pub panels: Vec<Vec<Lanes>>,
}

impl Null {
    pub fn new(fit: Fit, robust: bool) -> Self {
        let (n, p) = fit.basis.shape();
        let (deviation, unit) = match &fit.risks {
            Some(risks) => (risks.iter().map(|risk| (risk * (1.0 - risk)).sqrt()).collect(), 1.0),
            None => (vec![1.0; n], (dot(&fit.tested, &fit.tested) / (n - p) as f64).sqrt()),
        };
        let residuals: Vec<f64> = fit.tested.iter().map(|r| r / unit).collect();
        let entry = |i: usize, j: usize| match j {
            0 => residuals[i],
            j if j <= p => deviation[i] * fit.basis[(i, j - 1)],
            _ => 0.0,
        };
        let panel = |first| (0..n).map(|i| Lanes::from_fn(|lane| entry(i, first + lane))).collect();
        let panels = (0..=p).step_by(LANES).map(panel).collect();
        Self { fit, robust, residuals, deviation, panels }
    }

    pub fn is_binary(&self) -> bool {
        self.fit.risks.is_some()
    }

    /// The risks of a case-control trait whose tests are corrected for imbalance.
    pub fn imbalance(&self) -> Option<&[f64]> {
        self.fit.risks.as_deref().filter(|_| self.robust)
    }

    /// `x` becomes `(I - XX') √v x`.
    pub fn whiten(&self, x: &mut [f64]) {
        x.iter_mut().zip(&self.deviation).for_each(|(x, deviation)| *x *= deviation);
        project_out(&self.fit.basis, x);
    }
}
