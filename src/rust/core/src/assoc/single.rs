//! Tests of single variants, and their Cauchy combination, ACAT-V (Liu et al. 2019).

use super::omnibus::{LARGEST_OF_MANY, cauchy};
use super::scores::{Scores, View};
use super::{Outcome, TestResult, Untested, burden};
use crate::geno::block::Column;
use crate::null::Null;
use crate::quadform::Tail;

/// Variants with fewer minor alleles than this, gaps included, are pooled into one burden.
const POOLED_BELOW: f64 = 10.5;
/// A pass over all samples is spent only on variants this many deviations out: one in twenty.
const CORRECTED_FROM: f64 = 2.0;

/// One distinct column's score and its variance.
struct Single<'a> {
    scores: &'a dyn Scores,
    index: usize,
    score: f64,
    variance: f64,
}

impl<'a> Single<'a> {
    fn new(scores: &'a dyn Scores, phenotype: usize, index: usize) -> Result<Self, Untested> {
        let (score, variance) = (scores.of(phenotype)[index], scores.variances()?[index]);
        (variance > 0.0)
            .then_some(Self { scores, index, score, variance })
            .ok_or(Untested::Explained)
    }

    fn z(&self) -> f64 {
        self.score.abs() / self.variance.sqrt()
    }

    fn adjusted(&self) -> Vec<f64> {
        let all = self.scores.all();
        self.scores.adjusted_burden(&all.with_columns(vec![all.columns[self.index].clone()]))
    }

    fn tail(&self) -> Tail {
        let tails = self.scores.tails();
        match self.z() < CORRECTED_FROM {
            true => tails.central(self.z()).times(2.0),
            false => tails.two_sided((self.score, self.variance), || self.adjusted()),
        }
    }
}

/// The test of one distinct column, with the effect of its minor allele.
pub fn test(scores: &dyn Scores, null: Null, index: usize) -> Outcome {
    let single = Single::new(scores, null.index, index)?;
    let counts = (scores.all(), &scores.all().columns[index]);
    let (effect, standard_error) = match null.slope_of_counts(counts, single.variance) {
        Some(slope) => slope,
        None if single.z() < CORRECTED_FROM => {
            (single.score / single.variance, single.variance.sqrt().recip())
        }
        None => null.effect(single.adjusted(), single.score),
    };
    let tail = null.student_tail(single.z()).unwrap_or_else(|| single.tail());
    Ok(TestResult { effect, standard_error, ..TestResult::new(single.z().powi(2), tail) })
}

/// Each variant counts by its `ω` in `shares`. The pool, with the weights of `view`, counts as
/// one of its variants.
pub fn acatv(view: &View, shares: &View, phenotype: usize) -> Outcome {
    let is_pooled = |column: &Column| view.scores.alleles(column) < POOLED_BELOW;
    let (pooled, alone): (Vec<_>, Vec<_>) =
        shares.set.columns.iter().partition(|column| is_pooled(column));
    let mut tails = Vec::new();
    let mut add = |tail: Result<Tail, Untested>, weight: f64| match tail {
        Ok(tail) => {
            tails.extend((weight > 0.0).then_some((tail, weight)));
            Ok(())
        }
        Err(Untested::Explained) => Ok(()),
        Err(untested) => Err(untested),
    };
    for column in alone {
        view.scores.monitor().check()?;
        add(
            Single::new(view.scores, phenotype, column.index).map(|single| single.tail()),
            column.omega,
        )?;
    }
    if !pooled.is_empty() {
        let pool = view.set.with_columns(
            view.set.columns.iter().filter(|column| is_pooled(column)).cloned().collect(),
        );
        let total = |of: fn(&Column) -> f64| pooled.iter().map(|column| of(column)).sum::<f64>();
        let tail = burden::test(&View::new(view.scores, pool), phenotype).map(|result| result.tail);
        add(tail, total(|column| column.omega) / total(|column| column.copies as f64))?;
    }
    cauchy(&tails, LARGEST_OF_MANY).ok_or(Untested::Explained)
}
