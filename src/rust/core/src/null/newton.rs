//! Maximum likelihood by Newton's method, shrunk where the events are few for the covariates.

use std::ops::Range;

use faer::{Col, ColRef, Mat, MatRef};

use crate::Result;
use crate::linalg::cholesky;
use crate::runtime::Monitor;
use crate::varcomp::bounded;

/// With fewer events than this for each coefficient, maximum likelihood overfits enough to
/// understate the residuals' variance. With more, shrinking a true effect does more harm.
const EVENTS_FOR_EACH: f64 = 6.0;
/// The prior's variances are learned on so many quadratic approximations, in so many steps each.
/// By then a coefficient with no evidence keeps a fiftieth of its noise.
const ROUNDS: usize = 4;
const STEPS: usize = 20;

pub trait Likelihood {
    /// Minus the log-likelihood; infinite where the parameters are impossible.
    fn loss(&self, parameters: &[f64]) -> f64;
    /// The log-likelihood's gradient, and the lower triangle of the information.
    fn slope(&self, parameters: &[f64]) -> (Col<f64>, Mat<f64>);
}

pub struct Estimate {
    pub parameters: Vec<f64>,
    pub covariance: Mat<f64>,
}

/// The covariates after the intercept, centred and of unit variance, with their old deviations.
pub fn standardised(x: MatRef<'_, f64>) -> (Mat<f64>, Vec<f64>) {
    let (mut x, n) = (x.get(.., 1..).to_owned(), x.nrows() as f64);
    let count = x.ncols();
    let standardise = |j| {
        let mean = x.col(j).sum() / n;
        x.col_as_slice_mut(j).iter_mut().for_each(|x| *x -= mean);
        let deviation = x.col(j).norm_l2() / n.sqrt();
        x.col_as_slice_mut(j).iter_mut().for_each(|x| *x /= deviation);
        deviation
    };
    let deviations = (0..count).map(standardise).collect();
    (x, deviations)
}

/// `precisions` are those of a normal prior on each parameter. If `events` are too few, each of
/// `groups` gets a Cauchy prior whose scale is learned from the data, which leaves strong
/// covariates nearly alone and takes the noise out of the others.
pub fn estimate(
    model: &impl Likelihood,
    (start, mut precisions): (Vec<f64>, Vec<f64>),
    groups: &[Range<usize>],
    events: Option<f64>,
    monitor: &Monitor,
) -> Result<Estimate> {
    let count = groups.iter().map(Range::len).sum::<usize>();
    let mut parameters = start;
    if events.is_some_and(|events| events < EVENTS_FOR_EACH * count as f64) {
        let information = model.slope(&parameters).1;
        groups.iter().cloned().flatten().for_each(|j| precisions[j] = information[(j, j)].max(1.0));
        for _ in 0..ROUNDS {
            parameters = maximise(model, parameters, &precisions, monitor)?.parameters;
            learn_prior(model, &parameters, groups, &mut precisions, monitor)?;
        }
    }
    maximise(model, parameters, &precisions, monitor)
}

/// Expectation-maximisation for a Cauchy prior, as a scale mixture of normals.
fn learn_prior(
    model: &impl Likelihood,
    parameters: &[f64],
    groups: &[Range<usize>],
    precisions: &mut [f64],
    monitor: &Monitor,
) -> Result<()> {
    let (gradient, information) = model.slope(parameters);
    let target = gradient
        + penalised(&information, &vec![0.0; parameters.len()]) * ColRef::from_slice(parameters);
    for _ in 0..STEPS {
        let (mut factor, size) = (penalised(&information, precisions), parameters.len());
        let mut covariance = Mat::identity(size, size);
        if !cholesky::factorise(factor.as_mut(), monitor)? {
            break;
        }
        cholesky::solve(factor.as_ref(), covariance.as_mut(), monitor)?;
        let means = &covariance * &target;
        for group in groups {
            let scale = group.len() as f64 / precisions[group.clone()].iter().sum::<f64>();
            group.clone().for_each(|j| {
                precisions[j] = 2.0 / (scale + means[j].powi(2) + covariance[(j, j)])
            });
        }
    }
    Ok(())
}

fn penalised(lower: &Mat<f64>, precisions: &[f64]) -> Mat<f64> {
    let entry =
        |i: usize, j: usize| lower[(i.max(j), i.min(j))] + f64::from(i == j) * precisions[i];
    Mat::from_fn(precisions.len(), precisions.len(), entry)
}

/// A covariate level without events is allowed: its parameter runs on until nothing is gained.
fn maximise(
    model: &impl Likelihood,
    mut parameters: Vec<f64>,
    precisions: &[f64],
    monitor: &Monitor,
) -> Result<Estimate> {
    let penalty = |at: &[f64]| at.iter().zip(precisions).map(|(x, p)| p * x * x / 2.0).sum::<f64>();
    let evaluate = |at: Vec<f64>| (model.loss(&at) + penalty(&at), at);
    let (mut loss, mut steps) = (evaluate(parameters.clone()).0, 0);
    loop {
        monitor.check()?;
        let (mut gradient, information) = model.slope(&parameters);
        (0..parameters.len()).for_each(|j| gradient[j] -= precisions[j] * parameters[j]);
        let covariance = bounded::inverse(penalised(&information, precisions).as_ref())?;
        let step = &covariance * &gradient;
        let moved = |halvings| {
            let size = 0.5_f64.powi(halvings);
            evaluate(parameters.iter().zip(step.iter()).map(|(x, step)| x + size * step).collect())
        };
        let rounding = 1e-13 * (1.0 + loss.abs());
        let better = (0..40).map(moved).find(|trial| trial.0 <= loss + rounding);
        // This step's gain, in log-likelihood, is the last that the tests could notice.
        let last = better.is_none() || step.transpose() * &gradient < 1e-9 || steps == 200;
        (loss, parameters) = better.unwrap_or((loss, parameters));
        if last {
            return Ok(Estimate { parameters, covariance });
        }
        steps += 1;
    }
}
