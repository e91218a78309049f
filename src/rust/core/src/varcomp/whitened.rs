//! A problem in the coordinates in which the covariance `V = L L'` is the identity. There the
//! weighted equations are the unweighted ones, and `V` stands in for one of its own terms.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut};

use super::Problem;
use crate::Result;
use crate::linalg::cholesky;
use crate::linalg::congruence::congruence;
use crate::linalg::single::{self, Precision};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// A term recovered from `V` loses as many digits as it is smaller than `V`.
const LEAST_SHARE: f64 = 1e-2;

pub struct Whitened {
    /// `L^-1 K L^-T` for each term but `replaced`, the identity being the last term.
    kernels: Vec<Dense>,
    data: Mat<f64>,
    pub replaced: usize,
    theta: Vec<f64>,
    pub log_likelihood: f64,
}

impl Whitened {
    /// n³ for each kernel that is not diagonal. `None` if `V` is not positive definite.
    pub fn new(problem: &Problem<'_>, theta: &[f64], precision: Precision) -> Result<Option<Self>> {
        let (mut work, p) = (problem.square()?, problem.data.ncols() - 1);
        let Some(factor) = problem.factor(theta, work.as_mut())? else { return Ok(None) };
        let (log_likelihood, mut data) = (factor.log_likelihood, problem.data.to_owned());
        let (x, mut y) = data.as_mut().split_at_col_mut(p);
        y -= x.rb() * factor.gls.solution.coefficients.as_mat();
        let lower = factor.into_lower();
        cholesky::whiten(lower.rb(), data.as_mut(), problem.monitor)?;
        let basis = data.get(.., ..p).qr().compute_thin_Q();
        data.get_mut(.., ..p).copy_from(basis);

        let replaced = replaced_term(problem, theta);
        let terms = (0..theta.len()).filter(|&term| term != replaced);
        let kernels = match precision {
            Precision::Double => whiten(problem, terms, lower)?,
            Precision::Single => whiten_roughly(problem, terms, lower)?,
        };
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

/// The lower triangle of `lower` is `L`, and the rest is zero.
fn whiten(
    problem: &Problem<'_>,
    terms: impl Iterator<Item = usize>,
    mut lower: MatMut<'_, f64>,
) -> Result<Vec<Dense>> {
    cholesky::invert_factor(lower.rb_mut(), problem.monitor)?;
    let of_term = |term| {
        let (mut out, kernel) = (problem.square()?, problem.kernels.get(term).copied());
        congruence(out.as_mut(), lower.rb(), (1.0, kernel), problem.monitor).map(|()| out)
    };
    terms.map(of_term).collect()
}

fn whiten_roughly(
    problem: &Problem<'_>,
    terms: impl Iterator<Item = usize>,
    lower: MatMut<'_, f64>,
) -> Result<Vec<Dense>> {
    let (monitor, scale) = (problem.monitor, lower[(0, 0)].recip());
    let mut w = single::narrow(lower, scale, monitor)?;
    cholesky::invert_factor(w.rb_mut(), monitor)?;
    let of_term = |term: usize| {
        let (mut out, norm) = (problem.square()?, problem.norms[term].max(f64::MIN_POSITIVE));
        let kernel = (norm.recip(), problem.kernels.get(term).copied());
        congruence(single::place(out.as_mut()), w.rb(), kernel, monitor)?;
        single::widen(out.as_mut(), norm * scale * scale, monitor).map(|()| out)
    };
    terms.map(of_term).collect()
}

/// The largest kernel in `V` if that is a fair part of it, since the identity costs less to whiten.
fn replaced_term(problem: &Problem<'_>, theta: &[f64]) -> usize {
    let (count, s) = (problem.kernels.len(), &problem.unweighted.s);
    let size = |term: usize| theta[term] * s[(term, term)].sqrt();
    let largest = (0..count).max_by(|&a, &b| size(a).total_cmp(&size(b)));
    largest.filter(|&term| size(term) > LEAST_SHARE * size(count)).unwrap_or(count)
}
