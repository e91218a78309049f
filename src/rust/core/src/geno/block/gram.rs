//! Weighted inner products between a block's columns.

use faer::MatMut;

use super::Block;
use crate::Result;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::vectorised;
use crate::runtime::Monitor;

impl Block {
    /// Adds `Z' diag(weight) Z` to the lower triangle of `sum`, with `Z = G √ω`. Eight columns
    /// at a time are spread out, and met by the sparser ones, so that a dense column is read
    /// only a few times.
    pub fn add_gram(
        &self,
        weight: impl Fn(usize) -> f64,
        mut sum: MatMut<'_, f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        let mut spread = Vec::new();
        for tile in self.tiles() {
            spread.resize(tile.len(), Lanes::default());
            for (first, eight) in (0..).step_by(LANES).zip(self.columns.chunks(LANES)) {
                monitor.check()?;
                let set_entries = |spread: &mut [Lanes], scale: f64| {
                    for (lane, column) in eight.iter().enumerate() {
                        for (value, rows) in self.runs_in(column, &tile) {
                            let value = scale * value * column.omega.sqrt();
                            for row in rows.iter().map(|&row| row as usize) {
                                spread[row - tile.start][lane] = value * weight(row);
                            }
                        }
                    }
                };
                set_entries(&mut spread, 1.0);
                vectorised(
                    #[inline(always)]
                    || {
                        for (k, column) in self.columns.iter().enumerate().skip(first) {
                            let dots = self.dot(column, &tile, &spread) * column.omega.sqrt();
                            (0..eight.len()).for_each(|lane| sum[(k, first + lane)] += dots[lane]);
                        }
                    },
                );
                set_entries(&mut spread, 0.0);
            }
        }
        Ok(())
    }
}
