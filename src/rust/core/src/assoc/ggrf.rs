//! The generalised genetic random field test (Li et al. 2014), on the centred similarity.
//!
//! With `S` doubly centred and its diagonal then removed, the estimate is `g = r'Sr / r'S²r`
//! and its exact p-value is `P(z'(S - gS²)z > 0)` on the contrasts.

use super::similarity::Similarity;
use super::{Finding, Outcome, Untested};
use crate::geno::block::Block;
use crate::linalg::lanes::Value;
use crate::linalg::operator::Operator;
use crate::linalg::{dot, vectorised};
use crate::null::Null;
use crate::quadform::Implicit;
use crate::runtime::Monitor;

pub fn test(block: &Block, null: &Null, monitor: &Monitor) -> Outcome {
    let (n, centred) = (block.n_samples, Centred::new(block));
    let mut smoothed = vec![0.0; n];
    centred.apply(&null.residuals, &mut smoothed);
    let estimate = dot(&null.residuals, &smoothed) / dot(&smoothed, &smoothed);
    let zeros = vec![0.0; n];
    let form = Implicit {
        operator: &centred,
        operator_diagonal: &zeros,
        function: |t: f64| t - estimate * t * t,
        curvature: -estimate,
        base: &zeros,
        scale: &vec![1.0; n],
        covariates: null.fit.basis.as_ref(),
        keys: &null.fit.keys,
        tolerance: 5e-3,
        monitor,
    };
    Ok(Finding::new(estimate, form.positive_tail()?.ok_or(Untested::Explained)?))
}

/// The similarity less `offset 1' + 1 offset'` and less its diagonal, `1 - 2 offset`.
struct Centred<'a> {
    similarity: Similarity<'a>,
    offset: Vec<f64>,
}

impl<'a> Centred<'a> {
    fn new(block: &'a Block) -> Self {
        let (n, similarity) = (block.n_samples as f64, Similarity::new(block));
        let mean = similarity.row_sums.iter().sum::<f64>() / (n * n);
        let offset = similarity.row_sums.iter().map(|sum| sum / n - mean / 2.0).collect();
        Self { similarity, offset }
    }
}

impl Operator for Centred<'_> {
    fn size(&self) -> usize {
        self.offset.len()
    }

    fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        self.similarity.apply(x, out);
        vectorised(
            #[inline(always)]
            || {
                let (mut total, mut along) = (V::default(), V::default());
                for (&x, &offset) in x.iter().zip(&self.offset) {
                    total += x;
                    along += x * offset;
                }
                for ((out, &x), &offset) in out.iter_mut().zip(x).zip(&self.offset) {
                    *out = *out - total * offset - along - x * (1.0 - 2.0 * offset);
                }
            },
        );
    }
}
