//! Fitting in an order that follows from the data, so that not even the rounding depends on the
//! order in which the rows came.

use std::borrow::Cow;

use faer::{Mat, MatRef};

use super::fit::{Data, Fit, Response, fit};
use super::kinship::Kinship;
use super::law::Outcomes;
use super::whitener::Whitener;
use crate::Result;
use crate::runtime::Monitor;

/// An empty list stays empty.
fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().take_while(|_| !values.is_empty()).map(|&i| values[i as usize]).collect()
}

fn pick_rows(matrix: MatRef<'_, f64>, rows: &[u32]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i] as usize, j)])
}

/// Fits the rows in `order`. The fits' rows are as in `data`, and their traits in the order of
/// the response's.
pub fn fit_in_order(data: &Data, order: &[u32], monitor: &Monitor) -> Result<Vec<Fit>> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
    let columns: Vec<Vec<f64>> = match &data.response {
        Response::Quantitative(traits) => traits.iter().map(|y| pick(y, order)).collect(),
        Response::Levels(y, _) => vec![pick(y, order)],
        Response::Survival { times, events } => vec![pick(times, order), pick(events, order)],
    };
    let response = match data.response {
        Response::Quantitative(_) => {
            Response::Quantitative(columns.iter().map(Vec::as_slice).collect())
        }
        Response::Levels(_, link) => Response::Levels(&columns[0], link),
        Response::Survival { .. } => Response::Survival { times: &columns[0], events: &columns[1] },
    };
    let (x, offset) = (pick_rows(data.x, order), pick(data.offset, order));
    let kinship = data.kinship.as_ref().map(|kinship| Kinship {
        first: pick(&places, &kinship.first),
        second: pick(&places, &kinship.second),
        values: kinship.values,
    });
    let fits = fit(&Data { response, x: x.as_ref(), offset: &offset, kinship, ..*data }, monitor)?;
    Ok(fits.into_iter().map(|fit| restored(fit, order, &places)).collect())
}

fn restored(fit: Fit, order: &[u32], places: &[u32]) -> Fit {
    let (deviation, mut families) =
        (Cow::Owned(pick(&fit.whitener.deviation, places)), fit.whitener.families);
    families.rows.iter_mut().for_each(|row| *row = order[*row as usize]);
    let law = |law: Outcomes| Outcomes {
        values: pick_rows(law.values.as_ref(), places),
        chances: pick_rows(law.chances.as_ref(), places),
        observed: pick(&law.observed, places),
    };
    Fit {
        basis: pick_rows(fit.basis.as_ref(), places),
        whitener: Whitener::new(deviation, families, order.len()),
        residuals: fit.residuals.into_iter().map(|residuals| pick(&residuals, places)).collect(),
        law: fit.law.map(law),
        squares: fit.squares.map(|squares| Box::new(restored(*squares, order, places))),
        ..fit
    }
}
