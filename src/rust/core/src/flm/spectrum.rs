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
#[derive(Default)]
pub struct Peak {
    pub ratio: f64,
    pub gain: f64,
    /// The best gain among `ratios()`.
    pub grid_gain: f64,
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
        self.xi.iter().map(|xi| (ratio * xi).ln_1p()).sum()
    }

    /// Maximises the likelihood of a `residual` off the fixed effects: O(K) for each ratio.
    pub fn peak(&self, residual: MatRef<'_, f64>) -> Peak {
        let length = residual.norm_l2();
        if length == 0.0 || self.mu.is_empty() {
            return Peak::default();
        }
        let w = self.vectors.transpose() * residual / length;
        let rest = (residual / length - &self.vectors * &w).squared_norm_l2();
        let gain = |ratio: f64| {
            let (mut explained, mut left) = (0.0, rest);
            for (w, mu) in w.col_as_slice(0).iter().zip(&self.mu) {
                let shrunk = w * w / (1.0 + ratio * mu);
                explained += shrunk * ratio * mu;
                left += shrunk;
            }
            self.m * (explained / left).ln_1p() - self.log_determinant(ratio)
        };
        let grid: Vec<f64> = ratios().collect();
        let higher =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        let (at, grid_gain) =
            grid.iter().map(|&ratio| gain(ratio)).enumerate().fold((0, 0.0), higher);
        if at == 0 {
            return Peak::default();
        }
        let (low, high) = (grid[at - 1], grid[(at + 1).min(grid.len() - 1)]);
        let (ratio, loss) = optim::minimise(|ratio| -gain(ratio), low, high, 1e-9 * high);
        Peak { ratio: ratio / self.unit, gain: grid_gain.max(-loss), grid_gain }
    }
}
