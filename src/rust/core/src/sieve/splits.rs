//! An effect of any shape: a cross-fitted projected covariance test, after Lundborg, Kim, Shah
//! and Samworth.
//!
//! One half of the rows learns a direction h: what the tested inputs add to the fit. On the
//! other half, the response and h are each regressed on the rest. Their residuals have a
//! positive covariance only if the inputs matter, up to the product of the two fits' errors.

use faer::{ColRef, Mat, MatRef};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Fit, Method, Model, Network, Scaling, Settings, fit};
use crate::Result;
use crate::linalg::{add_scaled, dot};
use crate::quadform::Tail;
use crate::runtime::random::{mix, stream};
use crate::runtime::{Monitor, memory};

/// The evidence prunes a weak curve or interaction away, so the direction also takes in a fit
/// with this fixed decay for each input. The noise that a unit can fit grows with its inputs.
const BOLD_DECAY: f64 = 0.15;
/// The decay in the regression of h on the rest. It is light because what that fit smooths
/// away biases the test, whereas the noise that it follows only costs a little power.
const ADJUSTING_DECAY: f64 = 0.1;

/// The test of the first `tested` columns of `x`, over random splits.
///
/// Each half gives a statistic that is about standard normal. Under the null it is led by products
/// of two rows' errors, one from each half. Both halves of a split have the same pairs, and another
/// split parts only half of those, so the mean over s splits has a variance of about (s + 1) / 2s.
pub fn splits_tail(
    x: MatRef<'_, f64>,
    y: &[f64],
    tested: usize,
    splits: usize,
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Tail> {
    let split = |split: u64| {
        let seed = mix(settings.seed) ^ split;
        let mut rows = memory::filled(y.len(), 0)?;
        rows.iter_mut().enumerate().for_each(|(i, row)| *row = i);
        rows.shuffle(&mut stream(seed, u64::MAX));
        let half = |rows, side: u64| {
            Half::new(x, y, rows, tested, Settings { seed: mix(seed) ^ side, ..*settings }, monitor)
        };
        let (first, second) = rows.split_at(rows.len() / 2);
        let (a, b) = rayon::join(|| half(first, 0), || half(second, 1));
        let (a, b) = (a?, b?);
        let statistics = rayon::join(|| a.test(&b, monitor), || b.test(&a, monitor));
        Ok((statistics.0? + statistics.1?) / 2.0)
    };
    let means: Vec<f64> = (0..splits as u64).into_par_iter().map(split).collect::<Result<_>>()?;
    let variance_of_sum = (splits * (splits + 1)) as f64 / 2.0;
    Ok(Tail::normal(means.iter().sum::<f64>() / variance_of_sum.sqrt()))
}

struct Half {
    x: Mat<f64>,
    tested: usize,
    settings: Settings,
    /// The response on all inputs.
    full: Model,
    /// The response on the rest, and its residuals.
    reduced: Model,
    residuals: Vec<f64>,
    /// Those residuals on all inputs.
    bold: Model,
}

impl Half {
    fn new(
        all_x: MatRef<'_, f64>,
        all_y: &[f64],
        rows: &[usize],
        tested: usize,
        settings: Settings,
        monitor: &Monitor,
    ) -> Result<Self> {
        // One scale for both halves, on which no product overflows.
        let response = Scaling::standard(ColRef::from_slice(all_y));
        let mut x = memory::zeros(rows.len(), all_x.ncols())?;
        let mut y = memory::filled(rows.len(), 0.0)?;
        for (i, &row) in rows.iter().enumerate() {
            x.row_mut(i).copy_from(all_x.row(row));
            y[i] = (all_y[row] - response.centre) / response.scale;
        }
        // A poor direction costs only power, and other splits make up for it: a rough fit will do.
        let rough = roughly(settings, x.as_ref());
        let full = fit(x.as_ref(), &y, &rough, monitor)?.model;
        let Fit { model: reduced, fitted, .. } = fit(x.get(.., tested..), &y, &settings, monitor)?;
        let mut residuals = y;
        add_scaled(&mut residuals, -1.0, &fitted);
        let bold_settings = with_decay(rough, BOLD_DECAY * x.ncols() as f64);
        let bold = fit(x.as_ref(), &residuals, &bold_settings, monitor)?.model;
        monitor.advance(1)?;
        Ok(Self { x, tested, settings, full, reduced, residuals, bold })
    }

    /// What this half expects the tested inputs to add on the rows `x`.
    fn direction(&self, x: MatRef<'_, f64>, monitor: &Monitor) -> Result<Vec<f64>> {
        let mut direction = self.full.predict(x, monitor)?;
        add_scaled(&mut direction, -1.0, &self.reduced.predict(x.get(.., self.tested..), monitor)?);
        // With more inputs, more of the bold fit is noise.
        add_scaled(&mut direction, 2.0 / x.ncols() as f64, &self.bold.predict(x, monitor)?);
        Ok(direction)
    }

    /// The studentised covariance along the direction that the `other` half learnt.
    fn test(&self, other: &Half, monitor: &Monitor) -> Result<f64> {
        let mut direction = other.direction(self.x.as_ref(), monitor)?;
        let settings = with_decay(self.settings, ADJUSTING_DECAY);
        let explained = fit(self.x.get(.., self.tested..), &direction, &settings, monitor)?.fitted;
        add_scaled(&mut direction, -1.0, &explained);
        monitor.advance(1)?;
        Ok(studentised_product(&direction, &self.residuals))
    }
}

/// `a'b` over the larger of its two standard errors. The empirical one allows for unequal
/// variances, but is often far too small when a few rows, like a rare allele's carriers, hold
/// all of `a` and `b` is skewed. The pooled one covers that case.
fn studentised_product(a: &[f64], b: &[f64]) -> f64 {
    let (n, sum) = (a.len() as f64, dot(a, b));
    let empirical: f64 = a.iter().zip(b).map(|(a, b)| (a * b - sum / n).powi(2)).sum();
    let variance = empirical.max(dot(a, a) * dot(b, b) / n);
    if variance > 0.0 { sum / variance.sqrt() } else { 0.0 }
}

/// One start, and a stop at gains in deviance that are small beside the noise that the weights
/// can fit. Up to 25 weights, those of the least network on two inputs, nothing is worth saving.
fn roughly(settings: Settings, x: MatRef<'_, f64>) -> Settings {
    let least_gain = (Network::size(x.ncols(), settings.units) as f64 - 25.0) / 24.0;
    let tolerance = settings.tolerance.max(least_gain / x.nrows() as f64);
    Settings { starts: 1, tolerance, ..settings }
}

/// A fit that follows some noise on purpose gains nothing from more starts.
fn with_decay(settings: Settings, decay: f64) -> Settings {
    Settings { method: Method::Marquardt { decay: Some(decay) }, starts: 1, ..settings }
}
