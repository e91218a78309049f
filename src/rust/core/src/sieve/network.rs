//! The network `f(x) = a_0 + Σ_j a_j σ(b_j + w_j'x)`.

use std::ops::Range;

use faer::Col;

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub inputs: usize,
    pub units: usize,
    /// The output weights `a_0, ..., a_r`, then each unit's `b_j, w_j`.
    pub weights: Vec<f64>,
}

impl Network {
    pub fn zero(inputs: usize, units: usize) -> Self {
        Self { inputs, units, weights: vec![0.0; Self::size(inputs, units)] }
    }

    /// The number of weights.
    pub fn size(inputs: usize, units: usize) -> usize {
        1 + units * (inputs + 2)
    }

    /// Where the output weights are.
    pub fn output(&self) -> Range<usize> {
        0..self.units + 1
    }

    /// Where a unit's bias and weights are.
    pub fn unit(&self, unit: usize) -> Range<usize> {
        let start = self.units + 1 + unit * (self.inputs + 1);
        start..start + self.inputs + 1
    }

    pub(super) fn moved_by(&self, step: &Col<f64>) -> Self {
        let weights = self.weights.iter().zip(step.iter()).map(|(weight, step)| weight + step);
        Self { weights: weights.collect(), ..*self }
    }

    /// The step that leads here from `start`.
    pub(super) fn step_from(&self, start: &Self) -> Col<f64> {
        Col::from_fn(self.weights.len(), |j| self.weights[j] - start.weights[j])
    }

    /// The sum of squares that weight decay acts on: all but the intercept's.
    pub fn squared_size(&self) -> f64 {
        self.weights[1..].iter().map(|weight| weight * weight).sum()
    }
}
