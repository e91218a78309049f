//! Solves with `V = K + φ I` without storing it, by preconditioned conjugate gradients.

use faer::{Mat, MatMut, MatRef};

use super::{Basis, Network};
use crate::linalg::conjugate::{self, Failure, Limits, System};
use crate::linalg::tiled::{Part, add_product, mirror, product};
use crate::linalg::{add_scaled, cholesky};
use crate::runtime::Monitor;
use crate::runtime::memory::{self, Dense};
use crate::varcomp::not_positive_definite;
use crate::{Error, Kind, Result};

/// Predictions then agree with the dense route's to nine digits; a few dozen passes are usual.
const LIMITS: Limits = Limits { tolerance: 1e-9, max_passes: 2000 };

/// `V ≈ C W^-1 C' + d I`, where `C` is the kernel against a few landmark samples and `W` that
/// among them (Nyström). Its inverse is `(I - C (d W + C'C)^-1 C') / d`.
pub struct Preconditioner {
    columns: Dense,
    factor: Mat<f64>,
}

impl Preconditioner {
    pub fn new(network: &Network<'_>, basis: &Basis<'_>, phi: f64, rank: usize) -> Result<Self> {
        let ((n, _), monitor) = (basis.shape(), basis.monitor);
        let all: Vec<u32> = (0..n as u32).collect();
        let landmarks: Vec<u32> = (0..rank).map(|i| (i * n / rank) as u32).collect();
        let mut columns = Dense::zeros(n, rank)?;
        network.with_sides(&[&all, &landmarks], |network| {
            Basis::open(network, monitor)?.fill(0, 0, Part::Whole, columns.as_mut())
        })?;
        let c = columns.as_ref();
        let mut gram = memory::zeros(rank, rank)?;
        add_product(gram.as_mut(), Part::Lower, 1.0, (c.transpose(), c), monitor)?;
        mirror(gram.as_mut(), monitor)?;

        // The ridge allows for landmarks that duplicate one another.
        let ridge = |i: usize, j: usize| if i == j { phi / 100.0 } else { 0.0 };
        let among = Mat::from_fn(rank, rank, |i, j| c[(landmarks[i] as usize, j)] + ridge(i, j));
        let mut captured = gram.clone();
        cholesky::solve(factorised(among.clone(), monitor)?.as_ref(), captured.as_mut(), monitor)?;
        let left_out = basis.diagonals()?.sum() - captured.diagonal().column_vector().sum();
        gram += among * (phi + left_out.max(0.0) / n as f64);
        Ok(Self { factor: factorised(gram, monitor)?, columns })
    }

    /// `V^-1 b`. All columns share each pass over the kernel.
    pub fn solve(&self, basis: &Basis<'_>, phi: f64, b: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let covariance = Covariance { basis, phi, preconditioner: self };
        let b: Vec<f64> = b.col_iter().flat_map(|column| column.iter().copied()).collect();
        match conjugate::solve(&covariance, &b, LIMITS, basis.monitor)? {
            Ok(solved) => Ok(covariance.columns(&solved).to_owned()),
            Err(Failure::Indefinite) => Err(not_positive_definite()),
            Err(Failure::Unconverged) => {
                let message = format!(
                    "Conjugate gradients did not converge in {} passes. \
                     A larger memory budget allows a better preconditioner.",
                    LIMITS.max_passes
                );
                Err(Error::new(Kind::Numerical, message))
            }
        }
    }
}

struct Covariance<'a, 'b> {
    basis: &'a Basis<'b>,
    phi: f64,
    preconditioner: &'a Preconditioner,
}

impl Covariance<'_, '_> {
    fn columns<'v>(&self, values: &'v [f64]) -> MatRef<'v, f64> {
        MatRef::from_column_major_slice(values, self.size(), values.len() / self.size())
    }

    fn columns_mut<'v>(&self, values: &'v mut [f64]) -> MatMut<'v, f64> {
        let count = values.len() / self.size();
        MatMut::from_column_major_slice_mut(values, self.size(), count)
    }
}

impl System<f64> for Covariance<'_, '_> {
    fn size(&self) -> usize {
        self.basis.shape().0
    }

    fn multiply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.columns_mut(out).copy_from(self.basis.multiply(self.columns(x))?);
        add_scaled(out, self.phi, x);
        self.basis.monitor.advance(1)
    }

    /// Up to the factor `1 / d`.
    fn precondition(&self, residuals: &[f64]) -> Result<Option<Vec<f64>>> {
        let Preconditioner { columns, factor } = self.preconditioner;
        let (c, monitor) = (columns.as_ref(), self.basis.monitor);
        let mut weights = product(c.transpose(), self.columns(residuals), monitor)?;
        cholesky::solve(factor.as_ref(), weights.as_mut(), monitor)?;
        let mut out = residuals.to_vec();
        add_product(self.columns_mut(&mut out), Part::Whole, -1.0, (c, weights.as_ref()), monitor)?;
        Ok(Some(out))
    }
}

fn factorised(mut matrix: Mat<f64>, monitor: &Monitor) -> Result<Mat<f64>> {
    cholesky::factorise(matrix.as_mut(), monitor)?
        .then_some(matrix)
        .ok_or_else(not_positive_definite)
}
