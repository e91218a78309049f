//! Effects in a numeric trait's own units, by least squares.
//!
//! A robust standard error is the larger of `lm()`'s and the jackknife's, so that one outlying
//! carrier cannot make an effect look certain.

use super::whitener::Whitener;
use crate::geno::block::{Column, Weighted};
use crate::linalg::dot;

/// The null model's residual sum of squares, and the degrees of freedom left beside a slope.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Residual {
    pub squares: f64,
    pub df: f64,
}

impl Residual {
    pub fn variance(self) -> f64 {
        self.squares / (self.df + 1.0)
    }

    /// As `lm()` has it.
    pub fn slope_variance(self, slope: f64, information: f64) -> f64 {
        (self.squares - slope * slope * information).max(0.0) / self.df / information
    }
}

pub struct Regression {
    /// The trait's own, whitened.
    residuals: Vec<f64>,
    /// `W'` times those, whose product with raw counts is their score.
    weighted: Vec<f64>,
    pub residual: Residual,
    weighted_squares: f64,
    robust: bool,
}

impl Regression {
    pub fn new(residuals: Vec<f64>, whitener: &Whitener, df: usize, robust: bool) -> Self {
        let mut weighted = residuals.clone();
        whitener.apply_transposed(&mut weighted);
        let (squares, weighted_squares) = (dot(&residuals, &residuals), dot(&weighted, &weighted));
        let residual = Residual { squares, df: df as f64 };
        Self { residuals, weighted, residual, weighted_squares, robust }
    }

    /// Each column's score in the trait's own units.
    pub fn scores(&self, set: &Weighted) -> Vec<f64> {
        set.dots(&self.weighted)
    }

    /// The slope on an adjusted variable, and its standard error.
    pub fn slope(&self, x: &[f64]) -> (f64, f64) {
        let information = dot(x, x);
        let slope = dot(x, &self.residuals) / information;
        let term =
            |(&x, y): (&f64, &f64)| influence(x, information).powi(2) * (y - slope * x).powi(2);
        (slope, self.error(slope, information, x.iter().zip(&self.residuals).map(term).sum()))
    }

    /// The same for raw counts that have this `information` once adjusted. The jackknife sees
    /// them only centred, which needs no pass over the other samples.
    pub fn slope_of_counts(
        &self,
        (set, column): (&Weighted, &Column),
        information: f64,
    ) -> (f64, f64) {
        let n = set.n_samples as f64;
        let sums = |(value, rows): (f64, &[u32])| {
            let pair =
                |&row: &u32| (self.weighted[row as usize], self.weighted[row as usize].powi(2));
            let add = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
            // Sums of eight at a time do not wait for each other.
            let (eights, rest) = rows.as_chunks::<8>();
            let of_eight = eights.iter().filter_map(|eight| eight.iter().map(pair).reduce(add));
            let (sum, squares) = of_eight.chain(rest.iter().map(pair)).fold((0.0, 0.0), add);
            [value, rows.len() as f64, sum, squares]
        };
        let mut groups: Vec<[f64; 4]> = set.runs(column).map(sums).collect();
        let total = |of: fn(&[f64; 4]) -> f64| groups.iter().map(of).sum::<f64>();
        let (slope, mean) = (total(|g| g[0] * g[2]) / information, total(|g| g[0] * g[1]) / n);
        groups.push([
            0.0,
            n - total(|g| g[1]),
            -total(|g| g[2]),
            self.weighted_squares - total(|g| g[3]),
        ]);
        let spread: f64 = groups.iter().map(|g| g[1] * (g[0] - mean).powi(2)).sum();
        // In the units of the weighted residuals, the slope is this.
        let fitted = slope * information / spread;
        let term = |&[value, count, sum, squares]: &[f64; 4]| {
            let x = value - mean;
            influence(x, spread).powi(2)
                * (squares - 2.0 * fitted * x * sum + count * (fitted * x).powi(2))
        };
        let jackknife = groups.iter().map(term).sum::<f64>() * spread / information
            * self.residual.squares
            / self.weighted_squares;
        (slope, self.error(slope, information, jackknife))
    }

    fn error(&self, slope: f64, information: f64, jackknife: f64) -> f64 {
        let plain = self.residual.slope_variance(slope, information);
        if self.robust { plain.max(jackknife) } else { plain }.sqrt()
    }
}

/// How far leaving a person out moves the slope, for each unit of their residual. A lone
/// carrier's leverage is nearly one, and rounding must not take it past that.
fn influence(x: f64, information: f64) -> f64 {
    x / (information - x * x).max(1e-12 * information)
}
