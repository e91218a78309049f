//! The variants' weighted scores and their covariance.

use std::ops::Range;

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

    /// The lower triangle of `Z'vZ - AA'`. Eight columns at a time are spread out, and met by
    /// the sparser ones, so that a dense column is read only a few times.
    pub fn covariance(&self, monitor: &Monitor) -> Result<Mat<f64>> {
        let (block, m) = (self.block, self.u.len());
        let mut covariance = memory::zeros(m, m)?;
        for tile in block.tiles() {
            self.add_tile(&tile, &mut covariance, monitor)?;
        }
        let (lower, full, a) =
            (BlockStructure::TriangularLower, BlockStructure::Rectangular, &self.explained);
        matmul(&mut covariance, lower, Accum::Add, a, full, a.transpose(), full, -1.0, Par::Seq);
        Ok(covariance)
    }

    /// Adds some samples' share of `Z'vZ`.
    fn add_tile(&self, tile: &Range<usize>, sum: &mut Mat<f64>, monitor: &Monitor) -> Result<()> {
        let block = self.block;
        let mut spread = vec![Lanes::default(); tile.len()];
        for (first, eight) in (0..).step_by(LANES).zip(block.columns.chunks(LANES)) {
            monitor.check()?;
            let set_entries = |spread: &mut [Lanes], scale: f64| {
                for (lane, column) in eight.iter().enumerate() {
                    for (value, rows) in block.runs_in(column, tile) {
                        let value = scale * value * column.omega.sqrt();
                        for row in rows.iter().map(|&row| row as usize) {
                            spread[row - tile.start][lane] =
                                value * self.null.deviation[row].powi(2);
                        }
                    }
                }
            };
            set_entries(&mut spread, 1.0);
            vectorised(
                #[inline(always)]
                || {
                    for (k, column) in block.columns.iter().enumerate().skip(first) {
                        let products = block.dot(column, tile, &spread) * column.omega.sqrt();
                        (0..eight.len()).for_each(|lane| sum[(k, first + lane)] += products[lane]);
                    }
                },
            );
            set_entries(&mut spread, 0.0);
        }
        Ok(())
    }
}
