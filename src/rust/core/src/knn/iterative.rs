//! Solves with `V = K + φ I` without storing it, by preconditioned conjugate gradients.

use faer::{Mat, MatRef};

use super::{Basis, Network};
use crate::linalg::tiled::{Part, add_product, column, column_mut, mirror, product};
use crate::linalg::{add_scaled, cholesky, dot};
use crate::runtime::Monitor;
use crate::runtime::memory::{self, Dense};
use crate::varcomp::not_positive_definite;
use crate::{Error, Kind, Result};

/// The length of the residual, relative to the right-hand side's, at which a solve ends.
const TOLERANCE: f64 = 1e-9;
const MAX_PASSES: usize = 2000;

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

    /// Up to the factor `1 / d`, which conjugate gradients ignore.
    fn apply(&self, residuals: &Mat<f64>, monitor: &Monitor) -> Result<Mat<f64>> {
        let c = self.columns.as_ref();
        let mut weights = product(c.transpose(), residuals.as_ref(), monitor)?;
        cholesky::solve(self.factor.as_ref(), weights.as_mut(), monitor)?;
        let mut out = residuals.clone();
        add_product(out.as_mut(), Part::Whole, -1.0, (c, weights.as_ref()), monitor)?;
        Ok(out)
    }

    /// `V^-1 b`. All columns share each pass over the kernel.
    pub fn solve(&self, basis: &Basis<'_>, phi: f64, b: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let zeros = || memory::zeros(b.nrows(), b.ncols());
        let (mut x, mut directions, mut residuals) = (zeros()?, zeros()?, b.to_owned());
        let mut alignments = vec![1.0; b.ncols()];
        for _ in 0..MAX_PASSES {
            let solved = |j: usize| residuals.col(j).norm_l2() <= TOLERANCE * b.col(j).norm_l2();
            let open: Vec<usize> = (0..b.ncols()).filter(|&j| !solved(j)).collect();
            if open.is_empty() {
                return Ok(x);
            }
            let mut turned = self.apply(&residuals, basis.monitor)?;
            for &j in &open {
                let turned = column_mut(turned.as_mut(), j);
                let alignment = dot(column(residuals.as_ref(), j), turned);
                add_scaled(turned, alignment / alignments[j], column(directions.as_ref(), j));
                alignments[j] = alignment;
            }
            directions = turned;
            let mut images = basis.multiply(directions.as_ref())?;
            for j in open {
                let (direction, image) =
                    (column(directions.as_ref(), j), column_mut(images.as_mut(), j));
                add_scaled(image, phi, direction);
                let length = alignments[j] / dot(direction, image);
                if !(length.is_finite() && length > 0.0) {
                    return Err(not_positive_definite());
                }
                add_scaled(column_mut(x.as_mut(), j), length, direction);
                add_scaled(column_mut(residuals.as_mut(), j), -length, image);
            }
            basis.monitor.advance(1)?;
        }
        let message = format!(
            "Conjugate gradients did not converge in {MAX_PASSES} passes. \
             A larger memory budget allows a better preconditioner."
        );
        Err(Error::new(Kind::Numerical, message))
    }
}

fn factorised(mut matrix: Mat<f64>, monitor: &Monitor) -> Result<Mat<f64>> {
    cholesky::factorise(matrix.as_mut(), monitor)?
        .then_some(matrix)
        .ok_or_else(not_positive_definite)
}
