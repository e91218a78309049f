//! The network and its derivatives on a few rows, which stay in the cache.

use faer::{Mat, MatRef};

use super::Network;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::series::exp;
use crate::linalg::{add_scaled, dot, vectorised};

/// The most rows in a block.
pub const BLOCK: usize = 256;
/// The rows that are held in registers together. A block has a multiple of this many.
pub const STRIP: usize = 4 * LANES;

/// Some rows of the Jacobian, with their residuals in the last column.
pub struct Activations<'a> {
    /// Ones, the inputs, and the response. Rows where the first is zero are padding.
    data: Vec<&'a [f64]>,
    values: Mat<f64>,
    len: usize,
}

impl<'a> Activations<'a> {
    /// Has room for the derivatives by the first `derivatives` weights.
    pub fn new(rows: usize, derivatives: usize) -> Self {
        // The spare rows keep columns from competing for the same cache sets.
        let values = Mat::zeros(rows.min(BLOCK) + LANES, derivatives + 1);
        Self { data: Vec::new(), values, len: 0 }
    }

    pub fn values(&self) -> MatRef<'_, f64> {
        self.values.subrows(0, self.len)
    }

    pub fn residuals(&self) -> &[f64] {
        self.column(self.values.ncols() - 1)
    }

    fn column(&self, j: usize) -> &[f64] {
        &self.values.col_as_slice(j)[..self.len]
    }

    /// Moves to the rows `data`, and fills in the residuals and the derivatives that have room.
    pub fn evaluate(&mut self, network: &Network, data: impl Iterator<Item = &'a [f64]>) {
        self.data.clear();
        self.data.extend(data);
        let len = self.data[0].len();
        self.len = len;
        self.values.col_as_slice_mut(0)[..len].copy_from_slice(self.data[0]);
        for unit in 0..network.units {
            let values = &mut self.values.col_as_slice_mut(unit + 1)[..len];
            activate(&network.weights[network.unit(unit)], &self.data, values);
        }
        let residuals = &mut [0.0; BLOCK][..len];
        residuals.copy_from_slice(self.data[network.inputs + 1]);
        for j in network.output() {
            add_scaled(residuals, -network.weights[j], self.column(j));
        }
        let last = self.values.ncols() - 1;
        self.values.col_as_slice_mut(last)[..len].copy_from_slice(residuals);
        if last > network.output().len() {
            self.differentiate(network);
        }
    }

    /// Fills in the derivatives by the hidden weights, `a_j σ (1 - σ) x`.
    fn differentiate(&mut self, network: &Network) {
        let steepness = &mut [0.0; BLOCK][..self.len];
        vectorised(
            #[inline(always)]
            || {
                for unit in 0..network.units {
                    self.steepness(network, unit, self.data[0], steepness);
                    for (j, input) in network.unit(unit).zip(&self.data) {
                        let derivatives = self.values.col_as_slice_mut(j).iter_mut();
                        for (derivative, (a, b)) in derivatives.zip(steepness.iter().zip(*input)) {
                            *derivative = a * b;
                        }
                    }
                }
            },
        );
    }

    /// Adds `J'e` and then `e'e` to `sums`, without forming the derivatives by the hidden weights.
    pub fn add_slopes(&self, network: &Network, sums: &mut [f64]) {
        let (residuals, pull) = (self.residuals(), &mut [0.0; BLOCK][..self.len]);
        vectorised(
            #[inline(always)]
            || {
                for j in network.output() {
                    sums[j] += strip_dot(self.column(j), residuals);
                }
                for unit in 0..network.units {
                    self.steepness(network, unit, residuals, pull);
                    for (j, input) in network.unit(unit).zip(&self.data) {
                        sums[j] += strip_dot(pull, input);
                    }
                }
            },
        );
        sums[network.weights.len()] += dot(residuals, residuals);
    }

    /// One unit's `a_j σ (1 - σ)`, times `factors`.
    #[inline(always)]
    fn steepness(&self, network: &Network, unit: usize, factors: &[f64], out: &mut [f64]) {
        let (weight, values) = (network.weights[unit + 1], self.column(unit + 1));
        for (out, (value, factor)) in out.iter_mut().zip(values.iter().zip(factors)) {
            *out = weight * value * (1.0 - value) * factor;
        }
    }
}

/// The value on each row of a unit with these `weights`; zero in the padding.
fn activate(weights: &[f64], data: &[&[f64]], values: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (strip, values) in values.as_chunks_mut::<STRIP>().0.iter_mut().enumerate() {
                let mut sums = [Lanes::splat(weights[0]); STRIP / LANES];
                for (&weight, input) in weights[1..].iter().zip(&data[1..]) {
                    let input = input.as_chunks::<STRIP>().0[strip].as_chunks().0;
                    for (sum, &input) in sums.iter_mut().zip(input) {
                        *sum += Lanes::new(input) * weight;
                    }
                }
                *values = bytemuck::cast(sums);
            }
            for (value, one) in values.iter_mut().zip(data[0]) {
                // A sigmoid is flat long before this, and products stay clear of slow subnormals.
                *value = one / (1.0 + exp(-*value, 100.0));
            }
        },
    );
}

/// `dot()` for whole strips. On so few rows, its dispatch and last sum would cost the most.
#[inline(always)]
fn strip_dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [Lanes::default(); STRIP / LANES];
    for (a, b) in a.as_chunks::<STRIP>().0.iter().zip(b.as_chunks::<STRIP>().0) {
        for (sum, (&a, &b)) in sums.iter_mut().zip(a.as_chunks().0.iter().zip(b.as_chunks().0)) {
            *sum += Lanes::new(a) * Lanes::new(b);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_match_the_standard_exponential() {
        let x: Vec<f64> =
            (-3999..3999).map(|i| f64::from(i) / 97.0).chain([-1e300, 1e300]).collect();
        let mut values = vec![0.0; x.len()];
        activate(&[0.5, 2.0], &[&vec![1.0; x.len()], &x], &mut values);
        for (x, value) in x.iter().zip(values) {
            assert!((value - 1.0 / (1.0 + (-0.5 - 2.0 * x).exp())).abs() < 1e-14, "at {x}");
        }
    }
}
