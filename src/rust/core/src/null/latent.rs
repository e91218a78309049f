//! Traits whose levels are intervals of a latent value `x'β + exp(x'γ) ε`.
//!
//! The residual is the location score of `ε` on the person's interval. With normal errors that
//! is the mean of `ε` there. With logistic errors and two levels it is `y - μ`, and the model is
//! logistic regression.

use std::f64::consts::TAU;

use faer::{Col, ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::law::{LEAST_CHANCE, Outcomes};
use super::newton::{self, Estimate, Likelihood};
use crate::linalg::thin::add_cross_products;
use crate::linalg::tiled::pieces;
use crate::quadform::Tail;
use crate::runtime::{Monitor, memory};
use crate::{Error, Kind, Result};

/// A trait with more values is binned, in steps of this much of its normal scores. That loses
/// about 0.5% of the information, and keeps a law to some twenty outcomes.
const MOST_LEVELS: usize = 16;
const BIN_WIDTH: f64 = 0.25;
/// Normal scores beyond this share a bin: about three people in 10,000.
const OUTERMOST: f64 = 3.4;
/// People whose derivatives are held at once, which stay in the cache.
const TILE: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Logit,
    Probit,
}

impl Link {
    /// The chance that `ε` exceeds `x`.
    fn above(self, x: f64) -> f64 {
        match self {
            Self::Logit => 1.0 / (1.0 + x.exp()),
            Self::Probit => statrs::function::erf::erfc(x / std::f64::consts::SQRT_2) / 2.0,
        }
    }

    /// From the nearer tail, so that small chances keep their digits.
    fn between(self, low: f64, high: f64) -> f64 {
        if low > -high {
            self.above(low) - self.above(high)
        } else {
            self.above(-high) - self.above(-low)
        }
    }

    /// The density and its slope.
    fn density(self, x: f64) -> (f64, f64) {
        let (density, log_slope) = match self {
            _ if x.is_infinite() => (0.0, 0.0),
            Self::Logit => (self.above(x) * self.above(-x), -(x / 2.0).tanh()),
            Self::Probit => ((-x * x / 2.0).exp() / TAU.sqrt(), -x),
        };
        (density, density * log_slope)
    }

    fn quantile(self, p: f64) -> f64 {
        match self {
            Self::Logit => (p / (1.0 - p)).ln(),
            Self::Probit => -Tail::new(p).normal_score(),
        }
    }
}

/// Each person's level, from 0.
fn levels(y: &[f64]) -> Vec<usize> {
    let mut sorted: Vec<(f64, usize)> = y.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let ties = || sorted.chunk_by(|a, b| a.0 == b.0);
    let (binned, mut levels) = (ties().count() > MOST_LEVELS, vec![0; y.len()]);
    let (mut below, mut level, mut last_bin) = (0, 0, None);
    for tied in ties() {
        let score =
            Link::Probit.quantile((below as f64 + tied.len() as f64 / 2.0) / y.len() as f64);
        let bin = (score.clamp(-OUTERMOST, OUTERMOST) / BIN_WIDTH).floor();
        level += usize::from(last_bin.replace(bin).is_some_and(|last| !binned || last != bin));
        tied.iter().for_each(|&(_, i)| levels[i] = level);
        below += tied.len();
    }
    levels
}

/// The parameters are the cuts between the levels, `β`, and `γ` if there are over two levels.
struct Latent<'a> {
    link: Link,
    levels: Vec<usize>,
    n_cuts: usize,
    x: MatRef<'a, f64>,
    offset: &'a [f64],
}

