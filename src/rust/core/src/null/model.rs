//! Fitted null models, behind what the tests ask of them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use faer::{Mat, MatRef};

use super::law::Law;
use super::normal::centred;
use super::regression::Regression;
use super::tails::Tails;
use super::whitener::Whitener;
use crate::geno::block::{Cleaner, Column, Status, Weighted};
use crate::linalg::dot;
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::operator::{along, project_out};
use crate::quadform::{Covariates, Tail};
use crate::runtime::random::mix;

/// The traits' panels are kept up to 128 MB. Others are made for each gene, which costs less time
/// than their products do, and spares a second copy of a thousand traits.
const KEPT_VALUES: usize = 1 << 24;

/// What was stored of a fit.
pub struct Model<'a> {
    pub basis: MatRef<'a, f64>,
    pub whitener: Whitener<'a>,
    pub traits: Vec<Trait<'a>>,
    /// The values and the chances, for a model of one trait that is not normal.
    pub law: Option<[MatRef<'a, f64>; 2]>,
    pub squares: Option<Box<Model<'a>>>,
    /// One for each case of a case-control trait, and zero for each control.
    pub cases: Option<&'a [f64]>,
    pub robust: bool,
    /// See [`Fit::resemblance`](super::Fit::resemblance).
    pub resemblance: f64,
}

pub struct Trait<'a> {
    pub residuals: &'a [f64],
    /// The trait itself, if effects are in its own units.
    pub values: Option<&'a [f64]>,
}

/// Traits that share their samples, covariates and whitener, and so their scores' covariance.
/// What only some tests need is made when it is first asked for.
pub struct Nulls<'a> {
    model: Model<'a>,
    basis: Covariates,
    /// What makes each trait's residuals of unit variance.
    scales: Vec<f64>,
    /// The columns of `W'X` and then each `W'e`, eight abreast, for one pass over the genotypes.
    panels: Vec<OnceLock<Vec<Lanes>>>,
    law: OnceLock<Option<Law>>,
    shortfalls: OnceLock<Vec<f64>>,
    squares: Option<Box<Nulls<'a>>>,
    with_ones: OnceLock<Option<Covariates>>,
    keys: Vec<OnceLock<Vec<u64>>>,
    regressions: Vec<OnceLock<Option<Regression>>>,
}

impl<'a> Nulls<'a> {
    pub fn new(mut model: Model<'a>) -> Self {
        let (n, p) = model.basis.shape();
        let scale = |one: &Trait| match model.law {
            Some(_) => 1.0,
            None => ((n - p) as f64 / dot(one.residuals, one.residuals)).sqrt(),
        };
        Self {
            basis: Covariates::new(model.basis.to_owned()),
            scales: model.traits.iter().map(scale).collect(),
            panels: vec![
                OnceLock::new();
                (p + model.traits.len().min(KEPT_VALUES.div_ceil(n))).div_ceil(LANES)
            ],
            law: OnceLock::new(),
            shortfalls: OnceLock::new(),
            squares: model.squares.take().map(|squares| Box::new(Self::new(*squares))),
            with_ones: OnceLock::new(),
            keys: vec![OnceLock::new(); model.traits.len()],
            regressions: model.traits.iter().map(|_| OnceLock::new()).collect(),
            model,
        }
    }

    pub fn n_traits(&self) -> usize {
        self.scales.len()
    }

