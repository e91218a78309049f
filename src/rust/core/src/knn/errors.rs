//! The covariance `2 tr(A_i V A_j V)` of estimates `y'A_i y`, each `A_i` being a sum over batches
//! and `V` that of all samples.

use faer::{Mat, MatRef};

use super::batch::{self, Batch};
use super::{Basis, Network};
use crate::Result;
use crate::linalg::tiled::pieces;
use crate::runtime::random::mix;
use crate::runtime::{Monitor, memory};
use crate::varcomp::minque;

/// Up to so many samples the probes are the axes, and the traces exact.
pub const EXACT_SAMPLES: usize = 2000;

/// A batch's prior components, and the weights of its quadratic forms in the estimates.
pub type Forms<'a> = (&'a [f64], MatRef<'a, f64>);

/// A probe's noise falls with the samples; these keep it to a few per cent of a standard error.
fn count_probes(n: usize) -> usize {
    match n {
        ..=EXACT_SAMPLES => n,
        _ if n <= 20_000 => 200,
        _ => 64,
    }
}

/// `terms` has a kernel for each term, and `genetic` their sum at the estimate, whose residual
/// variance is `phi`. `block` probes are held at once.
pub fn covariance(
    [terms, genetic]: [&Network<'_>; 2],
    phi: f64,
    (batches, forms): (&[Batch<'_>], &[Forms<'_>]),
    block: usize,
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    let genetic = Basis::open(genetic, monitor)?;
    let (n, size) = (genetic.shape().0, terms.weights.ncols() + 1);
    let times_v = |b: MatRef<'_, f64>| genetic.multiply(b).map(|product| product + b * phi);
    let (count, mut total) = (count_probes(n), Mat::<f64>::zeros(size, size));
    let probe = |i: usize, j: usize| match count == n {
        true => f64::from(i == j),
        false => (1.0 - 2.0 * (mix(mix(j as u64) ^ i as u64) & 1) as f64) / (count as f64).sqrt(),
    };
    for probes in pieces(0..count, block) {
        let width = probes.len();
        let mut z = Mat::from_fn(n, 2 * width, |i, j| probe(i, probes.start + j % width));
        let images = times_v(z.get(.., ..width))?;
        z.get_mut(.., width..).copy_from(images);
        let formed = apply_forms(terms, (batches, forms), z.as_ref(), monitor)?;
        let left = times_v(
            Mat::from_fn(n, size * width, |i, j| formed[j / width][(i, j % width)]).as_ref(),
        )?;
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            total[(i, j)] += (0..width)
                .map(|k| left.col(i * width + k).transpose() * formed[j].col(width + k))
                .sum::<f64>();
        }
    }
    Ok(&total + total.transpose())
}

/// Each `A_i z`.
fn apply_forms(
    terms: &Network<'_>,
    (batches, forms): (&[Batch<'_>], &[Forms<'_>]),
    z: MatRef<'_, f64>,
    monitor: &Monitor,
) -> Result<Vec<Mat<f64>>> {
    let parts = batch::map(terms, batches, monitor, |at, problem| {
        let rows = &batches[at].rows;
        let own = Mat::from_fn(rows.len(), z.ncols(), |i, j| z[(rows[i] as usize, j)]);
        minque::apply_forms(problem, forms[at].0, forms[at].1, own.as_ref())
    })?;
    let formed = (0..=terms.weights.ncols()).map(|_| memory::zeros(z.nrows(), z.ncols()));
    let mut formed = formed.collect::<Result<Vec<_>>>()?;
    for (batch, parts) in batches.iter().zip(parts) {
        for (sum, part) in formed.iter_mut().zip(parts) {
            let part = part.as_ref();
            (0..z.ncols()).for_each(|j| {
                batch
                    .rows
                    .iter()
                    .enumerate()
                    .for_each(|(i, &row)| sum[(row as usize, j)] += part[(i, j)])
            });
        }
    }
    Ok(formed)
}
