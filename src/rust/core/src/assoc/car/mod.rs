//! The conditional autoregressive (CAR) score test (Shen 2019, chapter 2).
//!
//! With `S` the similarity less its diagonal, `d` its row sums and `M = (diag d - γS)⁻¹`, the
//! statistic is the form `r'Mr`. Each step costs O(non-zero genotypes + n).

mod discrete;
mod normal;

use std::f64::consts::TAU;

use super::similarity::Similarity;
use super::{Gamma, Outcome, TestResult, Untested};
use crate::geno::block::{Column, Weighted};
use crate::linalg::dot;
use crate::null::Null;
use crate::runtime::Monitor;

/// Neighbours' scores are so correlated that a finer grid would find nothing more.
const SUPREMUM_GRID: [f64; 7] = [-0.9, -0.6, -0.3, 0.0, 0.3, 0.6, 0.9];

/// The test of one set and trait, at any γ.
trait AtGamma {
    fn test(&self, gamma: f64) -> Outcome;
    /// A unit vector, whose product with that of another γ is the correlation of their scores.
    fn direction(&self, gamma: f64) -> crate::Result<Vec<f64>>;
}

pub fn test(set: &Weighted, null: Null, gamma: Gamma, monitor: &Monitor) -> Outcome {
    let similarity = Similarity::new(set);
    if similarity.is_disconnected() {
        return Err(Untested::Disconnected);
    }
    let car: &dyn AtGamma = match null.squares() {
        Some(squares) => &discrete::Discrete::new(&similarity, [null, squares], monitor),
        None => &normal::Normal::new(&similarity, null, monitor),
    };
    let at = |gamma| car.test(gamma).map(|result| TestResult { gamma, ..result });
    match gamma {
        Gamma::Correlation => at(mean_correlation(set)),
        Gamma::Fixed(gamma) => at(gamma),
        Gamma::Supremum => supremum(car, at),
    }
}

/// The mean of the correlation matrix is the variance of the mean standardised variant.
fn mean_correlation(set: &Weighted) -> f64 {
    let n = set.n_samples as f64;
    let variants: usize = set.columns.iter().map(|column| column.copies).sum();
    let standardise = |_, column: &Column| {
        let mean = set.power_sum(column, 1) / n;
        let zeros = n - set.carriers(column).len() as f64;
        let squares =
            set.runs(column).map(|(value, rows)| (value - mean).powi(2) * rows.len() as f64);
        column.copies as f64 / variants as f64 / (squares.sum::<f64>() + zeros * mean * mean).sqrt()
    };
    let mut average = set.combine(standardise);
    let mean = average.iter().sum::<f64>() / n;
    average.iter_mut().for_each(|x| *x -= mean);
    dot(&average, &average).min(1.0)
}

/// Each score is standardised to its normal score `z` under its own exact null. The largest
/// exceeds `z` with a chance of at most `Φ(-z) + L exp(-z²/2) / 2π` (Davies 1987), where `L`
/// is the angle through which the form turns as γ varies. On so short an arc that is tight.
fn supremum(car: &dyn AtGamma, at: impl Fn(f64) -> Outcome) -> Outcome {
    let (mut results, mut angle) = (Vec::new(), 0.0);
    let mut previous: Option<Vec<f64>> = None;
    for gamma in SUPREMUM_GRID {
        match at(gamma) {
            Err(Untested::Explained) => continue,
            outcome => results.push(outcome?),
        }
        let direction = car.direction(gamma)?;
        angle +=
            previous.map_or(0.0, |previous| dot(&previous, &direction).clamp(-1.0, 1.0).acos());
        previous = Some(direction);
    }
    let best = results.iter().min_by(|a, b| a.tail.ln_p.total_cmp(&b.tail.ln_p));
    let best = *best.ok_or(Untested::Explained)?;
    let z = best.tail.normal_score();
    let upcrossings = angle / TAU * (-z * z / 2.0 - best.tail.ln_p).exp();
    let factor = (1.0 + upcrossings).min(SUPREMUM_GRID.len() as f64);
    Ok(TestResult { tail: best.tail.times(factor), ..best })
}
