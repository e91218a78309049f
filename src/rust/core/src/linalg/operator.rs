//! Symmetric matrices known only through their products.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::lanes::{LANES, Lanes, Value};
use super::{add_scaled, dot, vectorised};
use crate::Result;
use crate::runtime::random::mix;
use crate::runtime::{Monitor, memory};

pub trait Operator {
    fn size(&self) -> usize;
    /// `out = A x`.
    fn apply<V: Value>(&self, x: &[V], out: &mut [V]);
}

/// An operator on the contrasts orthogonal to the orthonormal columns of `basis`.
pub struct Projected<'a, A> {
    pub operator: A,
    pub basis: &'a Mat<f64>,
}

impl<A: Operator> Operator for Projected<'_, A> {
    fn size(&self) -> usize {
        self.operator.size()
    }

    fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        let mut x = x.to_vec();
        project_out(self.basis, &mut x);
        self.operator.apply(&x, out);
        project_out(self.basis, out);
    }
}

/// Takes from `x` its part along the orthonormal columns of `basis`.
pub fn project_out<V: Value>(basis: &Mat<f64>, x: &mut [V]) {
    for column in (0..basis.ncols()).map(|j| basis.col_as_slice(j)) {
        let along = V::weighted_sum(x, column);
        vectorised(
            #[inline(always)]
            || x.iter_mut().zip(column).for_each(|(x, &q)| *x = *x - along * q),
        );
    }
}

/// The part of `x` along the orthonormal columns of `basis`.
pub fn along(basis: &Mat<f64>, mut x: Vec<f64>) -> Vec<f64> {
    let columns = || (0..basis.ncols()).map(|j| basis.col_as_slice(j));
    let overlaps: Vec<f64> = columns().map(|column| dot(column, &x)).collect();
    x.fill(0.0);
    columns().zip(overlaps).for_each(|(column, overlap)| add_scaled(&mut x, overlap, column));
    x
}

/// Takes from each column of `x` its part along the orthonormal columns of `basis`.
pub fn deflate(basis: MatRef<'_, f64>, x: MatMut<'_, f64>) {
    let overlaps = basis.transpose() * x.as_ref();
    matmul(x, Accum::Add, basis, &overlaps, -1.0, Par::Seq);
}

/// The operator's matrix.
pub fn dense(operator: &impl Operator, monitor: &Monitor) -> Result<Mat<f64>> {
    let n = operator.size();
    let (mut matrix, mut images) = (memory::zeros(n, n)?, vec![Lanes::default(); n]);
    for first in (0..n).step_by(LANES) {
        monitor.check()?;
        let (mut axes, width) = (vec![Lanes::default(); n], LANES.min(n - first));
        (0..width).for_each(|lane| axes[first + lane][lane] = 1.0);
        operator.apply(&axes, &mut images);
        matrix.as_mut().subcols_mut(first, width).copy_from(view(&images).subcols(0, width));
    }
    Ok(matrix)
}

/// Eight vectors as the columns of a matrix.
pub fn view(panel: &[Lanes]) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(bytemuck::cast_slice(panel), panel.len(), LANES)
}

pub fn view_mut(panel: &mut [Lanes]) -> MatMut<'_, f64> {
    let rows = panel.len();
    MatMut::from_row_major_slice_mut(bytemuck::cast_slice_mut(panel), rows, LANES)
}

/// Eight vectors of random signs. A sample's signs follow from its key, not from its row.
pub fn random_signs(keys: &[u64], draw: u64) -> Vec<Lanes> {
    let salt = mix(draw);
    let mut signs = vec![Lanes::default(); keys.len()];
    vectorised(
        #[inline(always)]
        || {
            for (signs, key) in signs.iter_mut().zip(keys) {
                let bits = mix(key ^ salt);
                *signs = Lanes::from_fn(|lane| if bits >> lane & 1 == 0 { 1.0 } else { -1.0 });
            }
        },
    );
    signs
}
