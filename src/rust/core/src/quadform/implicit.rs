//! The tail of a form in an n-by-n matrix that is never built.
//!
//! The matrix is a function of an operator `T`. Its k leading eigenvectors are kept and the
//! rest of `T` is moved to the diagonal. What that leaves out, `Ω`, changes the cumulant
//! generating function by `s tr(WΩ) + s² tr(WΩWΩ)`, `W` being the tilted covariance. Those
//! terms are measured at the saddlepoint and put back, and k doubles until they are small.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par, c64};

use super::covariates::Pooled;
use super::inversion::{self, Form, Saddle};
use super::low_rank::{LowRank, Tilted};
use super::{Covariates, Method, Tail};
use crate::Result;
use crate::linalg::krylov::Krylov;
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::operator::{Operator, random_signs, view, view_mut};
use crate::linalg::{Eigen, add_scaled, dot, vectorised};
use crate::runtime::Monitor;

/// The shares of the first- and second-order corrections that may be wrong, since they are
/// measured at one point. `bench/accuracy-association.R` checks them.
const MISFIT: [f64; 2] = [0.5, 0.2];
/// Samples whose tilted variance exceeds this are followed one by one, not by random probes.
const SPIKE: f64 = 5.0;

/// `diag(base) + diag(scale) f(T) diag(scale)`, on the contrasts orthogonal to `covariates`.
pub struct Implicit<'a, A, F> {
    pub operator: &'a A,
    pub operator_diagonal: &'a [f64],
    /// Whether `T` is semidefinite, so that its diagonal bounds the rest of it.
    pub semidefinite: bool,
    /// `f(t) = t + curvature t² + …`
    pub function: F,
    pub curvature: f64,
    pub base: &'a [f64],
    pub scale: &'a [f64],
    pub covariates: &'a Covariates,
    /// What makes each sample's random probes.
    pub keys: &'a [u64],
    /// The bound on the relative error to accept, which grows with `ln p` below 1e-15. Errors
    /// are usually under half of the bound.
    pub tolerance: f64,
    /// The most eigenvectors that are worth keeping.
    pub max_rank: usize,
    pub monitor: &'a Monitor,
}

/// `T = V (Θ - diag overlap) V' + diag(rest) + what is left out`.
struct Split {
    leading: Eigen,
    /// What `diag(rest)` already gives each eigenvector, and must not be counted twice.
    overlap: Vec<f64>,
    rest: Vec<f64>,
}

/// A form with `shift s + spread s²` added to its cumulant generating function.
struct Corrected<'a> {
    form: &'a LowRank<'a>,
    shift: f64,
    spread: f64,
}

/// What each of eight vectors `x` adds to the traces.
struct Terms {
    /// `x'Ωx`
    linear: Lanes,
    /// The second-order part of `f`, on the part of `T` that is not kept.
    curved: Lanes,
    /// `x'ΩWΩx`
    quadratic: Lanes,
}

