//! The efficient score test for adding a kernel to a fitted model.

use faer::MatRef;

use super::{Problem, Whitened, bounded, not_positive_definite};
use crate::Result;
use crate::linalg::dot;
use crate::linalg::spectrum::rough_tridiagonal;
use crate::linalg::tiled::transform_both_sides;
use crate::quadform::{Spectrum, Tail};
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
/// combination `A` of the kernels.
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
    let problem = Problem::new(all, data, monitor)?;
    let (phi, genetic) = theta.split_last().expect("the components end with φ");
    if genetic.iter().all(|&theta| theta == 0.0) {
        return at_identity(&problem, *phi);
    }
    let whitened = Whitened::new(&problem, &[&[0.0, 0.0], theta].concat())?;
    at_identity(&whitened.ok_or_else(not_positive_definite)?.problem(monitor)?, 1.0)
}

/// The test where `V = φ I`. The statistic's weights are then the eigenvalues of `φ P A P`.
fn at_identity(problem: &Problem<'_>, phi: f64) -> Result<Score> {
    let (n, monitor, s) = (problem.n_samples(), problem.monitor, &problem.unweighted.s);
    let explained = bounded::inverse(s.get(1.., 1..))? * s.get(1.., 0);
    let weights: Vec<f64> = [1.0].into_iter().chain(explained.iter().map(|x| -x)).collect();
    let squares = dot(&weights, &problem.unweighted.q);
    let statistic = squares / (phi * phi);
    if dot(&weights, s.col_as_slice(0)) <= 1e-10 * s[(0, 0)] {
        return Ok(Score { statistic, tail: None });
    }
    let (mut form, x) = (Dense::zeros(n, n)?, problem.data.get(.., ..problem.data.ncols() - 1));
    problem.combine(&weights, form.as_mut())?;
    transform_both_sides(form.as_mut(), (x, x), monitor)?;
    let (diagonal, below) = rough_tridiagonal(form.as_ref(), monitor)?;
    let spectrum = Spectrum::new(diagonal, below.iter().map(|x| x * x).collect());
    Ok(Score { statistic, tail: Some(spectrum.upper_tail(squares / phi)?) })
}
