//! SKAT's tail where the residuals are not normal, as with few cases among the carriers.
//!
//! `Q = e'Ke` is `Σ λ_j Y_j²` over the eigenvectors `a_j` of `K`. Normal theory is first given the
//! exact variance of `Q`. Where that would still misjudge a small p-value, each `Y_j` is taken for
//! an independent count. Its kurtosis is `Σ_i a_ij² K_ii κ_i / λ_j`, from each person's own `κ_i`.
//! That is exact for an isolated variant, gives `Q` its exact variance, and does not change when
//! eigenvectors mix variants of equal weight.

use faer::{Col, ColRef, Mat, Par};

use super::scores::View;
use crate::Result;
use crate::geno::block::Weighted;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::{dot, eigen, vectorised};
use crate::null::Law;
use crate::quadform::{Component, Lumpy, Method, Spectrum, Tail};

/// Larger p-values than this need no more than the exact variance.
const CORRECTED_BELOW: f64 = 0.1;
/// Nor do those that skewness would change by under 5%, which is cosh of this.
const LEAST_DISTORTION: f64 = 0.3;
/// The eigenvectors that are followed one by one, and the variants that they are sought among.
/// A gamma variable stands for the rest, each of which is by then a small part of `Q`.
const COMPONENTS: usize = 4 * LANES;
const MOST_VARIANTS: usize = 1024;

pub struct Skewed<'a> {
    view: &'a View<'a>,
    law: &'a Law,
    rho: f64,
    /// `K_ii`
    diagonal: Vec<f64>,
    pub fitted: Fitted,
}

/// The moments of `Q` once the null model is fitted.
pub struct Fitted {
    /// The share of the variance of `Σ K_ii e_i²` that the fit leaves.
    pub unfitted: f64,
    /// The variance of `Q`, less that under normal theory.
    pub excess: f64,
    /// The same for its mean.
    pub shift: f64,
}

impl<'a> Skewed<'a> {
    pub fn new(view: &'a View<'a>, law: &'a Law, unblended: &[f64], rho: f64) -> Self {
        let mut diagonal = unblended.to_vec();
        if rho > 0.0 {
            let entries = diagonal.iter_mut().zip(view.adjusted_burden());
            entries.for_each(|(own, burden)| *own += rho * (burden * burden - *own));
        }
        Self { view, law, rho, fitted: view.scores.fitted(law, &diagonal), diagonal }
    }

    /// Never lighter than normal theory's tail.
    pub fn matched_tail(&self, spectrum: &Spectrum, statistic: f64) -> Result<Tail> {
        let (mean, normal) = (spectrum.mean(), spectrum.variance());
        let shrink = (normal / (normal + self.fitted.excess.max(0.0))).sqrt();
        Ok(spectrum.upper_tail(mean + (statistic - mean) * shrink)?.by(Method::Saddlepoint))
    }

    pub fn tail(&self, spectrum: &Spectrum, statistic: f64) -> Result<Tail> {
        let matched = self.matched_tail(spectrum, statistic)?;
        // Skewness multiplies a two-sided normal tail at z by about cosh(skewness z³ / 6).
        let jumps = self.diagonal.iter().zip(&self.law.skewness).zip(&self.law.kurtosis);
        let squares: f64 = jumps
            .map(|((own, skewness), kurtosis)| own * own * kurtosis.max(skewness * skewness))
            .sum();
        let skewness = (2.0 * squares / spectrum.variance()).sqrt();
        if matched.p() > CORRECTED_BELOW
            || skewness * (-2.0 * matched.ln_p).powf(1.5) / 6.0 < LEAST_DISTORTION
        {
            return Ok(matched);
        }
        let components = self.components()?;
        let total = |of: fn(&Component) -> f64| components.iter().map(of).sum::<f64>();
        let rest_mean = spectrum.mean() - total(|one| one.weight);
        let followed = total(|one| one.weight.powi(2) * (2.0 + one.kurtosis));
        // The rest is no lumpier than these, whatever the rounding of the difference.
        let largest_jump = components
            .iter()
            .fold(0.0, |most, one| f64::max(most, one.weight * (2.0 + one.kurtosis)));
        let rest_variance = (spectrum.variance() + self.fitted.excess - followed)
            .min(2.0 * largest_jump * rest_mean);
        // Where carriers are many, `unfitted` has already allowed for its being fixed.
        let total = self.law.events / self.fitted.unfitted.powi(2);
        let lumpy = Lumpy { components, rest_mean, rest_variance, total }.upper_tail(statistic);
        // Counts are bounded, and a bound that is only estimated must not make a small p-value.
        let normal = spectrum.upper_tail(statistic)?.by(Method::Saddlepoint);
        Ok(if normal.ln_p > lumpy.ln_p { normal } else { lumpy })
    }

