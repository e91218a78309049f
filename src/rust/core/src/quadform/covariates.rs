//! The covariates that a form is orthogonal to.
//!
//! They enter its cumulants as `ln det X'DX`, at O(n p²) for each point. Where each person's
//! leverage `h` is small, that is nearly `p ln(Σ h D / p)`, at O(n), and what this pooling leaves
//! out is measured once, at O(n p).

use std::ops::Deref;
use std::sync::OnceLock;

use faer::Mat;

use crate::linalg::dot;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::operator::{random_signs, view, view_mut};
use crate::linalg::tiled::pieces;

/// Below this `n p²` the exact determinant costs little more than the probes would.
const LEAST_WORK: usize = 8000;
/// Pooling errs by about `(hz)² / 10` at `z` deviations, which past this mean leverage would
/// send most sets back to the exact determinant.
const MOST_LEVERAGE: f64 = 0.02;

/// Eight vectors of so many rows stay in the first cache.
const ROWS_AT_ONCE: usize = 384;

/// Orthonormal columns `X`.
pub struct Covariates {
    basis: Mat<f64>,
    pooled: OnceLock<Pooled>,
}

pub(super) struct Pooled {
    pub leverages: Vec<f64>,
    pub count: f64,
    /// Eight random combinations `y` of the columns, for which `yy'` is `XX'` on average.
    pub probes: Vec<Lanes>,
}

impl Covariates {
    pub fn new(basis: Mat<f64>) -> Self {
        Self { basis, pooled: OnceLock::new() }
    }

    /// `None` where pooling would not pay.
    pub(super) fn pooled(&self) -> Option<&Pooled> {
        let (n, p) = self.shape();
        let pool = || {
            let (mut leverages, mut probes) = (vec![0.0; n], vec![Lanes::default(); n]);
            for column in (0..p).map(|j| self.col_as_slice(j)) {
                leverages.iter_mut().zip(column).for_each(|(sum, x)| *sum += x * x);
            }
            let signs = random_signs(&(0..p as u64).collect::<Vec<_>>(), 0);
            view_mut(&mut probes).copy_from(&self.basis * view(&signs));
            Pooled { leverages, count: p as f64, probes }
        };
        (n * p * p >= LEAST_WORK && p as f64 <= MOST_LEVERAGE * n as f64)
            .then(|| self.pooled.get_or_init(pool))
    }
}

impl Deref for Covariates {
    type Target = Mat<f64>;

    fn deref(&self) -> &Mat<f64> {
        &self.basis
    }
}

impl Pooled {
    /// `Σ h D / p`
    pub fn mean(&self, diagonal: &[f64]) -> f64 {
        dot(&self.leverages, diagonal) / self.count
    }

    /// The most that pooling can take from the cumulant generating function.
    pub fn worst_case(&self, diagonal: &[f64]) -> f64 {
        let mean = self.mean(diagonal);
        let squares: Vec<f64> = diagonal.iter().map(|d| (d / mean - 1.0).powi(2)).collect();
        dot(&self.leverages, &squares) / 4.0
    }

    /// Eight estimates of what pooling takes from the cumulant generating function: `tr(E²) / 4`,
    /// with `E = X'(D / mean - I)X`.
    pub fn left_out(&self, basis: &Mat<f64>, diagonal: &[f64]) -> Lanes {
        let mean = self.mean(diagonal);
        let mut images = Mat::<f64>::zeros(LANES, basis.ncols());
        for rows in pieces(0..diagonal.len(), ROWS_AT_ONCE) {
            let own = self.probes[rows.clone()].iter().zip(&diagonal[rows.clone()]);
            let scaled: Vec<Lanes> = own.map(|(&y, d)| y * (d / mean - 1.0)).collect();
            images += view(&scaled).transpose() * basis.get(rows, ..);
        }
        Lanes::from_fn(|lane| images.row(lane).squared_norm_l2() / 4.0)
    }
}
