//! Minimum-norm quadratic unbiased estimation (Rao 1971) at given prior components.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};

use super::problem::inner;
use super::{Equations, Problem, not_positive_definite};
use crate::Result;
use crate::linalg::spectrum::spectrum;
use crate::linalg::tiled::{
    Part, add_product, column, combine, mirror, pieces, product, sum_over_strips,
};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// The equations at `prior`, and its restricted log-likelihood: 2n³ for each kernel.
/// `None` if the prior's covariance is not positive definite.
pub fn equations(problem: &Problem<'_>, prior: &[f64]) -> Result<Option<(Equations, f64)>> {
    let (n, count) = (problem.n_samples(), problem.kernels.len());
    if prior[..count].iter().all(|&weight| weight == 0.0) {
        let (Equations { s, q }, phi) = (&problem.unweighted, prior[count]);
        let scaled =
            Equations { s: s / (phi * phi), q: q.iter().map(|q| q / (phi * phi)).collect() };
        let deviance = problem.degrees_of_freedom() * phi.ln() + problem.squares() / phi;
        return Ok(Some((scaled, -deviance / 2.0)));
    }
    let mut work = Dense::zeros(n, n)?;
    let Some(factor) = problem.factor(prior, work.as_mut())? else { return Ok(None) };
    let log_likelihood = factor.log_likelihood;
    let (mut projection, gls) = factor.into_projection()?;
    mirror(projection.rb_mut(), problem.monitor)?;
    let products = problem.kernels.iter().map(|&k| product(projection.rb(), k, problem.monitor));
    let products = products.collect::<Result<Vec<_>>>()?;
    let products: Vec<_> = products.iter().map(Dense::as_ref).chain([projection.rb()]).collect();
    let mut s = Mat::zeros(count + 1, count + 1);
    for (i, j) in (0..=count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        s[(i, j)] = trace_of_product(products[i], products[j], problem.monitor)?;
        s[(j, i)] = s[(i, j)];
    }
    let (_, q) = problem.effects(gls.dual.as_ref())?;
    Ok(Some((problem.without_absorbed(Equations { s, q }), log_likelihood)))
}

fn trace_of_product(a: MatRef<'_, f64>, b: MatRef<'_, f64>, monitor: &Monitor) -> Result<f64> {
    sum_over_strips(a.ncols(), monitor, |columns| {
        let (a, b) = (a.get(.., columns.clone()), b.get(columns, ..).transpose());
        pieces(0..a.nrows(), 64).map(|rows| inner(a.get(rows.clone(), ..), b.get(rows, ..))).sum()
    })
}

/// Overwrites the lower triangle of a symmetric `A` with that of `T' A T`.
pub(super) fn transform(
    mut a: MatMut<'_, f64>,
    t: MatRef<'_, f64>,
    monitor: &Monitor,
) -> Result<()> {
    mirror(a.rb_mut(), monitor)?;
    let half = product(a.rb(), t, monitor)?;
    combine(a.rb_mut(), &[], &[], 0.0, monitor)?;
    add_product(a, Part::Lower, 1.0, (t.transpose(), half.as_ref()), monitor)
}

/// The estimate `y' P (Σ weights_l K_l) P y`, after setting the negative eigenvalues of its
/// matrix to zero: the repair of a negative error variance in Shen (2019), section 3.2.1.
pub fn repair(problem: &Problem<'_>, prior: &[f64], weights: &[f64]) -> Result<f64> {
    let n = problem.n_samples();
    let (mut work, mut form) = (Dense::zeros(n, n)?, Dense::zeros(n, n)?);
    let factor = problem.factor(prior, work.as_mut())?.ok_or_else(not_positive_definite)?;
    let (mut projection, _) = factor.into_projection()?;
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
    let n = problem.n_samples();
    let (mut work, mut form) = (Dense::zeros(n, n)?, Dense::zeros(n, n)?);
    let factor = problem.factor(prior, work.as_mut())?.ok_or_else(not_positive_definite)?;
    let mut projected = z.to_owned();
    factor.project(projected.as_mut())?;
    let apply = |i: usize| {
        problem.combine(column(weights, i), form.as_mut())?;
        mirror(form.as_mut(), problem.monitor)?;
        let mut formed = product(form.as_ref(), projected.as_ref(), problem.monitor)?;
        factor.project(formed.as_mut()).map(|()| formed)
    };
    (0..weights.ncols()).map(apply).collect()
}
