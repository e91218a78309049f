//! The generalised genetic random field test (Li et al. 2014), on the centred similarity.
//!
//! With `S` doubly centred and its diagonal then removed, the estimate is `g = r'Sr / r'S²r`
//! and its exact p-value is `P(z'(S - gS²)z > 0)` on the contrasts.

use super::similarity::Similarity;
use super::spectrum::EXACT_LIMIT;
use super::{Finding, Outcome, Untested};
use crate::geno::block::Block;
use crate::linalg::lanes::Value;
use crate::linalg::operator::{Operator, Projected, dense};
use crate::linalg::tridiagonal::tridiagonalise;
use crate::linalg::{dot, vectorised};
use crate::null::Null;
use crate::quadform::{Implicit, Spectrum, Tail};
use crate::runtime::Monitor;

/// With so few samples the whole matrix is as quick, and a few eigenvectors can be 3% off.
const ALWAYS_EXACT: usize = 512;

pub fn test(block: &Block, null: &Null, monitor: &Monitor) -> Outcome {
    let (n, centred) = (block.n_samples, Centred::new(block));
    let mut smoothed = vec![0.0; n];
    centred.apply(&null.residuals, &mut smoothed);
    let estimate = dot(&null.residuals, &smoothed) / dot(&smoothed, &smoothed);
    let exact = || exact_tail(Form { centred: &centred, estimate }, null, monitor);
    if n <= ALWAYS_EXACT {
        return Ok(Finding::new(estimate, exact()?));
    }
    let zeros = vec![0.0; n];
    let form = Implicit {
        operator: &centred,
        operator_diagonal: &zeros,
        semidefinite: false,
        function: |t: f64| t - estimate * t * t,
        curvature: -estimate,
        base: &zeros,
        scale: &vec![1.0; n],
        covariates: null.fit.basis.as_ref(),
        keys: &null.fit.keys,
        tolerance: 1.2e-2,
        // Past this, the whole matrix is cheaper.
        max_rank: if n <= EXACT_LIMIT { (n / 24).next_power_of_two() } else { usize::MAX },
        monitor,
    };
    let tail = match form.positive_tail() {
        Ok(found) if found.settled || n > EXACT_LIMIT => found.tail.ok_or(Untested::Explained)?,
        Err(error) if n > EXACT_LIMIT => return Err(error.into()),
        _ => exact()?,
    };
    Ok(Finding::new(estimate, tail))
}

fn exact_tail(form: Form, null: &Null, monitor: &Monitor) -> Result<Tail, Untested> {
    let matrix = dense(&Projected { operator: form, basis: &null.fit.basis }, monitor)?;
    let (diagonal, coupling) = tridiagonalise(matrix, &null.residuals, monitor)?;
    let spectrum = Spectrum::new(diagonal, coupling);
    if spectrum.variance() < 1e-24 {
        return Err(Untested::Explained);
    }
    Ok(spectrum.upper_tail(0.0)?)
}

/// `S - gS²`
struct Form<'a> {
    centred: &'a Centred<'a>,
    estimate: f64,
}

impl Operator for Form<'_> {
    fn size(&self) -> usize {
        self.centred.size()
    }

    fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        self.centred.apply(x, out);
        let shrunk: Vec<V> =
            x.iter().zip(&*out).map(|(&x, &image)| x - image * self.estimate).collect();
        self.centred.apply(&shrunk, out);
    }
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
