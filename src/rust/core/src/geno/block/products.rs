//! Products with a block, in time proportional to its non-zero counts.

use std::ops::Range;

use super::{Column, Weighted};
use crate::geno::ternary::{WORD, add_sums};
use crate::linalg::lanes::Value;
use crate::linalg::vectorised;

/// Building the tables costs about as much as visiting every sample this many times.
const TABLES_FROM: usize = 16;

impl Weighted<'_> {
    /// `g'x` for one column `g`, over a tile that `x` spans.
    #[inline(always)]
    pub fn dot<V: Value>(&self, column: &Column, tile: &Range<usize>, x: &[V]) -> V {
        let mut total = V::default();
        for (value, rows) in self.runs_in(column, tile) {
            total += sum_at(x, rows, tile.start) * value;
        }
        total
    }

    /// `g'x` for every column `g`.
    pub fn dots<V: Value>(&self, x: &[V]) -> Vec<V> {
        let (mut dots, mut columns) =
            (vec![V::default(); self.columns.len()], self.columns.clone());
        let width = self.common.len() / self.n_samples.div_ceil(WORD).max(1);
        let common = columns.partition_point(|column| column.index < width);
        let carriers: usize = columns[..common].iter().map(|column| column.rows.len()).sum();
        if carriers > TABLES_FROM * self.n_samples {
            let mut sums = vec![V::default(); columns[common - 1].index + 1];
            add_sums(|k| &self.common[k * width..], x, &mut sums);
            // That leaves their gaps, which are the last run.
            for (column, dot) in columns[..common].iter_mut().zip(&mut dots) {
                *dot = sums[column.index];
                column.rows.start = column.rows.end - column.gaps;
                column.runs.start = column.runs.end - column.gaps.min(1);
            }
        }
        vectorised(
            #[inline(always)]
            || {
                for tile in self.tiles::<V>() {
                    for (column, dot) in columns.iter().zip(&mut dots) {
                        *dot += self.dot(column, &tile, &x[tile.clone()]);
                    }
                }
            },
        );
        dots
    }

    /// `out +=` the sum of the columns, each times its coefficient.
    pub fn add_columns<V: Value>(&self, coefficients: &[V], out: &mut [V]) {
        vectorised(
            #[inline(always)]
            || {
                for tile in self.tiles::<V>() {
                    for (column, &coefficient) in self.columns.iter().zip(coefficients) {
                        for (value, rows) in self.runs_in(column, &tile) {
                            add_at(out, rows, coefficient * value);
                        }
                    }
                }
            },
        );
    }

    /// The sum of the columns, each times its `coefficient`.
    pub fn combine(&self, coefficient: impl Fn(usize, &Column) -> f64) -> Vec<f64> {
        let coefficients: Vec<f64> =
            self.columns.iter().enumerate().map(|(at, column)| coefficient(at, column)).collect();
        let mut sum = vec![0.0; self.n_samples];
        self.add_columns(&coefficients, &mut sum);
        sum
    }

    /// `out += K x`, with `K_ij = Σ ω g_i g_j`.
    pub fn add_linear_kernel<V: Value>(&self, x: &[V], out: &mut [V]) {
        let mut dots = self.dots(x);
        dots.iter_mut().zip(&self.columns).for_each(|(dot, column)| *dot = *dot * column.omega);
        self.add_columns(&dots, out);
    }

    /// `out += scale K x`, with `K_ij = Σ ω min(g_i, g_j)`.
    pub fn add_minimum_kernel<V: Value>(&self, scale: f64, x: &[V], out: &mut [V]) {
        self.add_minima(
            scale,
            #[inline(always)]
            |rows| sum_at(x, rows, 0),
            out,
        );
    }

    /// The same for `x = 1`.
    pub fn add_minimum_row_sums(&self, scale: f64, out: &mut [f64]) {
        self.add_minima(scale, |rows| rows.len() as f64, out);
    }

    /// `sum_of` adds up `x` over some rows.
    fn add_minima<V: Value>(&self, scale: f64, sum_of: impl Fn(&[u32]) -> V, out: &mut [V]) {
        // There is a sum for each run, which for uncut dosages is too many to hold for all columns.
        let at_once =
            if self.has_dosages() && self.cuts.is_empty() { 1 } else { self.columns.len().max(1) };
        let mut sums = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for columns in self.columns.chunks(at_once) {
                    sums.clear();
                    sums.resize(columns.iter().map(|column| column.runs.len()).sum(), V::default());
                    for tile in self.tiles::<V>() {
                        let mut sums = sums.iter_mut();
                        for column in columns {
                            for ((_, rows), sum) in self.runs_in(column, &tile).zip(&mut sums) {
                                *sum += sum_of(rows);
                            }
                        }
                    }
                    self.sums_to_minima(columns, scale, &mut sums);
                    for tile in self.tiles::<V>() {
                        let mut sums = sums.iter();
                        for column in columns {
                            for ((_, rows), &sum) in self.runs_in(column, &tile).zip(&mut sums) {
                                add_at(out, rows, sum);
                            }
                        }
                    }
                }
            },
        );
    }

    /// Each run's sum of `x` becomes `scale ω Σ min(its value, g_j) x_j`.
    #[inline(always)]
    fn sums_to_minima<V: Value>(&self, columns: &[Column], scale: f64, mut sums: &mut [V]) {
        for column in columns {
            let runs = &self.runs[column.runs.clone()];
            let (own, rest) = sums.split_at_mut(runs.len());
            let (mut at_least, mut smaller) = (V::default(), V::default());
            for (run, &sum) in runs.iter().zip(&*own) {
                smaller += sum * run.value;
            }
            for (run, sum) in runs.iter().zip(own) {
                at_least += *sum;
                smaller = smaller - *sum * run.value;
                *sum = (at_least * run.value + smaller) * (scale * column.omega);
            }
            sums = rest;
        }
    }
}

/// The sum of `x` over some rows, of which it starts at `first`.
#[inline(always)]
pub fn sum_at<V: Value>(x: &[V], rows: &[u32], first: usize) -> V {
    // Separate sums hide the latency of addition.
    let (fours, rest) = rows.as_chunks::<4>();
    let (mut left, mut right) = (V::default(), V::default());
    for &[a, b, c, d] in fours {
        left += x[a as usize - first] + x[b as usize - first];
        right += x[c as usize - first] + x[d as usize - first];
    }
    for &row in rest {
        left += x[row as usize - first];
    }
    left + right
}

#[inline(always)]
fn add_at<V: Value>(out: &mut [V], rows: &[u32], value: V) {
    for &row in rows {
        out[row as usize] += value;
    }
}
