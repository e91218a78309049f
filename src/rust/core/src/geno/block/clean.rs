//! Quality control on the analysed samples: drop badly called and constant variants, count
//! the minor allele, and fill gaps with the mean.

use super::{Block, Run, dosages, packed};
use crate::geno::Genotypes;
use crate::geno::codes::{self, MISSING, NONE, ONE, TWO};
use crate::geno::ploidy::{Alleles, Counts, Region, Sexes};
use crate::geno::ternary::{self, base_three};

/// Where one sample in this many is a carrier, tables are faster than visiting the carriers.
const COMMON_FROM: usize = 8;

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
    /// The alleles that were called.
    pub called: f64,
    pub missing_rate: f64,
    /// Whether the minor allele is the source's second.
    pub flipped: bool,
    pub region: Region,
}

#[derive(Clone, Copy)]
pub struct Cleaner {
    /// The share of missing calls at which a variant is dropped.
    pub max_missing: f64,
    pub max_maf: f64,
}

/// What is known of a variant beside its calls.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub region: Region,
    pub sexes: &'a Sexes,
    /// Whether to count the second allele at a frequency of one half.
    pub flip_tie: bool,
}

impl Cleaner {
    /// Adds a variant to the block, with its counts if it is used and `keep` agrees.
    pub fn add(
        self,
        mut genotypes: Genotypes<'_>,
        context: Context,
        keep: bool,
        block: &mut Block,
    ) {
        let (n, Context { region, sexes, flip_tie }) = (block.n_samples, context);
        let wanted = |summary: &Summary| keep && summary.status == Status::Used;
        sexes.blank_absent(region, &mut genotypes);
        let by_sex = (region != Region::Autosome).then(|| sexes.alleles(region, &genotypes));
        let judge = |total, missing, varies| {
            let diploid = Counts { samples: n, missing, total, ..Counts::default() }.alleles(2.0);
            Summary { region, ..self.judge(by_sex.unwrap_or(diploid), varies, flip_tie) }
        };
        match genotypes {
            Genotypes::Hard(words) => {
                let counts @ [two, missing, one, none] = codes::count(words, n);
                let summary =
                    judge((2 * two + one) as f64, missing, two.max(one).max(none) < n - missing);
                block.push(summary, |block| {
                    wanted(&summary).then(|| append_calls(words, counts, &summary, block));
                });
            }
            Genotypes::Dosages(dosages) => {
                let (total, missing, varies) = dosages::survey(dosages);
                let summary = judge(total, missing, varies);
                block.push(summary, |block| {
                    wanted(&summary).then(|| {
                        dosages::append(dosages, summary.flipped, 2.0 * summary.maf, block)
                    });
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

    #[inline]
    pub fn judge(self, alleles: Alleles, varies: bool, flip_tie: bool) -> Summary {
        let Alleles { samples: n, missing, called, total } = alleles;
        // Sums of dosages carry rounding, which must not choose the allele.
        let flipped = if (2.0 * total - called).abs() <= 1e-12 * called {
            flip_tie
        } else {
            2.0 * total > called
        };
        let minor_count = if flipped { called - total } else { total };
        let maf = minor_count / called;
        let status = if self.is_badly_called(missing, n) {
            Status::BadlyCalled
        } else if !varies || maf.is_nan() || maf <= 0.0 {
            Status::Constant
        } else if self.is_too_common(maf) {
            Status::TooCommon
        } else {
            Status::Used
        };
        Summary {
            status,
            maf,
            minor_count,
            called,
            missing_rate: missing as f64 / n as f64,
            flipped,
            region: Region::Autosome,
        }
    }
}

#[inline]
fn append_calls(words: &mut [u64], counts: [usize; 4], summary: &Summary, block: &mut Block) {
    let (homozygous, major) = if summary.flipped { (NONE, TWO) } else { (TWO, NONE) };
    codes::pad(words, block.n_samples, major);
    if COMMON_FROM * (block.n_samples - counts[usize::from(major)]) > block.n_samples {
        block.words.extend(words.iter().map(|&word| base_three(ternary::counts(word, homozygous))));
    }
    for (code, value) in [(homozygous, 2.0), (ONE, 1.0), (MISSING, 2.0 * summary.maf)] {
        let count = counts[usize::from(code)];
        if count > 0 {
            packed::find(words, code, count, &mut block.rows);
            block.runs.push(Run { len: count as u32, value });
        }
    }
    block.gaps.extend(&block.rows[block.rows.len() - counts[usize::from(MISSING)]..]);
}
