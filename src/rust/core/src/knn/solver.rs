//! Prediction at given variance components. The network has one kernel `K`, the weighted sum of
//! its terms, and `V = K + φ I`.

use faer::reborrow::Reborrow;
use faer::{Col, Mat, MatRef};

use super::iterative::Preconditioner;
use super::{Basis, Network};
use crate::Result;
use crate::linalg::cholesky;
use crate::linalg::single::Precision;
use crate::linalg::tiled::{Part, pieces};
use crate::runtime::Monitor;
use crate::runtime::memory::{self, Dense};
use crate::varcomp::{Factor, Gls, Solution, not_positive_definite};

enum Route {
    Dense(Dense),
    Iterative(Preconditioner),
}

pub struct Solver<'a> {
    basis: Basis<'a>,
    phi: f64,
    route: Route,
}

/// The lower triangle of `V`.
fn covariance(basis: &Basis<'_>, phi: f64) -> Result<Dense> {
    let (n, _) = basis.shape();
    let mut matrix = Dense::zeros(n, n)?;
    basis.fill(0, 0, Part::Lower, matrix.as_mut())?;
    matrix.as_mut().diagonal_mut().column_vector_mut().iter_mut().for_each(|x| *x += phi);
    Ok(matrix)
}

/// The Cholesky factor of `V`.
pub fn factor(basis: &Basis<'_>, phi: f64) -> Result<Dense> {
    let mut factor = covariance(basis, phi)?;
    cholesky::factorise(factor.as_mut(), basis.monitor)?
        .then_some(factor)
        .ok_or_else(not_positive_definite)
}

impl<'a> Solver<'a> {
    /// Factorises `V`, or if `rank` is given, builds a preconditioner of that rank.
    pub fn new(
        network: &'a Network<'a>,
        phi: f64,
        rank: Option<usize>,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let basis = Basis::open(network, monitor)?;
        let route = match rank {
            Some(rank) => Route::Iterative(Preconditioner::new(network, &basis, phi, rank)?),
            None => Route::Dense(factor(&basis, phi)?),
        };
        Ok(Self { basis, phi, route })
    }

    fn solve(&self, b: MatRef<'_, f64>) -> Result<Mat<f64>> {
        match &self.route {
            Route::Iterative(preconditioner) => preconditioner.solve(&self.basis, self.phi, b),
            Route::Dense(factor) => {
                let mut solved = b.to_owned();
                cholesky::solve(factor.as_ref(), solved.as_mut(), self.basis.monitor)?;
                Ok(solved)
            }
        }
    }

    pub fn fit(&self, data: MatRef<'_, f64>) -> Result<Solution> {
        Ok(Gls::new(data, self.solve(data)?.as_ref(), self.basis.monitor)?.solution)
    }

    /// A row `[k' V^-1 X, k' V^-1 k]` for each row `k` of the kernel between new samples and the
    /// training samples, `block` rows at a time.
    pub fn explained(
        &self,
        cross: &Basis<'_>,
        x: MatRef<'_, f64>,
        block: usize,
    ) -> Result<Mat<f64>> {
        let ((new, n), p) = (cross.shape(), x.ncols());
        let mut out = memory::zeros(new, p + 1)?;
        for rows in pieces(0..new, block) {
            let mut k = memory::zeros(rows.len(), n)?;
            cross.fill(0, rows.start, Part::Whole, k.as_mut())?;
            let solved = self.solve(k.transpose())?;
            out.get_mut(rows.clone(), ..p).copy_from(solved.transpose() * x);
            rows.enumerate().for_each(|(at, i)| out[(i, p)] = k.row(at) * solved.col(at));
        }
        Ok(out)
    }
}

/// The diagonal of `P`. A sample's leave-one-out residual is its entry of `P y` over this.
pub fn precisions(basis: &Basis<'_>, phi: f64, data: MatRef<'_, f64>) -> Result<Col<f64>> {
    let mut work = covariance(basis, phi)?;
    let factor = Factor::new(work.as_mut(), data, basis.monitor)?;
    let projection =
        factor.ok_or_else(not_positive_definite)?.into_projection(Precision::Double)?;
    Ok(projection.rb().diagonal().column_vector().to_owned())
}
