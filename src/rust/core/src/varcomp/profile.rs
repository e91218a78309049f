//! REML with one kernel. Once the kernel is a band, the likelihood of a ratio `θ / φ` costs
//! O(n), so the whole range can be searched.

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use rayon::prelude::*;

use super::{Gls, Problem, Settings};
use crate::Result;
use crate::linalg::band;
use crate::linalg::single::Precision;
use crate::optim::minimise;

/// The spacing of the logarithms of the ratios tried first.
const SPACING: f64 = 1.5;
/// The grid starts at a ratio of 3e-5, below which the likelihood is flat.
const LOWEST_STEP: i32 = -7;

/// The best `[θ, φ]` with `φ` at least the floor.
pub fn maximise(
    problem: &Problem<'_>,
    settings: Settings,
    mut work: MatMut<'_, f64>,
) -> Result<Vec<f64>> {
    // Single precision is tried if it would suit a kernel that explains half of the variance.
    let mean = problem.unweighted.s[(0, 1)] / problem.degrees_of_freedom();
    let suits_single = |theta: &[f64]| settings.precision(problem, theta) == Precision::Single;
    if suits_single(&[1.0, mean]) {
        let theta = search(problem, settings.floor, work.rb_mut(), Precision::Single)?;
        if suits_single(&theta) {
            return Ok(theta);
        }
    }
    search(problem, settings.floor, work, Precision::Double)
}

fn search(
    problem: &Problem<'_>,
    floor: f64,
    mut work: MatMut<'_, f64>,
    precision: Precision,
) -> Result<Vec<f64>> {
    let freedom = problem.degrees_of_freedom();
    let size = (problem.unweighted.s[(0, 0)] / freedom).sqrt();
    let without_kernel = vec![0.0, (problem.squares() / freedom).max(floor)];
    if size == 0.0 {
        return Ok(without_kernel);
    }
    let mut data = problem.data.to_owned();
    problem.combine(&[size.recip(), 0.0], work.rb_mut())?;
    let band = match precision {
        Precision::Single => band::reduce_roughly(work, data.as_mut(), problem.monitor)?,
        Precision::Double => band::reduce(work, data.as_mut(), problem.monitor)?,
    };

    let fit = |log_ratio: f64| {
        problem.monitor.check().ok()?;
        let (log_determinant, whitened) = band.whiten(log_ratio.exp(), data.as_ref())?;
        let gls = Gls::new(whitened.as_ref(), whitened.as_ref(), problem.monitor).ok()?;
        let phi = (gls.squares / freedom).max(floor);
        Some((log_determinant + gls.log_determinant + freedom * phi.ln() + gls.squares / phi, phi))
    };
    let deviance = |log_ratio: f64| fit(log_ratio).map_or(f64::MAX, |(deviance, _)| deviance);
    let best = best_log_ratio(deviance, 9.0 * SPACING);
    let interior = best.and_then(|best| Some((best, fit(best)?.1)));
    problem.monitor.check()?;
    Ok(interior.map_or(without_kernel, |(best, phi)| vec![best.exp() * phi / size, phi]))
}

/// The logarithm of the variance ratio, at most `highest`, whose `deviance` is least. `None` if
/// a ratio of zero does as well.
pub fn best_log_ratio(deviance: impl Fn(f64) -> f64 + Sync, highest: f64) -> Option<f64> {
    let steps = LOWEST_STEP..(highest / SPACING).ceil() as i32;
    let grid =
        steps.into_par_iter().map(|step| f64::from(step) * SPACING).map(|at| (at, deviance(at)));
    let (start, _) = grid.min_by(|a, b| a.1.total_cmp(&b.1))?;
    // A ratio of exp(-25) is zero to the likelihood's rounding.
    let low = if start > f64::from(LOWEST_STEP) * SPACING { start - SPACING } else { -25.0 };
    let (best, least) = minimise(&deviance, low, highest.min(start + SPACING), 1e-4);
    (least < deviance(f64::NEG_INFINITY) - 1e-10).then(|| polish(deviance, best, least))
}

/// One Newton step on differences, which rounding disturbs far less than it does a search.
fn polish(f: impl Fn(f64) -> f64, x: f64, value: f64) -> f64 {
    // Near the fourth root of the rounding error, which balances it against the truncation.
    const STEP: f64 = 3e-4;
    let (below, above) = (f(x - STEP), f(x + STEP));
    let shift = (below - above) / (2.0 * (below + above - 2.0 * value));
    if shift.abs() < 1.0 { x + STEP * shift } else { x }
}
