//! What both estimators share: scaling, random starts, and prediction.

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, MatRef};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::sample::{Sample, Scaling};
use super::{Bounds, Network, evidence, marquardt, subgradient};
use crate::Result;
use crate::runtime::Monitor;
use crate::runtime::random::stream;

#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Levenberg-Marquardt, with this weight decay or the one that the evidence favours.
    Marquardt {
        decay: Option<f64>,
    },
    Subgradient {
        step: f64,
        diminishing: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
    pub units: usize,
    pub bounds: Bounds,
    pub standardise: bool,
    pub starts: usize,
    pub iterations: usize,
    pub tolerance: f64,
    pub seed: u64,
}

/// A network with the scales that it works on.
pub struct Model {
    pub network: Network,
    pub inputs: Vec<Scaling>,
    pub response: Scaling,
}

pub struct Estimate {
    pub network: Network,
    pub converged: bool,
    pub iterations: usize,
    pub decay: f64,
    /// NaN for the subgradient method, which stops short of any optimum.
    pub degrees_of_freedom: f64,
}

pub struct Fit {
    pub model: Model,
    pub fitted: Vec<f64>,
    pub converged: bool,
    pub iterations: usize,
    pub decay: f64,
    pub degrees_of_freedom: f64,
}

impl Model {
    pub fn predict(&self, x: MatRef<'_, f64>, monitor: &Monitor) -> Result<Vec<f64>> {
        // Against a response of zero, the residuals are minus the network's values.
        let mut values = Sample::new(x, &self.inputs, monitor)?.residuals(&self.network)?;
        let Scaling { centre, scale } = self.response;
        values.iter_mut().for_each(|value| *value = centre - scale * *value);
        Ok(values)
    }
}

pub fn fit(x: MatRef<'_, f64>, y: &[f64], settings: &Settings, monitor: &Monitor) -> Result<Fit> {
    let scaling =
        |values| if settings.standardise { Scaling::standard(values) } else { Scaling::NONE };
    let inputs: Vec<Scaling> = x.col_iter().map(scaling).collect();
    let response = scaling(ColRef::from_slice(y));
    let sample = Sample::new(x, &inputs, monitor)?.with_response(y, response);
    let constant = inputs.is_empty() || y.iter().all(|&value| value == response.centre);
    let mut estimate = match settings.method {
        _ if constant => Estimate {
            network: Network::zero(inputs.len(), settings.units),
            converged: true,
            iterations: 0,
            decay: 0.0,
            degrees_of_freedom: 1.0,
        },
        Method::Marquardt { decay } => evidence::estimate(&sample, settings, decay)?,
        Method::Subgradient { step, diminishing } => {
            subgradient::estimate(&sample, settings, step, diminishing)?
        }
    };
    if let Method::Marquardt { .. } = settings.method {
        centre_residuals(&mut estimate.network, &sample, settings.bounds)?;
    }
    drop(sample);
    let Estimate { network, converged, iterations, decay, degrees_of_freedom } = estimate;
    let model = Model { network, inputs, response };
    let fitted = model.predict(x, monitor)?;
    Ok(Fit { model, fitted, converged, iterations, decay, degrees_of_freedom })
}

/// Residuals sum to zero at an optimum inside the bound, and the test of the mean relies on it.
fn centre_residuals(network: &mut Network, sample: &Sample, bounds: Bounds) -> Result<()> {
    let mut centred = network.clone();
    centred.weights[0] += sample.residuals(network)?.iter().sum::<f64>() / sample.rows as f64;
    if bounds.hold(&centred) {
        *network = centred;
    }
    Ok(())
}

/// Runs `descend` from each random start in parallel, and keeps the first with the least loss.
pub(super) fn best_of_starts<T: Send>(
    sample: &Sample,
    settings: &Settings,
    descend: impl Fn(Network) -> Result<(f64, T)> + Sync,
) -> Result<T> {
    let results = (0..settings.starts as u64)
        .into_par_iter()
        .map(|start| descend(random_start(sample, settings, start)?));
    let best = results.try_reduce_with(|a, b| Ok(if b.0 < a.0 { b } else { a }));
    Ok(best.expect("there is a start")?.1)
}

/// Units that point in random directions and turn at random rows, with ridge output weights.
fn random_start(sample: &Sample, settings: &Settings, start: u64) -> Result<Network> {
    const RIDGE: f64 = 0.01;
    let mut random = stream(settings.seed, start);
    let mut network = Network::zero(sample.inputs(), settings.units);
    let spread = 2.0 / (sample.inputs() as f64).sqrt();
    for unit in 0..settings.units {
        let (bias, row) = (network.unit(unit).start, random.random_range(0..sample.rows));
        for k in 0..sample.inputs() {
            let input = sample.input(k);
            // Signs taken from the data make the fit the same if an input or allele is flipped.
            let sign = input.iter().find(|value| value.abs() > 1e-3).map_or(0.0, |v| v.signum());
            let weight = sign * spread * random.sample::<f64, _>(StandardNormal);
            network.weights[bias + 1 + k] = weight;
            network.weights[bias] -= weight * input[row];
        }
    }
    settings.bounds.project(&mut network);
    let quadratic = sample.output_quadratic(&network)?;
    if let Some(system) = marquardt::factor(&quadratic, RIDGE, 0.0) {
        let output = system.solve(Col::from_fn(settings.units + 1, |j| quadratic.slope(j)));
        network.weights.iter_mut().zip(output.iter()).for_each(|(weight, fit)| *weight = *fit);
    }
    settings.bounds.project(&mut network);
    Ok(network)
}
