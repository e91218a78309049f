//! Standardised rows, and the passes over them that fitting needs. A pass holds one block of
//! rows at a time, so its memory does not grow with their number.

use std::ops::Range;

use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::Network;
use crate::Result;
use crate::linalg::thin::add_cross_products;
use crate::linalg::{add_scaled, dot, vectorised};
use crate::runtime::{Monitor, memory};

/// Rows are padded to a multiple of this, so that vector loops have no remainder.
const PADDING: usize = 32;
const BLOCK: usize = 256;
/// The most rows that one thread sums.
const SPAN: usize = 16 * BLOCK;

#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    pub centre: f64,
    pub scale: f64,
}

impl Scaling {
    pub const NONE: Self = Self { centre: 0.0, scale: 1.0 };

    /// The mean and standard deviation; a constant is only centred.
    pub fn standard(values: ColRef<'_, f64>) -> Self {
        let (first, n) = (values[0], values.nrows() as f64);
        // In units of the widest gap, squares neither overflow nor vanish.
        let reach = values.iter().fold(0.0, |reach: f64, value| reach.max((value - first).abs()));
        if reach == 0.0 {
            return Self { centre: first, scale: 1.0 };
        }
        let reduced = || values.iter().map(|value| (value - first) / reach);
        let mean = reduced().sum::<f64>() / n;
        let variance = reduced().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0);
        Self { centre: first + reach * mean, scale: reach * variance.sqrt() }
    }

    fn apply(self, values: ColRef<'_, f64>, scaled: &mut [f64]) {
        for (scaled, value) in scaled.iter_mut().zip(values.iter()) {
            *scaled = (value - self.centre) / self.scale;
        }
    }
}

/// The Gauss-Newton model of the residual sum of squares, from the Jacobian J and residuals e.
#[derive(Clone)]
pub struct Quadratic(Mat<f64>);

impl Quadratic {
    /// `J'J`, in the lower triangle.
    pub fn curvature(&self) -> MatRef<'_, f64> {
        self.0.submatrix(0, 0, self.size(), self.size())
    }

    /// An element of `J'e`.
    pub fn slope(&self, weight: usize) -> f64 {
        self.0[(self.size(), weight)]
    }

    pub fn rss(&self) -> f64 {
        self.0[(self.size(), self.size())]
    }

    fn size(&self) -> usize {
        self.0.nrows() - 1
    }
}

pub struct Sample<'a> {
    pub rows: usize,
    /// Ones, the inputs, and the response. All are zero in the padding.
    columns: Mat<f64>,
    pub monitor: &'a Monitor,
}

impl<'a> Sample<'a> {
    /// Inputs alone, with a response of zero.
    pub fn new(x: MatRef<'_, f64>, scalings: &[Scaling], monitor: &'a Monitor) -> Result<Self> {
        let rows = x.nrows();
        let mut columns = memory::zeros(rows.next_multiple_of(PADDING), x.ncols() + 2)?;
        columns.col_as_slice_mut(0)[..rows].fill(1.0);
        for (k, scaling) in scalings.iter().enumerate() {
            scaling.apply(x.col(k), columns.col_as_slice_mut(k + 1));
        }
        Ok(Self { rows, columns, monitor })
    }

    pub fn with_response(mut self, y: &[f64], scaling: Scaling) -> Self {
        scaling.apply(ColRef::from_slice(y), self.columns.col_as_slice_mut(self.inputs() + 1));
        self
    }

    pub fn inputs(&self) -> usize {
        self.columns.ncols() - 2
    }

    pub fn input(&self, k: usize) -> &[f64] {
        &self.columns.col_as_slice(k + 1)[..self.rows]
    }

    pub fn residuals(&self, network: &Network) -> Result<Vec<f64>> {
        let mut residuals = memory::filled(self.columns.nrows(), 0.0)?;
        residuals.par_chunks_mut(SPAN).enumerate().try_for_each(|(span, residuals)| {
            let rows = span * SPAN..span * SPAN + residuals.len();
            let mut blocks = residuals.chunks_mut(BLOCK);
            self.each_block(network, rows, 0, |block| {
                blocks.next().expect("a chunk per block").copy_from_slice(block.residuals());
            })
        })?;
        residuals.truncate(self.rows);
        Ok(residuals)
    }

    pub fn rss(&self, network: &Network) -> Result<f64> {
        let sums = self.sum(network, (1, 1), 0, |sums, block| {
            sums[(0, 0)] += dot(block.residuals(), block.residuals());
        })?;
        Ok(sums[(0, 0)])
    }

    /// `J'e` followed by `e'e`, in O(n m) for m weights.
    pub fn slopes(&self, network: &Network) -> Result<Mat<f64>> {
        let size = network.weights.len();
        self.sum(network, (size + 1, 1), size, |sums, block| {
            for (j, sum) in sums.col_as_slice_mut(0).iter_mut().enumerate() {
                *sum += dot(block.column(j), block.residuals());
            }
        })
    }

    /// In O(n m²).
    pub fn quadratic(&self, network: &Network) -> Result<Quadratic> {
        self.quadratic_in(network, network.weights.len())
    }

    /// The exact quadratic in the output weights alone.
    pub fn output_quadratic(&self, network: &Network) -> Result<Quadratic> {
        self.quadratic_in(network, network.output().len())
    }

    fn quadratic_in(&self, network: &Network, size: usize) -> Result<Quadratic> {
        let add = |sums: &mut Mat<f64>, block: &Block| {
            add_cross_products(sums, block.values.subrows(0, block.len));
        };
        self.sum(network, (size + 1, size + 1), size, add).map(Quadratic)
    }

