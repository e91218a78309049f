//! The conditional autoregressive (CAR) score test (Shen 2019, chapter 2).
//!
//! With `S` the similarity less its diagonal, `d` its row sums and `M = (diag d - γS)⁻¹`, the
//! statistic is `t = r'Mr / r'r`, and its exact p-value is `P(z'(M - t)z > 0)` on the
//! contrasts. Each step costs O(non-zero genotypes + n).

use std::f64::consts::TAU;

use super::similarity::Similarity;
use super::{Finding, Gamma, Outcome, Untested};
use crate::geno::block::{Block, Column};
use crate::linalg::conjugate::{self, Limits, System};
use crate::linalg::lanes::{Lanes, Value};
use crate::linalg::operator::{Operator, along, project_out, random_signs};
use crate::linalg::{dot, vectorised};
use crate::null::Null;
use crate::quadform::Implicit;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

const SUPREMUM_GRID: [f64; 7] = [-0.9, -0.6, -0.3, 0.0, 0.3, 0.6, 0.9];

pub fn test(block: &Block, null: &Null, gamma: Gamma, monitor: &Monitor) -> Outcome {
    let similarity = Similarity::new(block);
    if similarity.is_disconnected() {
        return Err(Untested::Disconnected);
    }
    match gamma {
        Gamma::Correlation => Car::new(&similarity, null, mean_correlation(block)).test(monitor),
        Gamma::Fixed(gamma) => Car::new(&similarity, null, gamma).test(monitor),
        Gamma::Supremum => supremum(&similarity, null, monitor),
    }
}

/// The mean of the correlation matrix is the variance of the mean standardised variant.
fn mean_correlation(block: &Block) -> f64 {
    let n = block.n_samples as f64;
    let variants: usize = block.columns.iter().map(|column| column.copies).sum();
    let standardise = |_, column: &Column| {
        let mean = block.power_sum(column, 1) / n;
        let zeros = n - block.carriers(column).len() as f64;
        let squares =
            block.runs(column).map(|(value, rows)| (value - mean).powi(2) * rows.len() as f64);
        column.copies as f64 / variants as f64 / (squares.sum::<f64>() + zeros * mean * mean).sqrt()
    };
    let average = block.combine(standardise);
    let mean = average.iter().sum::<f64>() / n;
    average.iter().map(|x| (x - mean).powi(2)).sum::<f64>().min(1.0)
}

/// Each score is standardised to its normal score `z` under its own exact null. The largest
/// exceeds `z` with a chance of at most `Φ(-z) + L exp(-z²/2) / 2π` (Davies 1987), where `L`
/// is the angle through which the form turns as γ varies. On so short an arc that is tight.
fn supremum(similarity: &Similarity, null: &Null, monitor: &Monitor) -> Outcome {
    let (mut findings, mut angle) = (Vec::new(), 0.0);
    let mut previous: Option<Vec<Lanes>> = None;
    for gamma in SUPREMUM_GRID {
        let car = Car::new(similarity, null, gamma);
        match car.test(monitor) {
            Err(Untested::Explained) => continue,
            outcome => findings.push(outcome?),
        }
        let sketch = car.sketch(monitor)?;
        angle += previous
            .map_or(0.0, |previous| Lanes::inner(&previous, &sketch).sum().clamp(-1.0, 1.0).acos());
        previous = Some(sketch);
    }
    let best = findings.iter().min_by(|a, b| a.tail.ln_p.total_cmp(&b.tail.ln_p));
    let best = *best.ok_or(Untested::Explained)?;
    let z = best.tail.normal_score();
    let upcrossings = angle / TAU * (-z * z / 2.0 - best.tail.ln_p).exp();
    let factor = (1.0 + upcrossings).min(SUPREMUM_GRID.len() as f64);
    Ok(Finding { tail: best.tail.times(factor), ..best })
}

/// `M = E^-½ (I - T)⁻¹ E^-½` on the contrasts, with `E` diagonal and `T` small.
///
/// Adding `κ dd' / Σd` to `M⁻¹` changes `M` only along the ones, which the intercept removes
/// and which alone diverges at γ = 1; κ is chosen so that `T` nearly vanishes there.
struct Car<'a> {
    similarity: &'a Similarity<'a>,
    null: &'a Null,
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
    fn new(similarity: &'a Similarity<'a>, null: &'a Null, gamma: f64) -> Self {
        let block = similarity.block;
        let degrees: Vec<f64> = similarity.row_sums().into_iter().map(|sum| sum - 1.0).collect();
        let total: f64 = degrees.iter().sum();
        let rank_one = gamma * (1.0 + degrees.len() as f64 / total) / total;
        // Singletons add only to the diagonal of C, so E can take them in.
        let mut excess = vec![0.0; degrees.len()];
        for column in &block.columns {
            if let [row] = block.carriers(column) {
                excess[*row as usize] -=
                    gamma * column.omega * similarity.unit * block.power_sum(column, 1);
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
        let trend = match null.robust {
            true => along(&null.fit.basis, degrees.iter().map(|d| (d + gamma).recip()).collect()),
            false => vec![0.0; degrees.len()],
        };
        Self { similarity, null, gamma, degrees, rank_one, excess, scale, trend }
    }

    fn test(&self, monitor: &Monitor) -> Outcome {
        let residuals = &self.null.residuals;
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
            covariates: &self.null.fit.basis,
            keys: &self.null.fit.keys,
            tolerance: 2e-4,
            max_rank: usize::MAX,
            monitor,
        };
        let tail = form.positive_tail()?.tail.ok_or(Untested::Explained)?;
        Ok(Finding { gamma: self.gamma, ..Finding::new(ratio, tail) })
    }

    /// `(M - diag trend) x`, for contrasts `x`.
    fn form_times<V: Value>(&self, x: &[V], monitor: &Monitor) -> Result<Vec<V>> {
        let scaled: Vec<V> = x.iter().zip(&self.scale).map(|(&x, &scale)| x * scale).collect();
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
        let (basis, mut sketch) = (&self.null.fit.basis, Vec::new());
        for draw in 0..2 {
            let mut probes = random_signs(&self.null.fit.keys, draw);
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
