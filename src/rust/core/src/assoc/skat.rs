//! The sequence kernel association test (Wu et al. 2011), and its blends with the burden.
//!
//! `Q_ρ = (1 - ρ) u'u + ρ (b'u)²` is asymptotically a weighted sum of chi-squares. Reported
//! statistics are halved, as the SKAT package's are.

use std::cell::OnceCell;

use super::imbalance::{Imbalance, kernel_diagonal};
use super::scores::Scores;
use super::spectrum::{self, SampleKernel};
use super::{Finding, Kernel, Outcome, Pairing, Untested};
use crate::Result;
use crate::geno::block::Block;
use crate::linalg::dot;
use crate::null::Null;
use crate::quadform::{Spectrum, Tail};
use crate::runtime::Monitor;

pub struct Skat<'a> {
    pub scores: Scores<'a>,
    /// Of `Q_0`, with the burden as its first axis.
    pub spectrum: Spectrum,
    pairing: &'a Pairing<'a>,
    monitor: &'a Monitor,
    kernel_diagonal: OnceCell<Vec<f64>>,
    unblended: OnceCell<Result<Tail>>,
}

impl<'a> Skat<'a> {
    pub fn new(
        pairing: &'a Pairing<'a>,
        monitor: &'a Monitor,
    ) -> std::result::Result<Self, Untested> {
        let scores = Scores::new(pairing.block, pairing.null);
        let spectrum = spectrum::of_scores(&scores, monitor)?;
        if spectrum.mean() <= 1e-11 * scores.explained.squared_norm_l2() {
            return Err(Untested::Explained);
        }
        let (kernel_diagonal, unblended) = Default::default();
        Ok(Self { scores, spectrum, pairing, monitor, kernel_diagonal, unblended })
    }

    /// The variance of `b'u`.
    pub fn burden_variance(&self) -> f64 {
        self.pairing.burden().variance
    }

    pub fn test(&self) -> Outcome {
        Ok(Finding::new(self.statistic(0.0) / 2.0, self.tail(0.0)?))
    }

    pub fn statistic(&self, rho: f64) -> f64 {
        let Scores { u, burden, .. } = &self.scores;
        (1.0 - rho) * dot(u, u) + rho * dot(burden, u).powi(2)
    }

    pub fn blend(&self, rho: f64) -> Spectrum {
        let mut spectrum = self.spectrum.scaled(1.0 - rho);
        if rho > 0.0 {
            spectrum.diagonal[0] += rho * self.burden_variance();
        }
        spectrum
    }

    /// The p-value of `Q_ρ`.
    pub fn tail(&self, rho: f64) -> Result<Tail> {
        let compute = || match self.imbalance(rho) {
            Some(imbalance) => imbalance.tail(self.statistic(rho), self.monitor),
            None => self.blend(rho).upper_tail(self.statistic(rho)),
        };
        if rho == 0.0 { self.unblended.get_or_init(compute).clone() } else { compute() }
    }

    pub fn imbalance(&self, rho: f64) -> Option<Imbalance<'_>> {
        let risks = self.scores.null.imbalance()?;
        let own = self.kernel_diagonal.get_or_init(|| kernel_diagonal(&self.scores));
        Some(Imbalance::new(
            &self.scores,
            risks,
            (own, self.pairing.burden()),
            rho,
            self.blend(rho),
        ))
    }
}

/// Off the intercept, the IBS kernel is `Σ ω min(g_i, g_j) / Σω`.
pub fn ibs_test(block: &Block, null: &Null, monitor: &Monitor) -> Outcome {
    let finding = match block.steps() {
        Some(steps) => Skat::new(&Pairing::new(&steps, null), monitor)?.test()?,
        None if null.imbalance().is_some() => return Err(Untested::NeedsHardCalls),
        None => {
            let kernel = SampleKernel { block, null, kernel: Kernel::Ibs };
            let (spectrum, statistic) =
                (kernel.spectrum(monitor)?, kernel.squares(&null.residuals));
            if spectrum.mean() <= 1e-11 * block.total_omega() {
                return Err(Untested::Explained);
            }
            Finding::new(statistic / 2.0, spectrum.upper_tail(statistic)?)
        }
    };
    Ok(Finding { statistic: finding.statistic / block.total_omega(), ..finding })
}