    fn sum(
        &self,
        network: &Network,
        shape: (usize, usize),
        derivatives: usize,
        add: impl Fn(&mut Mat<f64>, &Block) + Sync,
    ) -> Result<Mat<f64>> {
        sum_by_halves(0..self.columns.nrows(), &|rows| {
            let mut sums = memory::zeros(shape.0, shape.1)?;
            self.each_block(network, rows, derivatives, |block| add(&mut sums, block))?;
            Ok(sums)
        })
    }

    /// Visits blocks that hold the derivatives by at least the first `derivatives` weights.
    fn each_block(
        &self,
        network: &Network,
        rows: Range<usize>,
        derivatives: usize,
        mut visit: impl FnMut(&Block),
    ) -> Result<()> {
        let width = derivatives.max(network.output().len()) + 1;
        // The spare rows keep columns from competing for the same cache sets.
        let mut block = Block { values: Mat::zeros(rows.len().min(BLOCK) + 8, width), len: 0 };
        let mut columns = Vec::with_capacity(self.columns.ncols());
        for start in rows.clone().step_by(BLOCK) {
            self.monitor.check()?;
            let within = start..rows.end.min(start + BLOCK);
            columns.clear();
            columns.extend(
                (0..self.columns.ncols()).map(|k| &self.columns.col_as_slice(k)[within.clone()]),
            );
            block.evaluate(network, &columns);
            if derivatives > network.output().len() {
                block.differentiate(network, &columns);
            }
            visit(&block);
        }
        Ok(())
    }
}

/// The halves depend on the rows alone, so rounding does not depend on the threads.
fn sum_by_halves(
    rows: Range<usize>,
    sum: &(impl Fn(Range<usize>) -> Result<Mat<f64>> + Sync),
) -> Result<Mat<f64>> {
    if rows.len() <= SPAN {
        return sum(rows);
    }
    let middle = rows.start + (rows.len() / 2).next_multiple_of(BLOCK);
    let (first, second) = rayon::join(
        || sum_by_halves(rows.start..middle, sum),
        || sum_by_halves(middle..rows.end, sum),
    );
    let mut sums = first?;
    sums += second?;
    Ok(sums)
}

/// Some rows of the Jacobian, with their residuals in the last column.
struct Block {
    values: Mat<f64>,
    len: usize,
}

impl Block {
    fn column(&self, j: usize) -> &[f64] {
        &self.values.col_as_slice(j)[..self.len]
    }

    fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values.col_as_slice_mut(j)[..self.len]
    }

    fn residuals(&self) -> &[f64] {
        self.column(self.values.ncols() - 1)
    }

    /// Fills in the residuals, and the derivatives by the output weights.
    fn evaluate(&mut self, network: &Network, columns: &[&[f64]]) {
        self.len = columns[0].len();
        self.column_mut(0).copy_from_slice(columns[0]);
        for unit in 0..network.units {
            network.activate(unit, columns, self.column_mut(unit + 1));
        }
        let residuals = &mut [0.0; BLOCK][..self.len];
        residuals.copy_from_slice(columns[network.inputs + 1]);
        for j in network.output() {
            add_scaled(residuals, -network.weights[j], self.column(j));
        }
        self.column_mut(self.values.ncols() - 1).copy_from_slice(residuals);
    }

    /// Fills in the derivatives by the hidden weights, `a_j σ (1 - σ) x`.
    fn differentiate(&mut self, network: &Network, columns: &[&[f64]]) {
        let steepness = &mut [0.0; BLOCK][..self.len];
        vectorised(
            #[inline(always)]
            || {
                for unit in 0..network.units {
                    let weight = network.weights[unit + 1];
                    for (steepness, value) in steepness.iter_mut().zip(self.column(unit + 1)) {
                        *steepness = weight * value * (1.0 - value);
                    }
                    for (j, input) in network.unit(unit).zip(columns) {
                        let factors = steepness.iter().zip(*input);
                        for (derivative, (a, b)) in self.column_mut(j).iter_mut().zip(factors) {
                            *derivative = a * b;
                        }
                    }
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_differences_across_blocks_and_spans() {
        let (rows, monitor) = (SPAN + BLOCK + 5, Monitor::default());
        let x = Mat::from_fn(rows, 2, |i, k| ((i * (k + 2)) as f64).sin());
        let y: Vec<f64> = (0..rows).map(|i| (i as f64).cos()).collect();
        let sample = Sample::new(x.as_ref(), &[Scaling::NONE; 2], &monitor).unwrap();
        let sample = sample.with_response(&y, Scaling::NONE);
        let weights = (0..13).map(|j| f64::from(j * j + 1).sin()).collect();
        let network = Network { inputs: 2, units: 3, weights };

        let residuals = sample.residuals(&network).unwrap();
        let mut jacobian = vec![];
        for j in 0..13 {
            let mut moved = network.clone();
            moved.weights[j] += 1e-7;
            let mut difference = residuals.clone();
            add_scaled(&mut difference, -1.0, &sample.residuals(&moved).unwrap());
            jacobian.push(difference.iter().map(|change| change / 1e-7).collect::<Vec<_>>());
        }

        let quadratic = sample.quadratic(&network).unwrap();
        let slopes = sample.slopes(&network).unwrap();
        assert!((quadratic.rss() - dot(&residuals, &residuals)).abs() < 1e-8);
        for (i, column) in jacobian.iter().enumerate() {
            assert!((quadratic.slope(i) - dot(column, &residuals)).abs() < 1e-3);
            assert!((quadratic.slope(i) - slopes[(i, 0)]).abs() < 1e-8);
            for (j, other) in jacobian[..=i].iter().enumerate() {
                assert!((quadratic.curvature()[(i, j)] - dot(column, other)).abs() < 1e-3);
            }
        }
    }
}
