//! Fitting a null model.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::keys::keys;
use super::links::{for_each_sample, log_linear, logistic};
use crate::linalg::dot;
use crate::linalg::operator::project_out;
use crate::quadform::Tail;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// What a null model stores, sample by sample.
pub struct Fit {
    /// `X`: an orthonormal basis of the covariates, each sample scaled by `√v`.
    pub basis: Mat<f64>,
    pub residuals: Vec<f64>,
    /// The residuals that tests use: the robust ones, if asked for.
    pub tested: Vec<f64>,
    /// Fitted probabilities of a case-control trait.
    pub risks: Option<Vec<f64>>,
    pub keys: Vec<u64>,
}

impl Fit {
    fn reordered(&self, rows: &[usize]) -> Self {
        Self {
            basis: pick_rows(self.basis.as_ref(), rows),
            residuals: pick(&self.residuals, rows),
            tested: pick(&self.tested, rows),
            risks: self.risks.as_ref().map(|risks| pick(risks, rows)),
            keys: pick(&self.keys, rows),
        }
    }
}

/// `x` has full column rank, and spans the intercept.
pub fn fit(
    (y, x): (&[f64], MatRef<'_, f64>),
    ids: Option<&[String]>,
    binary: bool,
    robust: bool,
    monitor: &Monitor,
) -> Result<Fit> {
    // In the order of the keys, a stable sort breaks ties, and not even rounding depends on
    // the order in which the rows came.
    let keys = keys(y, x, ids);
    let order = sorted_rows(y.len(), |a, b| keys[a].cmp(&keys[b]));
    let (y, keys) = (pick(y, &order), pick(&keys, &order));
    let basis = pick_rows(x, &order).qr().compute_thin_Q();
    let fit = if binary {
        let risks = logistic(&y, &basis, monitor)?;
        let scaled = |i: usize, j| (risks[i] * (1.0 - risks[i])).sqrt() * basis[(i, j)];
        let basis = Mat::from_fn(y.len(), x.ncols(), scaled).qr().compute_thin_Q();
        let residuals: Vec<f64> = y.iter().zip(&risks).map(|(y, risk)| y - risk).collect();
        Fit { basis, tested: residuals.clone(), residuals, risks: Some(risks), keys }
    } else {
        let residuals = plain_residuals(&y, &basis)?;
        let tested = match robust {
            true => with_norm_of(&residuals, robust_residuals(&y, &basis, monitor)?)?,
            false => residuals.clone(),
        };
        Fit { basis, residuals, tested, risks: None, keys }
    };
    Ok(fit.reordered(&sorted_rows(y.len(), |a, b| order[a].cmp(&order[b]))))
}

fn plain_residuals(y: &[f64], basis: &Mat<f64>) -> Result<Vec<f64>> {
    let mean = y.iter().sum::<f64>() / y.len() as f64;
    let centred: Vec<f64> = y.iter().map(|y| y - mean).collect();
    let total = dot(&centred, &centred);
    if !total.is_normal() {
        return Err(Error::new(
            Kind::Data,
            "The trait's values are too large or too small: rescale it.",
        ));
    }
    let residuals = residual(basis, centred);
    if dot(&residuals, &residuals) <= 1e-20 * total {
        return Err(explained());
    }
    Ok(residuals)
}

/// Starts from the trait's normal scores, evens out the residuals' spread across the
/// covariates, takes normal scores again, and evens out the variance that is left.
fn robust_residuals(y: &[f64], basis: &Mat<f64>, monitor: &Monitor) -> Result<Vec<f64>> {
    // A sample alone in its covariate level has no residual, and must not take a rank.
    let informative: Vec<bool> =
        basis.row_iter().map(|row| row.squared_norm_l2() < 1.0 - 1e-10).collect();
    let evened = |z: Vec<f64>, power: i32| -> Result<Vec<f64>> {
        let size = |(z, &informative): (&f64, &bool)| {
            if informative { z.abs().max(1e-9).powi(power) } else { 1.0 }
        };
        let sizes: Vec<f64> = z.iter().zip(&informative).map(size).collect();
        let spread = log_linear(&sizes, basis, monitor)?;
        Ok(z.iter()
            .zip(spread)
            .map(|(z, spread)| z / spread.powf(1.0 / f64::from(power)))
            .collect())
    };
    let z = residual(basis, normal_scores(y, &informative));
    let z = residual(basis, normal_scores(&evened(z, 1)?, &informative));
    Ok(residual(basis, evened(z, 2)?))
}

fn normal_scores(values: &[f64], ranked: &[bool]) -> Vec<f64> {
    let mut order =
        sorted_rows(values.len(), |a, b| (values[a] + 0.0).total_cmp(&(values[b] + 0.0)));
    order.retain(|&i| ranked[i]);
    let mut scores = vec![0.0; values.len()];
    let share = |rank: usize| (rank as f64 + 0.5) / order.len() as f64;
    let ascending = for_each_sample(order.len(), |rank| -Tail::new(share(rank)).normal_score());
    order.iter().zip(ascending).for_each(|(&i, score)| scores[i] = score);
    scores
}

fn with_norm_of(model: &[f64], z: Vec<f64>) -> Result<Vec<f64>> {
    let scale = (dot(model, model) / dot(&z, &z)).sqrt();
    scale.is_finite().then(|| z.iter().map(|z| z * scale).collect()).ok_or_else(explained)
}

fn explained() -> Error {
    Error::new(Kind::Data, "The covariates determine the trait, so nothing is left to test.")
}

fn residual(basis: &Mat<f64>, mut x: Vec<f64>) -> Vec<f64> {
    project_out(basis, &mut x);
    x
}

fn sorted_rows(
    n: usize,
    compare: impl Fn(usize, usize) -> std::cmp::Ordering + Sync,
) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..n).collect();
    rows.par_sort_by(|&a, &b| compare(a, b));
    rows
}

fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&i| values[i]).collect()
}

fn pick_rows(matrix: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i], j)])
}
