//! The cleaned genotypes of one set: sparse minor-allele counts with their weights.

mod clean;
mod gram;
mod packed;
mod products;
mod tiles;

use std::cmp::Ordering;
use std::ops::Range;

pub use clean::{Cleaner, Fate, Samples, Summary};

/// Samples that share a count. A column's runs descend in value, which makes the sums over
/// thresholds in an IBS similarity prefix sums, for hard calls and dosages alike.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Run {
    pub len: u32,
    pub value: f64,
}

/// One variant, or several with the same genotypes.
#[derive(Clone, Debug)]
pub struct Column {
    rows: Range<usize>,
    runs: Range<usize>,
    /// The sum of the variants' squared weights.
    pub omega: f64,
    /// The sum of their weights.
    pub weight: f64,
    pub copies: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub n_samples: usize,
    pub columns: Vec<Column>,
    rows: Vec<u32>,
    runs: Vec<Run>,
    /// For each run, where each tile starts among its rows; empty if there is one tile.
    cuts: Vec<u32>,
}

impl Block {
    pub fn clear(&mut self, n_samples: usize) {
        self.n_samples = n_samples;
        self.columns.clear();
        self.rows.clear();
        self.runs.clear();
        self.cuts.clear();
    }

    /// Each non-zero count of a column, with the samples that have it.
    #[inline(always)]
    pub fn runs(&self, column: &Column) -> impl Iterator<Item = (f64, &[u32])> {
        let mut rows = self.carriers(column);
        self.runs[column.runs.clone()].iter().map(move |run| {
            let (own, rest) = rows.split_at(run.len as usize);
            rows = rest;
            (run.value, own)
        })
    }

    #[inline(always)]
    pub fn carriers(&self, column: &Column) -> &[u32] {
        &self.rows[column.rows.clone()]
    }

    /// The sum of a column's counts, each raised to `power`.
    pub fn power_sum(&self, column: &Column, power: i32) -> f64 {
        self.runs(column).map(|(value, rows)| value.powi(power) * rows.len() as f64).sum()
    }

    pub fn total_omega(&self) -> f64 {
        self.columns.iter().map(|column| column.omega).sum()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.runs[..])
    }

    /// Merges equal columns, which no test tells apart, and puts the densest first. The order
    /// depends on content alone, so that the order of the variants cannot change a result.
    pub fn merge_duplicates(&mut self) {
        let mut columns = std::mem::take(&mut self.columns);
        columns.sort_unstable_by(|a, b| self.compare(a, b).then(a.weight.total_cmp(&b.weight)));
        columns.dedup_by(|copy, first| {
            let equal = self.compare(copy, first).is_eq();
            if equal {
                first.omega += copy.omega;
                first.weight += copy.weight;
                first.copies += copy.copies;
            }
            equal
        });
        self.columns = columns;
        self.cuts = self.find_cuts();
    }

    fn compare(&self, a: &Column, b: &Column) -> Ordering {
        let runs = |column: &Column| &self.runs[column.runs.clone()];
        (b.rows.len().cmp(&a.rows.len()))
            .then_with(|| self.carriers(a).cmp(self.carriers(b)))
            .then_with(|| runs(a).partial_cmp(runs(b)).unwrap_or(Ordering::Equal))
    }

    fn has_dosages(&self) -> bool {
        self.columns.iter().any(|column| column.runs.len() > 3)
    }

    /// Indicators of each count being reached, weighted so that their linear kernel is this
    /// block's `Σ ω min(g_i, g_j)`. `None` for dosages, which would need too many.
    pub fn steps(&self) -> Option<Block> {
        if self.has_dosages() {
            return None;
        }
        let mut steps = Block { n_samples: self.n_samples, ..Block::default() };
        for column in &self.columns {
            let runs = &self.runs[column.runs.clone()];
            let mut len = 0;
            for (at, run) in runs.iter().enumerate() {
                len += run.len;
                let gap = run.value - runs.get(at + 1).map_or(0.0, |next| next.value);
                let (omega, start) = (column.omega * gap, steps.rows.len());
                steps.rows.extend(&self.carriers(column)[..len as usize]);
                steps.rows[start..].sort();
                let (rows, runs) =
                    (start..steps.rows.len(), steps.runs.len()..steps.runs.len() + 1);
                steps.runs.push(Run { len, value: 1.0 });
                steps.columns.push(Column { rows, runs, omega, weight: omega.sqrt(), copies: 1 });
            }
        }
        steps.merge_duplicates();
        Some(steps)
    }
}
