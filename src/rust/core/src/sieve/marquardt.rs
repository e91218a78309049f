//! Levenberg-Marquardt descent on `RSS + decay * Σ weight²`, within the bounds.
//!
//! With m weights the curvature costs O(n m²), and a slope only O(n m). So a large network
//! coasts on from each step, by quasi-Newton moves that reuse its factored curvature.

use faer::Col;
use faer::linalg::solvers::{Llt, Solve};

use super::quadratic::Quadratic;
use super::sample::Sample;
use super::secant::Secants;
use super::{Bounds, Network};
use crate::Result;
use crate::linalg::tiled::mirror;

/// With this much damping a step that still fails shows a minimum, to rounding.
const MOST_DAMPING: f64 = 1e12;
/// With fewer weights, a new curvature is too cheap for coasting to pay.
pub const LARGE: usize = 64;
/// The curvature costs about one slope for this many weights, and a coast spends as much again.
const WEIGHTS_PER_MOVE: usize = 12;
/// So many moves go about as far as a step, and count as one, until the curvature grows stale.
const MOVES_PER_STEP: usize = 6;
const MOST_STEPS_PER_COAST: usize = 3;

#[derive(Clone)]
pub struct Descent<'a> {
    sample: &'a Sample<'a>,
    bounds: Bounds,
    pub network: Network,
    pub decay: f64,
    pub iterations: usize,
    /// At `network`. It does not depend on the decay, so changing that costs no pass.
    quadratic: Quadratic,
    damping: f64,
}

impl<'a> Descent<'a> {
    pub fn new(sample: &'a Sample, bounds: Bounds, network: Network, decay: f64) -> Result<Self> {
        let quadratic = sample.quadratic(&network)?;
        Ok(Self { sample, bounds, network, decay, iterations: 0, quadratic, damping: 1.0 })
    }

    /// Goes on from the same weights with other data.
    pub fn turn_to(&mut self, sample: &'a Sample) -> Result<()> {
        (self.sample, self.quadratic) = (sample, sample.quadratic(&self.network)?);
        Ok(())
    }

    pub fn objective(&self) -> f64 {
        self.quadratic.rss() + self.decay * self.network.squared_size()
    }

    /// Half the objective's Gauss-Newton Hessian, factored.
    pub fn hessian(&self) -> Option<Llt<f64>> {
        self.quadratic.factor(self.decay, 0.0)
    }

    /// True if a step gained less than `tolerance` of the objective within `most_steps`.
    pub fn run(&mut self, tolerance: f64, most_steps: usize) -> Result<bool> {
        self.damping = self.damping.min(1.0);
        let end = self.iterations + most_steps;
        while self.iterations < end {
            let (before, start) = (self.objective(), self.iterations);
            let Some(agreement) = self.step()? else { return Ok(true) };
            let gain = (before - self.objective()) / (self.iterations - start) as f64;
            // A step that went just as predicted was only held back by the damping.
            let held_back = agreement > 0.9 && self.damping > self.decay;
            if gain < tolerance * before && !held_back {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes a step downhill if there is one, and gives its gain over the predicted gain.
    /// The damping follows Nielsen's rule.
    fn step(&mut self) -> Result<Option<f64>> {
        let mut growth = 2.0;
        while self.damping < MOST_DAMPING {
            self.sample.monitor.check()?;
            if let Some(system) = self.quadratic.factor(self.decay, self.damping) {
                let (mut trial, predicted) = self.propose(&system)?;
                let reached = self.sample.rss(&trial)? + self.decay * trial.squared_size();
                let agreement = (self.objective() - reached) / predicted;
                if predicted > 0.0 && agreement > 0.0 {
                    let moves = self.coast(&mut trial, &system)?;
                    self.iterations += 1 + (moves / MOVES_PER_STEP).min(MOST_STEPS_PER_COAST);
                    self.quadratic = self.sample.quadratic(&trial)?;
                    self.network = trial;
                    self.damping *= (1.0 - (2.0 * agreement - 1.0).powi(3)).max(1.0 / 3.0);
                    self.damping = self.damping.max(self.decay / 100.0);
                    return Ok(Some(agreement));
                }
            }
            self.damping *= growth;
            growth *= 2.0;
        }
        Ok(None)
    }

    /// The least point of the damped quadratic, and the gain that the undamped one predicts.
    fn propose(&self, system: &Llt<f64>) -> Result<(Network, f64)> {
        let (downhill, monitor) = (self.downhill(), self.sample.monitor);
        let mut trial = self.network.moved_by(&system.solve(&downhill));
        if !self.bounds.hold(&trial) {
            let mut metric = self.quadratic.penalised(self.decay, self.damping);
            mirror(metric.as_mut(), monitor)?;
            self.bounds.constrain(&mut trial, &self.network, metric.as_ref(), monitor)?;
        }
        let step = trial.step_from(&self.network);
        let curved = (system.L().transpose() * &step).squared_norm_l2();
        let linear: f64 = downhill.transpose() * &step;
        Ok((trial, 2.0 * linear - curved + self.damping * step.squared_norm_l2()))
    }

    /// Moves `network`, which a step has just reached, further downhill while the bounds allow.
    /// Gives the number of moves that were tried.
    fn coast(&self, network: &mut Network, system: &Llt<f64>) -> Result<usize> {
        if network.weights.len() < LARGE {
            return Ok(0);
        }
        let moves = network.weights.len() / WEIGHTS_PER_MOVE;
        let (mut objective, mut downhill) = self.probe(network)?;
        let mut secants = Secants::new(system);
        secants.learn(network.step_from(&self.network), self.downhill() - &downhill);
        let mut length = 1.0;
        for made in 0..moves {
            let step = length * secants.step(&downhill);
            let trial = network.moved_by(&step);
            if !self.bounds.hold(&trial) {
                return Ok(made);
            }
            let (reached, slope) = self.probe(&trial)?;
            // A move that fails still shows the curvature that it missed.
            secants.learn(step, &downhill - &slope);
            if reached < objective {
                (*network, objective, downhill, length) = (trial, reached, slope, 1.0);
            } else {
                length /= 2.0;
            }
        }
        Ok(moves)
    }

    /// Minus half the objective's gradient.
    fn downhill(&self) -> Col<f64> {
        self.with_decay(&self.network, |j| self.quadratic.slope(j))
    }

    /// The objective and `downhill()` at other weights.
    fn probe(&self, network: &Network) -> Result<(f64, Col<f64>)> {
        let slopes = self.sample.slopes(network)?;
        let objective = slopes[(network.weights.len(), 0)] + self.decay * network.squared_size();
        Ok((objective, self.with_decay(network, |j| slopes[(j, 0)])))
    }

    /// Adds the decay's pull to the `slope` that the data give.
    fn with_decay(&self, network: &Network, slope: impl Fn(usize) -> f64) -> Col<f64> {
        let pull = |j: usize| if j == 0 { 0.0 } else { self.decay * network.weights[j] };
        Col::from_fn(network.weights.len(), |j| slope(j) - pull(j))
    }
}
