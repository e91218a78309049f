//! Quality control on the analysed samples: drop badly called and constant variants, count
//! the minor allele, and fill gaps with the mean.

use super::{Block, Run, packed};
use crate::geno::Genotypes;
use crate::geno::codes::{self, MISSING, NONE, ONE, TWO};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Used,
    BadlyCalled,
    BadlyCalledInCases,
    BadlyCalledInControls,
    Constant,
    TooCommon,
    ConditionedOn,
}

impl Status {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::BadlyCalled => "too many missing calls",
            Self::BadlyCalledInCases => "too many missing calls in cases",
            Self::BadlyCalledInControls => "too many missing calls in controls",
            Self::Constant => "no variation",
            Self::TooCommon => "above max_maf",
            Self::ConditionedOn => "conditioned on",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub status: Status,
    /// NaN if no call was made.
    pub maf: f64,
    pub minor_count: f64,
    pub missing_rate: f64,
    /// Whether the minor allele is the source's second.
    pub flipped: bool,
}

#[derive(Clone, Copy)]
pub struct Cleaner {
    /// The share of missing calls at which a variant is dropped.
    pub max_missing: f64,
    pub max_maf: f64,
}

impl Cleaner {
    /// Adds a variant to the block, with its counts if it is used and `keep` agrees.
    /// `flip_tie` says which allele to count at a frequency of one half.
    pub fn add(self, genotypes: Genotypes<'_>, flip_tie: bool, keep: bool, block: &mut Block) {
        let n = block.n_samples;
        let wanted = |summary: &Summary| keep && summary.status == Status::Used;
        match genotypes {
            Genotypes::Hard(words) => {
                let counts @ [two, missing, one, none] = codes::count(words, n);
                let varies = two.max(one).max(none) < n - missing;
                let summary = self.judge(n, (2 * two + one) as f64, missing, varies, flip_tie);
                block.push(summary, |block| {
                    wanted(&summary).then(|| append_calls(words, counts, &summary, block));
                });
            }
            Genotypes::Dosages(dosages) => {
                let (mut total, mut missing, mut least, mut most) = (0.0, 0, 2.0_f64, 0.0_f64);
                for &dosage in &*dosages {
                    missing += usize::from(dosage.is_nan());
                    total += dosage.max(0.0);
                    (least, most) = (least.min(dosage), most.max(dosage));
                }
                let summary = self.judge(n, total, missing, least < most, flip_tie);
                block.push(summary, |block| {
                    wanted(&summary).then(|| append_dosages(dosages, &summary, block));
                });
            }
        }
    }

    pub fn is_badly_called(self, missing: usize, n: usize) -> bool {
        missing > 0 && missing as f64 / n as f64 >= self.max_missing
    }

    pub fn is_too_common(self, maf: f64) -> bool {
        maf.min(0.5) > self.max_maf
    }

    fn judge(self, n: usize, total: f64, missing: usize, varies: bool, flip_tie: bool) -> Summary {
        let called = (n - missing) as f64;
        // Sums of dosages carry rounding, which must not choose the allele.
        let flipped =
            if (total - called).abs() <= 1e-12 * called { flip_tie } else { total > called };
        let minor_count = if flipped { 2.0 * called - total } else { total };
        let maf = minor_count / (2.0 * called);
        let status = if self.is_badly_called(missing, n) {
            Status::BadlyCalled
        } else if !varies || maf <= 0.0 {
            Status::Constant
        } else if self.is_too_common(maf) {
            Status::TooCommon
        } else {
            Status::Used
        };
        Summary { status, maf, minor_count, missing_rate: missing as f64 / n as f64, flipped }
    }
}

fn append_calls(words: &mut [u64], counts: [usize; 4], summary: &Summary, block: &mut Block) {
    let (homozygous, major) = if summary.flipped { (NONE, TWO) } else { (TWO, NONE) };
    codes::pad(words, block.n_samples, major);
    for (code, value) in [(homozygous, 2.0), (ONE, 1.0), (MISSING, 2.0 * summary.maf)] {
        let count = counts[usize::from(code)];
        if count > 0 {
            packed::find(words, code, count, &mut block.rows);
            block.runs.push(Run { len: count as u32, value });
        }
    }
    block.gaps.extend(&block.rows[block.rows.len() - counts[usize::from(MISSING)]..]);
}

fn append_dosages(dosages: &[f64], summary: &Summary, block: &mut Block) {
    let minor = |dosage: f64| match (dosage.is_nan(), summary.flipped) {
        (true, _) => 2.0 * summary.maf,
        (false, true) => 2.0 - dosage,
        (false, false) => dosage,
    };
    block.gaps.extend((0..).zip(dosages).filter(|(_, x)| x.is_nan()).map(|(row, _)| row));
    let counts = dosages.iter().map(|&dosage| minor(dosage)).zip(0..);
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
