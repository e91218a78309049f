//! The null distribution of SKAT: the spectrum of the kernel on the contrasts.
//!
//! It comes as a tridiagonal matrix whose first axis is the burden. Every SKAT-O statistic
//! then differs from SKAT's in one entry, so one reduction serves them all.

use std::borrow::Cow;

use faer::Mat;

use super::Kernel;
use super::block_scores::is_wide;
use super::scores::{EXACT_LIMIT, View};
use crate::Result;
use crate::geno::block::Weighted;
use crate::linalg::dot;
use crate::linalg::krylov::Krylov;
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::operator::{Operator, Projected, deflate, dense, random_signs, view, view_mut};
use crate::linalg::tridiagonal::tridiagonalise;
use crate::null::Nulls;
use crate::quadform::Spectrum;
use crate::runtime::Monitor;

/// Works among the variants or the samples, whichever are fewer.
pub fn of_view(view: &View) -> Result<Spectrum> {
    let (set, scores) = (&view.set, view.scores);
    if let Some(nulls) = scores.nulls().filter(|_| is_wide(set)) {
        return SampleKernel { set, nulls, kernel: Kernel::Linear }.spectrum(scores.monitor());
    }
    let (diagonal, coupling) =
        tridiagonalise(scores.covariance(set)?, &view.burden_direction(), scores.monitor())?;
    Ok(among_samples(diagonal, coupling))
}

/// From `Z'Z = R'R` starting at `b`, the matrix `RR'`, which is `ZZ'` starting at `Zb`.
fn among_samples(mut diagonal: Vec<f64>, mut coupling: Vec<f64>) -> Spectrum {
    // A definite matrix keeps the factorisation stable.
    let jitter = 1e-14 * diagonal.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let mut pivot = diagonal[0].max(0.0) + jitter;
    for k in 0..diagonal.len() {
        let next = diagonal.get(k + 1).map_or(0.0, |a| a.max(0.0));
        let carried = (coupling[k] / pivot).min(next);
        diagonal[k] = pivot + carried;
        pivot = next - carried + jitter;
        coupling[k] = carried * pivot;
    }
    Spectrum::new(diagonal, coupling)
}

/// `W K W'`, for `K = Σ ω g_i g_j` or, for IBS, `Σ ω min(g_i, g_j)`.
#[derive(Clone, Copy)]
pub struct SampleKernel<'a> {
    pub set: &'a Weighted<'a>,
    pub nulls: &'a Nulls<'a>,
    pub kernel: Kernel,
}

impl SampleKernel<'_> {
    pub fn spectrum(&self, monitor: &Monitor) -> Result<Spectrum> {
        let mut burden = self.set.combine(|_, column| column.weight);
        self.nulls.adjust(&mut burden);
        if self.size() > EXACT_LIMIT {
            return self.truncated(&burden, monitor);
        }
        let (diagonal, coupling) =
            tridiagonalise(dense(&self.projected(), monitor)?, &burden, monitor)?;
        Ok(Spectrum::new(diagonal, coupling))
    }

    fn projected(&self) -> Projected<'_, Self> {
        Projected { operator: *self, basis: self.nulls.basis() }
    }

    /// The kernel on a Krylov subspace, which holds its leading eigenvectors, and a
    /// chi-square with the mean and variance of the rest.
    fn truncated(&self, burden: &[f64], monitor: &Monitor) -> Result<Spectrum> {
        // 256 probes give the variance of the rest to about 1%.
        const DRAWS: u64 = 32;
        let (n, keys) = (self.size(), self.nulls.get(0).keys());
        let projected = self.projected();
        let size = (self.set.total_omega() / dot(burden, burden).max(f64::MIN_POSITIVE)).sqrt();
        let mut krylov =
            Krylov::new(&projected, keys, Mat::from_fn(n, 1, |i, _| burden[i] * size.min(1e150)));
        // The basis stays within half a gigabyte.
        krylov.grow(((1 << 26) / n).clamp(LANES, 512), monitor)?;
        let basis = krylov.basis.as_ref();
        let first_axis: Vec<f64> = (0..basis.ncols()).map(|j| f64::from(j == 0)).collect();
        let (diagonal, coupling) = tridiagonalise(krylov.projected.clone(), &first_axis, monitor)?;
        let kept = Spectrum::new(diagonal, coupling);
        let (mut squares, mut images) = (0.0, vec![Lanes::default(); n]);
        for draw in 0..DRAWS {
            monitor.check()?;
            let mut probes = random_signs(keys, draw);
            deflate(basis, view_mut(&mut probes));
            projected.apply(&probes, &mut images);
            // The entries that join the rest to the subspace stand on both sides of the diagonal.
            let joining = (basis.transpose() * view(&images)).squared_norm_l2();
            squares +=
                (Lanes::inner(&images, &images).sum() + joining) / (DRAWS as usize * LANES) as f64;
        }
        let rest = self.trace() - kept.mean();
        if rest <= 1e-9 * kept.mean() || squares <= 0.0 {
            return Ok(kept);
        }
        Ok(Spectrum { bulk_weight: squares / rest, bulk_df: rest * rest / squares, ..kept })
    }

    fn trace(&self) -> f64 {
        let pair = |a: f64, b: f64| if self.kernel == Kernel::Linear { a * b } else { a.min(b) };
        let sums = self.nulls.whitener().pair_sums(self.set, pair);
        let whole: f64 =
            sums.iter().zip(&self.set.columns).map(|(sum, column)| column.omega * sum).sum();
        let explained = |(panel, count): (Cow<[Lanes]>, usize)| {
            self.squares(&panel)[..count].iter().sum::<f64>()
        };
        whole - self.nulls.covariate_panels().map(explained).sum::<f64>()
    }

    /// `x'Kx`
    pub fn squares<V: Value>(&self, x: &[V]) -> V {
        let mut image = vec![V::default(); x.len()];
        self.add_raw(x, &mut image);
        V::inner(x, &image)
    }

    fn add_raw<V: Value>(&self, x: &[V], out: &mut [V]) {
        match self.kernel {
            Kernel::Linear => self.set.add_linear_kernel(x, out),
            Kernel::Ibs => self.set.add_minimum_kernel(1.0, x, out),
        }
    }
}

impl Operator for SampleKernel<'_> {
    fn size(&self) -> usize {
        self.set.n_samples
    }

    fn apply<V: Value>(&self, x: &[V], out: &mut [V]) {
        let mut x = x.to_vec();
        self.nulls.whitener().apply_transposed(&mut x);
        out.fill(V::default());
        self.add_raw(&x, out);
        self.nulls.whitener().apply(out);
    }
}
