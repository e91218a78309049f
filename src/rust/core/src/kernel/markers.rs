//! Products with packed calls, `G b` and `G'x`, for eight vectors at once. `G` is centred, with
//! zero for a missing call.
//!
//! The calls are held twice, by variant and by sample, so that both are sums from tables.

use rayon::prelude::*;

use super::view::View;
use crate::Result;
use crate::geno::codes::{self, MISSING, having};
use crate::geno::ternary::{WORD, Word, add_sums, base_three, counts};
use crate::linalg::lanes::{Lanes, Singles, Value};
use crate::linalg::tiled::pieces;
use crate::runtime::{Monitor, memory};

/// Sums built at a time. They stay in the second cache, and pay for building the tables.
const ROWS: usize = 2048;

/// Up to `ROWS` variants.
struct Part {
    count: usize,
    /// For each word of samples, every variant's; and for each word of variants, every sample's.
    by_variant: Vec<Word>,
    by_sample: Vec<Word>,
    /// The variant and the sample of each missing call.
    gaps: Vec<(u32, u32)>,
}

pub struct Markers {
    pub n_samples: usize,
    pub means: Vec<f64>,
    parts: Vec<Part>,
}

impl Markers {
    /// The variants must be hard calls.
    pub fn read(view: &View, monitor: &Monitor) -> Result<Self> {
        let ranges: Vec<_> = pieces(0..view.n_variants(), ROWS).collect();
        let parts = ranges.into_par_iter().map(|variants| Part::read(view, variants, monitor));
        let (parts, means): (Vec<_>, Vec<_>) = parts.collect::<Result<_>>()?;
        Ok(Self { n_samples: view.n_samples(), means: means.concat(), parts })
    }

    /// `G'x`
    pub fn scores(&self, x: &[Lanes], monitor: &Monitor) -> Result<Vec<Lanes>> {
        let singles = narrow(x);
        let total = x.iter().fold(Lanes::default(), |sum, &x| sum + x);
        let mut out: Vec<Lanes> = self.means.iter().map(|&mean| total * -mean).collect();
        let shares = out.par_chunks_mut(ROWS).zip(&self.parts).zip(self.means.par_chunks(ROWS));
        shares.try_for_each(|((out, part), means)| {
            add_roughly(|k| &part.by_variant[k * part.count..], &singles, out);
            part.gaps
                .iter()
                .for_each(|&(j, i)| out[j as usize] += x[i as usize] * means[j as usize]);
            monitor.check()
        })?;
        Ok(out)
    }

    /// `G b`
    pub fn times(&self, b: &[Lanes], monitor: &Monitor) -> Result<Vec<Lanes>> {
        let (n, singles) = (self.n_samples, narrow(b));
        let mut out = vec![Lanes::weighted_sum(b, &self.means) * -1.0; n];
        out.par_chunks_mut(ROWS).enumerate().try_for_each(|(at, out)| {
            for (part, b) in self.parts.iter().zip(singles.chunks(ROWS)) {
                add_roughly(|k| &part.by_sample[k * n + at * ROWS..], b, out);
            }
            monitor.check()
        })?;
        for (first, part) in (0..).step_by(ROWS).zip(&self.parts) {
            let of_gap = |j: u32| b[first + j as usize] * self.means[first + j as usize];
            part.gaps.iter().for_each(|&(j, i)| out[i as usize] += of_gap(j));
        }
        Ok(out)
    }
}

fn narrow(x: &[Lanes]) -> Vec<Singles> {
    x.iter().map(|&x| x.into()).collect()
}

/// Sums in single precision are twice as fast. Those of `ROWS` terms keep six digits.
fn add_roughly<'a>(words: impl Fn(usize) -> &'a [Word], x: &[Singles], out: &mut [Lanes]) {
    for (at, x) in x.chunks(ROWS).enumerate() {
        let mut sums = vec![Singles::default(); out.len()];
        add_sums(|k| words(at * ROWS / WORD + k), x, &mut sums);
        out.iter_mut().zip(sums).for_each(|(out, sum)| *out += sum.into());
    }
}

