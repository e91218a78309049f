//! The scores `u = G'W'e` of a block's variants, and their covariance `V = G'PG`.

use std::cell::OnceCell;
use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, Mat, Par};

use super::scores::{EXACT_LIMIT, ROUNDING, Scores, View, picked, roots};
use super::skewed::Fitted;
use crate::Result;
use crate::geno::block::{Block, Column, Weighted};
use crate::linalg::dot;
use crate::linalg::lanes::Lanes;
use crate::linalg::operator::project_out;
use crate::null::{Law, Null, Nulls, Tails};
use crate::runtime::{Monitor, memory};

/// Each part is computed when a test first asks for it.
pub struct BlockScores<'a> {
    all: Weighted<'a>,
    pub nulls: &'a Nulls<'a>,
    monitor: &'a Monitor,
    traits: Range<usize>,
    /// `A = G'W'X`, and `u` for each trait.
    products: OnceCell<[Mat<f64>; 2]>,
    covariance: OnceCell<Result<Mat<f64>>>,
    variances: OnceCell<Result<Vec<f64>>>,
}

impl<'a> BlockScores<'a> {
    pub fn new(
        block: &'a Block,
        nulls: &'a Nulls,
        traits: Range<usize>,
        monitor: &'a Monitor,
    ) -> Self {
        let (products, covariance, variances) = Default::default();
        Self { all: block.all(), nulls, monitor, traits, products, covariance, variances }
    }

    /// Those of another block, for one trait.
    pub fn of_trait(block: &'a Block, null: Null<'a>, monitor: &'a Monitor) -> Self {
        Self::new(block, null.nulls, null.index..null.index + 1, monitor)
    }

    /// The null of each trait that has scores here.
    pub fn each_null(&self) -> impl Iterator<Item = Null<'a>> + use<'a> {
        let nulls = self.nulls;
        self.traits.clone().map(|index| nulls.get(index))
    }

    fn products(&self) -> &[Mat<f64>; 2] {
        self.products.get_or_init(|| self.nulls.scores(&self.all, self.traits.clone()))
    }

    /// The rows of `A` for some columns, times `√ω`.
    fn explained(&self, set: &Weighted) -> Mat<f64> {
        let (all, roots) = (&self.products()[0], roots(set));
        Mat::from_fn(roots.len(), all.ncols(), |k, j| roots[k] * all[(set.columns[k].index, j)])
    }

    fn covariance_of(&self, set: &Weighted) -> Result<Mat<f64>> {
        let mut covariance = memory::zeros(set.columns.len(), set.columns.len())?;
        self.nulls.whitener().add_gram(set, covariance.as_mut(), self.monitor)?;
        let (lower, full, a) =
            (BlockStructure::TriangularLower, BlockStructure::Rectangular, self.explained(set));
        matmul(&mut covariance, lower, Accum::Add, &a, full, a.transpose(), full, -1.0, Par::Seq);
        Ok(covariance)
    }
}