impl<A: Operator, F: Fn(f64) -> f64> Implicit<'_, A, F> {
    /// The chance that the form is positive, which is extrapolated if the tolerance was not met.
    /// `None` if the form vanishes on the contrasts.
    pub fn positive_tail(&self) -> Result<Option<Tail>> {
        // Pooling misplaces the poles a little, which a dominant entry can make fail.
        match self.covariates.pooled().map(|pooled| self.tail_with(Some(pooled))) {
            Some(Ok(Some(tail))) => Ok(Some(tail)),
            _ => self.tail_with(None),
        }
    }

    /// `None` also if the covariates are `pooled`, and that is not accurate enough.
    fn tail_with(&self, pooled: Option<&Pooled>) -> Result<Option<Tail>> {
        let n = self.operator.size();
        let mut krylov = Krylov::new(self.operator, self.keys, Mat::zeros(n, 0));
        let rounding = 1e-8 * self.scale.iter().map(|s| s * s).sum::<f64>() / (n as f64).sqrt();
        // The basis has twice the rank's columns, and must stay within half a gigabyte.
        let most = if n <= 512 { n } else { ((1 << 25) / n).clamp(LANES, 256) };
        let (most, mut rank) = (most.min(self.max_rank), 0);
        loop {
            let unfinished = rank == 0 || krylov.grow(2 * rank, self.monitor)?;
            let last = rank >= most || (!unfinished && rank >= krylov.basis.ncols());
            let split = self.split(krylov.leading(rank)?);
            let form = self.form(&split, pooled);
            let vanishes = form.moments().1 < rounding;
            match if vanishes { None } else { Saddle::find(&form, 0.0)? } {
                Some(saddle) => {
                    let (s, tolerance) = (saddle.s(), self.tolerance * saddle.tolerance_factor());
                    let (mut corrected, error) = self.correct((&form, pooled), &split, s, rank)?;
                    let settled = error <= tolerance;
                    if last || settled {
                        let (spread, pooling_error) =
                            self.unpool((&form, pooled), s, tolerance / 2.0)?;
                        if pooling_error.is_nan() || pooling_error > tolerance / 2.0 {
                            return Ok(None);
                        }
                        corrected.spread += spread;
                        let tail =
                            saddle.integrate(&corrected, 0.0, (self.tolerance / 10.0).min(3e-4))?;
                        let method = if settled { Method::Exact } else { Method::Extrapolated };
                        return Ok(Some(
                            tail.by(method).with_error(error + pooling_error + tail.error),
                        ));
                    }
                    // Doubling the rank seldom cuts the error more than fourfold.
                    if rank >= 2 * LANES && error > 8.0 * tolerance {
                        rank *= 2;
                    }
                }
                None if pooled.is_some() => return Ok(None),
                None if last => {
                    let tail = (!vanishes).then(|| inversion::outside_support(&form, 0.0));
                    return Ok(tail.map(|tail| tail.by(Method::Extrapolated)));
                }
                None => {}
            }
            rank = (2 * rank).clamp(LANES.min(most), most);
        }
    }

    fn split(&self, leading: Eigen) -> Split {
        let (n, k) = leading.vectors.shape();
        let squares = Mat::from_fn(n, k, |i, j| leading.vectors[(i, j)].powi(2));
        let (mut rest, mut overlap) = (self.operator_diagonal.to_vec(), vec![0.0; k]);
        (0..k).for_each(|j| add_scaled(&mut rest, -leading.values[j], squares.col_as_slice(j)));
        // Any overlap is valid, and the nearer it is to `v' diag(rest) v` the less is left out.
        for j in (0..k).cycle().take(4 * k) {
            let change = dot(squares.col_as_slice(j), &rest) - overlap[j];
            overlap[j] += change;
            add_scaled(&mut rest, change, squares.col_as_slice(j));
        }
        Split { leading, overlap, rest }
    }

    fn form<'f>(
        &'f self,
        Split { leading, overlap, rest }: &Split,
        pooled: Option<&'f Pooled>,
    ) -> LowRank<'f> {
        let entries = self.base.iter().zip(self.scale).zip(rest);
        let diagonal = entries.map(|((base, scale), rest)| base + scale * scale * rest).collect();
        let (n, k) = leading.vectors.shape();
        let vectors = Mat::from_fn(n, k, |i, j| self.scale[i] * leading.vectors[(i, j)]);
        let weights =
            leading.values.iter().zip(overlap).map(|(&t, c)| (self.function)(t) - c).collect();
        LowRank::new(diagonal, (vectors, weights), (self.covariates, pooled), self.monitor)
    }

    /// The most that all of `T` off its diagonal can add to `ln p`. In large samples it is so
    /// little that nothing need be measured.
    fn worst_case(&self, form: &LowRank, s: f64) -> f64 {
        if !self.semidefinite {
            return f64::INFINITY;
        }
        let trace: f64 = self.operator_diagonal.iter().map(|t| t.abs()).sum();
        let entries = form.diagonal.iter().zip(self.scale);
        let tilted = entries.map(|(d, scale)| scale * scale / (1.0 - 2.0 * s * d).max(0.0));
        s.abs() * trace * tilted.fold(0.0, f64::max) / (1.0 - trace).max(0.0)
    }

    /// The corrected form, and the error that is likely to remain in its `ln p`.
    fn correct<'f>(
        &self,
        (form, pooled): (&'f LowRank<'f>, Option<&Pooled>),
        split: &Split,
        s: f64,
        rank: usize,
    ) -> Result<(Corrected<'f>, f64)> {
        // A worst case needs less of a margin than an estimate does.
        let unmeasured = if rank == 0 { self.worst_case(form, s) / 2.5 } else { f64::INFINITY };
        if unmeasured <= self.tolerance {
            return Ok((Corrected { form, shift: 0.0, spread: 0.0 }, unmeasured));
        }
        let mut tilted = form.tilted(s)?;
        // The pooled covariates' part of W is minus the mean square of these.
        let pooled_probes = pooled.map(|pooled| {
            let scale = pooled.mean(&tilted.diagonal).sqrt().recip();
            pooled.probes.iter().zip(&tilted.diagonal).map(|(&y, d)| y * (d * scale)).collect()
        });
        isolate_spikes(&mut tilted);
        let (mut linear, mut curved, mut quadratic, mut pooled_noise) = (0.0, 0.0, 0.0, 0.0);
        if let Some(probes) = pooled_probes {
            let terms = self.terms(probes, split, &tilted)?;
            linear -= terms.linear.sum() / LANES as f64;
            curved -= terms.curved.sum() / LANES as f64;
            // It stands on both sides of Ω, and these terms see only one.
            quadratic -= 2.0 * terms.quadratic.sum() / LANES as f64;
            pooled_noise = standard_error(&*(terms.linear * s));
        }
        for (chunk, weights) in tilted.weights.chunks(LANES).enumerate() {
            let mut x = vec![Lanes::default(); self.keys.len()];
            let directions = tilted.directions.subcols(chunk * LANES, weights.len());
            view_mut(&mut x).subcols_mut(0, weights.len()).copy_from(directions);
            let terms = self.terms(x, split, &tilted)?;
            for (lane, weight) in weights.iter().enumerate() {
                linear += weight * terms.linear[lane];
                curved += weight * terms.curved[lane];
                quadratic += weight * terms.quadratic[lane];
            }
        }
        // Random probes stand for the diagonal of W. It adds nothing to tr(WΩ): Ω has none.
        let draws = 1 + rank / (2 * LANES);
        let (probes, mut effects) = ((draws * LANES) as f64, Vec::new());
        for draw in 0..draws {
            let mut x = random_signs(self.keys, draw as u64);
            x.iter_mut().zip(&tilted.diagonal).for_each(|(x, d)| *x = *x * d.sqrt());
            let terms = self.terms(x, split, &tilted)?;
            curved += terms.curved.sum() / probes;
            quadratic += terms.quadratic.sum() / probes;
            effects.extend((terms.curved * s + terms.quadratic * (s * s)).iter());
        }
        let noise = standard_error(&effects).hypot(pooled_noise);
        let second_order = (s * curved).abs() + (s * s * quadratic).abs();
        let misfit = MISFIT[0] * (s * linear).abs() + MISFIT[1] * second_order;
        let corrected = Corrected { form, shift: linear + curved, spread: quadratic.max(0.0) };
        Ok((corrected, misfit + 3.0 * noise))
    }

    /// What pooling the covariates took from the spread, and the error that is likely to remain.
    fn unpool(
        &self,
        (form, pooled): (&LowRank, Option<&Pooled>),
        s: f64,
        tolerance: f64,
    ) -> Result<(f64, f64)> {
        let Some(pooled) = pooled else { return Ok((0.0, 0.0)) };
        let Tilted { diagonal, directions, weights } = form.tilted(s)?;
        // The tilt turns the kept eigenvectors a little towards the covariates.
        let overlaps = directions.transpose() * view(&pooled.probes);
        let turned: f64 = weights
            .iter()
            .zip(overlaps.row_iter())
            .map(|(w, row)| w.abs() * row.squared_norm_l2())
            .sum();
        let (worst, turned) = (pooled.worst_case(&diagonal), turned / LANES as f64);
        if worst + turned <= tolerance {
            return Ok((0.0, worst + turned));
        }
        let estimates = pooled.left_out(self.covariates, &diagonal);
        let left_out = estimates.sum() / LANES as f64;
        Ok((left_out / (s * s), MISFIT[1] * left_out + 3.0 * standard_error(&*estimates) + turned))
    }

    fn terms(&self, mut x: Vec<Lanes>, split: &Split, tilted: &Tilted) -> Result<Terms> {
        self.monitor.check()?;
        let mut image = vec![Lanes::default(); x.len()];
        let Eigen { values, vectors } = &split.leading;
        vectorised(
            #[inline(always)]
            || x.iter_mut().zip(self.scale).for_each(|(x, &scale)| *x = *x * scale),
        );
        self.operator.apply(&x, &mut image);
        let along = vectors.transpose() * view(&x);
        let add_along = |image: &mut [Lanes], weights: &[f64], sign: f64| {
            let weighted =
                Mat::from_fn(weights.len(), LANES, |j, lane| weights[j] * along[(j, lane)]);
            matmul(view_mut(image), Accum::Add, vectors, &weighted, sign, Par::Seq);
        };
        add_along(&mut image, values, -1.0);
        let squares = Lanes::inner(&image, &image);
        add_along(&mut image, &split.overlap, 1.0);
        let [linear, mut quadratic] = vectorised(
            #[inline(always)]
            || {
                let [mut linear, mut quadratic] = [Lanes::default(); 2];
                for (i, (image, &x)) in image.iter_mut().zip(&x).enumerate() {
                    let left_out = *image - x * split.rest[i];
                    linear += x * left_out;
                    *image = left_out * self.scale[i];
                    quadratic += *image * *image * tilted.diagonal[i];
                }
                [linear, quadratic]
            },
        );
        let overlaps = tilted.directions.transpose() * view(&image);
        for (j, &weight) in tilted.weights.iter().enumerate() {
            quadratic += Lanes::from_fn(|lane| overlaps[(j, lane)].powi(2)) * weight;
        }
        Ok(Terms { linear, curved: squares * self.curvature, quadratic })
    }
}

