//! Marker effects under a sparse prior, by Gibbs sampling, with the other terms integrated out.
//!
//! An effect is zero, or normal with one of a ladder of variances, as in BayesR (Erbe et al. 2012).
//! The ladder starts at the variance that REML gave it, so the normal prior is among the choices,
//! and the rungs' shares are learned. All is whitened once by the other terms' covariance.

use faer::{Mat, MatRef};
use rand::RngExt;
use rand_distr::{Distribution, Gamma, StandardNormal};
use rayon::prelude::*;

use crate::Result;
use crate::kernel::View;
use crate::linalg::cholesky::whiten;
use crate::linalg::operator::deflate;
use crate::linalg::vectorised;
use crate::runtime::{Monitor, memory, random};

/// Their noise adds under 0.5% to a prediction's squared error.
const CHAINS: u64 = 2;
const SWEEPS: usize = 500;
const BURN_IN: usize = 125;
/// Each rung has this many times the last one's variance, up to a marker's explaining `LARGEST`
/// of what the normal prior left.
const RUNG: f64 = 8.0;
const LARGEST: f64 = 0.2;
/// Markers whitened at a time.
const BLOCK: usize = 128;

/// Single precision halves the memory that each sweep must read.
pub struct Whitened {
    y: Vec<f32>,
    /// Each marker times the root of its prior variance.
    markers: Vec<f32>,
    squares: Vec<f64>,
    freedom: f64,
}

impl Whitened {
    /// `lower` is the Cholesky factor of the other terms' covariance, and `data` is `[X y]`.
    pub fn new(
        lower: MatRef<'_, f64>,
        data: MatRef<'_, f64>,
        (view, means): (&View, &[f64]),
        [deviations, roots]: [&[f64]; 2],
        monitor: &Monitor,
    ) -> Result<Self> {
        let (n, p, mut data) = (data.nrows(), data.ncols() - 1, data.to_owned());
        whiten(lower, data.as_mut(), monitor)?;
        let basis = data.get(.., ..p).qr().compute_thin_Q();
        deflate(basis.as_ref(), data.get_mut(.., p..));
        let mut markers = memory::filled(n * view.n_variants(), 0.0)?;
        markers.par_chunks_mut(n * BLOCK).enumerate().try_for_each(|(at, out)| {
            let (mut block, mut reader) = (Mat::zeros(n, out.len() / n), view.reader());
            for (k, j) in (at * BLOCK..).take(block.ncols()).enumerate() {
                let column = block.col_as_slice_mut(k);
                reader.centred(j, means[j], column)?;
                column
                    .iter_mut()
                    .enumerate()
                    .for_each(|(i, x)| *x *= deviations[j] * roots.get(i).unwrap_or(&1.0));
            }
            whiten(lower, block.as_mut(), monitor)?;
            deflate(basis.as_ref(), block.as_mut());
            let values = (0..block.ncols()).flat_map(|k| block.col_as_slice(k));
            out.iter_mut().zip(values).for_each(|(out, &x)| *out = x as f32);
            monitor.check()
        })?;
        let squares = markers.chunks(n).map(|marker| inner(marker, marker)).collect();
        Ok(Self {
            y: data.col(p).iter().map(|&y| y as f32).collect(),
            markers,
            squares,
            freedom: (n - p) as f64,
        })
    }

    /// Each marker's posterior mean, in units of its prior deviation.
    pub fn effects(&self, monitor: &Monitor) -> Result<Vec<f64>> {
        monitor.plan(CHAINS as usize * SWEEPS);
        let chains = (0..CHAINS)
            .into_par_iter()
            .map(|chain| self.chain(chain, monitor))
            .collect::<Result<Vec<_>>>()?;
        let draws = (CHAINS as usize * (SWEEPS - BURN_IN)) as f64;
        Ok((0..self.squares.len())
            .map(|j| chains.iter().map(|sums| sums[j]).sum::<f64>() / draws)
            .collect())
    }

