//! CAR for normal residuals. The statistic is `t = r'Mr / r'r`, and its exact p-value is
//! `P(z'(M - t)z > 0)` on the contrasts.

use super::AtGamma;
use crate::assoc::similarity::Similarity;
use crate::assoc::{Outcome, TestResult, Untested};
use crate::linalg::conjugate::{self, Limits, System};
use crate::linalg::lanes::{Lanes, Value};
use crate::linalg::operator::{Operator, along, project_out, random_signs};
use crate::linalg::{dot, vectorised};
use crate::null::{Contrasts, Null};
use crate::quadform::Implicit;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// The relative error of p to aim for: a fifth of what three digits show.
const TOLERANCE: f64 = 2e-4;

pub struct Normal<'a> {
    similarity: &'a Similarity<'a>,
    contrasts: Contrasts<'a>,
    robust: bool,
    monitor: &'a Monitor,
}

impl<'a> Normal<'a> {
    pub fn new(similarity: &'a Similarity<'a>, null: Null<'a>, monitor: &'a Monitor) -> Self {
        Self { similarity, contrasts: null.contrasts(), robust: null.nulls.is_robust(), monitor }
    }
}

impl AtGamma for Normal<'_> {
    fn test(&self, gamma: f64) -> Outcome {
        Car::new(self, gamma).test(self.monitor)
    }

    fn direction(&self, gamma: f64) -> Result<Vec<f64>> {
        Ok(bytemuck::cast_slice(&Car::new(self, gamma).sketch(self.monitor)?).to_vec())
    }
}

/// `M = E^-½ (I - T)⁻¹ E^-½` on the contrasts, with `E` diagonal and `T` small.
///
/// Adding `κ dd' / Σd` to `M⁻¹` changes `M` only along the ones, which the intercept removes
/// and which alone diverges at γ = 1; κ is chosen so that `T` nearly vanishes there.
struct Car<'a> {
    similarity: &'a Similarity<'a>,
    contrasts: &'a Contrasts<'a>,
    gamma: f64,
    /// `d`
    degrees: Vec<f64>,
    /// `κ / Σd`
    rank_one: f64,
    /// `E - d - γ`
    excess: Vec<f64>,
    /// `E^-½`
    scale: Vec<f64>,
    /// What the robust test takes from the diagonal of `M`: its part along the covariates.
    trend: Vec<f64>,
}

impl<'a> Car<'a> {
    fn new(normal: &'a Normal<'a>, gamma: f64) -> Self {
        let (similarity, contrasts) = (normal.similarity, &normal.contrasts);
        let set = similarity.set;
        let degrees = similarity.degrees();
        let total: f64 = degrees.iter().sum();
        let rank_one = gamma * (1.0 + degrees.len() as f64 / total) / total;
        // Singletons add only to the diagonal of C, so E can take them in.
        let mut excess = vec![0.0; degrees.len()];
        for column in &set.columns {
            if let [row] = set.carriers(column) {
                excess[*row as usize] -=
                    gamma * column.omega * similarity.unit * set.power_sum(column, 1);
            }
        }
        excess
            .iter_mut()
            .zip(&degrees)
            .for_each(|(excess, d)| *excess = excess.max(-d / 2.0 - gamma));
        let scale = degrees
            .iter()
            .zip(&excess)
            .map(|(d, excess)| (d + gamma + excess).sqrt().recip())
            .collect();
        let trend = match normal.robust {
            true => along(contrasts.basis, degrees.iter().map(|d| (d + gamma).recip()).collect()),
            false => vec![0.0; degrees.len()],
        };
        Self { similarity, contrasts, gamma, degrees, rank_one, excess, scale, trend }
    }

