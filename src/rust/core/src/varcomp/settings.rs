//! How hard REML tries, and in which precision.

use super::Problem;
use crate::linalg::dot;
use crate::linalg::single::Precision;

/// The most that `V - φ I` may be times `φ`, in Frobenius norm, for single precision to serve.
const SINGLE_CONDITION: f64 = 500.0;

#[derive(Clone, Copy)]
pub struct Settings {
    /// The least `φ`.
    pub floor: f64,
    /// The log-likelihood that may be left to gain.
    pub tolerance: f64,
    pub max_steps: usize,
}

impl Settings {
    /// Single precision, where it saves time and loses far less than the tolerance.
    pub(super) fn precision(self, problem: &Problem<'_>, theta: &[f64]) -> Precision {
        let (phi, genetic) = theta.split_last().expect("the components end with φ");
        let size = dot(genetic, &problem.norms[..genetic.len()]);
        let suits = problem.is_large() && self.tolerance >= 1e-8 && size <= SINGLE_CONDITION * phi;
        if suits { Precision::Single } else { Precision::Double }
    }
}
