//! The default estimator: weight decay chosen by the evidence, which is the marginal
//! likelihood under a normal prior on the weights (MacKay 1992).

use faer::linalg::solvers::DenseSolveCore;

use super::Network;
use super::marquardt::{Descent, LARGE};
use super::sample::Sample;
use super::search::{Outcome, Settings};
use super::starts::best_of_starts;
use crate::Result;

/// Little decay lets the starts find sharp features, which more decay then keeps or prunes.
const FIRST_DECAY: f64 = 0.01;
const LEAST_DECAY: f64 = 1e-8;
const MOST_DECAY: f64 = 100.0;
/// Two decays for each power of ten.
const RATIO: f64 = 3.162_277_660_168_379_5;
const EXPLORING_STEPS: usize = 40;

/// How finely fits are compared.
struct Search {
    /// Exploring ends at a step that gains less than this share of the objective.
    tolerance: f64,
    /// The deviance may fall again when a growing decay prunes a unit, so it may rise this far.
    patience: f64,
}

impl Search {
    /// A large network goes on gaining by fitting noise, and its deviances differ more by chance.
    fn new(sample: &Sample, settings: &Settings) -> Self {
        let weights = Network::size(sample.inputs(), settings.units);
        let (least_gain, patience) = match weights {
            ..LARGE => (0.05, 10.0),
            _ => (weights as f64 / 60.0, 0.4 * weights as f64),
        };
        let tolerance = (least_gain / sample.rows as f64).max(1e-6).max(settings.tolerance);
        Self { tolerance, patience }
    }

    /// Descends far enough to compare fits: until steps barely move the deviance.
    fn explore(&self, descent: &mut Descent) -> Result<()> {
        descent.run(self.tolerance, EXPLORING_STEPS).map(drop)
    }
}

pub fn estimate(
    sample: &Sample,
    settings: &Settings,
    decay: Option<f64>,
) -> Result<(Network, Outcome)> {
    // A large network's search magnifies rounding errors until they decide which optimum it finds.
    // On rounded data it takes one path, whatever the units in which they came.
    let large = Network::size(sample.inputs(), settings.units) >= LARGE;
    let rounded = (large && settings.standardise).then(|| sample.rounded()).transpose()?;
    let mut best = rough_fit(rounded.as_ref().unwrap_or(sample), settings, decay)?;
    if rounded.is_some() {
        best.turn_to(sample)?;
    }
    let settled = best.run(settings.tolerance, settings.iterations)?;
    let degrees_of_freedom = degrees_of_freedom(&best);
    // Sums that overflow, on data left unstandardised, also stop the descent.
    let converged = settled && (best.objective() + degrees_of_freedom).is_finite();
    let Descent { network, iterations, decay, .. } = best;
    Ok((network, Outcome { converged, iterations, decay, degrees_of_freedom }))
}

/// A rough fit from the best start, at the given decay or else the best.
fn rough_fit<'a>(
    sample: &'a Sample,
    settings: &Settings,
    decay: Option<f64>,
) -> Result<Descent<'a>> {
    let search = Search::new(sample, settings);
    let first = best_of_starts(sample, settings, |network| {
        let decay = decay.unwrap_or(FIRST_DECAY);
        let mut descent = Descent::new(sample, settings.bounds, network, decay)?;
        search.explore(&mut descent)?;
        Ok((descent.objective(), descent))
    })?;
    if decay.is_some() { Ok(first) } else { choose_decay(first, sample, &search) }
}

/// Follows the fit as the decay grows, and as it shrinks if growing did not help.
fn choose_decay<'a>(first: Descent<'a>, sample: &Sample, search: &Search) -> Result<Descent<'a>> {
    let mut best = (deviance(&first, sample), first.clone());
    for (ratio, patience) in [(RATIO, search.patience), (1.0 / RATIO, 0.0)] {
        let mut descent = best.1.clone();
        while (LEAST_DECAY..1.01 * MOST_DECAY).contains(&(descent.decay * ratio)) {
            descent.decay *= ratio;
            search.explore(&mut descent)?;
            let deviance = deviance(&descent, sample);
            if deviance < best.0 {
                best = (deviance, descent.clone());
            } else if deviance >= best.0 + patience {
                break;
            }
        }
        if best.1.decay > first.decay {
            break;
        }
    }
    Ok(best.1)
}

/// -2 log evidence up to a constant, by Laplace's method with the noise variance profiled out.
fn deviance(descent: &Descent, sample: &Sample) -> f64 {
    let Some(hessian) = descent.hessian() else { return f64::INFINITY };
    let pivots = hessian.L().diagonal().column_vector();
    let complexity: f64 = pivots.iter().skip(1).map(|l| (l * l / descent.decay).ln()).sum();
    (sample.rows - 1) as f64 * descent.objective().ln() + complexity
}

/// The trace of the linearised fit's hat matrix.
fn degrees_of_freedom(descent: &Descent) -> f64 {
    descent.hessian().map_or(f64::NAN, |hessian| {
        let inverse = hessian.inverse();
        1.0 + (1..inverse.nrows()).map(|j| 1.0 - descent.decay * inverse[(j, j)]).sum::<f64>()
    })
}
