//! The Cauchy combination of dependent p-values (Liu and Xie 2020).

use std::f64::consts::PI;

use super::{Finding, Outcome, Untested};
use crate::quadform::Tail;

/// A p-value of 1 has a score of minus infinity, which would cancel any evidence.
const LARGEST_P: f64 = 0.9999;

/// Combines the tests that apply to the set, with equal weights.
pub fn combine(outcomes: impl Iterator<Item = Outcome>) -> Outcome {
    let (mut tails, mut reason) = (Vec::new(), Untested::Empty);
    for outcome in outcomes {
        match outcome {
            Ok(finding) => tails.push(finding.tail),
            Err(untested @ (Untested::Failed(_) | Untested::TooLarge)) => return Err(untested),
            Err(untested) => reason = untested,
        }
    }
    let least = tails.iter().copied().reduce(Tail::min).ok_or(reason)?;
    let count = tails.len() as f64;
    let score = |tail: &Tail| (PI * tail.p().min(LARGEST_P)).tan().recip();
    let statistic = tails.iter().map(score).sum::<f64>() / count;
    if least.p() > 1e-100 {
        return Ok(Finding::new(statistic, Tail::new(1.0_f64.atan2(statistic) / PI)));
    }
    // This far out it is the harmonic mean, which logarithms can hold.
    let shares: f64 = tails.iter().map(|tail| (least.ln_p - tail.ln_p).exp()).sum();
    let tail = if shares.is_nan() { least } else { least.times(count / shares) };
    Ok(Finding::new(statistic, tail))
}
