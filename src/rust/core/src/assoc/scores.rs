//! The scores `u = G'W'e` of a block's variants and their covariance `V = G'PG`, without
//! weights, and the weighted views that the tests see.

use std::cell::OnceCell;
use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, Mat, Par};

use crate::Result;
use crate::geno::block::{Block, Column, Weighted};
use crate::linalg::dot;
use crate::linalg::lanes::LANES;
use crate::null::{Null, Nulls};
use crate::runtime::{Monitor, memory};

/// The largest matrix that is reduced in full, in variants or in samples: some ten seconds.
pub const EXACT_LIMIT: usize = 4096;
/// A variance is a difference of sums, so this share of the larger is only rounding.
pub const ROUNDING: f64 = 1e-11;

/// Each part is computed when a test first asks for it.
pub struct Scores<'a> {
    pub all: Weighted<'a>,
    pub nulls: &'a Nulls<'a>,
    pub monitor: &'a Monitor,
    traits: Range<usize>,
    /// `A = G'W'X`, and `u` for each trait.
    products: OnceCell<[Mat<f64>; 2]>,
    covariance: OnceCell<Result<Mat<f64>>>,
    variances: OnceCell<Result<Vec<f64>>>,
}

impl<'a> Scores<'a> {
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
    pub fn nulls(&self) -> impl Iterator<Item = Null<'a>> + use<'a> {
        let nulls = self.nulls;
        self.traits.clone().map(|index| nulls.get(index))
    }

    fn products(&self) -> &[Mat<f64>; 2] {
        self.products.get_or_init(|| self.nulls.scores(&self.all, self.traits.clone()))
    }

    /// `u`, by distinct column.
    pub fn of(&self, null: Null) -> &[f64] {
        self.products()[1].col_as_slice(null.index - self.traits.start)
    }

    /// The diagonal of `V`, and zero where the covariates explain the variant.
    pub fn variances(&self) -> Result<&[f64]> {
        let compute = || {
            let whitener = self.nulls.whitener();
            let explained = |k: usize| self.products()[0].row(k).squared_norm_l2();
            let diagonal = |v: &Mat<f64>| (0..v.nrows()).map(|k| v[(k, k)]).collect::<Vec<_>>();
            let variances = match self.covariance.get() {
                _ if !whitener.has_families() => {
                    let wholes = whitener.pair_sums(&self.all, |a, b| a * b).into_iter();
                    wholes.enumerate().map(|(k, whole)| whole - explained(k)).collect()
                }
                Some(Ok(covariance)) => diagonal(covariance),
                _ => {
                    let eights = self.all.columns.chunks(LANES);
                    let of_eight = |eight: &[Column]| {
                        Ok(diagonal(&self.covariance_of(&self.all.with_columns(eight.to_vec()))?))
                    };
                    eights.map(of_eight).collect::<Result<Vec<_>>>()?.concat()
                }
            };
            let kept = |(k, v): (usize, f64)| if v > ROUNDING * explained(k) { v } else { 0.0 };
            Ok(variances.into_iter().enumerate().map(kept).collect())
        };
        self.variances.get_or_init(compute).as_deref().map_err(Clone::clone)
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

    /// The lower triangle of `V` for some columns, weighted. Views share the block's own `V`,
    /// unless it is too large to be of use.
    pub fn covariance(&self, set: &Weighted) -> Result<Mat<f64>> {
        if is_wide(&self.all) {
            return self.covariance_of(set);
        }
        let whole = self.covariance.get_or_init(|| self.covariance_of(&self.all));
        let (whole, roots) = (whole.as_ref().map_err(Clone::clone)?, roots(set));
        let mut picked = memory::zeros(roots.len(), roots.len())?;
        for (l, column) in set.columns.iter().enumerate() {
            let (from, to) = (whole.col_as_slice(column.index), picked.col_as_slice_mut(l));
            (l..roots.len()).for_each(|k| to[k] = from[set.columns[k].index] * roots[k] * roots[l]);
        }
        Ok(picked)
    }
}

/// Whether the set is better handled among the samples than among its variants.
pub fn is_wide(set: &Weighted) -> bool {
    set.columns.len() > set.n_samples.min(EXACT_LIMIT)
}

fn roots(set: &Weighted) -> Vec<f64> {
    set.columns.iter().map(|column| column.omega.sqrt()).collect()
}

/// Some variants' scores, each times `√ω`. It serves every trait of the nulls.
pub struct View<'a> {
    pub scores: &'a Scores<'a>,
    pub set: Weighted<'a>,
    burden_variance: OnceCell<f64>,
    adjusted_burden: OnceCell<Vec<f64>>,
}

impl<'a> View<'a> {
    pub fn new(scores: &'a Scores<'a>, set: Weighted<'a>) -> Self {
        Self { scores, set, burden_variance: OnceCell::new(), adjusted_burden: OnceCell::new() }
    }

    /// SKAT's `u'u`.
    pub fn squares(&self, null: Null) -> f64 {
        let u = self.scores.of(null);
        self.set.columns.iter().map(|column| column.omega * u[column.index].powi(2)).sum()
    }

    /// The size of what the covariates take from the scores, which sets their rounding.
    pub fn explained_squares(&self) -> f64 {
        self.scores.explained(&self.set).squared_norm_l2()
    }

    /// `b`, for which `b'u` is the burden's score.
    pub fn burden_direction(&self) -> Vec<f64> {
        let share = |column: &Column| {
            if column.omega > 0.0 { column.weight / column.omega.sqrt() } else { 0.0 }
        };
        self.set.columns.iter().map(share).collect()
    }

    pub fn burden_score(&self, null: Null) -> f64 {
        let u = self.scores.of(null);
        self.set.columns.iter().map(|column| column.weight * u[column.index]).sum()
    }

    /// Zero if the covariates explain the burden.
    pub fn burden_variance(&self) -> f64 {
        *self.burden_variance.get_or_init(|| {
            let mut burden = self.set.combine(|_, column| column.weight);
            self.scores.nulls.whitener().apply(&mut burden);
            let (all, whole) = (&self.scores.products()[0], dot(&burden, &burden));
            let along = |j| {
                self.set.columns.iter().map(|column| column.weight * all[(column.index, j)]).sum()
            };
            let variance = whole - Col::<f64>::from_fn(all.ncols(), along).squared_norm_l2();
            if variance > ROUNDING * whole { variance } else { 0.0 }
        })
    }

    /// Each sample's burden, after [`Nulls::adjust`].
    pub fn adjusted_burden(&self) -> &[f64] {
        self.adjusted_burden.get_or_init(|| {
            let mut burden = self.set.combine(|_, column| column.weight);
            self.scores.nulls.adjust(&mut burden);
            burden
        })
    }
}
