//! Residuals of a quantitative trait, made normal and of even spread.

use faer::Mat;
use rayon::prelude::*;

use crate::linalg::lanes::Value;
use crate::linalg::operator::{along, project_out};
use crate::linalg::series::exp;
use crate::linalg::{add_scaled, dot, vectorised};
use crate::quadform::Tail;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// Residuals of normal scores that are this close are tied but for rounding.
const ROUNDING: f64 = 1e-12;

/// The normal scores of the people who can take a rank.
pub struct Ranks {
    /// A person alone in a covariate level has no residual, and takes none.
    ranked: Vec<u32>,
    scores: Vec<f64>,
    n: usize,
}

impl Ranks {
    pub fn new(basis: &Mat<f64>) -> Self {
        let leverage = |i: usize| basis.row(i).squared_norm_l2();
        let n = basis.nrows();
        let ranked: Vec<u32> =
            (0..n as u32).filter(|&i| leverage(i as usize) < 1.0 - 1e-10).collect();
        let score = |rank| -Tail::new((rank as f64 + 0.5) / ranked.len() as f64).normal_score();
        let scores = (0..ranked.len()).into_par_iter().with_min_len(4096).map(score).collect();
        Self { ranked, scores, n }
    }

    /// Values within `tied` of the next share the mean of their scores.
    pub fn normal_scores(&self, values: &[f64], tied: f64) -> Vec<f64> {
        let mut sorted: Vec<_> = self.ranked.iter().map(|&i| (values[i as usize], i)).collect();
        sorted.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut out, mut scores) = (vec![0.0; self.n], &self.scores[..]);
        for ties in sorted.chunk_by(|a, b| b.0 - a.0 <= tied) {
            let own = scores.split_off(..ties.len()).expect("there is a score for each");
            let mean = own.iter().sum::<f64>() / own.len() as f64;
            ties.iter().for_each(|&(_, i)| out[i as usize] = mean);
        }
        out
    }

    /// From the residuals `z` of normal scores: evens out their spread across the `covariates`,
    /// takes normal scores again, and evens out the variance that is left. Each step ends by
    /// taking out `basis`, which is the covariates whitened.
    pub fn robust_residuals(
        &self,
        z: Vec<f64>,
        [covariates, basis]: [&Mat<f64>; 2],
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let evened = |z: Vec<f64>, power: i32| -> Result<Vec<f64>> {
            let mut sizes = vec![1.0; self.n];
            // A size of zero would send its logarithm away without bound.
            self.ranked
                .iter()
                .for_each(|&i| sizes[i as usize] = z[i as usize].abs().max(1e-9).powi(power));
            let logs = log_linear(&sizes, covariates, monitor)?;
            Ok(z.iter().zip(logs).map(|(z, log)| z * (-log / f64::from(power)).exp()).collect())
        };
        let z = residual(basis, self.normal_scores(&evened(z, 1)?, ROUNDING));
        Ok(residual(basis, evened(z, 2)?))
    }
}

pub fn residual(basis: &Mat<f64>, mut x: Vec<f64>) -> Vec<f64> {
    project_out(basis, &mut x);
    x
}

/// The residual sum of squares of least squares, which must be worth testing.
pub fn checked_squares(y: &[f64], basis: &Mat<f64>) -> Result<f64> {
    let centred = centred(y);
    let total = dot(&centred, &centred);
    if !total.is_normal() {
        let message = "The trait's values are too large or too small: rescale it.";
        return Err(Error::new(Kind::Data, message));
    }
    let residuals = residual(basis, centred);
    Some(dot(&residuals, &residuals))
        .filter(|&squares| squares > 1e-20 * total)
        .ok_or_else(explained)
}

pub fn centred(y: &[f64]) -> Vec<f64> {
    let mean = y.iter().sum::<f64>() / y.len() as f64;
    y.iter().map(|y| y - mean).collect()
}

pub fn explained() -> Error {
    Error::new(Kind::Data, "The covariates determine the trait, so nothing is left to test.")
}

/// The logarithms of the fitted means of a positive `size`. They minimise `Σ size exp(-η) + η`,
/// by conjugate gradients (Polak and Ribière), halving steps that overshoot.
fn log_linear(size: &[f64], basis: &Mat<f64>, monitor: &Monitor) -> Result<Vec<f64>> {
    let evaluate = |eta: Vec<f64>| {
        let scores: Vec<f64> = vectorised(
            #[inline(always)]
            || size.iter().zip(&eta).map(|(size, &eta)| size * exp(-eta, 600.0) - 1.0).collect(),
        );
        (scores.iter().zip(&eta).map(|(score, eta)| score + eta).sum::<f64>(), eta, scores)
    };
    let (n, mean) = (size.len(), size.iter().sum::<f64>() / size.len() as f64);
    let (mut loss, mut eta, mut scores) = evaluate(vec![mean.ln(); n]);
    let (mut last, mut step) = (vec![0.0; n], vec![0.0; n]);
    for _ in 0..500 {
        monitor.check()?;
        let slope = along(basis, scores.clone());
        let steepness = dot(&slope, &slope);
        // The residuals are then right to about eight digits.
        if steepness < 1e-17 * n as f64 {
            break;
        }
        let carry = (steepness - dot(&slope, &last)).ratio(dot(&last, &last)).max(0.0);
        step.iter_mut().zip(&slope).for_each(|(step, slope)| *step = slope + carry * *step);
        let bent: Vec<f64> = step.iter().zip(&scores).map(|(x, score)| x * (score + 1.0)).collect();
        // Far from the optimum the curvature can vanish; it is 1 on average.
        let length = dot(&slope, &step) / dot(&bent, &step).max(0.1 * dot(&step, &step));
        let rounding = 1e-13 * (loss.abs() + n as f64);
        let moved = |halvings| {
            let mut eta = eta.clone();
            add_scaled(&mut eta, length * 0.5_f64.powi(halvings), &step);
            evaluate(eta)
        };
        let Some(better) = (0..50).map(moved).find(|trial| trial.0 <= loss + rounding) else {
            break;
        };
        ((loss, eta, scores), last) = (better, slope);
    }
    Ok(eta)
}
