//! Principal components of ancestry. They are learned on samples of whom no two are close
//! relatives, so that no family becomes a component, and everyone is then projected on them.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use super::king::{self, Pair};
use super::markers::Marker;
use super::samples::Samples;
use crate::Result;
use crate::geno::Source;
use crate::linalg::operator::deflate;
use crate::linalg::single::convert;
use crate::linalg::{eigen, vectorised};
use crate::runtime::Monitor;
use crate::runtime::random::mix;

/// Passes over the genotypes, each of which adds a block to a Krylov subspace. After six, an axis
/// whose variance is twice the noise's is right to three digits.
const PASSES: usize = 6;
/// Faint axes need all the markers that there are, as long as they fit in this.
const MOST_BYTES: usize = 1 << 30;
/// Samples decoded at a time, and the shares that are summed in a fixed order.
const TILE: usize = 64;
const SHARES: usize = 16;

/// A column for each component, with a variance of one among the unrelated.
pub fn components(
    source: &dyn Source,
    markers: &[Marker],
    count: usize,
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    let everyone: Vec<u32> = (0..source.n_samples() as u32).collect();
    let most = (4 * MOST_BYTES / everyone.len()).max(king::MOST_MARKERS);
    let samples = Samples::read(source, &everyone, (markers, most), monitor)?;
    let mut chosen = unrelated(&king::pairs(&samples, monitor)?, everyone.len());
    // In a closed population the families are the structure.
    if chosen.len() <= (everyone.len() / 4).max(count) {
        chosen.clone_from(&everyone);
    }
    let genotypes = Standardised::new(&samples).centred_on(&chosen, monitor)?;
    let loadings = convert(genotypes.leading_axes(&chosen, count, monitor)?.as_ref(), |x| x as f32);
    let of_tile = |tile: &mut Mat<f32>, rows: &[u32]| {
        monitor.check().map(|()| genotypes.decode(rows, tile).transpose() * &loadings)
    };
    let tiles = everyone
        .par_chunks(TILE)
        .map_init(|| genotypes.tile(), of_tile)
        .collect::<Result<Vec<_>>>()?;
    let mut scores =
        Mat::from_fn(everyone.len(), count, |i, j| f64::from(tiles[i / TILE][(i % TILE, j)]));
    for j in 0..count {
        let column = scores.col_as_slice_mut(j);
        let moment = |of: &dyn Fn(f64) -> f64| {
            chosen.iter().map(|&i| of(column[i as usize])).sum::<f64>() / chosen.len() as f64
        };
        let mean = moment(&|x| x);
        // The longer tail is the positive one, so that the sign follows from the data.
        let unit = moment(&|x| (x - mean).powi(2))
            .sqrt()
            .max(f64::MIN_POSITIVE)
            .copysign(moment(&|x| (x - mean).powi(3)));
        column.iter_mut().for_each(|x| *x = (*x - mean) / unit);
    }
    Ok(scores)
}

/// Takes those with the fewest relatives first.
fn unrelated(pairs: &[Pair], n: usize) -> Vec<u32> {
    let mut relatives = vec![Vec::new(); n];
    for pair in pairs {
        relatives[pair.first as usize].push(pair.second as usize);
        relatives[pair.second as usize].push(pair.first as usize);
    }
    let (mut order, mut taken): (Vec<usize>, _) = ((0..n).collect(), vec![false; n]);
    order.sort_by_key(|&i| relatives[i].len());
    order.into_iter().for_each(|i| taken[i] = !relatives[i].iter().any(|&j| taken[j]));
    (0..n as u32).filter(|&i| taken[i as usize]).collect()
}

/// `Z`: each count less its mean, over its binomial deviation, and zero where it is missing.
struct Standardised<'a> {
    samples: &'a Samples,
    /// The value of a heterozygote, and what one more allele adds.
    centres: Vec<f32>,
    steps: Vec<f32>,
}

impl<'a> Standardised<'a> {
    fn new(samples: &'a Samples) -> Self {
        let step = |marker: &Marker| (marker.mean * (1.0 - marker.mean / 2.0)).sqrt().recip();
        let padded = |value: &dyn Fn(&Marker) -> f64| {
            (0..64 * samples.n_words)
                .map(|at| samples.markers.get(at).map_or(0.0, value) as f32)
                .collect()
        };
        Self {
            samples,
            centres: padded(&|marker| (1.0 - marker.mean) * step(marker)),
            steps: padded(&step),
        }
    }

