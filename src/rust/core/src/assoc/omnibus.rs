//! The Cauchy combination of dependent p-values (Liu and Xie 2020).

use std::f64::consts::PI;

use super::{Outcome, Part, TestResult, Untested};
use crate::quadform::Tail;

/// Among a few tests, a p-value of 0.99 would cancel one of 0.01. This cap raises the size at
/// 0.05 by at most 6%.
pub const LARGEST_OF_FEW: f64 = 0.9;
/// Among many, such a cap would add up to a bias. This one only keeps the scores finite.
pub const LARGEST_OF_MANY: f64 = 0.9999;

/// The weighted mean of the tails' Cauchy scores, with its own tail.
pub fn cauchy(tails: &[(Tail, f64)], largest_p: f64) -> Option<TestResult> {
    let least = tails.iter().map(|(tail, _)| *tail).reduce(Tail::min)?;
    let total: f64 = tails.iter().map(|(_, weight)| weight).sum();
    let mean = |of: &dyn Fn(Tail) -> f64| {
        tails.iter().map(|&(tail, weight)| weight * of(tail)).sum::<f64>() / total
    };
    let statistic = mean(&|tail| (PI * tail.p().min(largest_p)).tan().recip());
    // Far out it is the harmonic mean, which logarithms can hold.
    let shares = mean(&|tail| (least.ln_p - tail.ln_p).exp());
    let tail = match least.p() > 1e-100 {
        true => cauchy_tail(statistic).resting_on(least),
        false if shares.is_nan() => least,
        false => least.times(shares.recip()),
    };
    Some(TestResult::new(statistic, tail))
}

/// One tail for a gene's rows, with equal weights. Rows that overlap in part, as masks and cut-offs
/// do, would reject a tenth too often at 0.05. A handicap on the score mends that, and is nothing
/// to a small p-value. Rows that are the same have none.
pub fn across_rows(tails: &[Tail]) -> Option<Tail> {
    const HANDICAP: f64 = 0.6;
    let mut distinct: Vec<f64> = tails.iter().map(|tail| tail.ln_p).collect();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    if distinct.len() <= 1 {
        return tails.first().copied();
    }
    let found = cauchy(&tails.iter().map(|&tail| (tail, 1.0)).collect::<Vec<_>>(), LARGEST_OF_FEW)?;
    let score = found.statistic - HANDICAP * (1.0 - 1.0 / distinct.len() as f64);
    Some(if score < 1e15 { cauchy_tail(score) } else { found.tail })
}

fn cauchy_tail(score: f64) -> Tail {
    Tail::new(1.0_f64.atan2(score) / PI)
}

/// The other parts back each other up, and CAR sees its effects alone. With equal shares the omnibus
/// fell 0.2 short of its power; these even out the shortfalls (`bench/calibrate-association.R`).
fn share(part: Part) -> f64 {
    match part {
        Part::Car => 7.0,
        Part::Burden => 5.0,
        Part::Skat => 4.0,
        Part::UniformSkat | Part::AcatV => 2.5,
    }
}

/// Combines the parts that apply to the set, and names the strongest.
pub fn combine(parts: impl Iterator<Item = (Part, Outcome)>) -> Outcome {
    let (mut tails, mut names, mut reason) = (Vec::new(), Vec::new(), Untested::Empty);
    for (part, outcome) in parts {
        match outcome {
            Ok(result) => {
                tails.push((result.tail, share(part)));
                names.push(part);
            }
            Err(untested @ (Untested::Failed(_) | Untested::TooLarge)) => return Err(untested),
            // The other parts know better why the set cannot be tested.
            Err(Untested::NotSaved) => {}
            Err(untested) => reason = untested,
        }
    }
    let combined = cauchy(&tails, LARGEST_OF_FEW).ok_or(reason)?;
    // Where parts agree up to rounding, as for one variant, the first is named.
    let lead = (0..tails.len())
        .reduce(|a, b| if tails[b].0.ln_p < tails[a].0.ln_p - 1e-6 { b } else { a });
    Ok(TestResult { lead: lead.map(|at| names[at]), ..combined })
}
