//! The linear part of an effect, which has no shape to learn and so is tested on every row.
//!
//! The response is regressed on the tested inputs, beside the rest and what networks on the rest
//! make of the response and of each tested input. The bias is then at most the product of those
//! networks' errors (Robinson 1988), and where they find nothing this is the linear model's test.

use faer::{Col, ColRef, Mat, MatRef};
use rayon::prelude::*;

use super::{Scaling, Settings, fit};
use crate::Result;
use crate::linalg::eigen;
use crate::quadform::Tail;
use crate::runtime::{Monitor, memory};

/// A column adds nothing if what is new in it spreads less than this, in standard units.
const NEGLIGIBLE: f64 = 1e-5;

/// The F test of the first `tested` columns of `x`; `None` if the rest leave nothing to test.
pub fn linear_tail(
    x: MatRef<'_, f64>,
    y: &[f64],
    tested: usize,
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Option<Tail>> {
    // The response, the tested inputs, the rest, a constant, and then the networks' fits.
    let (rows, targets, constant) = (y.len(), tested + 1, x.ncols() + 1);
    let mut columns = memory::zeros(rows, constant + 1 + targets)?;
    for (k, values) in [ColRef::from_slice(y)].into_iter().chain(x.col_iter()).enumerate() {
        Scaling::standard(values).apply(values, columns.col_as_slice_mut(k));
    }
    columns.col_as_slice_mut(constant).fill(1.0);
    let on_the_rest = |k: usize| {
        let found = fit(x.get(.., tested..), columns.col_as_slice(k), settings, monitor)?;
        monitor.advance(1).map(|()| found)
    };
    let fits: Vec<_> = (0..targets).into_par_iter().map(on_the_rest).collect::<Result<_>>()?;
    for (k, found) in fits.iter().enumerate() {
        columns.col_as_slice_mut(constant + 1 + k).copy_from_slice(&found.fitted);
    }

    let (targets, rest) = columns.as_ref().split_at_col(targets);
    let rest = basis(rest);
    let adjusted = targets - &rest * (rest.transpose() * targets);
    let inputs = basis(adjusted.get(.., 1..));
    // The response's network may have spent more degrees of freedom than its one column shows.
    let spent = fits[0].outcome.degrees_of_freedom.max(rest.ncols() as f64);
    let (top, bottom) = (inputs.ncols() as f64, (rows - inputs.ncols()) as f64 - spent);
    if top == 0.0 || bottom < 1.0 {
        return Ok(None);
    }
    let statistic = wald(inputs.as_ref(), adjusted.col(0), bottom)?;
    Ok(Some(Tail::beta(bottom / 2.0, top / 2.0, bottom / (bottom + statistic))))
}

/// Orthonormal columns that span all that is not negligible.
fn basis(columns: MatRef<'_, f64>) -> Mat<f64> {
    let (qr, least) = (columns.col_piv_qr(), NEGLIGIBLE * (columns.nrows() as f64).sqrt());
    let pivots = qr.thin_R().diagonal().column_vector();
    let mut basis = qr.compute_thin_Q();
    basis.truncate(columns.nrows(), pivots.iter().take_while(|r| r.abs() > least).count());
    basis
}

/// The smaller of two Wald statistics for orthonormal `inputs`. The sandwich allows for unequal
/// variances, and the pooled variance for rare alleles with a skewed trait.
fn wald(inputs: MatRef<'_, f64>, y: ColRef<'_, f64>, df: f64) -> Result<f64> {
    let effects = inputs.transpose() * y;
    let fitted = inputs * &effects;
    let (residuals, explained) = (y - &fitted, effects.squared_norm_l2());
    if explained < NEGLIGIBLE.powi(2) {
        return Ok(0.0);
    }
    // A row that the fit follows, such as an only carrier, hides its error in its fitted value.
    let errors = Col::from_fn(y.nrows(), |i| {
        let leverage = inputs.row(i).squared_norm_l2();
        ((1.0 + leverage).sqrt() * residuals[i]).hypot(leverage * fitted[i])
    });
    let scores = errors.as_diagonal() * inputs;
    let spread = eigen((scores.transpose() * &scores).as_ref(), faer::Par::Seq)?;
    let along = spread.vectors.transpose() * &effects;
    let term = |(effect, variance): (&f64, &f64)| effect * effect / variance.max(f64::MIN_POSITIVE);
    let sandwich: f64 = along.iter().zip(&spread.values).map(term).sum();
    Ok(sandwich.min(df * explained / residuals.squared_norm_l2()))
}
