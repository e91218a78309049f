//! The burden test: a score test of the weighted count of minor alleles.

use super::scores::View;
use super::{Outcome, TestResult, Untested};

pub fn test(view: &View, phenotype: usize) -> Outcome {
    let (score, variance) = (view.burden_score(phenotype), view.burden_variance());
    if variance == 0.0 {
        return Err(Untested::Explained);
    }
    let tail = view.scores.tails().two_sided((score, variance), || view.adjusted_burden().to_vec());
    Ok(TestResult::new(score * score / 2.0, tail))
}

/// The effect of one allele of average weight, and its standard error.
pub fn effect(view: &View, phenotype: usize) -> (f64, f64) {
    let (mut alleles, mut weights) = (0.0, 0.0);
    for column in &view.set.columns {
        let count = view.scores.alleles(column);
        alleles += count * column.copies as f64;
        weights += count * column.weight.abs();
    }
    let (effect, error) = view.scores.effect(view, phenotype);
    (effect * weights / alleles, error * weights / alleles)
}
