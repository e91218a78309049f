//! Levenberg-Marquardt descent on `RSS + decay * Σ weight²`, within the bounds.

use faer::linalg::solvers::{Llt, Solve};
use faer::{Col, Mat, Side};

use super::sample::{Quadratic, Sample};
use super::{Bounds, Network};
use crate::Result;
use crate::linalg::tiled::mirror;

/// With this much damping a step that still fails shows a minimum, to rounding.
const MOST_DAMPING: f64 = 1e12;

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

/// The lower triangle of `J'J`, with `decay` on all but the intercept and `damping` on all.
fn penalised(quadratic: &Quadratic, decay: f64, damping: f64) -> Mat<f64> {
    let mut system = quadratic.curvature().to_owned();
    for j in 0..system.nrows() {
        system[(j, j)] += if j == 0 { damping } else { damping + decay };
    }
    system
}

pub fn factor(quadratic: &Quadratic, decay: f64, damping: f64) -> Option<Llt<f64>> {
    penalised(quadratic, decay, damping).llt(Side::Lower).ok()
}

impl<'a> Descent<'a> {
    pub fn new(sample: &'a Sample, bounds: Bounds, network: Network, decay: f64) -> Result<Self> {
        let quadratic = sample.quadratic(&network)?;
        Ok(Self { sample, bounds, network, decay, iterations: 0, quadratic, damping: 1.0 })
    }

    pub fn objective(&self) -> f64 {
        self.quadratic.rss() + self.decay * self.network.squared_size()
    }

    /// Half the objective's Gauss-Newton Hessian, factored.
    pub fn hessian(&self) -> Option<Llt<f64>> {
        factor(&self.quadratic, self.decay, 0.0)
    }

    /// True if a step gained less than `tolerance` of the objective within `most_steps`.
    pub fn run(&mut self, tolerance: f64, most_steps: usize) -> Result<bool> {
        self.damping = self.damping.min(1.0);
        for _ in 0..most_steps {
            let before = self.objective();
            let Some(agreement) = self.step()? else { return Ok(true) };
            // A step that went just as predicted was only held back by the damping.
            let held_back = agreement > 0.9 && self.damping > self.decay;
            if before - self.objective() < tolerance * before && !held_back {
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
            if let Some((trial, predicted)) = self.propose()? {
                let reached = self.sample.rss(&trial)? + self.decay * trial.squared_size();
                let agreement = (self.objective() - reached) / predicted;
                if predicted > 0.0 && agreement > 0.0 {
                    self.quadratic = self.sample.quadratic(&trial)?;
                    self.network = trial;
                    self.iterations += 1;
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
    fn propose(&self) -> Result<Option<(Network, f64)>> {
        let weights = &self.network.weights;
        let Some(system) = factor(&self.quadratic, self.decay, self.damping) else {
            return Ok(None);
        };
        let downhill = Col::from_fn(weights.len(), |j| {
            self.quadratic.slope(j) - if j == 0 { 0.0 } else { self.decay * weights[j] }
        });
        let mut trial = self.network.clone();
        let newton = system.solve(&downhill);
        trial.weights.iter_mut().zip(newton.iter()).for_each(|(weight, step)| *weight += step);
        if !self.bounds.hold(&trial) {
            let mut metric = penalised(&self.quadratic, self.decay, self.damping);
            mirror(metric.as_mut(), self.sample.monitor)?;
            self.bounds.constrain(
                &mut trial,
                &self.network,
                metric.as_ref(),
                self.sample.monitor,
            )?;
        }

        let step = Col::from_fn(weights.len(), |j| trial.weights[j] - weights[j]);
        let curved = (system.L().transpose() * &step).squared_norm_l2();
        let linear: f64 = downhill.transpose() * &step;
        Ok(Some((trial, 2.0 * linear - curved + self.damping * step.squared_norm_l2())))
    }
}
