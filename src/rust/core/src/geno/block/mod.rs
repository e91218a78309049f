//! The cleaned genotypes of one gene, as sparse minor-allele counts, and weighted views of them.

mod clean;
mod dosages;
mod gram;
mod packed;
mod products;
mod tiles;
mod weighted;

use std::cmp::Ordering;
use std::ops::Range;

use super::ternary::{WORD, Word};
pub use clean::{Cleaner, Context, Status, Summary};
pub use products::sum_at;
pub use weighted::{Column, Steps, Weighted};

/// Samples that share a count. A column's runs descend in value, which makes the sums over
/// thresholds in an IBS similarity prefix sums, for hard calls and dosages alike.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Run {
    pub len: u32,
    pub value: f64,
}

/// Where some counts are kept.
#[derive(Clone, Debug, Default)]
struct Place {
    rows: Range<usize>,
    runs: Range<usize>,
    /// A common variant's calls are also kept whole, with none in its gaps.
    words: Range<usize>,
    gaps: usize,
}

pub struct Variant {
    pub summary: Summary,
    /// Which of the distinct columns it is, if it is used.
    pub column: usize,
    place: Place,
    gaps: Range<usize>,
}

/// It has no weights and no cut-off: those belong to its [`Weighted`] views.
#[derive(Default)]
pub struct Block {
    pub n_samples: usize,
    pub variants: Vec<Variant>,
    /// The distinct columns, densest first.
    distinct: Vec<Place>,
    rows: Vec<u32>,
    runs: Vec<Run>,
    words: Vec<Word>,
    /// For each word of samples, that of each of the first distinct columns, which are common.
    common: Vec<Word>,
    /// For each run, where each tile starts among its rows; empty if there is one tile.
    cuts: Vec<u32>,
    gaps: Vec<u32>,
}

impl Block {
    pub fn clear(&mut self, n_samples: usize) {
        self.n_samples = n_samples;
        self.variants.clear();
        self.rows.clear();
        self.runs.clear();
        self.words.clear();
        self.gaps.clear();
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..])
            + size_of_val(&self.runs[..])
            + 2 * size_of_val(&self.words[..])
            + size_of_val(&self.gaps[..])
    }

    /// The samples with no call.
    pub fn gaps(&self, variant: &Variant) -> &[u32] {
        &self.gaps[variant.gaps.clone()]
    }

    /// How many samples have at least half a minor allele called at one of `variants`.
    pub fn count_carriers(&self, variants: impl Iterator<Item = usize>) -> usize {
        let (mut carries, mut seen) =
            (vec![false; self.n_samples], vec![false; self.distinct.len()]);
        let mut before = Vec::new();
        for variant in variants.map(|at| &self.variants[at]) {
            let gaps = self.gaps(variant);
            if gaps.is_empty() && std::mem::replace(&mut seen[variant.column], true) {
                continue;
            }
            let runs = self.runs[variant.place.runs.clone()].iter();
            let len: u32 = runs.take_while(|run| run.value >= 0.5).map(|run| run.len).sum();
            let rows = &self.rows[variant.place.rows.start..][..len as usize];
            before.clear();
            before.extend(gaps.iter().map(|&row| carries[row as usize]));
            rows.iter().for_each(|&row| carries[row as usize] = true);
            gaps.iter().zip(&before).for_each(|(&row, &before)| carries[row as usize] = before);
        }
        carries.iter().filter(|&&carries| carries).count()
    }

    /// Finds the distinct columns, once all variants are in. No test tells equal ones apart.
    /// Their order depends on content alone, so that the variants' order cannot change a result.
    pub fn finish(&mut self) {
        let mut variants = std::mem::take(&mut self.variants);
        // The count and the first carrier settle most comparisons.
        let key = |place: &Place| {
            Some(
                u64::from(!(place.rows.len() as u32)) << 32
                    | u64::from(*self.rows[place.rows.clone()].first()?),
            )
        };
        let mut used: Vec<_> = variants
            .iter_mut()
            .filter_map(|variant| Some((key(&variant.place)?, variant)))
            .collect();
        used.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| self.compare(&a.1.place, &b.1.place))
        });
        self.distinct.clear();
        for (_, variant) in used {
            if self.distinct.last().is_none_or(|last| self.compare(last, &variant.place).is_ne()) {
                self.distinct.push(variant.place.clone());
            }
            variant.column = self.distinct.len() - 1;
        }
        self.variants = variants;
        self.gather_common();
        self.cuts.clear();
        self.cuts = self.all().find_cuts();
    }

    fn gather_common(&mut self) {
        let places = self.distinct.iter().take_while(|place| !place.words.is_empty());
        let starts: Vec<usize> = places.map(|place| place.words.start).collect();
        self.common.clear();
        for k in 0..self.n_samples.div_ceil(WORD) {
            self.common.extend(starts.iter().map(|start| self.words[start + k]));
        }
    }

    fn compare(&self, a: &Place, b: &Place) -> Ordering {
        let runs = |place: &Place| &self.runs[place.runs.clone()];
        (b.rows.len().cmp(&a.rows.len()))
            .then_with(|| self.rows[a.rows.clone()].cmp(&self.rows[b.rows.clone()]))
            .then_with(|| runs(a).partial_cmp(runs(b)).unwrap_or(Ordering::Equal))
    }

    /// Adds a variant whose counts `fill` appends.
    #[inline]
    fn push(&mut self, summary: Summary, fill: impl FnOnce(&mut Self)) {
        let (rows, runs, gaps) = (self.rows.len(), self.runs.len(), self.gaps.len());
        let words = self.words.len();
        fill(self);
        let place = Place {
            rows: rows..self.rows.len(),
            runs: runs..self.runs.len(),
            words: words..self.words.len(),
            gaps: self.gaps.len() - gaps,
        };
        self.variants.push(Variant { summary, column: 0, place, gaps: gaps..self.gaps.len() });
    }
}
