//! Scores that are sums over cohorts, with no samples behind them.

mod cohorts;
mod cumulants;
mod groups;
mod sums;

pub use cohorts::{Agreement, stouffer};
pub use cumulants::{Cumulants, People};
pub use sums::{Model, Sums, Term};

use std::cell::OnceCell;
use std::convert::identity;

use faer::Mat;

use super::scores::{Scores, View, picked};
use super::skewed::Fitted;
use crate::Result;
use crate::geno::block::{Column, Weighted};
use crate::linalg::dot;
use crate::linalg::lanes::Lanes;
use crate::null::{Law, Nulls, Tails};
use crate::runtime::Monitor;
use groups::Groups;

/// Saved correlations are whole numbers of these steps. Those of rare variants take two bytes.
pub const STEPS: f64 = (1 << 21) as f64;

/// Those of one phenotype.
pub struct SummedScores<'a> {
    sums: &'a Sums,
    all: Weighted<'a>,
    variances: Vec<f64>,
    /// Each column's minor alleles; needed only for ACAT-V and for effects.
    alleles: &'a [f64],
    groups: OnceCell<Groups>,
    monitor: &'a Monitor,
}

impl<'a> SummedScores<'a> {
    pub fn new(sums: &'a Sums, alleles: &'a [f64], monitor: &'a Monitor) -> Self {
        let all = Weighted::without_counts(sums.scores.len());
        Self { sums, all, variances: sums.variances(), alleles, groups: OnceCell::new(), monitor }
    }

    fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| Groups::new(self.sums, &self.variances, self.monitor))
    }
}

impl Scores for SummedScores<'_> {
    fn all(&self) -> &Weighted<'_> {
        &self.all
    }

    fn monitor(&self) -> &Monitor {
        self.monitor
    }

    fn nulls(&self) -> Option<&Nulls<'_>> {
        None
    }

    fn of(&self, _: usize) -> &[f64] {
        &self.sums.scores
    }

    fn variances(&self) -> Result<&[f64]> {
        Ok(&self.variances)
    }

    /// With a ridge that keeps it semidefinite, as the spectrum needs.
    fn covariance(&self, set: &Weighted) -> Result<Mat<f64>> {
        let (mut covariance, ridge) = (picked(&self.sums.covariance, set)?, rounding_share(set));
        covariance.diagonal_mut().column_vector_mut().iter_mut().for_each(|v| *v *= 1.0 + ridge);
        Ok(covariance)
    }

    /// An explained variant was saved with no variance, which leaves only the spectrum's jitter.
    fn rounding(&self, _: &Weighted) -> f64 {
        f64::MIN_POSITIVE
    }

    fn burden_variance(&self, set: &Weighted) -> f64 {
        let mut weights = vec![0.0; self.variances.len()];
        set.columns.iter().for_each(|column| weights[column.index] = column.weight);
        let (mut variance, mut apart) = (0.0, 0.0);
        for column in &set.columns {
            let own = self.sums.covariance.col_as_slice(column.index);
            variance += column.weight * dot(own, &weights);
            apart += column.weight.powi(2) * own[column.index];
        }
        if variance > rounding_share(set) * apart { variance } else { 0.0 }
    }

    fn alleles(&self, column: &Column) -> f64 {
        self.alleles[column.index]
    }

    fn effect(&self, view: &View, phenotype: usize) -> (f64, f64) {
        match self.sums.model.residual {
            Some(residual) => {
                let information = view.burden_variance();
                let slope = view.burden_of(&self.sums.raw_scores) / information;
                (slope, residual.slope_variance(slope, information).sqrt())
            }
            None => {
                let adjusted = view.adjusted_burden().to_vec();
                self.groups().law.effect(adjusted, view.burden_score(phenotype))
            }
        }
    }

    fn tails(&self) -> Tails<'_> {
        let Model { skewed, case_control, .. } = self.sums.model;
        Tails { law: skewed.then(|| &self.groups().law), case_control, whitener: None }
    }

    fn adjusted_burden(&self, set: &Weighted) -> Vec<f64> {
        let weights = set.columns.iter().map(|column| (column.index, column.weight));
        self.groups().combine(weights, identity)
    }

    fn adjusted(&self, set: &Weighted, coefficients: &[Lanes]) -> Vec<Lanes> {
        let columns = set.columns.iter().map(|column| column.index);
        self.groups().combine(columns.zip(coefficients.iter().copied()), identity)
    }

    fn kernel_diagonal(&self, set: &Weighted, _: f64) -> Vec<f64> {
        let omegas = set.columns.iter().map(|column| (column.index, column.omega));
        self.groups().combine(omegas, |loading| loading * loading)
    }

    /// Groups lack the people who are in two of them by chance, and those account for what the
    /// fit takes from the variance.
    fn fitted(&self, law: &Law, diagonal: &[f64]) -> Fitted {
        let excess = diagonal.iter().zip(&law.kurtosis).map(|(own, kurtosis)| own * own * kurtosis);
        let shift = dot(diagonal, &self.groups().shortfalls);
        Fitted { unfitted: 1.0, excess: excess.sum(), shift }
    }
}

/// How far rounding may move an eigenvalue of the set's correlations: as for random errors, with
/// a margin.
fn rounding_share(set: &Weighted) -> f64 {
    (set.columns.len() as f64 - 1.0).max(0.0).sqrt() / STEPS
}
