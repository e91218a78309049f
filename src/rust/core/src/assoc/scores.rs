//! The variants' weighted scores and their covariance.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Par};

use crate::Result;
use crate::geno::block::{Block, Column};
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::vectorised;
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
        let mut products = vec![Lanes::default(); m * null.panels.len()];
        vectorised(
            #[inline(always)]
            || {
                for (panel, products) in null.panels.iter().zip(products.chunks_mut(m)) {
                    for (column, product) in block.columns.iter().zip(products) {
                        *product = block.dot(column, panel) * column.omega.sqrt();
                    }
                }
            },
        );
        let product = |k: usize, j: usize| products[j / LANES * m + k][j % LANES];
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

    /// The lower triangle of `Z'vZ - AA'`. Eight columns at a time are spread out, and met by
    /// the sparser ones, so that a dense column is read only a few times.
    pub fn covariance(&self, monitor: &Monitor) -> Result<Mat<f64>> {
        let (block, m) = (self.block, self.u.len());
        let mut covariance = memory::zeros(m, m)?;
        let mut spread = vec![Lanes::default(); block.n_samples];
        for (first, eight) in (0..).step_by(LANES).zip(block.columns.chunks(LANES)) {
            monitor.check()?;
            for (lane, column) in eight.iter().enumerate() {
                for (value, rows) in block.runs(column) {
                    let value = value * column.omega.sqrt();
                    for row in rows.iter().map(|&row| row as usize) {
                        spread[row][lane] = value * self.null.deviation[row].powi(2);
                    }
                }
            }
            vectorised(
                #[inline(always)]
                || {
                    for (k, column) in block.columns.iter().enumerate().skip(first) {
                        let products = block.dot(column, &spread) * column.omega.sqrt();
                        (0..eight.len())
                            .for_each(|lane| covariance[(k, first + lane)] = products[lane]);
                    }
                    for &row in eight.iter().flat_map(|column| block.carriers(column)) {
                        spread[row as usize] = Lanes::default();
                    }
                },
            );
        }
        let (lower, full, a) =
            (BlockStructure::TriangularLower, BlockStructure::Rectangular, &self.explained);
        matmul(&mut covariance, lower, Accum::Add, a, full, a.transpose(), full, -1.0, Par::Seq);
        Ok(covariance)
    }
}
