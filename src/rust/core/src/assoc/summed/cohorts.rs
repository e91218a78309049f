//! Joining and comparing the cohorts' own results.

use super::SummedScores;
use crate::Result;
use crate::assoc::scores::{Scores, View};
use crate::assoc::{Outcome, TestResult, Untested, burden};
use crate::null::{Residual, SADDLEPOINT_FROM};
use crate::quadform::{Tail, upper_tail};

/// A p-value that rounds to one has no normal score, and must not veto the other cohorts.
const LEAST_SCORE: f64 = -8.0;

/// Stouffer's sum of the cohorts' normal scores, each weighted by the root of its information.
/// For normal scores that is the sum of the scores, over its standard deviation.
pub fn stouffer(results: &[TestResult]) -> Outcome {
    match results {
        [] => return Err(Untested::NotSaved),
        [only] => return Ok(*only),
        _ => {}
    }
    let (mut score, mut variance, mut gamma) = (0.0, 0.0, 0.0);
    for result in results {
        let information = result.information.max(1e-100);
        score += information.sqrt() * result.tail.normal_score().max(LEAST_SCORE);
        variance += information;
        gamma += information * result.gamma;
    }
    let z = score / variance.sqrt();
    let tail = results.iter().fold(Tail::normal(z), |tail, result| tail.resting_on(result.tail));
    Ok(TestResult { gamma: gamma / variance, ..TestResult::new(z, tail) })
}

/// How far the cohorts agree on a burden.
#[derive(Clone, Debug)]
pub struct Agreement {
    /// For each cohort, `+` or `-`, or `?` if it has no burden.
    pub directions: String,
    /// Of Cochran's Q; NaN with fewer than two cohorts.
    pub ln_p: f64,
}

impl Agreement {
    /// Each cohort has its scores, and its columns' weights. Its score is first made normal by
    /// its own tail, since one case among a few carriers would pass for heterogeneity.
    pub fn new<'a>(
        cohorts: impl Iterator<Item = (&'a SummedScores<'a>, Vec<(usize, f64)>)>,
    ) -> Result<Self> {
        let (mut directions, mut count) = (String::new(), 0);
        let (mut squares, mut sum, mut information) = (0.0, 0.0, 0.0);
        for (scores, weights) in cohorts {
            let view = View::new(scores, scores.all().reweighted(weights.into_iter()));
            let Some(z) = normal_score(&view) else {
                directions.push('?');
                continue;
            };
            directions.push(if z < 0.0 { '-' } else { '+' });
            count += 1;
            squares += z * z;
            // The effect that they may share is in the trait's own units.
            let noise = scores.sums.model.residual.map_or(1.0, Residual::variance);
            let own = view.burden_variance() / noise;
            sum += z * own.sqrt();
            information += own;
        }
        let ln_p = match count {
            0 | 1 => f64::NAN,
            _ => upper_tail(&vec![1.0; count - 1], squares - sum * sum / information)?.ln_p,
        };
        Ok(Self { directions, ln_p })
    }
}

fn normal_score(view: &View) -> Option<f64> {
    let variance = Some(view.burden_variance()).filter(|&variance| variance > 0.0)?;
    let z = view.burden_score(0) / variance.sqrt();
    if z.abs() < SADDLEPOINT_FROM {
        return Some(z);
    }
    Some(burden::test(view, 0).ok()?.tail.times(0.5).normal_score().copysign(z))
}
