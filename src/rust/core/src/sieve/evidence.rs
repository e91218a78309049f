//! The default estimator: weight decay chosen by the evidence, which is the marginal
//! likelihood under a normal prior on the weights (MacKay 1992).

use faer::linalg::solvers::DenseSolveCore;

use super::fit::{Estimate, Settings, best_of_starts};
use super::marquardt::Descent;
use super::sample::Sample;
use crate::Result;

/// Little decay lets the starts find sharp features, which more decay then keeps or prunes.
const FIRST_DECAY: f64 = 0.01;
const LEAST_DECAY: f64 = 1e-8;
const MOST_DECAY: f64 = 100.0;
/// Two decays for each power of ten.
const RATIO: f64 = 3.162_277_660_168_379_5;
/// The deviance may fall again when a growing decay prunes a unit, so it may first rise this far.
const PATIENCE: f64 = 10.0;
const EXPLORING_STEPS: usize = 40;

pub fn estimate(sample: &Sample, settings: &Settings, decay: Option<f64>) -> Result<Estimate> {
    let first = best_of_starts(sample, settings, |network| {
        let decay = decay.unwrap_or(FIRST_DECAY);
        let mut descent = Descent::new(sample, settings.bounds, network, decay)?;
        explore(&mut descent, sample)?;
        Ok((descent.objective(), descent))
    })?;
    let mut best = match decay {
        Some(_) => first,
        None => choose_decay(first, sample)?,
    };
    let settled = best.run(settings.tolerance, settings.iterations)?;
    let degrees_of_freedom = degrees_of_freedom(&best);
    // Sums that overflow, on data left unstandardised, also stop the descent.
    let converged = settled && (best.objective() + degrees_of_freedom).is_finite();
    Ok(Estimate {
        converged,
        iterations: best.iterations,
        decay: best.decay,
        degrees_of_freedom,
        network: best.network,
    })
}

/// Descends far enough to compare fits: until steps barely move the log likelihood.
fn explore(descent: &mut Descent, sample: &Sample) -> Result<()> {
    let tolerance = (0.05 / sample.rows as f64).max(1e-6);
    descent.run(tolerance, EXPLORING_STEPS).map(drop)
}

/// Follows the fit as the decay grows, and as it shrinks if growing did not help.
fn choose_decay<'a>(first: Descent<'a>, sample: &Sample) -> Result<Descent<'a>> {
    let mut best = (deviance(&first, sample), first.clone());
    for (ratio, patience) in [(RATIO, PATIENCE), (1.0 / RATIO, 0.0)] {
        let mut descent = best.1.clone();
        while (LEAST_DECAY..1.01 * MOST_DECAY).contains(&(descent.decay * ratio)) {
            descent.decay *= ratio;
            explore(&mut descent, sample)?;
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