    /// The variants that contribute most, if there are too many to decompose.
    fn leading_variants(&self) -> Result<Weighted<'a>> {
        let mut columns = self.view.set.columns.clone();
        if columns.len() > MOST_VARIANTS {
            let variances = self.view.scores.variances()?;
            columns.sort_by(|a, b| {
                (b.omega * variances[b.index]).total_cmp(&(a.omega * variances[a.index]))
            });
            columns.truncate(MOST_VARIANTS);
            columns.sort_by_key(|column| column.index);
        }
        Ok(self.view.set.with_columns(columns))
    }

    fn components(&self) -> Result<Vec<Component>> {
        let (scores, view) =
            (self.view.scores, View::new(self.view.scores, self.leading_variants()?));
        let (lower, m) = (scores.covariance(&view.set)?, view.set.columns.len());
        let root = Root::new(&view.burden_direction(), self.rho);
        let covariance = Mat::from_fn(m, m, |k, l| lower[(k.max(l), k.min(l))]);
        let parts =
            eigen(root.times(root.times(covariance).transpose().to_owned()).as_ref(), Par::Seq)?;
        let count = parts
            .values
            .iter()
            .filter(|&&value| value > 1e-4 * parts.values[m - 1])
            .count()
            .min(COMPONENTS);
        let (weights, directions) =
            (&parts.values[m - count..], root.times(parts.vectors.get(.., m - count..).to_owned()));
        let mut components = Vec::new();
        for (first, weights) in (0..).step_by(LANES).zip(weights.chunks(LANES)) {
            scores.monitor().check()?;
            let entry = |k: usize, lane: usize| {
                weights.get(lane).map_or(0.0, |weight| {
                    directions[(k, first + lane)] * (view.set.columns[k].omega / weight).sqrt()
                })
            };
            let entries: Vec<_> = (0..m).map(|k| Lanes::from_fn(|lane| entry(k, lane))).collect();
            let vectors = scores.adjusted(&view.set, &entries);
            let [third, fourth] = self.cumulants(&vectors);
            components.extend(weights.iter().enumerate().map(|(lane, &weight)| Component {
                weight,
                skewness: third[lane] / weight.sqrt(),
                kurtosis: (fourth[lane] / weight).max(-2.0),
            }));
        }
        Ok(components)
    }

    /// `Σ a_i² √K_ii` times each person's skewness, and `Σ a_i² K_ii` times the kurtosis, as they
    /// are once the null model is fitted.
    fn cumulants(&self, vectors: &[Lanes]) -> [Lanes; 2] {
        let people = vectors
            .iter()
            .zip(&self.diagonal)
            .zip(self.law.skewness.iter().zip(&self.law.kurtosis));
        vectorised(
            #[inline(always)]
            || {
                let [mut third, mut fourth] = [Lanes::default(); 2];
                for ((&a, own), (skewness, kurtosis)) in people {
                    third += a * a * ((own * self.fitted.unfitted).sqrt() * skewness.abs());
                    fourth += a * a * (own * (self.fitted.unfitted * (kurtosis + 2.0) - 2.0));
                }
                [third, fourth]
            },
        )
    }
}

/// The symmetric root of `(1 - ρ) I + ρ bb'`.
struct Root {
    scale: f64,
    /// `b`, scaled so that the root is `scale I + along along'`.
    along: Col<f64>,
}

impl Root {
    fn new(b: &[f64], rho: f64) -> Self {
        let (scale, squares) = ((1.0 - rho).sqrt(), dot(b, b).max(f64::MIN_POSITIVE));
        let extra = (1.0 - rho + rho * squares).sqrt() - scale;
        Self { scale, along: ColRef::from_slice(b) * (extra / squares).sqrt() }
    }

    fn times(&self, x: Mat<f64>) -> Mat<f64> {
        &self.along * (self.along.transpose() * &x) + x * self.scale
    }
}