/// That of the draws' mean.
fn standard_error(draws: &[f64]) -> f64 {
    let count = draws.len() as f64;
    let mean = draws.iter().sum::<f64>() / count;
    draws.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / (count - 1.0)
}

/// Moves the negative and the largest entries of the diagonal among the directions.
fn isolate_spikes(tilted: &mut Tilted) {
    let (diagonal, (n, q)) = (&mut tilted.diagonal, tilted.directions.shape());
    let mut spikes: Vec<usize> = (0..n).filter(|&i| !(0.0..SPIKE).contains(&diagonal[i])).collect();
    spikes.sort_by(|&a, &b| diagonal[a].recip().total_cmp(&diagonal[b].recip()));
    spikes.truncate(q + LANES);
    tilted.directions.resize_with(n, q + spikes.len(), |i, j| f64::from(i == spikes[j - q]));
    tilted.weights.extend(spikes.iter().map(|&i| std::mem::take(&mut diagonal[i])));
}

impl Form for Corrected<'_> {
    fn moments(&self) -> (f64, f64) {
        self.form.moments()
    }

    fn cumulants(&self, s: [c64; LANES]) -> Result<[c64; LANES]> {
        let own = self.form.cumulants(s)?;
        Ok(std::array::from_fn(|j| own[j] + s[j] * (s[j] * self.spread + self.shift)))
    }
}
