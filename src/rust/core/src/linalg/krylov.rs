//! Block Krylov subspaces, which capture an operator's extreme eigenvectors.

use faer::{Mat, MatRef, Par};

use super::lanes::{LANES, Lanes};
use super::operator::{Operator, deflate, random_signs, view, view_mut};
use super::{Eigen, add_scaled, dot, eigen};
use crate::Result;
use crate::runtime::{Monitor, memory};

/// Draws below this are left to callers, who need signs independent of the subspace.
const FIRST_DRAW: u64 = 1 << 32;

pub struct Krylov<'a, A> {
    operator: &'a A,
    keys: &'a [u64],
    /// Orthonormal columns `Q`.
    pub basis: Mat<f64>,
    /// `Q'AQ`, in the lower triangle.
    pub projected: Mat<f64>,
    /// The images of the newest columns, which extend the basis next.
    pending: Mat<f64>,
    largest_image: f64,
}

impl<'a, A: Operator> Krylov<'a, A> {
    /// The subspace starts with the columns of `start`, at most eight, in their order.
    pub fn new(operator: &'a A, keys: &'a [u64], start: Mat<f64>) -> Self {
        let basis = Mat::zeros(operator.size(), 0);
        Self { operator, keys, basis, projected: Mat::new(), pending: start, largest_image: 0.0 }
    }

    /// Grows to about `dimension` columns. False if the operator's range is exhausted first.
    pub fn grow(&mut self, dimension: usize, monitor: &Monitor) -> Result<bool> {
        let (n, known) = (self.operator.size(), self.basis.ncols());
        let mut larger = memory::zeros(n, known.max(dimension) + LANES)?;
        larger.truncate(n, known);
        larger.copy_from(&self.basis);
        self.basis = larger;
        while self.basis.ncols() < dimension.min(n) {
            monitor.check()?;
            // The pending images can run out while copies of a repeated eigenvalue remain.
            let had_random = self.pending.ncols() < LANES;
            let candidates = self.candidates();
            let fresh = self.orthonormalised(candidates);
            if fresh.ncols() > 0 {
                self.append(fresh.as_ref());
            } else if had_random {
                return Ok(false);
            }
        }
        Ok(self.basis.ncols() < n)
    }

    /// The pending images, made up to eight with images of random vectors.
    fn candidates(&mut self) -> Mat<f64> {
        let (n, given) = (self.operator.size(), self.pending.ncols());
        let mut candidates = std::mem::replace(&mut self.pending, Mat::zeros(n, 0));
        if given < LANES {
            let signs = random_signs(self.keys, FIRST_DRAW + self.basis.ncols() as u64);
            let images = self.images(view(&signs));
            candidates.resize_with(n, LANES, |i, j| images[(i, j)] / (n as f64).sqrt());
        }
        candidates
    }

    fn images(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut panel = vec![Lanes::default(); columns.nrows()];
        let mut images = panel.clone();
        view_mut(&mut panel).subcols_mut(0, columns.ncols()).copy_from(columns);
        self.operator.apply(&panel, &mut images);
        view(&images).subcols(0, columns.ncols()).to_owned()
    }

    /// Gram-Schmidt twice over, dropping what is only rounding.
    fn orthonormalised(&self, mut block: Mat<f64>) -> Mat<f64> {
        let norms = block.col_iter().map(|column| column.norm_l2());
        let negligible = 1e-11 * norms.fold(self.largest_image, f64::max);
        for least_norm in [negligible, 0.5] {
            deflate(self.basis.as_ref(), block.as_mut());
            let mut kept = 0;
            for j in 0..block.ncols() {
                let mut column = block.col_as_slice(j).to_vec();
                for earlier in (0..kept).map(|k| block.col_as_slice(k)) {
                    let overlap = dot(earlier, &column);
                    add_scaled(&mut column, -overlap, earlier);
                }
                let norm = dot(&column, &column).sqrt();
                if norm > least_norm {
                    let slots = block.col_as_slice_mut(kept).iter_mut();
                    slots.zip(column).for_each(|(slot, x)| *slot = x / norm);
                    kept += 1;
                }
            }
            block.truncate(block.nrows(), kept);
        }
        block
    }

    fn append(&mut self, fresh: MatRef<'_, f64>) {
        let (n, known) = self.basis.shape();
        let dimension = known + fresh.ncols();
        self.basis.resize_with(n, dimension, |i, j| fresh[(i, j - known)]);
        self.pending = self.images(fresh);
        self.largest_image = self.largest_image.max(self.pending.norm_l2());
        let rows = self.pending.transpose() * &self.basis;
        let entry = |i: usize, j| if i < known { 0.0 } else { rows[(i - known, j)] };
        self.projected.resize_with(dimension, dimension, entry);
    }

    /// At most `count` approximate eigenpairs, largest in magnitude first.
    pub fn leading(&self, count: usize) -> Result<Eigen> {
        let small = eigen(self.projected.as_ref(), Par::Seq)?;
        let size = |&j: &usize| small.values[j].abs();
        let mut order: Vec<usize> = (0..small.values.len()).collect();
        order.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let negligible = 1e-10 * order.first().map_or(0.0, size);
        order.retain(|j| size(j) > negligible);
        order.truncate(count);
        let chosen =
            Mat::from_fn(small.values.len(), order.len(), |i, j| small.vectors[(i, order[j])]);
        let values = order.iter().map(|&j| small.values[j]).collect();
        Ok(Eigen { values, vectors: &self.basis * chosen })
    }
}