impl Part {
    /// With each variant's mean.
    fn read(
        view: &View,
        variants: std::ops::Range<usize>,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<f64>)> {
        let (n, count, mut reader) = (view.n_samples(), variants.len(), view.reader());
        let (by_variant, by_sample) = (n.div_ceil(WORD) * count, count.div_ceil(WORD) * n);
        let (by_variant, by_sample) =
            (memory::filled(by_variant, [0; _])?, memory::filled(by_sample, [0; _])?);
        let (mut part, mut means) =
            (Self { count, by_variant, by_sample, gaps: Vec::new() }, Vec::new());
        let mut squares = vec![[0; WORD]; n.div_ceil(WORD)];
        for group in pieces(0..count, WORD) {
            monitor.check()?;
            squares.fill([0; WORD]);
            for j in group.clone() {
                let words = reader.calls(variants.start + j)?;
                let [two, missing, one, _] = codes::count(words, n);
                means.push((2 * two + one) as f64 / (n - missing).max(1) as f64);
                for (at, (square, &word)) in squares.iter_mut().zip(&*words).enumerate() {
                    square[j % WORD] = counts(word, codes::TWO);
                    let gaps = having(word, MISSING);
                    let samples =
                        (0..WORD).take_while(|_| gaps != 0).filter(|i| gaps >> (2 * i) & 1 == 1);
                    part.gaps.extend(samples.map(|i| (j as u32, (at * WORD + i) as u32)));
                }
            }
            let by_sample = part.by_sample[group.start / WORD * n..][..n].chunks_mut(WORD);
            for ((square, by_sample), by_variant) in
                squares.iter_mut().zip(by_sample).zip(part.by_variant.chunks_mut(count))
            {
                by_variant[group.clone()]
                    .iter_mut()
                    .zip(&*square)
                    .for_each(|(to, &word)| *to = base_three(word));
                transpose(square);
                by_sample.iter_mut().zip(&*square).for_each(|(to, &word)| *to = base_three(word));
            }
        }
        Ok((part, means))
    }
}

/// Of a square of two-bit entries, by swapping ever smaller corners.
fn transpose(square: &mut [u64; WORD]) {
    let masks = [
        0xffff_ffff,
        0xffff_0000_ffff,
        0x00ff_00ff_00ff_00ff,
        0x0f0f_0f0f_0f0f_0f0f,
        0x3333_3333_3333_3333,
    ];
    for (size, mask) in [16, 8, 4, 2, 1].into_iter().zip(masks) {
        for pair in square.chunks_mut(2 * size) {
            let (upper, lower) = pair.split_at_mut(size);
            for (a, b) in upper.iter_mut().zip(lower) {
                let swapped = (*a >> (2 * size) ^ *b) & mask;
                (*a, *b) = (*a ^ swapped << (2 * size), *b ^ swapped);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::geno::matrix::{Matrix, Storage};
    use crate::kernel::{Coding, Pick};
    use crate::linalg::operator::{random_signs, view};
    use crate::runtime::random;

    #[test]
    fn both_products_are_those_of_the_centred_matrix() {
        let (mut rng, monitor) = (random::stream(1, 0), Monitor::default());
        for (n, m) in [(5, 3), (ROWS + 37, 70), (45, ROWS + 33)] {
            let calls: Vec<i32> =
                (0..n * m).map(|_| [0, 1, 2, 0, 1, 9][rng.random_range(0..6)]).collect();
            let source = Matrix::new(Storage::Integers(&calls), n, m).unwrap();
            let picks: Vec<_> =
                (0..m).map(|variant| Some(Pick { variant, offset: 0.0, slope: 1.0 })).collect();
            let all = View::new(&source, (0..n as u32).collect(), &picks, Coding::Additive);
            let markers = Markers::read(&all, &monitor).unwrap();
            let centred = |i: usize, j: usize| f64::from(calls[j * n + i]) - markers.means[j];
            let g =
                faer::Mat::from_fn(
                    n,
                    m,
                    |i, j| if calls[j * n + i] == 9 { 0.0 } else { centred(i, j) },
                );
            let [x, b] = [n, m].map(|len| random_signs(&(0..len as u64).collect::<Vec<_>>(), 0));
            assert!(
                (view(&markers.scores(&x, &monitor).unwrap()) - g.transpose() * view(&x))
                    .norm_max()
                    < 1e-10
            );
            assert!(
                (view(&markers.times(&b, &monitor).unwrap()) - &g * view(&b)).norm_max() < 1e-10
            );
            assert!(g.col_iter().all(|column| column.sum().abs() < 1e-10));
        }
    }
}
