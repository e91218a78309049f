//! The scores `u` of some variants and their covariance `V`, without weights, and the weighted
//! views that the tests see.

use std::cell::OnceCell;

use faer::Mat;

use super::skewed::Fitted;
use crate::Result;
use crate::geno::block::{Column, Weighted};
use crate::linalg::lanes::Lanes;
use crate::null::{Law, Nulls, Tails};
use crate::runtime::{Monitor, memory};

/// The largest matrix that is reduced in full, in variants or in samples: some ten seconds.
pub const EXACT_LIMIT: usize = 4096;
/// A variance is a difference of sums, so this share of the larger is only rounding.
pub const ROUNDING: f64 = 1e-11;

/// All that SKAT, the burden and ACAT-V ask, whether of genotypes or of what cohorts saved.
///
/// The scores are `Z'e` for independent residuals `e`, which may have a [`Law`]. Those are
/// people's in a scan, and groups' in a meta-analysis.
pub trait Scores {
    /// Each distinct column once.
    fn all(&self) -> &Weighted<'_>;
    fn monitor(&self) -> &Monitor;
    /// `None` if the samples are not at hand.
    fn nulls(&self) -> Option<&Nulls<'_>>;
    /// `u` for one phenotype, by distinct column.
    fn of(&self, phenotype: usize) -> &[f64];
    /// The diagonal of `V`, and zero where the covariates explain the variant.
    fn variances(&self) -> Result<&[f64]>;
    /// The lower triangle of `V` for some columns, weighted.
    fn covariance(&self, set: &Weighted) -> Result<Mat<f64>>;
    /// A trace of that which is only rounding.
    fn rounding(&self, set: &Weighted) -> f64;
    /// Zero if the covariates explain the burden.
    fn burden_variance(&self, set: &Weighted) -> f64;
    /// A column's minor alleles, gaps included.
    fn alleles(&self, column: &Column) -> f64;
    /// The burden's effect, and its standard error.
    fn effect(&self, view: &View, phenotype: usize) -> (f64, f64);

    fn tails(&self) -> Tails<'_>;
    /// `Z` times the columns' weights.
    fn adjusted_burden(&self, set: &Weighted) -> Vec<f64>;
    /// `Z` times eight vectors with an entry for each column.
    fn adjusted(&self, set: &Weighted, coefficients: &[Lanes]) -> Vec<Lanes>;
    /// The diagonal of `K = Z diag(ω) Z'`, which has this `trace`.
    fn kernel_diagonal(&self, set: &Weighted, trace: f64) -> Vec<f64>;
    /// The moments of `e'Ke`, for a kernel with this `diagonal`.
    fn fitted(&self, law: &Law, diagonal: &[f64]) -> Fitted;
}

pub fn roots(set: &Weighted) -> Vec<f64> {
    set.columns.iter().map(|column| column.omega.sqrt()).collect()
}

/// The weighted lower triangle for some columns, from that of all.
pub fn picked(whole: &Mat<f64>, set: &Weighted) -> Result<Mat<f64>> {
    let roots = roots(set);
    let mut picked = memory::zeros(roots.len(), roots.len())?;
    for (l, column) in set.columns.iter().enumerate() {
        let (from, to) = (whole.col_as_slice(column.index), picked.col_as_slice_mut(l));
        (l..roots.len()).for_each(|k| to[k] = from[set.columns[k].index] * roots[k] * roots[l]);
    }
    Ok(picked)
}

/// Some variants' scores, each times `√ω`. It serves every phenotype of the scores.
pub struct View<'a> {
    pub scores: &'a dyn Scores,
    pub set: Weighted<'a>,
    burden_variance: OnceCell<f64>,
    adjusted_burden: OnceCell<Vec<f64>>,
}

impl<'a> View<'a> {
    pub fn new(scores: &'a dyn Scores, set: Weighted<'a>) -> Self {
        Self { scores, set, burden_variance: OnceCell::new(), adjusted_burden: OnceCell::new() }
    }

    /// SKAT's `u'u`.
    pub fn squares(&self, phenotype: usize) -> f64 {
        let u = self.scores.of(phenotype);
        self.set.columns.iter().map(|column| column.omega * u[column.index].powi(2)).sum()
    }

    /// `b`, for which `b'u` is the burden's score.
    pub fn burden_direction(&self) -> Vec<f64> {
        let share = |column: &Column| {
            if column.omega > 0.0 { column.weight / column.omega.sqrt() } else { 0.0 }
        };
        self.set.columns.iter().map(share).collect()
    }

    pub fn burden_score(&self, phenotype: usize) -> f64 {
        self.burden_of(self.scores.of(phenotype))
    }

    /// The weighted sum of `values`, which go by distinct column.
    pub fn burden_of(&self, values: &[f64]) -> f64 {
        self.set.columns.iter().map(|column| column.weight * values[column.index]).sum()
    }

    pub fn burden_variance(&self) -> f64 {
        *self.burden_variance.get_or_init(|| self.scores.burden_variance(&self.set))
    }

    pub fn adjusted_burden(&self) -> &[f64] {
        self.adjusted_burden.get_or_init(|| self.scores.adjusted_burden(&self.set))
    }
}