impl Scores for BlockScores<'_> {
    fn all(&self) -> &Weighted<'_> {
        &self.all
    }

    fn monitor(&self) -> &Monitor {
        self.monitor
    }

    fn nulls(&self) -> Option<&Nulls<'_>> {
        Some(self.nulls)
    }

    fn of(&self, phenotype: usize) -> &[f64] {
        self.products()[1].col_as_slice(phenotype - self.traits.start)
    }

    fn variances(&self) -> Result<&[f64]> {
        let compute = || {
            let whitener = self.nulls.whitener();
            let explained = |k: usize| self.products()[0].row(k).squared_norm_l2();
            let variances: Vec<f64> = match self.covariance.get() {
                Some(Ok(v)) if whitener.has_families() => {
                    v.diagonal().column_vector().iter().copied().collect()
                }
                _ => {
                    let wholes = whitener.pair_sums(&self.all, |a, b| a * b).into_iter();
                    wholes.enumerate().map(|(k, whole)| whole - explained(k)).collect()
                }
            };
            let kept = |(k, v): (usize, f64)| if v > ROUNDING * explained(k) { v } else { 0.0 };
            Ok(variances.into_iter().enumerate().map(kept).collect())
        };
        self.variances.get_or_init(compute).as_deref().map_err(Clone::clone)
    }

    /// Views share the block's own `V`, unless it is too large to be of use.
    fn covariance(&self, set: &Weighted) -> Result<Mat<f64>> {
        if is_wide(&self.all) {
            return self.covariance_of(set);
        }
        let whole = self.covariance.get_or_init(|| self.covariance_of(&self.all));
        picked(whole.as_ref().map_err(Clone::clone)?, set)
    }

    /// It is set by the size of what the covariates take from the scores.
    fn rounding(&self, set: &Weighted) -> f64 {
        ROUNDING * self.explained(set).squared_norm_l2()
    }

    fn burden_variance(&self, set: &Weighted) -> f64 {
        let mut burden = set.combine(|_, column| column.weight);
        self.nulls.whitener().apply(&mut burden);
        let (all, whole) = (&self.products()[0], dot(&burden, &burden));
        let along =
            |j| set.columns.iter().map(|column| column.weight * all[(column.index, j)]).sum();
        let variance = whole - Col::<f64>::from_fn(all.ncols(), along).squared_norm_l2();
        if variance > ROUNDING * whole { variance } else { 0.0 }
    }

    fn alleles(&self, column: &Column) -> f64 {
        self.all.power_sum(column, 1)
    }

    fn effect(&self, view: &View, phenotype: usize) -> (f64, f64) {
        let null = self.nulls.get(phenotype);
        null.effect(view.adjusted_burden().to_vec(), view.burden_score(phenotype))
    }

    fn tails(&self) -> Tails<'_> {
        self.nulls.tails()
    }

    fn adjusted_burden(&self, set: &Weighted) -> Vec<f64> {
        let mut burden = set.combine(|_, column| column.weight);
        self.nulls.adjust(&mut burden);
        burden
    }

    fn adjusted(&self, set: &Weighted, coefficients: &[Lanes]) -> Vec<Lanes> {
        let mut vectors = vec![Lanes::default(); set.n_samples];
        set.add_columns(coefficients, &mut vectors);
        self.nulls.adjust(&mut vectors);
        vectors
    }

    /// Only the mean is taken from each variant. The diagonal enters the corrections alone,
    /// where the other covariates matter little.
    fn kernel_diagonal(&self, set: &Weighted, trace: f64) -> Vec<f64> {
        let whitener = self.nulls.whitener();
        let (mut diagonal, mut shared) = (vec![0.0; set.n_samples], 0.0);
        for column in &set.columns {
            let mean = set.power_sum(column, 1) / set.n_samples as f64;
            shared += column.omega * mean * mean;
            for (value, rows) in set.runs(column) {
                let own = column.omega * value * (value - 2.0 * mean);
                rows.iter().for_each(|&row| diagonal[row as usize] += own);
            }
        }
        diagonal
            .iter_mut()
            .enumerate()
            .for_each(|(i, own)| *own = (*own + shared).max(0.0) * whitener.variance(i));
        let scale = trace / diagonal.iter().sum::<f64>();
        diagonal.into_iter().map(|own| own * scale).collect()
    }

    fn fitted(&self, law: &Law, diagonal: &[f64]) -> Fitted {
        // Each e² is its skewness times e, of which the covariates take a part, and a remainder
        // whose total the fitted levels fix.
        let mean = diagonal.iter().sum::<f64>() / diagonal.len() as f64;
        let mut linear: Vec<f64> =
            diagonal.iter().zip(&law.skewness).map(|(own, skewness)| own * skewness).collect();
        project_out(self.nulls.basis(), &mut linear);
        let (mut left, mut whole) = (dot(&linear, &linear), f64::MIN_POSITIVE);
        for ((own, skewness), kurtosis) in diagonal.iter().zip(&law.skewness).zip(&law.kurtosis) {
            left += (own - mean).powi(2) * (kurtosis + 2.0 - skewness * skewness).max(0.0);
            whole += own * own * (kurtosis + 2.0);
        }
        let excess = left - 2.0 * dot(diagonal, diagonal);
        let shift = dot(diagonal, self.nulls.shortfalls(law));
        Fitted { unfitted: (left / whole).clamp(0.0, 1.0), excess, shift }
    }
}

/// Whether the set is better handled among the samples than among its variants.
pub fn is_wide(set: &Weighted) -> bool {
    set.columns.len() > set.n_samples.min(EXACT_LIMIT)
}
