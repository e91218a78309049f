//! Quality control on the analysed samples: drop badly called and constant variants, count
//! the minor allele, and fill gaps with the mean.

use super::packed;
use super::{Block, Column, Run};
use crate::geno::Calls;
use crate::geno::codes::{self, MISSING, NONE, ONE, TWO};

/// The analysed rows of a source.
#[derive(PartialEq)]
pub struct Samples {
    rows: Vec<u32>,
    /// The low bit of each row's two-bit code.
    mask: Vec<u64>,
    /// Each source row's place among `rows`; empty if all are analysed.
    place: Vec<u32>,
}

impl Samples {
    /// `rows` ascend, and are below `n_source`.
    pub fn new(rows: Vec<u32>, n_source: usize) -> Self {
        assert!(rows.is_sorted_by(|a, b| a < b));
        let mut mask = vec![0; n_source.div_ceil(32)];
        rows.iter().for_each(|&row| mask[row as usize / 32] |= 1 << (2 * (row % 32)));
        let mut place = Vec::new();
        if rows.len() < n_source {
            place.resize(n_source, 0);
            rows.iter().zip(0..).for_each(|(&row, at)| place[row as usize] = at);
        }
        Self { rows, mask, place }
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// Packs `calls` into `words`, and counts the samples with each code. `None` for dosages.
    pub fn count_calls(&self, calls: Calls<'_>, words: &mut Vec<u64>) -> Option<[usize; 4]> {
        words.resize(self.mask.len(), 0);
        codes::pack(calls, bytemuck::cast_slice_mut(words)).then(|| {
            let [two, missing, one] = packed::count(words, &self.mask);
            [two, missing, one, self.count() - two - missing - one]
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Used,
    BadlyCalled,
    Constant,
    TooCommon,
    ConditionedOn,
}

impl Fate {
    pub fn describe(self) -> &'static str {
        match self {
            Fate::Used => "used",
            Fate::BadlyCalled => "too many missing calls",
            Fate::Constant => "no variation",
            Fate::TooCommon => "above max_maf",
            Fate::ConditionedOn => "conditioned on",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub fate: Fate,
    /// NaN if no call was made.
    pub maf: f64,
    pub minor_count: f64,
    pub missing_rate: f64,
    /// Whether the minor allele is the source's second.
    pub flipped: bool,
}

/// Reads variants one at a time: `read` judges one, and `append` adds it to a block.
pub struct Cleaner<'a> {
    samples: &'a Samples,
    max_missing: f64,
    max_maf: f64,
    words: Vec<u64>,
    /// How many samples have each code, if the last variant was of hard calls.
    counts: Option<[usize; 4]>,
    dosages: Vec<f64>,
    /// The low bit of each sample that carries an appended variant.
    carriers: Vec<u64>,
}

impl<'a> Cleaner<'a> {
    pub fn new(samples: &'a Samples, max_missing: f64, max_maf: f64) -> Self {
        let words = vec![0; samples.mask.len()];
        let carriers = words.clone();
        Self { samples, max_missing, max_maf, words, counts: None, dosages: Vec::new(), carriers }
    }

    /// `flip_tie` says which allele to count at a frequency of one half.
    pub fn read(&mut self, calls: Calls<'_>, flip_tie: bool) -> Summary {
        let n = self.samples.count();
        self.counts = self.samples.count_calls(calls, &mut self.words);
        let (total, missing, varies) = match self.counts {
            Some([two, missing, one, none]) => {
                ((2 * two + one) as f64, missing, two.max(one).max(none) < n - missing)
            }
            None => self.read_dosages(calls),
        };
        let called = (n - missing) as f64;
        // Sums of dosages carry rounding, which must not choose the allele.
        let flipped =
            if (total - called).abs() <= 1e-12 * called { flip_tie } else { total > called };
        let minor_count = if flipped { 2.0 * called - total } else { total };
        let (maf, missing_rate) = (minor_count / (2.0 * called), missing as f64 / n as f64);
        let fate = if missing > 0 && missing_rate >= self.max_missing {
            Fate::BadlyCalled
        } else if !varies || maf <= 0.0 {
            Fate::Constant
        } else if maf.min(0.5) > self.max_maf {
            Fate::TooCommon
        } else {
            Fate::Used
        };
        Summary { fate, maf, minor_count, missing_rate, flipped }
    }

    fn read_dosages(&mut self, calls: Calls<'_>) -> (f64, usize, bool) {
        self.dosages.resize(self.samples.count(), 0.0);
        calls.gather(&self.samples.rows, &mut self.dosages);
        let (mut total, mut missing, mut least, mut most) = (0.0, 0, 2.0_f64, 0.0_f64);
        for &dosage in &self.dosages {
            missing += usize::from(dosage.is_nan());
            total += dosage.max(0.0);
            (least, most) = (least.min(dosage), most.max(dosage));
        }
        (total, missing, least < most)
    }

    /// Adds the variant last read, with a `weight` on SKAT's scale.
    pub fn append(&mut self, summary: &Summary, weight: f64, block: &mut Block) {
        let (first_row, first_run) = (block.rows.len(), block.runs.len());
        match self.counts {
            Some(counts) => self.append_calls(summary, counts, block),
            None => self.append_dosages(summary, block),
        }
        let (rows, runs) = (first_row..block.rows.len(), first_run..block.runs.len());
        block.columns.push(Column { rows, runs, omega: weight * weight, weight, copies: 1 });
    }

    /// How many samples have at least half a minor allele in some appended variant.
    pub fn carriers(&self) -> usize {
        let analysed = self.carriers.iter().zip(&self.samples.mask);
        analysed.map(|(carriers, mask)| (carriers & mask).count_ones() as usize).sum()
    }

    fn append_calls(&mut self, summary: &Summary, counts: [usize; 4], block: &mut Block) {
        let first_row = block.rows.len();
        let homozygous = if summary.flipped { NONE } else { TWO };
        packed::mark(&self.words, [homozygous, ONE], &mut self.carriers);
        for (code, value) in [(homozygous, 2.0), (ONE, 1.0), (MISSING, 2.0 * summary.maf)] {
            let count = counts[usize::from(code)];
            if count > 0 {
                packed::find(&self.words, &self.samples.mask, code, count, &mut block.rows);
                block.runs.push(Run { len: count as u32, value });
            }
        }
        if !self.samples.place.is_empty() {
            let place = &self.samples.place;
            block.rows[first_row..].iter_mut().for_each(|row| *row = place[*row as usize]);
        }
    }

    fn append_dosages(&mut self, summary: &Summary, block: &mut Block) {
        let minor = |dosage: f64| match (dosage.is_nan(), summary.flipped) {
            (true, _) => 2.0 * summary.maf,
            (false, true) => 2.0 - dosage,
            (false, false) => dosage,
        };
        for (&dosage, &row) in self.dosages.iter().zip(&self.samples.rows) {
            let carries = !dosage.is_nan() && minor(dosage) >= 0.5;
            self.carriers[row as usize / 32] |= u64::from(carries) << (2 * (row % 32));
        }
        let counts = self.dosages.iter().map(|&dosage| minor(dosage)).zip(0..);
        // Positive doubles order as their bits do.
        let mut carriers: Vec<(u64, u32)> = counts
            .filter(|(count, _)| *count > 0.0)
            .map(|(count, row)| (!count.to_bits(), row))
            .collect();
        // Dosages often have few distinct values, which a sort by value alone can exploit.
        carriers.sort_by_key(|carrier| carrier.0);
        block.rows.extend(carriers.iter().map(|carrier| carrier.1));
        let run =
            |same: &[(u64, u32)]| Run { len: same.len() as u32, value: f64::from_bits(!same[0].0) };
        block.runs.extend(carriers.chunk_by(|a, b| a.0 == b.0).map(run));
    }
}
