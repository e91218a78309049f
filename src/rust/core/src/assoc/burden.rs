//! The burden test: a score test of the weighted count of minor alleles.

use super::scores::View;
use super::{Outcome, TestResult, Untested};
use crate::null::Null;

pub fn test(view: &View, null: Null) -> Outcome {
    let (score, variance) = (view.burden_score(null), view.burden_variance());
    if variance == 0.0 {
        return Err(Untested::Explained);
    }
    let tail = null.two_sided_tail((score, variance), || view.adjusted_burden().to_vec());
    Ok(TestResult::new(score * score / 2.0, tail))
}

/// The effect of one allele of average weight, and its standard error.
pub fn effect(view: &View, null: Null) -> (f64, f64) {
    let (mut alleles, mut weights) = (0.0, 0.0);
    for column in &view.set.columns {
        let count = view.set.power_sum(column, 1);
        alleles += count * column.copies as f64;
        weights += count * column.weight.abs();
    }
    let (effect, error) = null.effect(view.adjusted_burden().to_vec(), view.burden_score(null));
    (effect * weights / alleles, error * weights / alleles)
}
