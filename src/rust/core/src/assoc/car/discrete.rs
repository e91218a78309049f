//! CAR where each residual has a known law.
//!
//! To first order `r'Mr` is `Σ r_i² / d_i + γ r'Sr / d̄²`. The first part is a score of the squared
//! residuals, with their own null model, and on rare variants it is all that counts. The second
//! matters only for common variants, where normal theory serves for it.

use std::cell::OnceCell;

use super::AtGamma;
use crate::Result;
use crate::assoc::scores::ROUNDING;
use crate::assoc::similarity::Similarity;
use crate::assoc::skat::ibs_form;
use crate::assoc::{Outcome, TestResult, Untested};
use crate::linalg::dot;
use crate::null::Null;
use crate::runtime::Monitor;

/// The second part is left out if a bound on its variance is under this share of the first's.
const NEGLIGIBLE: f64 = 1e-3;

/// `r'Sr` less its mean, and its chi-squares.
#[derive(Default)]
struct Pairs {
    value: f64,
    chi_squares: Vec<(f64, f64)>,
    variance: f64,
}

pub struct Discrete<'a> {
    similarity: &'a Similarity<'a>,
    nulls: [Null<'a>; 2],
    monitor: &'a Monitor,
    /// `d̄`
    mean_degree: f64,
    /// `d̄² / d`, adjusted for the covariates.
    adjusted: Vec<f64>,
    pairs: OnceCell<Result<Pairs>>,
}

impl<'a> Discrete<'a> {
    /// `nulls` are those of the residuals and of their squares.
    pub fn new(similarity: &'a Similarity<'a>, nulls: [Null<'a>; 2], monitor: &'a Monitor) -> Self {
        let degrees = similarity.degrees();
        let mean = degrees.iter().sum::<f64>() / degrees.len() as f64;
        let mut adjusted: Vec<f64> = degrees.iter().map(|d| mean * (mean / d - 1.0)).collect();
        let whole = dot(&adjusted, &adjusted);
        nulls[1].nulls.adjust(&mut adjusted);
        if dot(&adjusted, &adjusted)
            <= ROUNDING * whole + (ROUNDING * mean).powi(2) * degrees.len() as f64
        {
            adjusted.fill(0.0);
        }
        Self { similarity, nulls, monitor, mean_degree: mean, adjusted, pairs: OnceCell::new() }
    }

    /// `None` if at this γ they are too small to matter.
    fn pairs(&self, gamma: f64) -> Result<Option<&Pairs>> {
        let Similarity { set, unit, .. } = self.similarity;
        let traces = self.nulls[0].nulls.whitener().pair_sums(set, f64::min);
        let trace: f64 =
            traces.iter().zip(&set.columns).map(|(sum, column)| column.omega * sum).sum();
        if 2.0 * (gamma * unit * trace).powi(2) <= NEGLIGIBLE * dot(&self.adjusted, &self.adjusted)
        {
            return Ok(None);
        }
        let compute = || {
            let (value, spectrum) = ibs_form(set, self.nulls[0], self.monitor)?;
            let (value, spectrum) = (value * unit, spectrum.scaled(*unit));
            Ok(Pairs {
                value: value - spectrum.mean(),
                chi_squares: spectrum.chi_squares()?,
                variance: spectrum.variance(),
            })
        };
        self.pairs.get_or_init(compute).as_ref().map(Some).map_err(Clone::clone)
    }
}

impl AtGamma for Discrete<'_> {
    fn test(&self, gamma: f64) -> Outcome {
        let (none, squares) = (Pairs::default(), self.nulls[1]);
        let pairs = self.pairs(gamma)?.unwrap_or(&none);
        let score = dot(&self.adjusted, &squares.residuals()) + gamma * pairs.value;
        let variance = dot(&self.adjusted, &self.adjusted) + gamma * gamma * pairs.variance;
        if variance <= ROUNDING {
            return Err(Untested::Explained);
        }
        let chi_squares: Vec<_> =
            pairs.chi_squares.iter().map(|&(weight, df)| (gamma * weight, df)).collect();
        let tail =
            squares.nulls.tails().upper((score, variance), || self.adjusted.clone(), &chi_squares);
        let information = variance / (self.mean_degree * self.similarity.unit).powi(2);
        Ok(TestResult { information, ..TestResult::new(score / variance.sqrt(), tail) })
    }

    fn direction(&self, gamma: f64) -> Result<Vec<f64>> {
        let across = gamma * self.pairs(gamma)?.map_or(0.0, |pairs| pairs.variance.sqrt());
        let (sine, cosine) = across.atan2(dot(&self.adjusted, &self.adjusted).sqrt()).sin_cos();
        Ok(vec![cosine, sine])
    }
}
