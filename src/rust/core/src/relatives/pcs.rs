//! Principal components of ancestry. They are learned on samples of whom no two are close
//! relatives, so that no family becomes a component, and everyone is then projected on them.

use faer::{Mat, MatRef, Par};

use super::king::Pair;
use crate::Result;
use crate::kernel::{Markers, View};
use crate::linalg::eigen;
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::operator::{deflate, view};
use crate::linalg::tiled::pieces;
use crate::runtime::Monitor;
use crate::runtime::random::mix;

/// Passes over the genotypes, each of which adds a block to a Krylov subspace. After six, an axis
/// whose variance is twice the noise's is right to three digits.
const PASSES: usize = 6;
/// Fainter axes need more, which are taken while all passes read no more calls than this, a
/// second's work, and the subspace stays small.
const CHEAP_CALLS: usize = 2_000_000_000;
const CHEAP_WIDTH: usize = 400;

/// A column for each component, with a variance of one among the unrelated.
pub fn components(
    all: &View,
    relatives: &[Pair],
    count: usize,
    monitor: &Monitor,
) -> Result<Mat<f64>> {
    let (n, markers) = (all.n_samples(), Markers::read(all, monitor)?);
    let mut chosen = unrelated(relatives, n);
    // In a closed population the families are the structure.
    if chosen.iter().filter(|&&chosen| chosen).count() <= (n / 4).max(count) {
        chosen.fill(true);
    }
    let scales =
        markers.means.iter().map(|mean| (mean * (1.0 - mean / 2.0)).sqrt().recip()).collect();
    let genotypes = Standardised { markers, scales, chosen, monitor };
    let mut scores = by_panels(genotypes.leading_axes(count)?.as_ref(), n, |b| genotypes.times(b))?;
    for j in 0..count {
        let column = scores.col_as_slice_mut(j);
        let own =
            || column.iter().zip(&genotypes.chosen).filter(|(_, chosen)| **chosen).map(|(x, _)| x);
        let moment = |power| own().map(|x| x.powi(power)).sum::<f64>() / own().count() as f64;
        // The longer tail is the positive one, so that the sign follows from the data.
        let unit = moment(2).sqrt().max(f64::MIN_POSITIVE).copysign(moment(3));
        column.iter_mut().for_each(|x| *x /= unit);
    }
    Ok(scores)
}

/// Takes those with the fewest relatives first.
fn unrelated(pairs: &[Pair], n: usize) -> Vec<bool> {
    let mut relatives = vec![Vec::new(); n];
    for pair in pairs {
        relatives[pair.first as usize].push(pair.second as usize);
        relatives[pair.second as usize].push(pair.first as usize);
    }
    let (mut order, mut taken): (Vec<usize>, _) = ((0..n).collect(), vec![false; n]);
    order.sort_by_key(|&i| relatives[i].len());
    order.into_iter().for_each(|i| taken[i] = !relatives[i].iter().any(|&j| taken[j]));
    taken
}

/// What `product` makes of each eight columns of `b`.
fn by_panels(
    b: MatRef<'_, f64>,
    height: usize,
    product: impl Fn(Vec<Lanes>) -> Result<Vec<Lanes>>,
) -> Result<Mat<f64>> {
    let mut out = Mat::zeros(height, b.ncols());
    for columns in pieces(0..b.ncols(), LANES) {
        let entry = |i: usize, lane: usize| {
            if lane < columns.len() { b[(i, columns.start + lane)] } else { 0.0 }
        };
        let image =
            product((0..b.nrows()).map(|i| Lanes::from_fn(|lane| entry(i, lane))).collect())?;
        out.get_mut(.., columns.clone()).copy_from(view(&image).subcols(0, columns.len()));
    }
    Ok(out)
}

/// `Z`: each count over its binomial deviation, less its mean among the `chosen`.
struct Standardised<'a> {
    markers: Markers,
    scales: Vec<f64>,
    chosen: Vec<bool>,
    monitor: &'a Monitor,
}

impl Standardised<'_> {
    fn scaled(&self, b: Vec<Lanes>) -> Vec<Lanes> {
        b.into_iter().zip(&self.scales).map(|(b, &scale)| b * scale).collect()
    }

    /// `Z b`
    fn times(&self, b: Vec<Lanes>) -> Result<Vec<Lanes>> {
        let image = self.markers.times(&self.scaled(b), self.monitor)?;
        let own = || image.iter().zip(&self.chosen).filter(|(_, chosen)| **chosen);
        let mean =
            own().fold(Lanes::default(), |sum, (&x, _)| sum + x) * (own().count() as f64).recip();
        Ok(image.iter().map(|&x| x - mean).collect())
    }

    /// `Z'Z b` over the chosen.
    fn gram_times(&self, b: Vec<Lanes>) -> Result<Vec<Lanes>> {
        let own: Vec<Lanes> = self
            .times(b)?
            .into_iter()
            .zip(&self.chosen)
            .map(|(x, &chosen)| x * f64::from(chosen))
            .collect();
        self.markers.scores(&own, self.monitor).map(|scores| self.scaled(scores))
    }

    fn leading_axes(&self, count: usize) -> Result<Mat<f64>> {
        let m = self.scales.len();
        let width = (count + 6).next_multiple_of(LANES).min(m);
        let cheap = (CHEAP_CALLS / (m * self.chosen.len())).min(CHEAP_WIDTH / width);
        let passes = PASSES.max(cheap).min(m / width);
        let (mut basis, mut images) =
            (Mat::zeros(m, passes * width), Mat::zeros(m, passes * width));
        let mut block = Mat::<f64>::zeros(m, width);
        self.monitor.plan(passes);
        for start in (0..passes).map(|pass| pass * width) {
            // Noise makes the first block, and a new one once few samples' axes are all found.
            let noise = |i: usize, j: usize| mix(mix((start + j) as u64) ^ i as u64) as i64 as f64;
            block += Mat::from_fn(m, width, noise) * (1e-27 * block.norm_max().max(1.0));
            // Twice, because the new part of a converged block is only rounding.
            for _ in 0..2 {
                deflate(basis.subcols(0, start), block.as_mut());
                block = block.qr().compute_thin_Q();
            }
            basis.subcols_mut(start, width).copy_from(&block);
            block = by_panels(block.as_ref(), m, |b| self.gram_times(b))?;
            images.subcols_mut(start, width).copy_from(&block);
            self.monitor.advance(1)?;
        }
        let vectors = eigen((basis.transpose() * images).as_ref(), Par::Seq)?.vectors;
        Ok(basis * vectors.reverse_cols().subcols(0, count))
    }
}
