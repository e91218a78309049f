//! Random starting weights, and the best descent from several.

use faer::Col;
use faer::linalg::solvers::Solve;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::sample::Sample;
use super::{Network, Settings};
use crate::Result;
use crate::runtime::random::stream;

/// Runs `descend` from each random start in parallel, and keeps the first with the least loss.
pub fn best_of_starts<T: Send>(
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
    if let Some(system) = quadratic.factor(RIDGE, 0.0) {
        let output = system.solve(Col::from_fn(settings.units + 1, |j| quadratic.slope(j)));
        network.weights.iter_mut().zip(output.iter()).for_each(|(weight, fit)| *weight = *fit);
    }
    settings.bounds.project(&mut network);
    Ok(network)
}