    fn test(&self, monitor: &Monitor) -> Outcome {
        let residuals = &self.contrasts.residuals;
        let ratio =
            dot(residuals, &self.form_times(residuals, monitor)?) / dot(residuals, residuals);
        let squares = || self.scale.iter().map(|scale| scale * scale);
        let base: Vec<f64> =
            squares().zip(&self.trend).map(|(square, trend)| square - trend - ratio).collect();
        let entries = squares().zip(&self.excess).zip(&self.degrees);
        let diagonal: Vec<f64> = entries
            .map(|((square, excess), d)| square * (excess + self.gamma - self.rank_one * d * d))
            .collect();
        let form = Implicit {
            operator: self,
            operator_diagonal: &diagonal,
            semidefinite: true,
            function: |t: f64| t / (1.0 - t),
            curvature: 1.0,
            base: &base,
            scale: &self.scale,
            covariates: self.contrasts.basis,
            keys: self.contrasts.keys,
            tolerance: TOLERANCE,
            max_rank: usize::MAX,
            monitor,
        };
        let tail = form.positive_tail()?.ok_or(Untested::Explained)?;
        Ok(TestResult { information: self.information(), ..TestResult::new(ratio, tail) })
    }

    /// The variance of `Σω d̄ r'Mr`, from the diagonal, which is nearly all of it.
    fn information(&self) -> f64 {
        let mean = self.degrees.iter().sum::<f64>() / self.degrees.len() as f64;
        let squares: f64 = self.degrees.iter().map(|d| (mean / d - 1.0).powi(2)).sum();
        2.0 * squares / self.similarity.unit.powi(2)
    }

    /// `(M - diag trend) x`, for contrasts `x`.
    fn form_times<V: Value>(&self, x: &[V], monitor: &Monitor) -> Result<Vec<V>> {
        let scaled: Vec<V> = x.iter().zip(&self.scale).map(|(&x, &scale)| x * scale).collect();
        // The form's error is the square of this, and so at its rounding.
        let limits = Limits { tolerance: 1e-8, max_passes: 1000 };
        let mut product = conjugate::solve(&Shifted(self), &scaled, limits, monitor)?
            .map_err(|_| Error::new(Kind::Numerical, "Conjugate gradients did not converge."))?;
        for (i, product) in product.iter_mut().enumerate() {
            *product = *product * self.scale[i] - x[i] * self.trend[i];
        }
        Ok(product)
    }

    /// The centred form times fixed random contrasts, scaled to unit length. The inner product
    /// of two sketches estimates the correlation of their scores.
    fn sketch(&self, monitor: &Monitor) -> Result<Vec<Lanes>> {
        let (basis, mut sketch) = (self.contrasts.basis, Vec::new());
        for draw in 0..2 {
            let mut probes = random_signs(self.contrasts.keys, draw);
            project_out(basis, &mut probes);
            let mut images = self.form_times(&probes, monitor)?;
            project_out(basis, &mut images);
            let level = Lanes::inner(&probes, &images) / Lanes::inner(&probes, &probes);
            sketch.extend(images.iter().zip(&probes).map(|(&image, &probe)| image - probe * level));
        }
        let unit = Lanes::inner(&sketch, &sketch).sum().sqrt().recip();
        Ok(sketch.into_iter().map(|x| x * unit).collect())
    }
}

/// `T`
impl Operator for Car<'_> {
    fn size(&self) -> usize {
        self.degrees.len()
    }

    fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        let scaled = vectorised(
            #[inline(always)]
            || x.iter().zip(&self.scale).map(|(&x, &scale)| x * scale).collect::<Vec<V>>(),
        );
        let along = V::weighted_sum(&scaled, &self.degrees);
        self.similarity.apply(&scaled, out);
        vectorised(
            #[inline(always)]
            || {
                let entries = self.scale.iter().zip(&self.degrees).zip(&self.excess);
                for ((out, &x), ((&scale, &degree), &excess)) in
                    out.iter_mut().zip(&scaled).zip(entries)
                {
                    *out =
                        (*out * self.gamma - along * (self.rank_one * degree) + x * excess) * scale;
                }
            },
        );
    }
}

/// `I - T`
struct Shifted<'a>(&'a Car<'a>);

impl<V: Value> System<V> for Shifted<'_> {
    fn size(&self) -> usize {
        self.0.size()
    }

    fn multiply(&self, x: &[V], out: &mut [V]) -> Result<()> {
        self.0.apply(x, out);
        out.iter_mut().zip(x).for_each(|(out, &x)| *out = x - *out);
        Ok(())
    }
}