    fn ladder(&self) -> Vec<f64> {
        let typical = self.squares.iter().sum::<f64>() / self.squares.len() as f64;
        let rungs = std::iter::successors(Some(RUNG), |last| Some(last * RUNG));
        [0.0, 1.0]
            .into_iter()
            .chain(
                rungs
                    .take(8)
                    .take_while(|rung| rung * typical < RUNG.sqrt() * LARGEST * self.freedom),
            )
            .collect()
    }

    /// The sum over the sweeps of each effect's conditional mean.
    fn chain(&self, chain: u64, monitor: &Monitor) -> Result<Vec<f64>> {
        let (ladder, m, mut rng) = (self.ladder(), self.squares.len(), random::stream(chain, 0));
        // At first each rung holds as much of the variance as any other.
        let mut shares: Vec<f64> = ladder
            .iter()
            .map(|&rung| if rung > 0.0 { 1.0 / rung / ladder.len() as f64 } else { 1.0 })
            .collect();
        let (mut residuals, mut noise) = (self.y.clone(), 1.0);
        let (mut effects, mut sums, mut chances) =
            (vec![0.0; m], vec![0.0; m], vec![0.0; ladder.len()]);
        for sweep in 0..SWEEPS {
            let mut counts = vec![0.0; ladder.len()];
            for (j, marker) in self.markers.chunks(self.y.len()).enumerate() {
                let score = (inner(marker, &residuals) + self.squares[j] * effects[j]) / noise;
                let variance =
                    |rung: usize| ladder[rung] / (1.0 + ladder[rung] * self.squares[j] / noise);
                let most = score * score * variance(ladder.len() - 1) / 2.0;
                for (rung, chance) in chances.iter_mut().enumerate() {
                    let narrowing = if rung == 0 { 1.0 } else { variance(rung) / ladder[rung] };
                    *chance = shares[rung]
                        * narrowing.sqrt()
                        * (score * score * variance(rung) / 2.0 - most).exp();
                }
                let total: f64 = chances.iter().sum();
                let mut left = total * rng.random::<f64>();
                let rung = chances
                    .iter()
                    .position(|chance| {
                        left -= chance;
                        left < 0.0
                    })
                    .unwrap_or(0);
                let mean = chances
                    .iter()
                    .enumerate()
                    .map(|(rung, chance)| chance * variance(rung))
                    .sum::<f64>()
                    * score
                    / total;
                sums[j] += if sweep < BURN_IN { 0.0 } else { mean };
                counts[rung] += 1.0;
                let draw: f64 = if rung == 0 { 0.0 } else { StandardNormal.sample(&mut rng) };
                let drawn = score * variance(rung) + draw * variance(rung).sqrt();
                subtract(
                    &mut residuals,
                    (drawn - std::mem::replace(&mut effects[j], drawn)) as f32,
                    marker,
                );
            }
            let mut gamma = |shape: f64| {
                Gamma::new(shape, 1.0).expect("the shape is positive").sample(&mut rng)
            };
            shares = counts.iter().map(|count| gamma(count + 0.5).max(1e-30)).collect();
            noise = (inner(&residuals, &residuals) + 4.0) / 2.0 / gamma(self.freedom / 2.0 + 2.0);
            monitor.advance(1)?;
        }
        Ok(sums)
    }
}

/// Summed in an order that does not depend on the slices' alignment.
fn inner(a: &[f32], b: &[f32]) -> f64 {
    const LANES: usize = 32;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let sums = vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            a.iter()
                .zip(b)
                .for_each(|(a, b)| (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]));
            sums
        },
    );
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).map(f64::from).sum()
}

fn subtract(y: &mut [f32], scale: f32, x: &[f32]) {
    if scale != 0.0 {
        vectorised(
            #[inline(always)]
            || y.iter_mut().zip(x).for_each(|(y, x)| *y -= scale * x),
        );
    }
}
