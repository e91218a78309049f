//! SKAT for case-control traits with few cases among the carriers, whose scores are far from
//! normal.
//!
//! The normal theory is first given the statistic's exact variance. Where that would still
//! misjudge a small p-value, the tail is found by redrawing who the cases are.

mod splitting;
mod walk;

use faer::Mat;

use super::burden::Burden;
use super::scores::Scores;
use crate::Result;
use crate::linalg::dot;
use crate::quadform::{Spectrum, Tail};
use crate::runtime::Monitor;
use walk::Population;

/// Larger p-values than this need no more than the exact variance.
const SIMULATE_BELOW: f64 = 0.05;

pub struct Imbalance<'a> {
    scores: &'a Scores<'a>,
    risks: &'a [f64],
    rho: f64,
    spectrum: Spectrum,
    burden: &'a Burden,
    /// The normal theory's standard deviation over the exact one, at most 1.
    shrink: f64,
    /// The variance that heavy tails add, as a share of the normal theory's.
    heaviness: f64,
}

impl<'a> Imbalance<'a> {
    /// `spectrum` is that of `Q_ρ = r'Kr`, and `own` is the diagonal of `K` at ρ = 0.
    pub fn new(
        scores: &'a Scores<'a>,
        risks: &'a [f64],
        (own, burden): (&[f64], &'a Burden),
        rho: f64,
        spectrum: Spectrum,
    ) -> Self {
        // A 0/1 trait's squared residual is linear in the residual, so the diagonal of K gives a
        // linear term, which the covariates partly absorb, where normal theory has a square.
        let (mut linear, mut squares, mut heavy) = (Vec::new(), 0.0, 0.0);
        for ((own, x), risk) in own.iter().zip(&burden.adjusted).zip(risks) {
            let (k, v) = ((1.0 - rho) * own + rho * x * x, risk * (1.0 - risk));
            linear.push(k * (1.0 - 2.0 * risk));
            squares += 2.0 * (k * v).powi(2);
            heavy += k * k * v * (1.0 - 6.0 * v).max(0.0);
        }
        scores.null.whiten(&mut linear);
        let normal = spectrum.variance();
        let shrink = (normal / (normal - squares + dot(&linear, &linear)).max(normal)).sqrt();
        Self { scores, risks, rho, spectrum, burden, shrink, heaviness: heavy / normal }
    }

    /// The normal theory's tail, given the exact variance.
    pub fn matched_tail(&self, statistic: f64) -> Result<Tail> {
        let mean = self.spectrum.mean();
        self.spectrum.upper_tail(mean + (statistic - mean) * self.shrink)
    }

    pub fn tail(&self, statistic: f64, monitor: &Monitor) -> Result<Tail> {
        let matched = self.matched_tail(statistic)?;
        // Skewness multiplies a two-sided normal tail at z by about cosh(skewness z³ / 6).
        let distortion = (2.0 * self.heaviness).sqrt() * (-2.0 * matched.ln_p).powf(1.5) / 6.0;
        if matched.p() > SIMULATE_BELOW || distortion < 0.6 {
            return Ok(matched);
        }
        let population = Population::new(self.scores, self.risks, self.rho, &self.burden.adjusted)?;
        let reached = splitting::climb(&population, monitor)?;
        let Some(level) = reached.stopped_at else { return Ok(reached.tail) };
        // Counts have the heaviest tails that can occur: their ln p grows as the root of the
        // normal theory's.
        let growth = (matched.ln_p / self.matched_tail(level)?.ln_p).sqrt().max(1.0);
        Ok(Tail { ln_p: reached.tail.ln_p * if growth.is_finite() { growth } else { 1.0 } })
    }
}

/// `‖z_i - A x_i‖²` for each sample, `x_i` being its row of `X / √v`.
pub fn kernel_diagonal(scores: &Scores) -> Vec<f64> {
    let Scores { block, null, explained, .. } = scores;
    let basis = &null.fit.basis;
    let mut diagonal = vec![0.0; block.n_samples];
    for column in &block.columns {
        for (value, rows) in block.runs(column) {
            rows.iter().for_each(|&row| diagonal[row as usize] += column.omega * value * value);
        }
    }
    let partners = covariate_partners(scores, explained);
    for (i, diagonal) in diagonal.iter_mut().enumerate() {
        *diagonal -= 2.0 * (basis.row(i) * partners.row(i).transpose()) / null.deviation[i];
    }
    diagonal
}

/// Rows `y_i = A'z_i - A'A x_i / 2`, with which `‖Σ z_i - A x_i‖² = ‖Σ z_i‖² - 2 (Σ x_i)'(Σ y_i)`.
fn covariate_partners(scores: &Scores, explained: &Mat<f64>) -> Mat<f64> {
    let Scores { block, null, .. } = scores;
    let mut partners = &null.fit.basis * (explained.transpose() * explained);
    for j in 0..explained.ncols() {
        let raw = block.combine(|k, column| column.omega.sqrt() * explained[(k, j)]);
        for ((partner, raw), deviation) in
            partners.col_as_slice_mut(j).iter_mut().zip(raw).zip(&null.deviation)
        {
            *partner = raw - *partner / (2.0 * deviation);
        }
    }
    partners
}
