//! The sequence kernel association test (Wu et al. 2011), and its blends with the burden.
//!
//! `Q_ρ = (1 - ρ) u'u + ρ (b'u)²` is asymptotically a weighted sum of chi-squares. Reported
//! statistics are halved, as the SKAT package's are.

use std::cell::OnceCell;

use super::block_scores::BlockScores;
use super::scores::{ROUNDING, View};
use super::skewed::Skewed;
use super::spectrum::{self, SampleKernel};
use super::{Kernel, Outcome, TestResult, Untested, burden};
use crate::geno::block::Weighted;
use crate::null::Null;
use crate::quadform::{Spectrum, Tail};
use crate::runtime::Monitor;

/// The gamma function's tail underflows soon after.
pub const SMALLEST_QUANTILE: f64 = 1e-290;

/// Above this, the convolution of counts keeps its size unaided.
const BOUNDED_BELOW: f64 = 1e-3;

pub struct Skat<'a> {
    pub view: View<'a>,
    spectrum: OnceCell<Result<Spectrum, Untested>>,
    kernel_diagonal: OnceCell<Vec<f64>>,
}

impl<'a> Skat<'a> {
    pub fn new(view: View<'a>) -> Self {
        Self { view, spectrum: OnceCell::new(), kernel_diagonal: OnceCell::new() }
    }

    /// That of `Q_0`, with the burden as its first axis.
    pub fn spectrum(&self) -> Result<&Spectrum, Untested> {
        let compute = || {
            let spectrum = spectrum::of_view(&self.view)?;
            let varies = spectrum.mean() > self.view.scores.rounding(&self.view.set);
            varies.then_some(spectrum).ok_or(Untested::Explained)
        };
        self.spectrum.get_or_init(compute).as_ref().map_err(Clone::clone)
    }

    pub fn test(&self, phenotype: usize) -> Outcome {
        Ok(TestResult::new(self.statistic(phenotype, 0.0) / 2.0, self.tail(phenotype, 0.0)?))
    }

    /// `Q_ρ` is at least the square of its projection on any one direction, so its tail is at least
    /// that of the burden along the observed scores. Far out, that is the better known.
    pub fn tail(&self, phenotype: usize, rho: f64) -> Result<Tail, Untested> {
        let (view, blend) = (&self.view, self.blend(rho)?);
        let tail = blend.centred_tail(self.statistic(phenotype, rho) - blend.shift())?;
        if blend.skewed.is_none() || tail.p() > BOUNDED_BELOW {
            return Ok(tail);
        }
        let (u, total) = (view.scores.of(phenotype), view.burden_score(phenotype));
        let mut columns = view.set.columns.clone();
        for column in &mut columns {
            column.weight =
                (1.0 - rho) * column.omega * u[column.index] + rho * column.weight * total;
        }
        let set = view.set.with_columns(columns);
        let bound = burden::test(&View::new(view.scores, set), phenotype).map(|result| result.tail);
        Ok(bound.ok().filter(|bound| bound.ln_p > tail.ln_p).unwrap_or(tail))
    }

    /// Raises the normal `tail` of a ratio of two forms, for each by as much as the residuals'
    /// law would raise SKAT's.
    pub fn distorted(&self, tail: Tail) -> Result<Tail, Untested> {
        if self.view.scores.tails().law.is_none() {
            return Ok(tail);
        }
        let blend = self.blend(0.0)?;
        let statistic = blend.spectrum.matched_quantile(tail.p().max(SMALLEST_QUANTILE));
        let (normal, own) = (blend.spectrum.upper_tail(statistic)?, blend.centred_tail(statistic)?);
        // The logarithms' ratio still serves past the smallest quantile.
        let ratio = if normal.ln_p < 0.0 { (own.ln_p / normal.ln_p).min(1.0) } else { 1.0 };
        Ok(Tail { ln_p: tail.ln_p * ratio * ratio, ..tail.resting_on(own) })
    }

    pub fn statistic(&self, phenotype: usize, rho: f64) -> f64 {
        (1.0 - rho) * self.view.squares(phenotype) + rho * self.view.burden_score(phenotype).powi(2)
    }

    /// The null distribution of `Q_ρ`.
    pub fn blend(&self, rho: f64) -> Result<Blend<'_>, Untested> {
        let whole = self.spectrum()?;
        let skewed = self.view.scores.tails().law.map(|law| {
            let diagonal = self
                .kernel_diagonal
                .get_or_init(|| self.view.scores.kernel_diagonal(&self.view.set, whole.mean()));
            Skewed::new(&self.view, law, diagonal, rho)
        });
        Ok(Blend { spectrum: self.blend_of(whole, rho), skewed })
    }

    /// The spectrum of `Q_ρ`, from that of `Q_0`.
    pub fn blend_of(&self, whole: &Spectrum, rho: f64) -> Spectrum {
        let mut spectrum = whole.scaled(1.0 - rho);
        if rho > 0.0 {
            spectrum.diagonal[0] += rho * self.view.burden_variance();
        }
        spectrum
    }
}

pub struct Blend<'a> {
    /// Under normal theory.
    pub spectrum: Spectrum,
    skewed: Option<Skewed<'a>>,
}

impl Blend<'_> {
    /// Normal theory, given the statistic's exact mean and variance.
    pub fn rough_tail(&self, statistic: f64) -> crate::Result<Tail> {
        match &self.skewed {
            Some(skewed) => skewed.matched_tail(&self.spectrum, statistic - self.shift()),
            None => self.spectrum.upper_tail(statistic),
        }
    }

    fn shift(&self) -> f64 {
        self.skewed.as_ref().map_or(0.0, |skewed| skewed.fitted.shift)
    }

    fn centred_tail(&self, statistic: f64) -> crate::Result<Tail> {
        match &self.skewed {
            Some(skewed) => skewed.tail(&self.spectrum, statistic),
            None => self.spectrum.upper_tail(statistic),
        }
    }
}

/// Off the intercept, the IBS kernel is `Σ ω min(g_i, g_j) / Σω`.
pub fn ibs_test(set: &Weighted, null: Null, monitor: &Monitor) -> Outcome {
    let result = match set.steps() {
        Some(steps) => {
            let scores = BlockScores::of_trait(&steps.block, null, monitor);
            Skat::new(View::new(&scores, steps.weighted())).test(null.index)?
        }
        None if null.nulls.law().is_some() => return Err(Untested::NeedsHardCalls),
        None => {
            let (statistic, spectrum) = ibs_form(set, null, monitor)?;
            if spectrum.mean() <= ROUNDING * set.total_omega() {
                return Err(Untested::Explained);
            }
            TestResult::new(statistic / 2.0, spectrum.upper_tail(statistic)?)
        }
    };
    Ok(TestResult { statistic: result.statistic / set.total_omega(), ..result })
}

/// The form in `Σ ω min(g_i, g_j)`, and its spectrum under normal theory.
pub fn ibs_form(set: &Weighted, null: Null, monitor: &Monitor) -> crate::Result<(f64, Spectrum)> {
    if let Some(steps) = set.steps() {
        let scores = BlockScores::of_trait(&steps.block, null, monitor);
        let view = View::new(&scores, steps.weighted());
        return Ok((view.squares(null.index), spectrum::of_view(&view)?));
    }
    let (kernel, mut residuals) =
        (SampleKernel { set, nulls: null.nulls, kernel: Kernel::Ibs }, null.residuals());
    null.nulls.whitener().apply_transposed(&mut residuals);
    Ok((kernel.squares(&residuals), kernel.spectrum(monitor)?))
}