/// Gives the number of cuts too, which come before the slopes among the parameters.
pub fn fit(
    (y, link): (&[f64], Link),
    (x, offset): (MatRef<'_, f64>, &[f64]),
    shrink: bool,
    monitor: &Monitor,
) -> Result<(Outcomes, Estimate, usize)> {
    let (levels, p) = (levels(y), x.ncols());
    let mut counts = vec![0; levels.iter().max().map_or(0, |last| last + 1)];
    levels.iter().for_each(|&level| counts[level] += 1);
    let model = Latent { link, levels, n_cuts: counts.len() - 1, x, offset };
    let cuts = model.n_cuts;
    let centre = offset.iter().sum::<f64>() / y.len() as f64;
    let cut = |k: usize| {
        centre + link.quantile(counts[..=k].iter().sum::<usize>() as f64 / y.len() as f64)
    };
    let mut start: Vec<f64> = (0..cuts).map(cut).collect();
    start.resize(cuts + if cuts > 1 { 2 * p } else { p }, 0.0);
    // The spread of a covariate level whose people all share a value has no estimate otherwise.
    let precisions = (0..start.len()).map(|j| f64::from(j >= cuts + p)).collect();
    let groups = [cuts..cuts + p, cuts + p..start.len()];
    let events = (y.len() - counts.iter().max().unwrap_or(&0)) as f64;
    let estimate =
        newton::estimate(&model, (start, precisions), &groups, shrink.then_some(events), monitor)?;
    Ok((model.outcomes(&estimate.parameters)?, estimate, cuts))
}

impl Latent<'_> {
    /// Each person's latent mean, and the inverse of their spread.
    fn predictors(&self, parameters: &[f64]) -> Vec<(f64, f64)> {
        let (slopes, spreads) = parameters[self.n_cuts..].split_at(self.x.ncols());
        let means = self.x * ColRef::from_slice(slopes);
        let logs = self.x.get(.., ..spreads.len()) * ColRef::from_slice(spreads);
        let offset = |i: usize| self.offset.get(i).unwrap_or(&0.0);
        (0..means.nrows()).map(|i| (means[i] + offset(i), (-logs[i]).exp())).collect()
    }

    fn edges(&self, parameters: &[f64], level: usize, (mean, sharpness): (f64, f64)) -> [f64; 2] {
        let low = if level == 0 { f64::NEG_INFINITY } else { parameters[level - 1] };
        let high = if level == self.n_cuts { f64::INFINITY } else { parameters[level] };
        [low, high].map(|cut| (cut - mean) * sharpness)
    }

    fn outcomes(&self, parameters: &[f64]) -> Result<Outcomes> {
        let (n, count) = (self.levels.len(), self.n_cuts + 1);
        let (mut values, mut chances) = (memory::zeros(n, count)?, memory::zeros(n, count)?);
        for (i, predictor) in self.predictors(parameters).into_iter().enumerate() {
            for k in 0..count {
                let [low, high] = self.edges(parameters, k, predictor);
                chances[(i, k)] = self.link.between(low, high).max(LEAST_CHANCE);
                values[(i, k)] =
                    (self.link.density(low).0 - self.link.density(high).0) / chances[(i, k)];
            }
        }
        if self.levels.iter().enumerate().all(|(i, &k)| chances[(i, k)] > 0.999) {
            let message = "The covariates separate the trait's values, so nothing is left to test.";
            return Err(Error::new(Kind::Data, message));
        }
        Ok(Outcomes { values, chances, observed: self.levels.clone() })
    }

    /// Adds to `row` the gradient of `weights[0]` times a person's lower edge and `weights[1]`
    /// times the upper.
    fn add_gradient(
        &self,
        i: usize,
        (edges, sharpness): ([f64; 2], f64),
        weights: [f64; 2],
        mut row: faer::RowMut<'_, f64>,
    ) {
        let (cuts, p, mut along) = (self.n_cuts, self.x.ncols(), [0.0; 2]);
        for side in (0..2).filter(|&side| edges[side].is_finite()) {
            row[self.levels[i] + side - 1] += weights[side] * sharpness;
            along = [along[0] + weights[side] * sharpness, along[1] + weights[side] * edges[side]];
        }
        (0..row.ncols() - cuts).for_each(|j| {
            row[cuts + j] -= along[usize::from(j >= p)] * self.x[(i, if j < p { j } else { j - p })]
        });
    }
}

impl Likelihood for Latent<'_> {
    fn loss(&self, parameters: &[f64]) -> f64 {
        let of_person = |(&level, predictor)| {
            let [low, high] = self.edges(parameters, level, predictor);
            -self.link.between(low, high).max(0.0).ln()
        };
        let losses: Vec<f64> = self
            .levels
            .par_iter()
            .zip(self.predictors(parameters))
            .with_min_len(4096)
            .map(of_person)
            .collect();
        losses.iter().sum()
    }

    /// The log chance is concave in the two edges, so each person's information is the sum of
    /// two squares. The edges' own curvature has a mean of zero, and is left out.
    fn slope(&self, parameters: &[f64]) -> (Col<f64>, Mat<f64>) {
        let (size, predictors) = (parameters.len(), self.predictors(parameters));
        let (mut gradient, mut information) = (Col::zeros(size), Mat::zeros(size, size));
        for people in pieces(0..self.levels.len(), TILE) {
            let mut roots = Mat::zeros(2 * people.len(), size);
            for (at, i) in people.enumerate() {
                let edges = self.edges(parameters, self.levels[i], predictors[i]);
                let chance = self.link.between(edges[0], edges[1]).max(f64::MIN_POSITIVE);
                let [low, high] = edges.map(|edge| self.link.density(edge));
                let scores = [-low.0 / chance, high.0 / chance];
                let first = (scores[0].powi(2) + low.1 / chance).max(f64::MIN_POSITIVE).sqrt();
                let shared = scores[0] * scores[1] / first;
                let second =
                    (scores[1].powi(2) - high.1 / chance - shared * shared).max(0.0).sqrt();
                let person = (edges, predictors[i].1);
                self.add_gradient(i, person, scores, gradient.as_mut().transpose_mut());
                self.add_gradient(i, person, [first, shared], roots.row_mut(2 * at));
                self.add_gradient(i, person, [0.0, second], roots.row_mut(2 * at + 1));
            }
            add_cross_products(&mut information, roots.as_ref());
        }
        (gradient, information)
    }
}
