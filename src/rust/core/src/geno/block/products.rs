//! Products with a block, in time proportional to its non-zero counts.

use super::{Block, Column};
use crate::linalg::lanes::Value;
use crate::linalg::vectorised;

impl Block {
    /// `g'x` for one column `g`.
    #[inline(always)]
    pub fn dot<V: Value>(&self, column: &Column, x: &[V]) -> V {
        let mut total = V::default();
        for (value, rows) in self.runs(column) {
            total += sum_at(x, rows) * value;
        }
        total
    }

    /// `out += g scale` for one column `g`.
    #[inline(always)]
    pub fn add_column<V: Value>(&self, column: &Column, scale: V, out: &mut [V]) {
        for (value, rows) in self.runs(column) {
            add_at(out, rows, scale * value);
        }
    }

    /// The sum of the columns, each times its `coefficient`.
    pub fn combine(&self, coefficient: impl Fn(usize, &Column) -> f64) -> Vec<f64> {
        let mut sum = vec![0.0; self.n_samples];
        for (at, column) in self.columns.iter().enumerate() {
            self.add_column(column, coefficient(at, column), &mut sum);
        }
        sum
    }

    /// `out += K x`, with `K_ij = Σ ω g_i g_j`.
    pub fn add_linear_kernel<V: Value>(&self, x: &[V], out: &mut [V]) {
        vectorised(
            #[inline(always)]
            || {
                for column in &self.columns {
                    self.add_column(column, self.dot(column, x) * column.omega, out);
                }
            },
        );
    }

    /// `out += scale K x`, with `K_ij = Σ ω min(g_i, g_j)`.
    pub fn add_minimum_kernel<V: Value>(&self, scale: f64, x: &[V], out: &mut [V]) {
        let mut sums = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for column in &self.columns {
                    sums.clear();
                    let (mut at_least, mut smaller) = (V::default(), V::default());
                    for (value, rows) in self.runs(column) {
                        let sum = sum_at(x, rows);
                        smaller += sum * value;
                        sums.push(sum);
                    }
                    for ((value, rows), &sum) in self.runs(column).zip(&sums) {
                        at_least += sum;
                        smaller = smaller - sum * value;
                        add_at(out, rows, (at_least * value + smaller) * (scale * column.omega));
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn sum_at<V: Value>(x: &[V], rows: &[u32]) -> V {
    // Separate sums hide the latency of addition.
    let (fours, rest) = rows.as_chunks::<4>();
    let (mut left, mut right) = (V::default(), V::default());
    for &[a, b, c, d] in fours {
        left += x[a as usize] + x[b as usize];
        right += x[c as usize] + x[d as usize];
    }
    for &row in rest {
        left += x[row as usize];
    }
    left + right
}

#[inline(always)]
fn add_at<V: Value>(out: &mut [V], rows: &[u32], value: V) {
    for &row in rows {
        out[row as usize] += value;
    }
}
