//! REML's search. It is told the likelihood at each trial point, so that the same steps serve
//! a whole sample and a sum over batches, wherever those are evaluated.

use faer::{Col, ColRef, Mat};

use super::{Equations, Settings, bounded, not_positive_definite};
use crate::Result;

pub struct Evaluation {
    pub log_likelihood: f64,
    /// Twice the average information, and each `y'P K P y`.
    pub average: Equations,
    /// Each `tr(P K)`.
    pub traces: Vec<f64>,
}

impl std::ops::Add for Evaluation {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        Self {
            log_likelihood: self.log_likelihood + other.log_likelihood,
            average: Equations {
                s: self.average.s + other.average.s,
                q: sum(self.average.q, other.average.q),
            },
            traces: sum(self.traces, other.traces),
        }
    }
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

pub struct Search {
    settings: Settings,
    /// Whether the likelihood is near enough to a parabola for `Point::was_last` to trust it.
    large: bool,
    trial: Col<f64>,
    last: Option<Point>,
    halvings: usize,
    steps: usize,
}

impl Search {
    pub fn new(start: &[f64], settings: Settings, large: bool) -> Self {
        let trial = ColRef::from_slice(start).to_owned();
        Self { settings, large, trial, last: None, halvings: 0, steps: 0 }
    }

    pub fn trial(&self) -> Vec<f64> {
        self.trial.iter().copied().collect()
    }

    pub fn steps(&self) -> usize {
        self.steps.max(1)
    }

    /// Whether the trial point is no worse than the last, up to rounding.
    pub fn accepts(&self, log_likelihood: f64) -> bool {
        let least = self.last.as_ref().map_or(f64::MIN, |last| last.log_likelihood);
        log_likelihood >= least - 1e-12 * least.abs()
    }

    /// If the search ends at an accepted trial point, whether it has converged.
    pub fn end(&self, log_likelihood: f64) -> Option<bool> {
        let was_last =
            |last: &Point| last.was_last(log_likelihood, self.settings.tolerance, self.large);
        let converged = self.last.as_ref().is_some_and(was_last);
        (converged || self.steps >= self.settings.max_steps).then_some(converged)
    }

    /// Moves on from the trial point, or ends there as [`Self::end`] does.
    pub fn tell(&mut self, evaluation: Option<Evaluation>) -> Result<Option<bool>> {
        let Some(good) = evaluation.filter(|found| self.accepts(found.log_likelihood)) else {
            return self.retreat().map(|()| None);
        };
        self.end(good.log_likelihood)
            .map_or_else(|| self.step(&good).map(|()| None), |end| Ok(Some(end)))
    }

    /// Halves the step or, at the start, shrinks the kernels until `V` is positive definite.
    pub fn retreat(&mut self) -> Result<()> {
        self.halvings += 1;
        let count = self.trial.nrows() - 1;
        // Twenty halvings leave a millionth of a step, and sixty nothing of the kernels.
        match &self.last {
            _ if self.halvings > 60 => return Err(not_positive_definite()),
            Some(last) if self.halvings > 20 => self.trial = last.theta.clone(),
            Some(last) => self.trial = (&self.trial + &last.theta) / 2.0,
            None => (0..count).for_each(|i| self.trial[i] /= 2.0),
        }
        Ok(())
    }

    /// Takes a step from the trial point.
    pub fn step(
        &mut self,
        &Evaluation { log_likelihood, ref average, ref traces }: &Evaluation,
    ) -> Result<()> {
        let (size, q) = (traces.len(), &average.q);
        let live = |i: usize| q[i] > 0.0 && traces[i] > 0.0;
        let slope = Col::from_fn(size, |i| if live(i) { q[i] - traces[i] } else { 0.0 });
        // Far from the optimum the average information has the wrong size. The ratio of each
        // expected form to the observed one brings it close to the expected information.
        let ratio = |i: usize| if live(i) { (traces[i] / q[i]).sqrt() } else { 0.0 };
        let mut s = Mat::from_fn(size, size, |i, j| average.s[(i, j)] * ratio(i) * ratio(j));
        // Only a step that gained under 0.1 is short enough to show the curvature here.
        if let Some(last) = self.last.as_ref().filter(|p| log_likelihood - p.log_likelihood < 0.1) {
            match_secant(&mut s, &self.trial - &last.theta, &last.slope - &slope);
        }
        let q = (&s * &self.trial + &slope).iter().copied().collect();
        let equations = Equations { s, q };
        let target =
            ColRef::from_slice(&bounded::solve(&equations, self.settings.floor)?).to_owned();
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
