//! Regressions with a link function, on an orthonormal basis of the covariates.

use faer::{Col, Mat, Par};
use rayon::prelude::*;

use crate::linalg::eigen;
use crate::linalg::operator::project_out;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// Fitted means of a non-negative `size` in a log-linear model, by Fisher scoring.
pub fn log_linear(size: &[f64], basis: &Mat<f64>, monitor: &Monitor) -> Result<Vec<f64>> {
    let mean = size.iter().sum::<f64>() / size.len() as f64;
    let loss = |i: usize, eta: f64| size[i] * (-eta).exp() + eta;
    let direction = |eta: &[f64]| {
        let score = for_each_sample(eta.len(), |i| size[i] * (-eta[i]).exp() - 1.0);
        let mut rest = score.clone();
        project_out(basis, &mut rest);
        Ok(score.iter().zip(rest).map(|(score, rest)| score - rest).collect())
    };
    let eta = descend(vec![mean.ln(); size.len()], loss, direction, monitor)?;
    Ok(eta.into_iter().map(f64::exp).collect())
}

/// Fitted risks of a 0/1 trait, by Newton's method. A covariate level without cases is
/// allowed: its risks go to zero.
pub fn logistic(y: &[f64], basis: &Mat<f64>, monitor: &Monitor) -> Result<Vec<f64>> {
    let (n, p) = basis.shape();
    let risk = |eta: f64| 1.0 / (1.0 + (-eta.clamp(-30.0, 30.0)).exp());
    let loss = |i: usize, eta: f64| softplus(if y[i] > 0.0 { -eta } else { eta });
    let direction = |eta: &[f64]| {
        let risks: Vec<f64> = eta.iter().map(|&eta| risk(eta)).collect();
        let weighted = Mat::from_fn(n, p, |i, j| risks[i] * (1.0 - risks[i]) * basis[(i, j)]);
        let information = eigen((basis.transpose() * weighted).as_ref(), Par::Seq)?;
        let score = basis.transpose() * Col::from_fn(n, |i| y[i] - risks[i]);
        let along = information.vectors.transpose() * score;
        let floor = 1e-13 * information.values[p - 1];
        let step = Col::from_fn(p, |j| along[j] / information.values[j].max(floor));
        Ok((basis * (information.vectors * step)).iter().copied().collect())
    };
    let cases: f64 = y.iter().sum();
    let eta = descend(vec![(cases / (n as f64 - cases)).ln(); n], loss, direction, monitor)?;
    let risks: Vec<f64> = eta.into_iter().map(risk).collect();
    if risks.iter().zip(y).all(|(risk, y)| (risk - y).abs() < 1e-3) {
        let message = "The covariates separate cases from controls, so nothing is left to test.";
        return Err(Error::new(Kind::Data, message));
    }
    Ok(risks)
}

/// In parallel where there are many.
pub fn for_each_sample(n: usize, value: impl Fn(usize) -> f64 + Sync + Send) -> Vec<f64> {
    (0..n).into_par_iter().with_min_len(4096).map(value).collect()
}

/// `ln(1 + exp(x))`, without overflow.
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// Minimises a convex sum of losses over linear predictors, halving steps that overshoot.
fn descend(
    mut eta: Vec<f64>,
    loss: impl Fn(usize, f64) -> f64 + Sync,
    direction: impl Fn(&[f64]) -> Result<Vec<f64>>,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let total = |eta: &[f64]| for_each_sample(eta.len(), |i| loss(i, eta[i])).iter().sum::<f64>();
    let mut current = total(&eta);
    for _ in 0..500 {
        monitor.check()?;
        let step = direction(&eta)?;
        let rounding = 1e-14 * (current.abs() + eta.len() as f64);
        let moved = |halvings| -> (Vec<f64>, f64) {
            let size = 0.5_f64.powi(halvings);
            let trial: Vec<f64> =
                eta.iter().zip(&step).map(|(eta, step)| eta + size * step).collect();
            let value = total(&trial);
            (trial, value)
        };
        let Some((trial, value)) = (0..50).map(moved).find(|trial| trial.1 <= current + rounding)
        else {
            break;
        };
        let gain = current - value;
        (eta, current) = (trial, value);
        if gain <= rounding / 10.0 {
            break;
        }
    }
    Ok(eta)
}
