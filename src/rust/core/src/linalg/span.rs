//! An orthonormal basis for columns that are known only through their inner products.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatRef, Par};

use crate::{Error, Kind, Result};

/// A column adds nothing new if less than this share of its squared length is new.
const DEPENDENT: f64 = 1e-9;

/// `B = QR`, with `Q` orthonormal and never formed.
pub struct Span {
    /// `R'`, of columns scaled to unit length, with its rows in the `order` of the pivots.
    factor: Mat<f64>,
    order: Vec<usize>,
    lengths: Vec<f64>,
}

impl Span {
    /// From the lower triangle of `B'B`, by Cholesky's method with pivoting.
    pub fn new(mut gram: Mat<f64>) -> Result<Self> {
        let size = gram.nrows();
        let lengths: Vec<f64> = (0..size).map(|j| gram[(j, j)].max(1e-300).sqrt()).collect();
        for j in 0..size {
            let entries = gram.col_as_slice_mut(j)[j..].iter_mut().zip(&lengths[j..]);
            entries.for_each(|(entry, length)| *entry /= length * lengths[j]);
        }
        let (mut order, mut places) = (vec![0; size], vec![0; size]);
        let scratch = cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch);
        let (stack, params) = (MemStack::new(&mut scratch), Default::default());
        let pivots =
            cholesky_in_place(gram.as_mut(), &mut order, &mut places, Par::Seq, stack, params)
                .map_err(|_| Error::new(Kind::Numerical, "Inner products were not finite."))?
                .0
                .rank;
        let rank = (0..pivots).take_while(|&j| gram[(j, j)].powi(2) > DEPENDENT).count();
        gram.truncate(size, rank);
        (0..rank).for_each(|j| gram.col_as_slice_mut(j)[..j].fill(0.0));
        Ok(Self { factor: gram, order, lengths })
    }

    pub fn rank(&self) -> usize {
        self.factor.ncols()
    }

    /// `B'Q`: each column's coordinates, as a row.
    pub fn coordinates(&self) -> Mat<f64> {
        let mut coordinates = Mat::zeros(self.order.len(), self.rank());
        for j in 0..self.rank() {
            let column = coordinates.col_as_slice_mut(j);
            for (&i, entry) in self.order.iter().zip(self.factor.col_as_slice(j)) {
                column[i] = entry * self.lengths[i];
            }
        }
        coordinates
    }

    /// `Q'AQ`, from the lower triangle of `B'AB`.
    pub fn compress(&self, products: MatRef<'_, f64>) -> Mat<f64> {
        let mut compressed = Mat::from_fn(self.rank(), self.rank(), |i, j| {
            let (i, j) = (self.order[i], self.order[j]);
            products[(i.max(j), i.min(j))] / (self.lengths[i] * self.lengths[j])
        });
        let triangle = self.factor.subrows(0, self.rank());
        solve_lower_triangular_in_place(triangle, compressed.as_mut(), Par::Seq);
        let mut compressed = compressed.transpose().to_owned();
        solve_lower_triangular_in_place(triangle, compressed.as_mut(), Par::Seq);
        compressed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_and_dependent_columns_add_nothing() {
        let entry = |i: usize, j: usize| ((i * i + 3 * j * i) as f64).sin();
        let b = Mat::from_fn(9, 5, |i, j| match j {
            0 => 0.0,
            3 => 1e-6 * (entry(i, 1) - entry(i, 2)),
            _ => entry(i, j),
        });
        let gram = b.transpose() * &b;
        let span = Span::new(gram.clone()).unwrap();
        assert_eq!(span.rank(), 3);
        let coordinates = span.coordinates();
        assert!((&coordinates * coordinates.transpose() - &gram).norm_max() < 1e-12);
        assert!((span.compress(gram.as_ref()) - Mat::<f64>::identity(3, 3)).norm_max() < 1e-12);
    }
}
