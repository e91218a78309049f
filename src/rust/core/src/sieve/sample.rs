//! Standardised rows, and the passes over them that fitting needs. A pass holds one block of
//! rows at a time, so its memory does not grow with their number.

use std::ops::Range;

use faer::{ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::block::{Activations, BLOCK, STRIP};
use super::quadratic::Quadratic;
use super::{Network, Scaling};
use crate::Result;
use crate::linalg::dot;
use crate::linalg::thin::add_cross_products;
use crate::linalg::tiled::pieces;
use crate::runtime::{Monitor, memory};

/// The most rows that one thread sums.
const SPAN: usize = 16 * BLOCK;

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
        let mut columns = memory::zeros(rows.next_multiple_of(STRIP), x.ncols() + 2)?;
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

    /// The same rows, to about six decimal places.
    pub fn rounded(&self) -> Result<Self> {
        const CELLS: f64 = (1 << 20) as f64;
        let mut columns = memory::zeros(self.columns.nrows(), self.columns.ncols())?;
        for k in 0..columns.ncols() {
            self.monitor.check()?;
            let pairs = columns.col_as_slice_mut(k).iter_mut().zip(self.columns.col_as_slice(k));
            pairs.for_each(|(rounded, value)| *rounded = (value * CELLS).round() / CELLS);
        }
        Ok(Self { columns, ..*self })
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
        self.sum(network, (size + 1, 1), 0, |sums, block| {
            block.add_slopes(network, sums.col_as_slice_mut(0));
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
        let add = |sums: &mut Mat<f64>, block: &Activations| {
            add_cross_products(sums, block.values());
        };
        self.sum(network, (size + 1, size + 1), size, add).map(Quadratic)
    }

    fn sum(
        &self,
        network: &Network,
        shape: (usize, usize),
        derivatives: usize,
        add: impl Fn(&mut Mat<f64>, &Activations) + Sync,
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
        mut visit: impl FnMut(&Activations),
    ) -> Result<()> {
        let mut block = Activations::new(rows.len(), derivatives.max(network.output().len()));
        for within in pieces(rows, BLOCK) {
            self.monitor.check()?;
            let column = |k| &self.columns.col_as_slice(k)[within.clone()];
            block.evaluate(network, (0..self.columns.ncols()).map(column));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::add_scaled;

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