    /// The markers' means are everyone's, and the gap to those of `rows` would be a component.
    fn centred_on(mut self, rows: &[u32], monitor: &Monitor) -> Result<Self> {
        let (mut tile, mut sums) = (self.tile(), faer::Col::<f32>::zeros(self.steps.len()));
        for rows in rows.chunks(TILE) {
            monitor.check()?;
            sums += self.decode(rows, &mut tile) * faer::Col::<f32>::ones(rows.len());
        }
        self.centres
            .iter_mut()
            .zip(sums.iter())
            .for_each(|(centre, sum)| *centre -= sum / rows.len() as f32);
        Ok(self)
    }

    fn tile(&self) -> Mat<f32> {
        Mat::zeros(self.steps.len(), TILE)
    }

    /// A column for each of `rows`.
    fn decode<'t>(&self, rows: &[u32], tile: &'t mut Mat<f32>) -> MatRef<'t, f32> {
        for (at, &row) in rows.iter().enumerate() {
            let (homozygous, sign) = self.samples.of(row as usize);
            let words = bytemuck::cast_slice::<_, u32>(homozygous)
                .iter()
                .zip(bytemuck::cast_slice::<_, u32>(sign));
            let values =
                self.centres.as_chunks::<32>().0.iter().zip(self.steps.as_chunks::<32>().0);
            let out = tile.col_as_slice_mut(at).as_chunks_mut::<32>().0;
            vectorised(
                #[inline(always)]
                || {
                    for ((out, (homozygous, sign)), (centres, steps)) in
                        out.iter_mut().zip(words).zip(values)
                    {
                        let [two, none, called] =
                            [homozygous & sign, homozygous & !sign, homozygous | !sign];
                        for bit in 0..32 {
                            let when = |bits: u32, value: f32| {
                                if bits & 1 << bit != 0 { value } else { 0.0 }
                            };
                            out[bit] = when(called, centres[bit]) + when(two, steps[bit])
                                - when(none, steps[bit]);
                        }
                    }
                },
            );
        }
        tile.subcols(0, rows.len())
    }

    /// `Z'Z b` over some samples.
    fn gram_times(&self, rows: &[u32], b: MatRef<'_, f64>, monitor: &Monitor) -> Result<Mat<f64>> {
        let b = convert(b, |x| x as f32);
        let of_share = |rows: &[u32]| {
            let (mut tile, mut sum) = (self.tile(), Mat::zeros(b.nrows(), b.ncols()));
            for rows in rows.chunks(TILE) {
                monitor.check()?;
                let z = self.decode(rows, &mut tile);
                matmul(&mut sum, Accum::Add, z, z.transpose() * &b, 1.0, Par::Seq);
            }
            monitor.advance(1).map(|()| convert(sum.as_ref(), f64::from))
        };
        let shares = rows
            .par_chunks(rows.len().div_ceil(SHARES))
            .map(of_share)
            .collect::<Result<Vec<_>>>()?;
        Ok(shares.into_iter().reduce(|a, b| a + b).expect("there are samples"))
    }

    fn leading_axes(&self, rows: &[u32], count: usize, monitor: &Monitor) -> Result<Mat<f64>> {
        let m = self.steps.len();
        let width = (count + 6).next_multiple_of(16).min(m);
        let passes = PASSES.min(m / width);
        let (mut basis, mut images) =
            (Mat::zeros(m, passes * width), Mat::zeros(m, passes * width));
        let mut block = Mat::from_fn(m, width, |i, j| mix(mix(j as u64) ^ i as u64) as i64 as f64);
        monitor.plan(passes * SHARES);
        for start in (0..passes).map(|pass| pass * width) {
            // Twice, because the new part of a converged block is only rounding.
            for _ in 0..2 {
                deflate(basis.subcols(0, start), block.as_mut());
                block = block.qr().compute_thin_Q();
            }
            basis.subcols_mut(start, width).copy_from(&block);
            block = self.gram_times(rows, block.as_ref(), monitor)?;
            images.subcols_mut(start, width).copy_from(&block);
        }
        let vectors = eigen((basis.transpose() * images).as_ref(), Par::Seq)?.vectors;
        Ok(basis * vectors.reverse_cols().subcols(0, count))
    }
}
