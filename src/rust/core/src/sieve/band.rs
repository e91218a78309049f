//! The uncertainty of a network's mean predictions, by Laplace's method (MacKay 1992).

use std::ops::Range;

use faer::MatRef;
use faer::linalg::solvers::Solve;
use rayon::prelude::*;

use super::Model;
use super::sample::Sample;
use crate::Result;
use crate::runtime::Monitor;

impl Model {
    /// For each group of rows of `new`, the variance of their mean prediction over that of the
    /// noise: `g'(J'J + decay I)⁻¹g`, with `J` the Jacobian on `x` and `g` its mean on the group.
    pub fn relative_variances(
        &self,
        x: MatRef<'_, f64>,
        decay: f64,
        new: MatRef<'_, f64>,
        groups: &[Range<usize>],
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let quadratic = Sample::new(x, &self.inputs, monitor)?.quadratic(&self.network)?;
        let Some(hessian) = quadratic.factor(decay, 0.0) else {
            return Ok(vec![f64::NAN; groups.len()]);
        };
        let variance = |rows: &Range<usize>| {
            let group = new.subrows(rows.start, rows.len());
            // With every residual at one, the slopes are the sums of the Jacobian's rows.
            let mut response = self.predict(group, monitor)?;
            response.iter_mut().for_each(|value| *value += self.response.scale);
            let sample = Sample::new(group, &self.inputs, monitor)?;
            let sums = sample.with_response(&response, self.response).slopes(&self.network)?;
            let sums = sums.get(..self.network.weights.len(), 0);
            Ok(sums.transpose() * hessian.solve(sums) / (rows.len() as f64).powi(2))
        };
        groups.par_iter().map(variance).collect()
    }
}
