//! Weighted inner products between a block's columns.

use std::ops::Range;

use faer::{Mat, MatMut};

use super::{Column, Weighted};
use crate::Result;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::thin::add_cross_products;
use crate::linalg::tiled::pieces;
use crate::linalg::vectorised;
use crate::runtime::{Monitor, memory};

/// Dense products take in so many multiplications at a time: milliseconds, for Ctrl-C.
const DENSE_WORK: usize = 1 << 24;

impl Weighted<'_> {
    /// Adds `Z' diag(weight) Z` to the lower triangle of `sum`, with `Z = G √ω`. No weight
    /// may be negative.
    pub fn add_gram(
        &self,
        weight: impl Fn(usize) -> f64,
        mut sum: MatMut<'_, f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        // The densest columns come first, and meet each other as a plain matrix, which is
        // the faster way from a third of the samples.
        let is_dense = |column: &Column| 3 * column.rows.len() > self.n_samples;
        let dense = self.columns.partition_point(is_dense) / LANES * LANES;
        let mut corner = memory::zeros(dense, dense)?;
        for tile in self.tiles::<Lanes>() {
            if dense > 0 {
                self.add_dense(&tile, &weight, &mut corner, monitor)?;
            }
            self.add_sparse(&tile, dense, &weight, sum.as_mut(), monitor)?;
        }
        let mut own = sum.submatrix_mut(0, 0, dense, dense);
        own += corner;
        Ok(())
    }

    fn add_dense(
        &self,
        tile: &Range<usize>,
        weight: impl Fn(usize) -> f64,
        sum: &mut Mat<f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        let (width, roots) = (sum.ncols(), tile.clone().map(|row| weight(row).sqrt()));
        let (roots, mut z): (Vec<f64>, _) = (roots.collect(), memory::zeros(tile.len(), width)?);
        for (j, column) in self.columns[..width].iter().enumerate() {
            monitor.check()?;
            let z = z.col_as_slice_mut(j);
            self.for_each_entry(column, tile, |at, value| z[at] = value * roots[at]);
        }
        for rows in pieces(0..tile.len(), (DENSE_WORK / (width * width)).clamp(256, 1024)) {
            monitor.check()?;
            add_cross_products(sum, z.get(rows, ..));
        }
        Ok(())
    }

    /// The rows of `sum` from `sparse` on. Eight columns at a time are spread out, and met by
    /// the sparser ones, so that a long column is read only a few times.
    fn add_sparse(
        &self,
        tile: &Range<usize>,
        sparse: usize,
        weight: impl Fn(usize) -> f64,
        mut sum: MatMut<'_, f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        if sparse == self.columns.len() {
            return Ok(());
        }
        let mut spread = vec![Lanes::default(); tile.len()];
        for (first, eight) in (0..).step_by(LANES).zip(self.columns.chunks(LANES)) {
            monitor.check()?;
            for (lane, column) in eight.iter().enumerate() {
                self.for_each_entry(column, tile, |at, value| {
                    spread[at][lane] = value * weight(tile.start + at);
                });
            }
            self.add_products(first, first.max(sparse), (tile, &spread), sum.as_mut());
            if eight.iter().map(|column| column.rows.len()).sum::<usize>() > self.n_samples {
                spread.fill(Lanes::default());
                continue;
            }
            for (lane, column) in eight.iter().enumerate() {
                self.for_each_entry(column, tile, |at, _| spread[at][lane] = 0.0);
            }
        }
        Ok(())
    }

    /// Adds to the eight columns of `sum` from `first` the products of `spread` with the columns
    /// of `Z` from `from`.
    pub fn add_products(
        &self,
        first: usize,
        from: usize,
        (tile, spread): (&Range<usize>, &[Lanes]),
        mut sum: MatMut<'_, f64>,
    ) {
        let width = LANES.min(self.columns.len() - first);
        vectorised(
            #[inline(always)]
            || {
                for (k, column) in self.columns.iter().enumerate().skip(from) {
                    let dots = self.dot(column, tile, spread) * column.omega.sqrt();
                    (0..width).for_each(|lane| sum[(k, first + lane)] += dots[lane]);
                }
            },
        );
    }

    /// Gives `visit` each non-zero entry of a column of `Z`, and its place in the tile.
    #[inline(always)]
    pub fn for_each_entry(
        &self,
        column: &Column,
        tile: &Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let scale = column.omega.sqrt();
        for (value, rows) in self.runs_in(column, tile) {
            rows.iter().for_each(|&row| visit(row as usize - tile.start, value * scale));
        }
    }
}
