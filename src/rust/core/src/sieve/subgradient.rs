//! The published estimator (Shen 2019, section 4.6.2): least squares by gradient steps, except
//! that output weights beyond their bound follow the bound's subgradient instead.

use std::f64::consts::E;

use super::sample::Sample;
use super::search::{Outcome, Settings};
use super::starts::best_of_starts;
use super::{Bounds, Network};
use crate::Result;

/// Step k has the length `step / log(e + k)`, or `step` throughout if not `diminishing`.
pub fn estimate(
    sample: &Sample,
    settings: &Settings,
    step: f64,
    diminishing: bool,
) -> Result<(Network, Outcome)> {
    let length = |k: usize| if diminishing { step / (E + k as f64).ln() } else { step };
    best_of_starts(sample, settings, |network| descend(sample, settings, network, length))
}

/// Steps need not go downhill or stay within the bound, so this keeps the best that did.
fn descend(
    sample: &Sample,
    settings: &Settings,
    mut network: Network,
    length: impl Fn(usize) -> f64,
) -> Result<(f64, (Network, Outcome))> {
    let hidden_bound = Bounds { output: f64::INFINITY, ..settings.bounds };
    let size = network.weights.len();
    let mut best = (f64::INFINITY, network.clone());
    let (mut earlier_rss, mut last_rss) = (f64::INFINITY, f64::INFINITY);
    for k in 0..=settings.iterations {
        let slopes = sample.slopes(&network)?;
        let feasible = settings.bounds.hold(&network);
        last_rss = slopes[(size, 0)];
        if feasible && last_rss < best.0 {
            best = (last_rss, network.clone());
        }
        if k == settings.iterations * 9 / 10 {
            earlier_rss = best.0;
        }
        let (output, length) = (network.output(), length(k));
        for (j, weight) in network.weights.iter_mut().enumerate() {
            let gradient = -2.0 * slopes[(j, 0)] / sample.rows as f64;
            let beyond = !feasible && output.contains(&j);
            *weight -= length * if beyond { weight.signum() } else { gradient };
        }
        hidden_bound.project(&mut network);
    }
    // Steps that diverge also leave the best unchanged.
    let settled = |rss: f64| (rss - best.0).abs() <= settings.tolerance * best.0;
    let outcome = Outcome {
        converged: settled(earlier_rss) && settled(last_rss),
        iterations: settings.iterations,
        decay: 0.0,
        degrees_of_freedom: f64::NAN,
    };
    Ok((best.0, (best.1, outcome)))
}
