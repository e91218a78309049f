//! The generalised genetic random field test (Li et al. 2014), on the centred similarity.
//!
//! With `S` doubly centred and its diagonal then removed, the estimate is `g = r'Sr / r'S²r`
//! and its exact p-value is `P(z'(S - gS²)z > 0)` on the contrasts.

mod subspace;

use super::scores::EXACT_LIMIT;
use super::similarity::Similarity;
use super::{Outcome, TestResult, Untested};
use crate::geno::block::Weighted;
use crate::linalg::lanes::Value;
use crate::linalg::operator::{Operator, Projected, dense};
use crate::linalg::tridiagonal::tridiagonalise;
use crate::linalg::{dot, vectorised};
use crate::null::{Contrasts, Null};
use crate::quadform::{Implicit, Method, Spectrum, Tail};
use crate::runtime::Monitor;
use subspace::Subspace;

/// With fewer samples the whole matrix is as quick, and the shortcut is at its least accurate.
const SUBSPACE_FROM: usize = 128;
/// Up to 512 samples the whole matrix takes less time than its leading eigenvectors.
const EIGENVECTORS_FROM: usize = 513;

#[derive(Clone, Copy)]
struct Observed {
    /// `g`
    estimate: f64,
    /// `r'S²r`
    squares: f64,
}

/// The tail comes from the cheapest route that is accurate: a subspace for hard calls, else the
/// leading eigenvectors, else the whole matrix.
pub fn test(set: &Weighted, null: Null, monitor: &Monitor) -> Outcome {
    if null.nulls.is_case_control() {
        return Err(Untested::NotForCaseControl);
    }
    let null = &null.contrasts();
    let (similarity, diagonal) = Similarity::new(set).centred();
    let centred = Centred { similarity, diagonal };
    let mut smoothed = vec![0.0; set.n_samples];
    centred.apply(&null.residuals, &mut smoothed);
    let squares = dot(&smoothed, &smoothed);
    // Relatives are as similar as their kinship says at every gene, which is no evidence of this one.
    let expected = null.resemblance * centred.diagonal.iter().sum::<f64>() / set.n_samples as f64;
    let observed =
        Observed { estimate: (dot(&null.residuals, &smoothed) - expected) / squares, squares };
    let form = Pivot { centred: &centred, estimate: observed.estimate };
    let mut tail = subspace_tail(&centred, observed, null, monitor)?;
    if tail.is_none() && set.n_samples >= EIGENVECTORS_FROM {
        tail = leading_tail(form, null, monitor)?;
    }
    let tail = tail.map_or_else(|| exact_tail(form, null, monitor), Ok)?;
    Ok(TestResult::new(observed.estimate, tail))
}

fn subspace_tail(
    centred: &Centred,
    observed: Observed,
    null: &Contrasts,
    monitor: &Monitor,
) -> crate::Result<Option<Tail>> {
    let (Similarity { set, unit, .. }, n) = (&centred.similarity, centred.size() as f64);
    // With more axes, the other routes are cheaper.
    let most = (0.6 * n).min((2e5 * n).cbrt()).min(2048.0) as usize;
    let hopeful =
        set.n_samples >= SUBSPACE_FROM && set.columns.len() < most && observed.squares > 0.0;
    let Some(steps) = hopeful.then(|| set.steps()).flatten() else { return Ok(None) };
    let (diagonal, covariates) = (&centred.diagonal, null.basis);
    Subspace { steps: &steps.weighted(), unit: *unit, diagonal, covariates, observed, monitor }
        .tail(most)
}

/// `None` if the whole matrix would do better.
fn leading_tail(
    Pivot { centred, estimate }: Pivot,
    null: &Contrasts,
    monitor: &Monitor,
) -> Result<Option<Tail>, Untested> {
    let n = centred.size();
    let zeros = vec![0.0; n];
    let form = Implicit {
        operator: centred,
        operator_diagonal: &zeros,
        semidefinite: false,
        function: |t: f64| t - estimate * t * t,
        curvature: -estimate,
        base: &zeros,
        scale: &vec![1.0; n],
        covariates: null.basis,
        keys: null.keys,
        // Errors are usually under half of this bound, and so within the 1% that is stated.
        tolerance: 1.2e-2,
        // Past a twenty-fourth of the samples, the whole matrix is cheaper.
        max_rank: if n <= EXACT_LIMIT { (n / 24).next_power_of_two() } else { usize::MAX },
        monitor,
    };
    match form.positive_tail() {
        Ok(found) if n > EXACT_LIMIT => found.ok_or(Untested::Explained).map(Some),
        Ok(Some(tail)) if tail.method == Method::Exact => Ok(Some(tail)),
        Err(error) if n > EXACT_LIMIT => Err(error.into()),
        _ => Ok(None),
    }
}

fn exact_tail(form: Pivot, null: &Contrasts, monitor: &Monitor) -> Result<Tail, Untested> {
    let matrix = dense(&Projected { operator: form, basis: null.basis }, monitor)?;
    let (diagonal, coupling) = tridiagonalise(matrix, &null.residuals, monitor)?;
    let spectrum = Spectrum::new(diagonal, coupling);
    if spectrum.variance() < 1e-24 {
        return Err(Untested::Explained);
    }
    Ok(spectrum.upper_tail(0.0)?)
}

/// `S - gS²`, whose form is positive where the estimate exceeds `g`.
#[derive(Clone, Copy)]
struct Pivot<'a> {
    centred: &'a Centred<'a>,
    estimate: f64,
}

impl Operator for Pivot<'_> {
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

/// The centred similarity less its diagonal.
struct Centred<'a> {
    similarity: Similarity<'a>,
    diagonal: Vec<f64>,
}

impl Operator for Centred<'_> {
    fn size(&self) -> usize {
        self.diagonal.len()
    }

    fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        self.similarity.apply(x, out);
        let entries = out.iter_mut().zip(x).zip(&self.diagonal);
        vectorised(
            #[inline(always)]
            || entries.for_each(|((out, &x), &diagonal)| *out = *out - x * diagonal),
        );
    }
}
