//! The efficient score test for adding a kernel to a fitted model.

use faer::{ColRef, MatRef};

use super::minque::{self, transform};
use super::{Problem, bounded, not_positive_definite};
use crate::Result;
use crate::linalg::spectrum::spectrum;
use crate::linalg::tiled::combine;
use crate::quadform::{self, Tail};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

pub struct Score {
    pub statistic: f64,
    /// `None` if the null model's terms determine the tested kernel.
    pub tail: Option<Tail>,
}

/// Tests the first kernel, given the others at their components `theta`.
///
/// The score is projected off those of the null's terms, and off that of the tested kernel's own
/// diagonal, through which skewed errors would inflate it. It is then `y' P A P y` for a
/// combination `A` of the kernels, and with `V = L L'` its weights are the eigenvalues of
/// `L' P A P L`.
pub fn test(
    kernels: &[MatRef<'_, f64>],
    theta: &[f64],
    data: MatRef<'_, f64>,
    monitor: &Monitor,
) -> Result<Score> {
    let n = data.nrows();
    let mut diagonal = Dense::zeros(n, n)?;
    diagonal.as_mut().diagonal_mut().copy_from(kernels[0].diagonal());
    let all = [&[kernels[0], diagonal.as_ref()], &kernels[1..]].concat();
    let (problem, prior) = (Problem::new(all, data, monitor)?, [&[0.0, 0.0], theta].concat());

    let (equations, _) = minque::equations(&problem, &prior)?.ok_or_else(not_positive_definite)?;
    let s = equations.s.as_ref();
    let explained = bounded::inverse(s.get(1.., 1..))? * s.get(1.., 0);
    let weights: Vec<f64> = [1.0].into_iter().chain(explained.iter().map(|x| -x)).collect();
    let statistic = ColRef::from_slice(&weights).transpose() * ColRef::from_slice(&equations.q);
    if s.row(0) * ColRef::from_slice(&weights) <= 1e-10 * s[(0, 0)] {
        return Ok(Score { statistic, tail: None });
    }

    let root = projected_root(&problem, &prior)?;
    let mut form = Dense::zeros(n, n)?;
    problem.combine(&weights, form.as_mut())?;
    transform(form.as_mut(), root.as_ref(), monitor)?;
    let values = spectrum(form.as_mut(), &mut vec![0.0; n], monitor)?;
    Ok(Score { statistic, tail: Some(quadform::upper_tail(&values, statistic)?) })
}

/// `P L`.
fn projected_root(problem: &Problem<'_>, theta: &[f64]) -> Result<Dense> {
    let n = problem.n_samples();
    let (mut work, mut lower) = (Dense::zeros(n, n)?, Dense::zeros(n, n)?);
    let factor = problem.factor(theta, work.as_mut())?.ok_or_else(not_positive_definite)?;
    combine(lower.as_mut(), &[factor.lower()], &[1.0], 0.0, problem.monitor)?;
    factor.project(lower.as_mut()).map(|()| lower)
}
