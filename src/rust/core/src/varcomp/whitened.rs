//! A problem in the coordinates in which the covariance `V = L L'` is the identity. There the
//! weighted equations are the unweighted ones, and `V` stands in for one of its own terms.

use faer::{Mat, MatRef};

use super::{Factor, Problem};
use crate::Result;
use crate::linalg::congruence::{of_diagonal, of_symmetric};
use crate::linalg::tiled::{column, product};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// A term recovered from `V` loses as many digits as it is smaller than `V`.
const LEAST_SHARE: f64 = 1e-2;

pub struct Whitened {
    /// `L^-1 K L^-T` for each term but `replaced`, the identity being the last term.
    kernels: Vec<Dense>,
    data: Mat<f64>,
    replaced: usize,
    theta: Vec<f64>,
    pub log_likelihood: f64,
}

impl Whitened {
    /// n³ for each kernel that is not diagonal. `None` if `V` is not positive definite.
    pub fn new(problem: &Problem<'_>, theta: &[f64]) -> Result<Option<Self>> {
        let (n, monitor) = (problem.n_samples(), problem.monitor);
        let mut work = Dense::zeros(n, n)?;
        let Some(factor) = problem.factor(theta, work.as_mut())? else { return Ok(None) };
        let (log_likelihood, residuals) = (factor.log_likelihood, residuals(problem, &factor));
        let whitener = factor.into_whitener()?;
        let (w, replaced) = (whitener.as_ref(), replaced_term(problem, theta));
        let whiten = |term: usize| match problem.kernels.get(term) {
            Some(&kernel) => match diagonal_of(kernel) {
                Some(diagonal) => of_diagonal(w, &diagonal, monitor),
                None => of_symmetric(w, kernel, monitor),
            },
            None => of_diagonal(w, &vec![1.0; n], monitor),
        };
        let kernels = (0..theta.len()).filter(|&term| term != replaced).map(whiten);
        let kernels = kernels.collect::<Result<_>>()?;
        let mut data = product(w, residuals.as_ref(), monitor)?.as_ref().to_owned();
        let p = data.ncols() - 1;
        let basis = data.get(.., ..p).qr().compute_thin_Q();
        data.get_mut(.., ..p).copy_from(basis);
        Ok(Some(Self { kernels, data, replaced, theta: theta.to_vec(), log_likelihood }))
    }

    pub fn problem<'a>(&'a self, monitor: &'a Monitor) -> Result<Problem<'a>> {
        Problem::new(self.kernels.iter().map(Dense::as_ref).collect(), self.data.as_ref(), monitor)
    }

    /// A column for each original term, with its weights on the terms of [`Self::problem`].
    pub fn original_terms(&self) -> Mat<f64> {
        let (last, replaced) = (self.kernels.len(), self.replaced);
        Mat::from_fn(last + 1, last + 1, |new, term| {
            let old = new + usize::from(new >= replaced);
            match (term == replaced, new == last) {
                (true, true) => self.theta[replaced].recip(),
                (true, false) => -self.theta[old] / self.theta[replaced],
                (false, _) => f64::from(old == term),
            }
        })
    }
}

/// `[X, y - X b]` at the generalised least squares `b`.
fn residuals(problem: &Problem<'_>, factor: &Factor<'_>) -> Mat<f64> {
    let (mut data, p) = (problem.data.to_owned(), problem.data.ncols() - 1);
    let mut y = data.col_mut(p);
    y -= problem.data.get(.., ..p) * &factor.gls.coefficients;
    data
}

/// The largest kernel in `V` if that is a fair part of it, since the identity costs less to whiten.
fn replaced_term(problem: &Problem<'_>, theta: &[f64]) -> usize {
    let (count, s) = (problem.kernels.len(), &problem.unweighted.s);
    let size = |term: usize| theta[term] * s[(term, term)].sqrt();
    let largest = (0..count).max_by(|&a, &b| size(a).total_cmp(&size(b)));
    largest.filter(|&term| size(term) > LEAST_SHARE * size(count)).unwrap_or(count)
}

fn diagonal_of(kernel: MatRef<'_, f64>) -> Option<Vec<f64>> {
    let alone = |j: usize| column(kernel, j)[j + 1..].iter().all(|&x| x == 0.0);
    (0..kernel.ncols()).map(|j| alone(j).then(|| kernel[(j, j)])).collect()
}
