//! Minimum-norm quadratic unbiased estimation (Rao 1971) at given prior components.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColRef, MatMut, MatRef, unzip, zip};

use super::{Equations, Problem, Whitened, not_positive_definite};
use crate::Result;
use crate::linalg::single::Precision;
use crate::linalg::spectrum::spectrum;
use crate::linalg::tiled::{
    Part, add_product, column, combine, mirror, product, symmetric_product,
};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// The equations at `prior`, and its restricted log-likelihood: n³ for each kernel.
/// `None` if the prior's covariance is not positive definite.
pub fn equations(problem: &Problem<'_>, prior: &[f64]) -> Result<Option<(Equations, f64)>> {
    let count = problem.kernels.len();
    if prior[..count].iter().all(|&weight| weight == 0.0) {
        let (Equations { s, q }, phi) = (&problem.unweighted, prior[count]);
        let scaled =
            Equations { s: s / (phi * phi), q: q.iter().map(|q| q / (phi * phi)).collect() };
        let deviance = problem.degrees_of_freedom() * phi.ln() + problem.squares() / phi;
        return Ok(Some((scaled, -deviance / 2.0)));
    }
    let Some(whitened) = Whitened::new(problem, prior, Precision::Double)? else { return Ok(None) };
    let Equations { s, q } = whitened.problem(problem.monitor)?.unweighted;
    let terms = whitened.original_terms();
    let s = terms.transpose() * s * &terms;
    let q = (terms.transpose() * ColRef::from_slice(&q)).iter().copied().collect();
    Ok(Some((problem.without_absorbed(Equations { s, q }), whitened.log_likelihood)))
}

/// Overwrites the lower triangle of a symmetric `A` with that of `T' A T`.
fn transform(mut a: MatMut<'_, f64>, t: MatRef<'_, f64>, monitor: &Monitor) -> Result<()> {
    mirror(a.rb_mut(), monitor)?;
    let half = product(a.rb(), t, monitor)?;
    combine(a.rb_mut(), &[], &[], 0.0, monitor)?;
    add_product(a, Part::Lower, 1.0, (t.transpose(), half.as_ref()), monitor)
}

/// The estimate `y' P (Σ weights_l K_l) P y`, after setting the negative eigenvalues of its
/// matrix to zero: the repair of a negative error variance in Shen (2019), section 3.2.1.
pub fn repair(problem: &Problem<'_>, prior: &[f64], weights: &[f64]) -> Result<f64> {
    let (mut work, mut form) = (problem.square()?, problem.square()?);
    let factor = problem.factor(prior, work.as_mut())?.ok_or_else(not_positive_definite)?;
    let mut projection = factor.into_projection(Precision::Double)?;
    mirror(projection.rb_mut(), problem.monitor)?;
    problem.combine(weights, form.as_mut())?;
    transform(form.as_mut(), projection.rb(), problem.monitor)?;
    let mut y = column(problem.data, problem.data.ncols() - 1).to_vec();
    let values = spectrum(form.as_mut(), &mut y, problem.monitor)?;
    Ok(values.iter().zip(y).map(|(value, y)| value.max(0.0) * y * y).sum())
}

/// `A_i z` for the matrix `A_i = P (Σ_l weights_li K_l) P` of each estimate `y' A_i y`.
pub fn apply_forms(
    problem: &Problem<'_>,
    prior: &[f64],
    weights: MatRef<'_, f64>,
    z: MatRef<'_, f64>,
) -> Result<Vec<Dense>> {
    let mut work = problem.square()?;
    let factor = problem.factor(prior, work.as_mut())?.ok_or_else(not_positive_definite)?;
    let mut projected = z.to_owned();
    factor.project(projected.as_mut())?;
    let forms = (0..weights.ncols()).map(|_| Dense::zeros(z.nrows(), z.ncols()));
    let mut forms = forms.collect::<Result<Vec<_>>>()?;
    for (term, weights) in weights.row_iter().enumerate() {
        let image = match problem.kernels.get(term) {
            Some(&kernel) => &symmetric_product(kernel, projected.as_ref(), problem.monitor)?,
            None => &projected,
        };
        for (form, &weight) in forms.iter_mut().zip(weights.iter()) {
            zip!(form.as_mut(), image).for_each(|unzip!(form, x)| *form += weight * x);
        }
    }
    forms.iter_mut().try_for_each(|form| factor.project(form.as_mut()))?;
    Ok(forms)
}
