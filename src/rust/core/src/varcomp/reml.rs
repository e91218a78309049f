//! Restricted maximum likelihood, by bounded Newton steps on the average information
//! (Gilmour, Thompson and Cullis 1995). It reaches the fixed point of iterated MINQUE, at n³ a
//! step however many kernels there are.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Col, ColRef, Mat, MatMut};

use super::{Equations, Factor, Gls, Problem, bounded, not_positive_definite, profile};
use crate::Result;
use crate::linalg::dot;
use crate::linalg::single::Precision;

/// The most that `V - φ I` may be times `φ`, in Frobenius norm, for single precision to serve.
const SINGLE_CONDITION: f64 = 500.0;

#[derive(Clone, Copy)]
pub struct Settings {
    /// The least `φ`.
    pub floor: f64,
    /// The log-likelihood that may be left to gain.
    pub tolerance: f64,
    pub max_steps: usize,
}

impl Settings {
    /// Single precision, where it saves time and loses far less than the tolerance.
    pub(super) fn precision(self, problem: &Problem<'_>, theta: &[f64]) -> Precision {
        let (phi, genetic) = theta.split_last().expect("the components end with φ");
        let size = dot(genetic, &problem.norms[..genetic.len()]);
        let suits = problem.is_large() && self.tolerance >= 1e-8 && size <= SINGLE_CONDITION * phi;
        if suits { Precision::Single } else { Precision::Double }
    }
}

pub struct Fit {
    pub theta: Vec<f64>,
    pub log_likelihood: f64,
    /// Twice the average information, which estimates the `S` of [`Equations`].
    pub s: Mat<f64>,
    pub gls: Gls,
    pub steps: usize,
    pub converged: bool,
}

pub fn fit(problem: &Problem<'_>, settings: Settings) -> Result<Fit> {
    let mut work = problem.square()?;
    let mut search = Search::from(match problem.kernels.len() {
        1 => profile::maximise(problem, settings, work.as_mut())?,
        _ if problem.is_large() => start_from_half(problem, settings)?,
        _ => start(problem, settings.floor)?,
    });
    loop {
        if let Some(fit) = search.advance(problem, settings, work.as_mut())? {
            return Ok(fit);
        }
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

/// A point whose likelihood was good enough.
struct Point {
    theta: Col<f64>,
    log_likelihood: f64,
    /// Twice the gradient.
    slope: Col<f64>,
    /// The gain that the step from here promised.
    promise: f64,
}

impl Point {
    /// Whether the step from here, which led to `reached`, left less than `tolerance` to gain.
    /// A short step that keeps its promise to within a share `e` leaves about `e²` of it.
    fn was_last(&self, reached: f64, tolerance: f64, large: bool) -> bool {
        let error = reached - self.log_likelihood - self.promise;
        let short = large && self.promise < 1e-3;
        self.promise < tolerance || short && error * error / self.promise < tolerance
    }
}

struct Search {
    trial: Col<f64>,
    last: Option<Point>,
    halvings: usize,
    steps: usize,
}

impl From<Vec<f64>> for Search {
    fn from(start: Vec<f64>) -> Self {
        let trial = ColRef::from_slice(&start).to_owned();
        Self { trial, last: None, halvings: 0, steps: 0 }
    }
}

impl Search {
    /// Evaluates the trial point, and either ends there or chooses the next.
    fn advance(
        &mut self,
        problem: &Problem<'_>,
        settings: Settings,
        mut work: MatMut<'_, f64>,
    ) -> Result<Option<Fit>> {
        problem.monitor.advance(1)?;
        let theta: Vec<f64> = self.trial.iter().copied().collect();
        let least = self.last.as_ref().map_or(f64::MIN, |last| last.log_likelihood);
        let good = |factor: &Factor<'_>| factor.log_likelihood >= least - 1e-12 * least.abs();
        let Some(factor) = problem.factor(&theta, work.rb_mut())?.filter(good) else {
            return self.retreat().map(|()| None);
        };
        let (effects, q) = problem.effects(factor.gls.dual.as_ref())?;
        let mut projected = effects.clone();
        factor.project(projected.as_mut())?;
        let s = effects.transpose() * projected;
        let average = problem.without_absorbed(Equations { s, q });
        let (log_likelihood, large) = (factor.log_likelihood, problem.is_large());
        let was_last = |last: &Point| last.was_last(log_likelihood, settings.tolerance, large);
        // With one kernel, the start is the optimum.
        let converged = problem.kernels.len() == 1 || self.last.as_ref().is_some_and(was_last);
        if converged || self.steps >= settings.max_steps {
            let (s, gls, steps) = (average.s, factor.gls, self.steps.max(1));
            return Ok(Some(Fit { theta, log_likelihood, s, gls, steps, converged }));
        }
        let projection = factor.into_projection(settings.precision(problem, &theta))?;
        let traces = problem.traces(projection.rb())?;
        self.step(&average, &traces, log_likelihood, settings.floor).map(|()| None)
    }

    /// Halves the step or, at the start, shrinks the kernels until `V` is positive definite.
    fn retreat(&mut self) -> Result<()> {
        self.halvings += 1;
        let count = self.trial.nrows() - 1;
        match &self.last {
            _ if self.halvings > 60 => return Err(not_positive_definite()),
            Some(last) if self.halvings > 20 => self.trial = last.theta.clone(),
            Some(last) => self.trial = (&self.trial + &last.theta) / 2.0,
            None => (0..count).for_each(|i| self.trial[i] /= 2.0),
        }
        Ok(())
    }

    /// Takes a step from the trial point.
    fn step(
        &mut self,
        average: &Equations,
        traces: &[f64],
        log_likelihood: f64,
        floor: f64,
    ) -> Result<()> {
        let (size, q) = (traces.len(), &average.q);
        let live = |i: usize| q[i] > 0.0 && traces[i] > 0.0;
        let slope = Col::from_fn(size, |i| if live(i) { q[i] - traces[i] } else { 0.0 });
        // Far from the optimum the average information has the wrong size. The ratio of each
        // expected form to the observed one brings it close to the expected information.
        let ratio = |i: usize| if live(i) { (traces[i] / q[i]).sqrt() } else { 0.0 };
        let mut s = Mat::from_fn(size, size, |i, j| average.s[(i, j)] * ratio(i) * ratio(j));
        if let Some(last) = self.last.as_ref().filter(|p| log_likelihood - p.log_likelihood < 0.1) {
            match_secant(&mut s, &self.trial - &last.theta, &last.slope - &slope);
        }
        let q = (&s * &self.trial + &slope).iter().copied().collect();
        let equations = Equations { s, q };
        let target = ColRef::from_slice(&bounded::solve(&equations, floor)?).to_owned();
        let change = &target - &self.trial;
        let promise = change.transpose() * (&slope - &equations.s * &change / 2.0) / 2.0;
        let theta = std::mem::replace(&mut self.trial, target);
        self.last = Some(Point { theta, log_likelihood, slope, promise });
        (self.steps, self.halvings) = (self.steps + 1, 0);
        Ok(())
    }
}

/// The BFGS update, which gives `s` the curvature that the last, short step met.
fn match_secant(s: &mut Mat<f64>, change: Col<f64>, turn: Col<f64>) {
    let expected = &*s * &change;
    let (assumed, met) = (change.transpose() * &expected, change.transpose() * &turn);
    if assumed > 1e-12 && met > 0.01 * assumed {
        *s += &turn * turn.transpose() / met - &expected * expected.transpose() / assumed;
    }
}
