//! The variants' weighted scores and their covariance.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};

use crate::Result;
use crate::geno::block::{Block, Column};
use crate::linalg::lanes::{LANES, Lanes};
use crate::null::Null;
use crate::runtime::{Monitor, memory};

/// With `Z = G √ω`: the scores `u = Z'r`, and `A = Z'√v X`.
pub struct Scores<'a> {
    pub block: &'a Block,
    pub null: &'a Null,
    pub u: Vec<f64>,
    pub explained: Mat<f64>,
    /// `b`, for which `b'u` is the burden's score.
    pub burden: Vec<f64>,
}

impl<'a> Scores<'a> {
    pub fn new(block: &'a Block, null: &'a Null) -> Self {
        let (m, p) = (block.columns.len(), null.fit.basis.ncols());
        let products: Vec<Vec<Lanes>> = null.panels.iter().map(|panel| block.dots(panel)).collect();
        let product =
            |k: usize, j: usize| products[j / LANES][k][j % LANES] * block.columns[k].omega.sqrt();
        let share = |column: &Column| {
            if column.omega > 0.0 { column.weight / column.omega.sqrt() } else { 0.0 }
        };
        Self {
            block,
            null,
            u: (0..m).map(|k| product(k, 0)).collect(),
            explained: Mat::from_fn(m, p, |k, j| product(k, j + 1)),
            burden: block.columns.iter().map(share).collect(),
        }
    }

    /// The lower triangle of `Z'vZ - AA'`.
    pub fn covariance(&self, monitor: &Monitor) -> Result<Mat<f64>> {
        let mut covariance = memory::zeros(self.u.len(), self.u.len())?;
        self.block.add_gram(|i| self.null.deviation[i].powi(2), covariance.as_mut(), monitor)?;
        let (lower, full, a) =
            (BlockStructure::TriangularLower, BlockStructure::Rectangular, &self.explained);
        matmul(&mut covariance, lower, Accum::Add, a, full, a.transpose(), full, -1.0, Par::Seq);
        Ok(covariance)
    }
}
