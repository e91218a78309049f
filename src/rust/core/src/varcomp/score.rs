//! The efficient score test for adding a kernel to a fitted model.

use faer::MatRef;

use super::{Equations, Problem, Settings, Whitened, bounded, not_positive_definite, reml};
use crate::Result;
use crate::linalg::dot;
use crate::linalg::single::Precision;
use crate::linalg::spectrum::rough_tridiagonal;
use crate::linalg::tiled::transform_both_sides;
use crate::quadform::{Spectrum, Tail};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// The most that a form's parts may exceed it by, for single precision to leave four digits.
const CANCELLATION: f64 = 1000.0;

pub struct Score {
    pub statistic: f64,
    /// `None` if the null model's terms determine the tested kernel.
    pub tail: Option<Tail>,
}

/// Tests the first kernel, given the others at their REML estimates.
///
/// The score is projected off those of the null's terms, and off that of the tested kernel's own
/// diagonal, through which skewed errors would inflate it. It is then `y' P A P y` for a
/// combination `A` of the kernels.
pub fn test(
    kernels: &[MatRef<'_, f64>],
    data: MatRef<'_, f64>,
    settings: Settings,
    monitor: &Monitor,
) -> Result<Score> {
    let theta = reml::components(&Problem::new(kernels[1..].to_vec(), data, monitor)?, settings)?;
    let n = data.nrows();
    let mut diagonal = Dense::zeros(n, n)?;
    diagonal.as_mut().diagonal_mut().copy_from(kernels[0].diagonal());
    let all = [&[kernels[0], diagonal.as_ref()], &kernels[1..]].concat();
    let problem = Problem::new(all, data, monitor)?;
    let (phi, genetic) = theta.split_last().expect("the components end with φ");
    if genetic.iter().all(|&theta| theta == 0.0) {
        return Remainder::new(&problem)?.test(*phi);
    }
    test_whitened(&problem, &[&[0.0, 0.0], &theta[..]].concat(), settings)
}

fn test_whitened(problem: &Problem<'_>, theta: &[f64], settings: Settings) -> Result<Score> {
    let whiten =
        |precision| Whitened::new(problem, theta, precision)?.ok_or_else(not_positive_definite);
    if settings.precision(problem, theta) == Precision::Single {
        let whitened = whiten(Precision::Single)?;
        let rough = whitened.problem(problem.monitor)?;
        let form = Remainder::new(&rough)?;
        let norms = (0..theta.len()).filter(|&i| i != whitened.replaced).map(|i| problem.norms[i]);
        let parts: f64 = norms.zip(&form.weights).map(|(norm, weight)| norm * weight.abs()).sum();
        if parts / theta[theta.len() - 1] <= CANCELLATION * form.squares.sqrt() {
            return form.test(1.0);
        }
    }
    Remainder::new(&whiten(Precision::Double)?.problem(problem.monitor)?)?.test(1.0)
}

/// What is left of the first kernel after least squares on the other terms.
struct Remainder<'a> {
    problem: &'a Problem<'a>,
    weights: Vec<f64>,
    /// The squared Frobenius norm, on the contrasts.
    squares: f64,
}

impl<'a> Remainder<'a> {
    fn new(problem: &'a Problem<'a>) -> Result<Self> {
        let s = &problem.unweighted.s;
        let explained = bounded::inverse(s.get(1.., 1..))? * s.get(1.., 0);
        let weights: Vec<f64> = [1.0].into_iter().chain(explained.iter().map(|x| -x)).collect();
        Ok(Self { problem, squares: dot(&weights, s.col_as_slice(0)), weights })
    }

    /// The test where `V = φ I`. The statistic's weights are then the eigenvalues of `φ P A P`.
    fn test(&self, phi: f64) -> Result<Score> {
        let (problem, Equations { s, q }) = (self.problem, &self.problem.unweighted);
        let statistic = dot(&self.weights, q) / (phi * phi);
        if self.squares <= 1e-10 * s[(0, 0)] {
            return Ok(Score { statistic, tail: None });
        }
        let (mut form, x) = (problem.square()?, problem.data.get(.., ..problem.data.ncols() - 1));
        problem.combine(&self.weights, form.as_mut())?;
        transform_both_sides(form.as_mut(), (x, x), problem.monitor)?;
        let (diagonal, below) = rough_tridiagonal(form.as_mut(), problem.monitor)?;
        let spectrum = Spectrum::new(diagonal, below.iter().map(|x| x * x).collect());
        Ok(Score { statistic, tail: Some(spectrum.upper_tail(statistic * phi)?) })
    }
}
