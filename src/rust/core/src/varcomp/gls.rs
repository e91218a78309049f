//! Generalised least squares at given variance components.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Col, Mat, MatMut, MatRef};

use crate::linalg::cholesky;
use crate::linalg::single::Precision;
use crate::linalg::tiled::{Part, add_product, product};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// What prediction needs.
pub struct Solution {
    pub coefficients: Col<f64>,
    /// `(X' V^-1 X)^-1`.
    pub covariance: Mat<f64>,
    /// `P y`.
    pub dual: Col<f64>,
}

pub struct Gls {
    pub solution: Solution,
    /// `y' P y`.
    pub squares: f64,
    /// Of `X' V^-1 X`.
    pub log_determinant: f64,
    /// `V^-1 X`.
    weighted: Mat<f64>,
}

pub fn not_positive_definite() -> Error {
    let message = "The covariance matrix is not positive definite at these variance components. \
                   Fit by whole-sample REML, or remove the kernels' negative eigenvalues.";
    Error::new(Kind::Numerical, message)
}

impl Gls {
    /// `solved` is `V^-1 data`.
    pub fn new(data: MatRef<'_, f64>, solved: MatRef<'_, f64>, monitor: &Monitor) -> Result<Self> {
        let p = data.ncols() - 1;
        let cross = data.transpose() * solved;
        let mut factor = cross.get(..p, ..p).to_owned();
        if !cholesky::factorise(factor.as_mut(), monitor)? {
            return Err(not_positive_definite());
        }
        let mut covariance = Mat::identity(p, p);
        cholesky::solve(factor.as_ref(), covariance.as_mut(), monitor)?;
        let coefficients = &covariance * cross.get(..p, p);
        let weighted = solved.get(.., ..p).to_owned();
        let dual = solved.col(p) - &weighted * &coefficients;
        let squares = data.col(p).transpose() * &dual;
        let log_determinant = cholesky::log_determinant(factor.as_ref());
        let solution = Solution { coefficients, covariance, dual };
        Ok(Self { solution, squares, log_determinant, weighted })
    }
}

/// `V = L L'`, and the fit that it gives.
pub struct Factor<'a> {
    lower: MatMut<'a, f64>,
    pub gls: Gls,
    /// The restricted log-likelihood, without its multiple of `log 2π`.
    pub log_likelihood: f64,
    monitor: &'a Monitor,
}

impl<'a> Factor<'a> {
    /// Takes over the lower triangle of `V`; `None` if it is not positive definite.
    pub fn new(
        mut lower: MatMut<'a, f64>,
        data: MatRef<'_, f64>,
        monitor: &'a Monitor,
    ) -> Result<Option<Self>> {
        if !cholesky::factorise(lower.rb_mut(), monitor)? {
            return Ok(None);
        }
        let mut solved = data.to_owned();
        cholesky::solve(lower.rb(), solved.as_mut(), monitor)?;
        let gls = Gls::new(data, solved.as_ref(), monitor)?;
        let deviance = cholesky::log_determinant(lower.rb()) + gls.log_determinant + gls.squares;
        Ok(Some(Self { lower, gls, log_likelihood: -deviance / 2.0, monitor }))
    }

    /// Only the lower triangle is `L`.
    pub fn into_lower(self) -> MatMut<'a, f64> {
        self.lower
    }

    /// Overwrites `b` with `P b`.
    pub fn project(&self, mut b: MatMut<'_, f64>) -> Result<()> {
        let weighted = self.gls.weighted.as_ref();
        let overlaps = product(weighted.transpose(), b.rb(), self.monitor)?;
        let fitted = &self.gls.solution.covariance * overlaps.as_ref();
        cholesky::solve(self.lower.rb(), b.rb_mut(), self.monitor)?;
        add_product(b, Part::Whole, -1.0, (weighted, fitted.as_ref()), self.monitor)
    }

    /// The lower triangle of `P`, in place of the factor.
    pub fn into_projection(mut self, precision: Precision) -> Result<MatMut<'a, f64>> {
        match precision {
            Precision::Single => cholesky::invert_roughly(self.lower.rb_mut(), self.monitor)?,
            Precision::Double => cholesky::invert(self.lower.rb_mut(), self.monitor)?,
        }
        let left = &self.gls.weighted * &self.gls.solution.covariance;
        let factors = (left.as_ref(), self.gls.weighted.transpose());
        add_product(self.lower.rb_mut(), Part::Lower, -1.0, factors, self.monitor)?;
        Ok(self.lower)
    }
}
