//! Some of a block's variants, each with a weight.

use std::ops::Range;

use super::{Block, Place, Run, Summary};
use crate::geno::ternary::Word;

/// One variant, or several with the same genotypes.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its place among the block's distinct columns.
    pub index: usize,
    pub(super) rows: Range<usize>,
    pub(super) runs: Range<usize>,
    pub(super) gaps: usize,
    /// The sum of the variants' squared weights.
    pub omega: f64,
    /// The sum of their weights.
    pub weight: f64,
    pub copies: usize,
}

/// Its columns are densest first.
pub struct Weighted<'a> {
    pub n_samples: usize,
    pub columns: Vec<Column>,
    pub(super) rows: &'a [u32],
    pub(super) runs: &'a [Run],
    pub(super) common: &'a [Word],
    pub(super) cuts: &'a [u32],
}

impl Block {
    /// Each distinct column once, with a weight of one.
    pub fn all(&self) -> Weighted<'_> {
        let Self { n_samples, distinct, rows, runs, common, cuts, .. } = self;
        let columns = (0..).zip(distinct).map(|(index, place)| Column::new(index, place.clone()));
        Weighted { n_samples: *n_samples, columns: columns.collect(), rows, runs, common, cuts }
    }

    /// Some used variants, with weights on SKAT's scale.
    pub fn weighted(&self, members: impl Iterator<Item = (usize, f64)>) -> Weighted<'_> {
        self.all().reweighted(members.map(|(at, weight)| (self.variants[at].column, weight)))
    }
}

impl Column {
    fn new(index: usize, Place { rows, runs, gaps, .. }: Place) -> Self {
        Self { index, rows, runs, gaps, omega: 1.0, weight: 1.0, copies: 1 }
    }
}

impl<'a> Weighted<'a> {
    /// Columns whose counts are not at hand, each with a weight of one.
    pub fn without_counts(count: usize) -> Self {
        let columns = (0..count).map(|index| Column::new(index, Place::default())).collect();
        Self { n_samples: 0, columns, rows: &[], runs: &[], common: &[], cuts: &[] }
    }

    /// The same variants, each with a weight of one.
    pub fn unweighted(&self) -> Self {
        let column = |column: &Column| Column {
            omega: column.copies as f64,
            weight: column.copies as f64,
            ..column.clone()
        };
        self.with_columns(self.columns.iter().map(column).collect())
    }

    /// Some of these columns, by place, with weights on SKAT's scale. One may be named twice.
    pub fn reweighted(&self, members: impl Iterator<Item = (usize, f64)>) -> Self {
        // Packed in one number, which sorts several times faster.
        let key = |(at, weight): (usize, f64)| (at as u128) << 64 | u128::from(weight.to_bits());
        let mut keys: Vec<u128> = members.map(key).collect();
        keys.sort_unstable();
        let column = |same: &[u128]| {
            let weights = || same.iter().map(|&key| f64::from_bits(key as u64));
            Column {
                omega: weights().map(|weight| weight * weight).sum(),
                weight: weights().sum(),
                copies: same.len(),
                ..self.columns[(same[0] >> 64) as usize].clone()
            }
        };
        let columns = keys.chunk_by(|a, b| a >> 64 == b >> 64).map(column).collect();
        self.with_columns(columns)
    }

    /// Each non-zero count of a column, with the samples that have it.
    #[inline(always)]
    pub fn runs(&self, column: &Column) -> impl Iterator<Item = (f64, &'a [u32])> + use<'a> {
        let mut rows = self.carriers(column);
        self.runs[column.runs.clone()].iter().map(move |run| {
            let (own, rest) = rows.split_at(run.len as usize);
            rows = rest;
            (run.value, own)
        })
    }

    #[inline(always)]
    pub fn carriers(&self, column: &Column) -> &'a [u32] {
        &self.rows[column.rows.clone()]
    }

    /// The sum of a column's counts, each raised to `power`.
    pub fn power_sum(&self, column: &Column, power: i32) -> f64 {
        self.runs(column).map(|(value, rows)| value.powi(power) * rows.len() as f64).sum()
    }

    pub fn total_omega(&self) -> f64 {
        self.columns.iter().map(|column| column.omega).sum()
    }

    /// The same counts with other columns of its own, in their order.
    pub fn with_columns(&self, columns: Vec<Column>) -> Self {
        Self { columns, ..*self }
    }

    /// Hard calls have at most three runs: two copies, one, and the mean in the gaps.
    pub(super) fn has_dosages(&self) -> bool {
        self.columns.iter().any(|column| column.runs.len() > 3)
    }

    /// `None` for dosages, which would need too many.
    pub fn steps(&self) -> Option<Steps> {
        if self.has_dosages() {
            return None;
        }
        let (mut block, mut weights) = (Block::default(), Vec::new());
        block.clear(self.n_samples);
        for column in &self.columns {
            let (runs, mut len) = (&self.runs[column.runs.clone()], 0);
            for (at, run) in runs.iter().enumerate() {
                len += run.len;
                let gap = run.value - runs.get(at + 1).map_or(0.0, |next| next.value);
                weights.push((column.omega * gap).sqrt());
                block.push(Summary::default(), |block| {
                    let start = block.rows.len();
                    block.rows.extend(&self.carriers(column)[..len as usize]);
                    block.rows[start..].sort();
                    block.runs.push(Run { len, value: 1.0 });
                });
            }
        }
        block.finish();
        Some(Steps { block, weights })
    }
}

/// Indicators of each count being reached, weighted so that their linear kernel is the
/// `Σ ω min(g_i, g_j)` of the counts.
pub struct Steps {
    pub block: Block,
    weights: Vec<f64>,
}

impl Steps {
    pub fn weighted(&self) -> Weighted<'_> {
        self.block.weighted(self.weights.iter().copied().enumerate())
    }
}