    pub fn get(&self, index: usize) -> Null<'_> {
        Null { nulls: self, index }
    }

    /// `X`
    pub fn basis(&self) -> &Mat<f64> {
        &self.basis
    }

    pub fn whitener(&self) -> &Whitener<'_> {
        &self.model.whitener
    }

    pub fn is_robust(&self) -> bool {
        self.model.robust
    }

    pub fn is_case_control(&self) -> bool {
        self.model.cases.is_some()
    }

    /// The law that the tails come from; `None` if they are normal theory's.
    pub fn law(&self) -> Option<&Law> {
        self.own_law().filter(|_| self.model.robust)
    }

    pub fn tails(&self) -> Tails<'_> {
        Tails {
            law: self.law(),
            case_control: self.is_case_control(),
            whitener: Some(self.whitener()),
        }
    }

    /// The law that effects come from, robust or not.
    pub fn own_law(&self) -> Option<&Law> {
        self.law
            .get_or_init(|| self.model.law.map(|[values, chances]| Law::new(values, chances)))
            .as_ref()
    }

    /// Under a law, how far the squared residuals exceed one, as far as the covariates tell. A
    /// fit that is overfitted, shrunk or of the wrong shape leaves some.
    pub fn shortfalls(&self, law: &Law) -> &[f64] {
        self.shortfalls.get_or_init(|| {
            let spread = |i: usize| (law.kurtosis[i] + 3.0).max(1.0).sqrt();
            let excess = |(i, e): (usize, &f64)| {
                // Someone alone in a covariate level has no residual to judge by.
                let left = 1.0 - self.basis.row(i).squared_norm_l2();
                if left > 0.1 { (e * e / left - 1.0) / spread(i) } else { 0.0 }
            };
            let excesses = self.model.traits[0].residuals.iter().enumerate().map(excess);
            along(&self.basis, excesses.collect())
                .iter()
                .enumerate()
                .map(|(i, x)| x * spread(i))
                .collect()
        })
    }

    /// Whether a variant with these `gaps` is well enough called in the cases and in the controls.
    #[inline]
    pub fn judge_gaps(&self, gaps: &[u32], cleaner: Cleaner) -> Status {
        let Some(cases) = self.model.cases.filter(|_| !gaps.is_empty()) else {
            return Status::Used;
        };
        let n_cases = dot(cases, cases) as usize;
        let in_cases = gaps.iter().filter(|&&row| cases[row as usize] > 0.0).count();
        if cleaner.is_badly_called(in_cases, n_cases) {
            Status::BadlyCalledInCases
        } else if cleaner.is_badly_called(gaps.len() - in_cases, cases.len() - n_cases) {
            Status::BadlyCalledInControls
        } else {
            Status::Used
        }
    }

    /// `G'W'X`, and the scores `G'W'e` of some traits: a row for each column of `set`.
    pub fn scores(&self, set: &Weighted, traits: Range<usize>) -> [Mat<f64>; 2] {
        let p = self.basis.ncols();
        let products = vec![OnceLock::new(); (p + traits.end).div_ceil(LANES)];
        let product = |k: usize, j: usize| {
            products[j / LANES].get_or_init(|| set.dots(&self.panel(j / LANES)))[k][j % LANES]
        };
        [0..p, p + traits.start..p + traits.end].map(|wanted| {
            Mat::from_fn(set.columns.len(), wanted.len(), |k, j| product(k, wanted.start + j))
        })
    }

    /// The columns of `W'X`, eight abreast, with how many of each eight they are.
    pub fn covariate_panels(&self) -> impl Iterator<Item = (Cow<'_, [Lanes]>, usize)> {
        let p = self.basis.ncols();
        (0..p.div_ceil(LANES)).map(move |at| (self.panel(at), LANES.min(p - at * LANES)))
    }

    fn panel(&self, at: usize) -> Cow<'_, [Lanes]> {
        match self.panels.get(at) {
            Some(kept) => kept.get_or_init(|| self.new_panel(at)).into(),
            None => self.new_panel(at).into(),
        }
    }

    fn new_panel(&self, at: usize) -> Vec<Lanes> {
        let (n, p) = self.basis.shape();
        let columns: [(&[f64], f64); LANES] =
            std::array::from_fn(|lane| match (at * LANES + lane).checked_sub(p) {
                None => (self.basis.col_as_slice(at * LANES + lane), 1.0),
                Some(index) if index < self.n_traits() => {
                    (self.model.traits[index].residuals, self.scales[index])
                }
                Some(_) => (self.basis.col_as_slice(0), 0.0),
            });
        let row = |i: usize| Lanes::from_fn(|lane| columns[lane].0[i] * columns[lane].1);
        let mut panel: Vec<Lanes> = (0..n).map(row).collect();
        self.whitener().apply_transposed(&mut panel);
        panel
    }

    /// `x` becomes `(I - XX') W x`, whose product with `e` is its score.
    pub fn adjust<V: Value>(&self, x: &mut [V]) {
        self.whitener().apply(x);
        project_out(&self.basis, x);
    }

    /// The basis with the ones added, if it lacks them.
    fn with_ones(&self) -> Option<&Covariates> {
        let extend = || {
            let (n, p) = self.basis.shape();
            let mut ones = vec![1.0; n];
            (0..2).for_each(|_| project_out(&self.basis, &mut ones));
            let size = dot(&ones, &ones).sqrt();
            // As for a covariate that the others determine, in R's qr().
            let is_new = size > 1e-7 * (n as f64).sqrt();
            is_new.then(|| {
                Mat::from_fn(
                    n,
                    p + 1,
                    |i, j| if j < p { self.basis[(i, j)] } else { ones[i] / size },
                )
            })
        };
        self.with_ones.get_or_init(|| extend().map(Covariates::new)).as_ref()
    }
}

