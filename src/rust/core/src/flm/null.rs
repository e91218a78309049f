//! The exact null distribution of the likelihood ratio.
//!
//! Under the null, the squared coordinates `v` of the residual are independent chi-squares: one
//! for each eigenvalue, one for the rest, and one for the fixed effects under test. The statistic
//! is `m log(Σv / min_λ f_λ'v)`, where `f_λ = det(λ)^(1/m) · (1 / (1 + λμ), 1, 0)`. So a block of
//! draws costs one matrix product, and no logarithm for each ratio.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rand::RngExt;
use rand_distr::ChiSquared;
use rayon::prelude::*;

use super::spectrum::Spectrum;
use super::squares::squared_normals;
use crate::Result;
use crate::linalg::{add_scaled, vectorised};
use crate::runtime::random::{self, Stream};
use crate::runtime::{Monitor, memory};

/// The draws that share a random stream and a matrix product.
pub const BLOCK: usize = 200;

pub struct NullDistribution {
    /// `f_λ` in columns, the first for `λ = 0`.
    pub forms: Mat<f64>,
    /// The degrees of freedom of each coordinate.
    pub df: Vec<f64>,
    pub m: f64,
}

impl NullDistribution {
    pub fn new(spectrum: &Spectrum, grid: &[f64], tested_fixed: usize) -> Self {
        let k = spectrum.mu.len();

        let mut forms = Mat::zeros(k + 2, grid.len());
        for (g, &ratio) in grid.iter().enumerate() {
            let factor = (spectrum.log_determinant(ratio) / spectrum.m).exp();
            for (form, mu) in forms.col_as_slice_mut(g).iter_mut().zip(&spectrum.mu) {
                *form = factor / (1.0 + ratio * mu);
            }
            forms[(k, g)] = factor;
        }
        let mut df = vec![1.0; k];
        df.extend([spectrum.rest_df as f64, tested_fixed as f64]);
        Self { forms, df, m: spectrum.m }
    }

    pub fn draws(&self, count: usize, seed: u64, monitor: &Monitor) -> Result<Vec<f64>> {
        let mut draws = memory::filled(count, 0.0)?;
        let negated = -self.forms.subcols(1, self.forms.ncols() - 1);
        monitor.plan(count);
        draws.par_chunks_mut(BLOCK).enumerate().try_for_each_init(
            || Draws::new(&self.df, negated.as_ref()),
            |block, (unit, draws)| {
                block.draw(&mut random::stream(seed, unit as u64));
                let largest = block.evaluate();
                let tested = self.df.len() - 1;
                let sums = block.sums(0..tested);
                for (i, draw) in draws.iter_mut().enumerate() {
                    let total = sums[i] + block.squares[(i, tested)];
                    *draw = self.m * (total / sums[i].min(-largest[i])).ln();
                }
                monitor.advance(draws.len())
            },
        )?;
        Ok(draws)
    }
}

/// The workspace for `BLOCK` draws.
pub struct Draws<'a> {
    df: &'a [f64],
    forms: MatRef<'a, f64>,
    /// `v`, with a row for each draw.
    pub squares: Mat<f64>,
    /// Each form's value at each draw.
    pub values: Mat<f64>,
}

impl<'a> Draws<'a> {
    pub fn new(df: &'a [f64], forms: MatRef<'a, f64>) -> Self {
        let (squares, values) = (Mat::zeros(BLOCK, df.len()), Mat::zeros(BLOCK, forms.ncols()));
        Self { df, forms, squares, values }
    }

    pub fn draw(&mut self, stream: &mut Stream) {
        for (k, &df) in self.df.iter().enumerate() {
            let column = self.squares.col_as_slice_mut(k);
            if df == 1.0 {
                squared_normals(column, stream);
            } else if let Ok(law) = ChiSquared::new(df) {
                column.fill_with(|| stream.sample(law));
            }
        }
    }

    /// Fills `values`, and gives each draw's largest.
    pub fn evaluate(&mut self) -> [f64; BLOCK] {
        matmul(&mut self.values, Accum::Replace, &self.squares, self.forms, 1.0, Par::Seq);
        vectorised(
            #[inline(always)]
            || {
                let mut largest = [f64::NEG_INFINITY; BLOCK];
                for g in 0..self.values.ncols() {
                    for (top, &value) in
                        largest.iter_mut().zip(&self.values.col_as_slice(g)[..BLOCK])
                    {
                        *top = if value > *top { value } else { *top };
                    }
                }
                largest
            },
        )
    }

    fn sums(&self, coordinates: Range<usize>) -> [f64; BLOCK] {
        let mut sums = [0.0; BLOCK];
        for k in coordinates {
            add_scaled(&mut sums, 1.0, self.squares.col_as_slice(k));
        }
        sums
    }
}
