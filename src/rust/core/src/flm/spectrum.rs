//! The likelihood of `y = X b + Z u + e` as a function of `λ = var(u) / var(e)`, in the
//! eigenvectors of `Z Z'` off the fixed effects (Crainiceanu and Ruppert 2004).

use faer::{Mat, MatRef};

use super::reduce::{Singular, Span};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result, optim};

#[derive(Clone, Copy, PartialEq)]
pub enum Likelihood {
    Restricted,
    Ordinary,
    /// Ordinary, with `Z` replaced by its residual off the fixed effects.
    Projected,
}

/// Zero, then ratios from e⁻⁸ to e²⁰, the largest eigenvalue being 1.
pub fn ratios() -> impl Iterator<Item = f64> {
    std::iter::once(0.0).chain((0..199).map(|i| (-8.0 + 28.0 * f64::from(i) / 198.0).exp()))
}

pub struct Spectrum {
    vectors: Mat<f64>,
    /// The eigenvalues `μ`, divided by `unit`.
    pub mu: Vec<f64>,
    /// The eigenvalues in the likelihood's determinant, on the same scale.
    xi: Vec<f64>,
    unit: f64,
    /// The observations that the likelihood counts.
    pub m: f64,
    /// The dimensions outside both `X` and `Z`.
    pub rest_df: usize,
}

/// Where the likelihood peaks, and twice its gain over `λ = 0`.
pub struct Peak {
    pub ratio: f64,
    pub gain: f64,
}

impl Spectrum {
    /// `fixed` and `z` may be compressed from `n` rows.
    pub fn new(
        fixed: &Span,
        z: MatRef<'_, f64>,
        n: usize,
        likelihood: Likelihood,
        monitor: &Monitor,
    ) -> Result<Self> {
        let projected = Singular::new(fixed.residual(z).as_ref(), z.norm_l2(), monitor)?;
        let top = projected.values.first().copied().unwrap_or(1.0);
        let scaled = |d: &[f64]| d.iter().map(|d| (d / top).powi(2)).collect::<Vec<_>>();
        let mu = scaled(&projected.values[..projected.rank()]);
        let xi = match likelihood {
            Likelihood::Ordinary => scaled(&Singular::new(z, 0.0, monitor)?.values),
            _ => mu.clone(),
        };
        let (df, restricted) = (n - fixed.rank(), likelihood == Likelihood::Restricted);
        let rest_df = df.saturating_sub(mu.len());
        // With nothing left over, only unequal eigenvalues tell the two variances apart.
        if rest_df == 0 && !(restricted && mu.last().is_some_and(|&least| least < 1.0 - 1e-9)) {
            let message = format!(
                "Too few subjects: {} fixed and {} random effects fit all {n} exactly.",
                fixed.rank(),
                mu.len()
            );
            return Err(Error::new(Kind::Argument, message));
        }
        let m = if restricted { df } else { n } as f64;
        Ok(Self { vectors: projected.vectors, mu, xi, unit: top * top, m, rest_df })
    }

    pub fn log_determinant(&self, ratio: f64) -> f64 {
        // One logarithm serves eight factors, each of which is below 1e23.
        let excess = |product: f64, xi: &f64| product + ratio * xi * (1.0 + product);
        self.xi.chunks(8).map(|xi| xi.iter().fold(0.0, excess).ln_1p()).sum()
    }

    /// The `ratios()` that data can tell apart. Twice the log-likelihood falls by about the square
    /// of the Fisher distance, so steps of 0.2 miss its peak by 0.01; near zero they are finer.
    pub fn distinct_ratios(&self) -> Vec<f64> {
        let mut kept: Vec<f64> = ratios().take(2).collect();
        let (mut last, mut travelled, mut skipped) = (kept[1], 0.0_f64, 0.0);
        for ratio in ratios().skip(2) {
            let change = |mu: &f64| ((ratio - last) * mu / (1.0 + last * mu)).powi(2);
            let step = (self.mu.iter().map(change).sum::<f64>() / 2.0).sqrt();
            (last, travelled, skipped) = (ratio, travelled + step, skipped + step);
            if skipped + step > (0.3 * travelled).clamp(0.01, 0.2) {
                kept.push(ratio);
                skipped = 0.0;
            }
        }
        kept
    }

    /// The likelihood of a `residual` off the fixed effects.
    pub fn profile(&self, residual: MatRef<'_, f64>) -> Profile<'_> {
        let unit = residual / residual.norm_l2().max(f64::MIN_POSITIVE);
        let w = self.vectors.transpose() * &unit;
        let rest = (unit - &self.vectors * &w).squared_norm_l2();
        Profile { spectrum: self, squares: w.col_as_slice(0).iter().map(|w| w * w).collect(), rest }
    }
}

pub struct Profile<'a> {
    spectrum: &'a Spectrum,
    squares: Vec<f64>,
    rest: f64,
}

impl Profile<'_> {
    /// Twice the log-likelihood's gain over `λ = 0`: O(K).
    fn gain(&self, ratio: f64) -> f64 {
        let (mut explained, mut left) = (0.0, self.rest);
        for (square, mu) in self.squares.iter().zip(&self.spectrum.mu) {
            let shrunk = square / (1.0 + ratio * mu);
            explained += shrunk * ratio * mu;
            left += shrunk;
        }
        self.spectrum.m * (explained / left).ln_1p() - self.spectrum.log_determinant(ratio)
    }

    /// The index of the best ratio in a `grid` that starts at zero, and its gain.
    pub fn best_of(&self, grid: &[f64]) -> (usize, f64) {
        let gains = grid.iter().map(|&ratio| self.gain(ratio)).enumerate();
        gains.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
    }

    pub fn peak(&self) -> Peak {
        let grid: Vec<f64> = ratios().collect();
        let (at, gain) = self.best_of(&grid);
        if at == 0 {
            return Peak { ratio: 0.0, gain: 0.0 };
        }
        let (low, high) = (grid[at - 1], grid[(at + 1).min(grid.len() - 1)]);
        let (ratio, loss) = optim::minimise(|ratio| -self.gain(ratio), low, high, 1e-9 * high);
        Peak { ratio: ratio / self.spectrum.unit, gain: gain.max(-loss) }
    }
}
