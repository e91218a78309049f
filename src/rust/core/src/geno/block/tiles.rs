//! Samples in tiles, so that a product's vectors stay in cache while every column meets them.

use std::ops::Range;

use super::{Column, Weighted};
use crate::linalg::lanes::Lanes;

/// The samples in a tile of eight vectors side by side: a quarter of a megabyte, which any core's
/// cache holds.
const TILE: usize = 4096;
/// With fewer samples than this in each, visiting the cuts costs more than the cache saves.
const LEAST_CUT: usize = 8;

impl Weighted<'_> {
    /// Dosages stay in one tile if their runs are too short to cut.
    pub(super) fn find_cuts(&self) -> Vec<u32> {
        let tiles = self.n_samples.div_ceil(TILE);
        if tiles <= 1 || self.has_dosages() && self.rows.len() < LEAST_CUT * tiles * self.runs.len()
        {
            return Vec::new();
        }
        let mut cuts = vec![0; self.runs.len() * (tiles + 1)];
        for column in &self.columns {
            for (run, (_, rows)) in column.runs.clone().zip(self.runs(column)) {
                for (tile, cut) in cuts[run * (tiles + 1)..][..=tiles].iter_mut().enumerate() {
                    *cut = rows.partition_point(|&row| (row as usize) < tile * TILE) as u32;
                }
            }
        }
        cuts
    }

    /// The samples of each tile, for vectors of `V`. Tiles take the same bytes for any `V`.
    pub fn tiles<V>(&self) -> impl Iterator<Item = Range<usize>> + use<V> {
        let n = self.n_samples;
        let size =
            if self.cuts.is_empty() { n } else { TILE * (size_of::<Lanes>() / size_of::<V>()) };
        (0..n).step_by(size).map(move |start| start..n.min(start + size))
    }

    /// A column's runs, with only their samples in `tile`.
    #[inline(always)]
    pub fn runs_in(
        &self,
        column: &Column,
        tile: &Range<usize>,
    ) -> impl Iterator<Item = (f64, &[u32])> {
        let (width, at) = (self.n_samples.div_ceil(TILE) + 1, tile.start / TILE);
        let last = tile.end.div_ceil(TILE);
        column.runs.clone().zip(self.runs(column)).map(move |(run, (value, rows))| {
            match self.cuts.get(run * width + at..=run * width + last) {
                Some([start, .., end]) => (value, &rows[*start as usize..*end as usize]),
                _ => (value, rows),
            }
        })
    }
}
