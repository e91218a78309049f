//! Restricted maximum likelihood, by bounded Newton steps on the average information
//! (Gilmour, Thompson and Cullis 1995). It reaches the fixed point of iterated MINQUE, at n³ a
//! step however many kernels there are.

use faer::Mat;
use faer::reborrow::Reborrow;

use super::search::{Evaluation, Search};
use super::{Equations, Factor, Problem, Settings, Solution, bounded, profile};
use crate::Result;
use crate::linalg::single::Precision;

pub struct Fit {
    pub theta: Vec<f64>,
    pub log_likelihood: f64,
    /// Twice the average information, which estimates the `S` of [`Equations`].
    pub s: Mat<f64>,
    pub solution: Solution,
    pub steps: usize,
    pub converged: bool,
}

pub fn fit(problem: &Problem<'_>, settings: Settings) -> Result<Fit> {
    let mut work = problem.square()?;
    let start = match problem.kernels.len() {
        1 => profile::maximise(problem, settings, work.as_mut())?,
        _ if problem.is_large() => start_from_half(problem, settings)?,
        _ => start(problem, settings.floor)?,
    };
    let mut search = Search::new(&start, settings, problem.is_large());
    loop {
        problem.monitor.advance(1)?;
        let theta = search.trial();
        let factor = problem.factor(&theta, work.as_mut())?;
        let Some(factor) = factor.filter(|factor| search.accepts(factor.log_likelihood)) else {
            search.retreat()?;
            continue;
        };
        let (average, log_likelihood) =
            (average_information(problem, &factor)?, factor.log_likelihood);
        // With one kernel, the start is the optimum. The last point needs no traces.
        if let Some(converged) =
            (problem.kernels.len() == 1).then_some(true).or(search.end(log_likelihood))
        {
            return Ok(Fit {
                theta,
                log_likelihood,
                s: average.s,
                solution: factor.gls.solution,
                steps: search.steps(),
                converged,
            });
        }
        search.step(&with_traces(
            problem,
            factor,
            average,
            settings.precision(problem, &theta),
        )?)?;
    }
}

/// The components alone, which for one kernel take no factorisation.
pub fn components(problem: &Problem<'_>, settings: Settings) -> Result<Vec<f64>> {
    match problem.kernels.len() {
        0 => Ok(vec![problem.squares() / problem.degrees_of_freedom()]),
        1 => profile::maximise(problem, settings, problem.square()?.as_mut()),
        _ => fit(problem, settings).map(|fit| fit.theta),
    }
}

/// Between variance least squares, which is cheap but noisy, and equal shares.
fn start(problem: &Problem<'_>, floor: f64) -> Result<Vec<f64>> {
    let (s, count) = (&problem.unweighted.s, problem.kernels.len());
    let share = problem.squares() / (count + 1) as f64;
    let equal = (0..=count).map(|i| if s[(i, count)] > 0.0 { share / s[(i, count)] } else { 0.0 });
    let rough = bounded::solve(&problem.unweighted, floor)?;
    Ok(equal.zip(rough).map(|(equal, rough)| rough.midpoint(equal)).collect())
}

/// A rough fit of half the samples, whose steps cost an eighth as much. It does without `X`,
/// which `y` is already free of.
fn start_from_half(problem: &Problem<'_>, settings: Settings) -> Result<Vec<f64>> {
    let (half, p) = (problem.n_samples() / 2, problem.data.ncols() - 1);
    let kernels = problem.kernels.iter().map(|kernel| kernel.get(..half, ..half)).collect();
    let part = Problem::new(kernels, problem.data.get(..half, p..), problem.monitor)?;
    let rough = fit(&part, Settings { tolerance: 1.0, max_steps: 10, ..settings })?;
    let live = |(i, theta)| if problem.unweighted.s[(i, i)] > 0.0 { theta } else { 0.0 };
    Ok(rough.theta.into_iter().enumerate().map(live).collect())
}

/// Everything that a step needs at `theta`; `None` if its covariance is not positive definite.
/// The evaluations of independent batches add up.
pub fn evaluate(
    problem: &Problem<'_>,
    theta: &[f64],
    settings: Settings,
) -> Result<Option<Evaluation>> {
    let mut work = problem.square()?;
    let Some(factor) = problem.factor(theta, work.as_mut())? else { return Ok(None) };
    let average = average_information(problem, &factor)?;
    with_traces(problem, factor, average, settings.precision(problem, theta)).map(Some)
}

fn average_information(problem: &Problem<'_>, factor: &Factor<'_>) -> Result<Equations> {
    let (effects, q) = problem.effects(factor.gls.solution.dual.as_ref())?;
    let mut projected = effects.clone();
    factor.project(projected.as_mut())?;
    Ok(problem.without_absorbed(Equations { s: effects.transpose() * projected, q }))
}

fn with_traces(
    problem: &Problem<'_>,
    factor: Factor<'_>,
    average: Equations,
    precision: Precision,
) -> Result<Evaluation> {
    let log_likelihood = factor.log_likelihood;
    let traces = problem.traces(factor.into_projection(precision)?.rb())?;
    Ok(Evaluation { log_likelihood, average, traces })
}
