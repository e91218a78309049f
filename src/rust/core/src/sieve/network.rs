//! The network `f(x) = a_0 + Σ_j a_j σ(b_j + w_j'x)`, evaluated a block of rows at a time.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::Range;

use crate::linalg::{add_scaled, vectorised};

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub inputs: usize,
    pub units: usize,
    /// The output weights `a_0, ..., a_r`, then each unit's `b_j, w_j`.
    pub weights: Vec<f64>,
}

impl Network {
    pub fn zero(inputs: usize, units: usize) -> Self {
        Self { inputs, units, weights: vec![0.0; 1 + units * (inputs + 2)] }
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

    /// The sum of squares that weight decay acts on: all but the intercept's.
    pub fn squared_size(&self) -> f64 {
        self.weights[1..].iter().map(|weight| weight * weight).sum()
    }

    /// A unit's value on each row. `columns` starts with ones, and rows where it has zero
    /// instead are padding, whose value is zero.
    pub(super) fn activate(&self, unit: usize, columns: &[&[f64]], values: &mut [f64]) {
        let weights = &self.weights[self.unit(unit)];
        values.fill(weights[0]);
        for (&weight, column) in weights.iter().zip(columns).skip(1) {
            add_scaled(values, weight, column);
        }
        vectorised(
            #[inline(always)]
            || {
                for (value, one) in values.iter_mut().zip(columns[0]) {
                    *value = one / (1.0 + exp(-*value));
                }
            },
        );
    }
}

/// `e^x` to 1e-14, without branches so that it vectorises. Saturates at |x| = 100, which is
/// far past where a sigmoid is flat, and keeps products clear of slow subnormal numbers.
#[inline(always)]
fn exp(x: f64) -> f64 {
    // Adding this rounds to an integer, and leaves the biased exponent in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0 + 1023.0;
    let x = x.clamp(-100.0, 100.0);
    let rounded = x * LOG2_E + ROUND;
    let r = x - (rounded - ROUND) * LN_2;
    // Taylor's series to degree 11, in pairs of terms so that they are computed side by side.
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let low = (1.0 + r) + r2 * (1.0 / 2.0 + r * (1.0 / 6.0));
    let middle = (1.0 / 24.0 + r * (1.0 / 120.0)) + r2 * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let high = (1.0 / 40_320.0 + r * (1.0 / 362_880.0))
        + r2 * (1.0 / 3_628_800.0 + r * (1.0 / 39_916_800.0));
    (low + r4 * (middle + r4 * high)) * f64::from_bits(rounded.to_bits() << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_match_the_standard_exponential() {
        let x: Vec<f64> =
            (-4000..4000).map(|i| f64::from(i) / 97.0).chain([-1e300, 1e300]).collect();
        let network = Network { inputs: 1, units: 1, weights: vec![0.0, 1.0, 0.5, 2.0] };
        let mut values = vec![0.0; x.len()];
        network.activate(0, &[&vec![1.0; x.len()], &x], &mut values);
        for (x, value) in x.iter().zip(values) {
            assert!((value - 1.0 / (1.0 + (-0.5 - 2.0 * x).exp())).abs() < 1e-14, "at {x}");
        }
    }
}