/// One trait's null model.
#[derive(Clone, Copy)]
pub struct Null<'a> {
    pub nulls: &'a Nulls<'a>,
    pub index: usize,
}

/// Residuals for the tests that compare people, and so keep the genotypes as they are.
pub struct Contrasts<'a> {
    /// Orthonormal columns, which span the ones.
    pub basis: &'a Covariates,
    pub residuals: Vec<f64>,
    pub keys: &'a [u64],
    /// `Σ K_ij e_i e_j` over pairs of relatives.
    pub resemblance: f64,
}

impl<'a> Null<'a> {
    fn own(self) -> &'a Trait<'a> {
        &self.nulls.model.traits[self.index]
    }

    /// `e`
    pub fn residuals(self) -> Vec<f64> {
        self.own().residuals.iter().map(|r| r * self.nulls.scales[self.index]).collect()
    }

    pub fn contrasts(self) -> Contrasts<'a> {
        let mut residuals = self.residuals();
        let resemblance = self.nulls.model.resemblance * dot(&residuals, &residuals);
        let extended = self.nulls.with_ones().inspect(|basis| {
            let added = basis.col_as_slice(basis.ncols() - 1);
            let along = dot(added, &residuals);
            crate::linalg::add_scaled(&mut residuals, -along, added);
        });
        Contrasts {
            basis: extended.unwrap_or(&self.nulls.basis),
            residuals,
            keys: self.keys(),
            resemblance,
        }
    }

    /// A pseudo-random number for each sample, from the rank of its residual, so that random
    /// probes follow neither the samples' names nor their order.
    pub fn keys(self) -> &'a [u64] {
        self.nulls.keys[self.index].get_or_init(|| {
            let mut sorted: Vec<(f64, u32)> =
                self.own().residuals.iter().copied().zip(0..).collect();
            sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut keys = vec![0; sorted.len()];
            (0..).zip(sorted).for_each(|(rank, (_, row))| keys[row as usize] = mix(rank));
            keys
        })
    }

    /// The null model of the squared residuals, if they are not those of a normal trait.
    pub fn squares(self) -> Option<Null<'a>> {
        self.nulls.squares.as_ref().map(|squares| squares.get(0))
    }

    /// The two-sided t test that a score of `z` deviations amounts to, if the trait is normal.
    pub fn student_tail(self, z: f64) -> Option<Tail> {
        let (n, p) = self.nulls.basis.shape();
        let (df, unexplained) =
            ((n - p - 1) as f64, (1.0 - z * z / (n - p) as f64).clamp(0.0, 1.0));
        self.nulls.model.law.is_none().then(|| Tail::beta(df / 2.0, 0.5, unexplained))
    }

    /// The effect of an adjusted variable, and its standard error.
    pub fn effect(self, adjusted: Vec<f64>, score: f64) -> (f64, f64) {
        match (self.regression(), self.nulls.own_law()) {
            (Some(regression), _) => regression.slope(&adjusted),
            (None, Some(law)) => law.effect(adjusted, score),
            (None, None) => (f64::NAN, f64::NAN),
        }
    }

    /// The same for one column whose score has this `variance`, in time proportional to its
    /// carriers. `None` unless effects are in the trait's own units.
    pub fn slope_of_counts(
        self,
        counts: (&Weighted, &Column),
        variance: f64,
    ) -> Option<(f64, f64)> {
        self.kept_regression().map(|regression| regression.slope_of_counts(counts, variance))
    }

    /// `None` unless effects are in the trait's own units.
    pub fn kept_regression(self) -> Option<&'a Regression> {
        self.nulls.regressions[self.index].get_or_init(|| self.regression()).as_ref()
    }

    fn regression(self) -> Option<Regression> {
        let (mut residuals, (n, p)) = (centred(self.own().values?), self.nulls.basis.shape());
        self.nulls.adjust(&mut residuals);
        Some(Regression::new(residuals, self.nulls.whitener(), n - p - 1, self.nulls.is_robust()))
    }
}
