//! Close relatives by KING's robust estimator (Manichaikul et al. 2010), which bears mixed
//! ancestry: `φ = ½ - Σ (a - b)² / 4h`, where `h` counts the heterozygotes of whichever of the
//! two has fewer. All pairs are screened on some markers, and those that pass measured on all.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::samples::Samples;
use crate::kernel::View;
use crate::kernel::popcount::{self, COLUMNS, Group, ROWS};
use crate::linalg::tiled::pieces;
use crate::linalg::vectorised;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// Between the second and third degrees: 2^-3.5.
const LEAST_KINSHIP: f64 = 0.088_388_347_648;
/// Standard errors of a stranger's kinship at which the screen cuts: it passes about one in 200.
const SCREEN_ERRORS: f64 = 2.35;
/// Samples on each side of a tile, whose screening bits stay in a core's cache.
const TILE: usize = 1024;
/// With fewer heterozygotes than this, a kinship's error exceeds 0.07.
const LEAST_HETEROZYGOTES: u64 = 50;
/// More pairs than this would take gigabytes as a table.
const MOST_PAIRS: usize = 30_000_000;

/// The words of 64 markers that all pairs are screened on, to which the time is proportional.
#[derive(Clone, Copy)]
pub enum Thoroughness {
    /// Keeps 99.8% of the pairs whose kinship is 0.1.
    EveryPair = 32,
    /// Keeps 98% of the second degree, which is plenty to break families up.
    Families = 16,
}

pub struct Pair {
    pub first: u32,
    pub second: u32,
    pub kinship: f64,
    /// The share of markers at which they are opposite homozygotes.
    pub ibs0: f64,
}

/// Pairs of the second degree or closer whose kinship is at `least` this: within one view or, given
/// two, between them, by their places among all the samples. Any first part of the markers must be
/// spread over the genome.
pub fn find(
    views: &[View],
    thoroughness: Thoroughness,
    least: f64,
    monitor: &Monitor,
) -> Result<Vec<Pair>> {
    let (samples, first) = (&Samples::read(views, monitor)?, views[0].n_samples());
    let (n, least, found) = (samples.count(), least.max(LEAST_KINSHIP), AtomicUsize::new(0));
    let screen = Screen::new(samples, thoroughness, least);
    let start = if views.len() > 1 { first } else { 0 };
    let beside = |rows: Range<usize>| {
        pieces(0..first.min(rows.end), TILE).map(move |columns| (rows.clone(), columns))
    };
    let tiles: Vec<_> = pieces(start..n, TILE).flat_map(beside).collect();
    monitor.plan(tiles.len());
    let in_tile = |(rows, columns): (Range<usize>, Range<usize>)| {
        let pairs: Vec<Pair> = screen
            .passing(rows, columns)
            .into_iter()
            .filter_map(|pair| measure(samples, pair))
            .filter(|pair| pair.kinship >= least)
            .collect();
        if found.fetch_add(pairs.len(), Relaxed) > MOST_PAIRS {
            let message =
                "Over 30 million pairs of samples are close relatives, which is too many to list.";
            return Err(Error::new(Kind::Memory, message));
        }
        monitor.advance(1).map(|()| pairs)
    };
    let tiles = tiles.into_iter().par_bridge().map(in_tile).collect::<Result<Vec<_>>>()?;
    let mut pairs: Vec<Pair> = tiles.into_iter().flatten().collect();
    pairs.par_sort_unstable_by_key(|pair| (pair.first, pair.second));
    Ok(pairs)
}

/// A missing call counts as a heterozygote, which moves a kinship little.
struct Screen<'a> {
    samples: &'a Samples,
    words: usize,
    cut: f64,
    homozygotes: Vec<f64>,
}

impl<'a> Screen<'a> {
    fn new(samples: &'a Samples, thoroughness: Thoroughness, least: f64) -> Self {
        let words = (thoroughness as usize).min(samples.n_words);
        let cut = SCREEN_ERRORS * (0.75 / (64 * thoroughness as usize) as f64).sqrt() + least
            - LEAST_KINSHIP;
        let count = |sample| {
            samples.of(sample).0[..words].iter().map(|word| f64::from(word.count_ones())).sum()
        };
        let mut homozygotes: Vec<f64> = (0..samples.count()).map(count).collect();
        homozygotes.resize(samples.count() + ROWS, f64::NAN);
        Self { samples, words, cut, homozygotes }
    }

    fn groups<const N: usize>(&self, samples: Range<usize>) -> Vec<Group<N>> {
        let mut groups = vec![Group([[0; N]; 2]); samples.len().div_ceil(N) * self.words];
        for (at, (homozygous, sign)) in samples.map(|sample| self.samples.of(sample)).enumerate() {
            for (word, group) in groups[at / N * self.words..][..self.words].iter_mut().enumerate()
            {
                (group.0[0][at % N], group.0[1][at % N]) = (homozygous[word], sign[word]);
            }
        }
        groups
    }

    /// Each pair once, the earlier sample first.
    fn passing(&self, rows: Range<usize>, columns: Range<usize>) -> Vec<(usize, usize)> {
        let (left, right) =
            (self.groups::<ROWS>(rows.clone()), self.groups::<COLUMNS>(columns.clone()));
        let (count, mut passing) = (popcount::counter(), Vec::new());
        let markers = self.samples.n_markers.min(64 * self.words) as f64;
        vectorised(
            #[inline(always)]
            || {
                for (a, first_row) in left.chunks(self.words).zip(rows.step_by(ROWS)) {
                    let own: &[f64; ROWS] =
                        self.homozygotes[first_row..].first_chunk().expect("it is padded");
                    let earlier = columns
                        .clone()
                        .step_by(COLUMNS)
                        .take_while(|&first| first < first_row + ROWS);
                    for (b, first_column) in right.chunks(self.words).zip(earlier) {
                        for (products, j) in count(a, b, 1).iter().zip(first_column..columns.end) {
                            let other = self.homozygotes[j];
                            let passes = |i: usize| {
                                let fewer = markers - if own[i] > other { own[i] } else { other };
                                own[i] + other - 2.0 * products[i] < (2.0 - 4.0 * self.cut) * fewer
                            };
                            if (0..ROWS).fold(false, |any, i| any | passes(i)) {
                                passing.extend(
                                    (0..ROWS)
                                        .filter(|&i| passes(i) && j < first_row + i)
                                        .map(|i| (j, first_row + i)),
                                );
                            }
                        }
                    }
                }
            },
        );
        passing
    }
}

/// On the markers that both have called; `None` if those cannot tell.
fn measure(samples: &Samples, (first, second): (usize, usize)) -> Option<Pair> {
    let ((a, x), (b, y)) = (samples.of(first), samples.of(second));
    let [called, in_first, in_second, in_both, opposite] = vectorised(
        #[inline(always)]
        || {
            let mut sums = [0; 5];
            for ((a, x), (b, y)) in a.iter().zip(x).zip(b.iter().zip(y)) {
                let called = (a | !x) & (b | !y);
                let bits = [called, called & !a, called & !b, called & !(a | b), a & b & (x ^ y)];
                (0..5).for_each(|at| sums[at] += u64::from(bits[at].count_ones()));
            }
            sums
        },
    );
    let (distance, fewer) =
        (in_first + in_second - 2 * in_both + 4 * opposite, in_first.min(in_second));
    let (kinship, ibs0) =
        (0.5 - distance as f64 / (4 * fewer) as f64, opposite as f64 / called as f64);
    let pair = Pair { first: first as u32, second: second as u32, kinship, ibs0 };
    (fewer >= LEAST_HETEROZYGOTES).then_some(pair)
}
