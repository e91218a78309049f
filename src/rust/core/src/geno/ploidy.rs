//! Counting alleles where people have fewer than two copies, as plink2 does.
//!
//! A haploid call is stored as 0 or 2, so a heterozygous call in a man is half an allele.

use super::Genotypes;
use super::codes::{self, LOW, MISSING, ONE, TWO, having};
use crate::linalg::vectorised;

/// As in PLINK 2, a dosage this close to a whole number counts as that genotype. The slack is
/// for the rounding of floats.
const HARD_CALL: f64 = 0.1 + 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sex {
    #[default]
    Unknown,
    Male,
    Female,
}

impl Sex {
    /// By PLINK's codes.
    pub const ALL: [Self; 3] = [Self::Unknown, Self::Male, Self::Female];

    pub fn parse(text: &str) -> Self {
        match (text.parse::<f64>(), text.to_lowercase().as_str()) {
            (Ok(1.0), _) | (_, "m" | "male") => Self::Male,
            (Ok(2.0), _) | (_, "f" | "female") => Self::Female,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Region {
    /// The pseudo-autosomal regions too.
    #[default]
    Autosome,
    X,
    Y,
    Mitochondrion,
}

impl Region {
    pub const ALL: [Self; 4] = [Self::Autosome, Self::X, Self::Y, Self::Mitochondrion];
}

/// Some samples, as the low bits of their codes.
pub struct Mask(Vec<u64>);

/// One variant in some samples.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub samples: usize,
    pub missing: usize,
    /// The sum of the counts that are not missing.
    pub total: f64,
    /// The samples with no copy, one and two.
    pub genotypes: [usize; 3],
}

impl Mask {
    pub fn new(n: usize, has: impl Fn(usize) -> bool) -> Self {
        let mut words = vec![0; n.div_ceil(32)];
        (0..n).for_each(|i| words[i / 32] |= u64::from(has(i)) << (2 * (i % 32)));
        Self(words)
    }

    pub fn has(&self, sample: usize) -> bool {
        self.0[sample / 32] >> (2 * (sample % 32)) & 1 == 1
    }

    pub fn count(&self, genotypes: &Genotypes) -> Counts {
        let values = match genotypes {
            Genotypes::Hard(words) => return self.count_calls(words),
            Genotypes::Dosages(values) => values,
        };
        let mut counts = Counts::default();
        for (_, &x) in values.iter().enumerate().filter(|(i, _)| self.has(*i)) {
            let nearest = (x + 0.5) as usize;
            counts.samples += 1;
            counts.missing += usize::from(x.is_nan());
            counts.total += x.max(0.0);
            counts.genotypes[nearest] += usize::from((x - nearest as f64).abs() <= HARD_CALL);
        }
        counts
    }

    fn count_calls(&self, words: &[u64]) -> Counts {
        let [samples, missing, one, two] = vectorised(
            #[inline(always)]
            || {
                let mut sums = [0; 4];
                for (&word, mask) in words.iter().zip(&self.0) {
                    let bits = [LOW, having(word, MISSING), having(word, ONE), having(word, TWO)];
                    (0..4).for_each(|at| sums[at] += (bits[at] & mask).count_ones() as usize);
                }
                sums
            },
        );
        Counts {
            samples,
            missing,
            total: (one + 2 * two) as f64,
            genotypes: [samples - missing - one - two, one, two],
        }
    }

    /// Makes everyone else's call missing.
    fn blank_others(&self, genotypes: &mut Genotypes, n: usize) {
        match genotypes {
            Genotypes::Hard(words) => {
                for (word, mask) in words.iter_mut().zip(&self.0) {
                    *word = *word & (3 * mask) | ((LOW ^ mask) * u64::from(MISSING));
                }
                codes::pad(words, n, codes::NONE);
            }
            Genotypes::Dosages(values) => {
                (0..n).filter(|&i| !self.has(i)).for_each(|i| values[i] = f64::NAN)
            }
        }
    }
}

/// One variant's alleles, in the samples who have it.
#[derive(Clone, Copy)]
pub struct Alleles {
    pub samples: usize,
    pub missing: usize,
    /// The alleles that were called, and how many of them are the counted one.
    pub called: f64,
    pub total: f64,
}

impl Counts {
    pub fn alleles(self, copies: f64) -> Alleles {
        let Self { samples, missing, total, .. } = self;
        Alleles {
            samples,
            missing,
            called: copies * (samples - missing) as f64,
            total: total * copies / 2.0,
        }
    }
}

/// Some samples by their sex. On X, whoever is not known to be male counts as female.
pub struct Sexes {
    n: usize,
    pub everyone: Mask,
    pub men: Mask,
    pub women: Mask,
    others: Mask,
    /// The men, or if no sex is known, everyone.
    pub with_y: Mask,
}

impl Sexes {
    /// Those `chosen` among `n` samples. `sexes` may be empty.
    pub fn new(n: usize, sexes: &[Sex], chosen: impl Fn(usize) -> bool) -> Self {
        let known = sexes.iter().any(|&sex| sex != Sex::Unknown);
        let mask = |has: &dyn Fn(Sex) -> bool| {
            Mask::new(n, |i| chosen(i) && has(sexes.get(i).copied().unwrap_or_default()))
        };
        Self {
            n,
            everyone: mask(&|_| true),
            men: mask(&|sex| sex == Sex::Male),
            women: mask(&|sex| sex == Sex::Female),
            others: mask(&|sex| sex != Sex::Male),
            with_y: mask(&|sex| sex == Sex::Male || !known),
        }
    }

    pub fn alleles(&self, region: Region, genotypes: &Genotypes) -> Alleles {
        let among = |mask: &Mask, copies| mask.count(genotypes).alleles(copies);
        match region {
            Region::Autosome => among(&self.everyone, 2.0),
            Region::Y => among(&self.with_y, 1.0),
            Region::Mitochondrion => among(&self.everyone, 1.0),
            Region::X => {
                let (a, b) = (among(&self.men, 1.0), among(&self.others, 2.0));
                Alleles {
                    samples: a.samples + b.samples,
                    missing: a.missing + b.missing,
                    called: a.called + b.called,
                    total: a.total + b.total,
                }
            }
        }
    }

    /// Whatever was called in a woman on Y is no call.
    pub fn blank_absent(&self, region: Region, genotypes: &mut Genotypes) {
        if region == Region::Y {
            self.with_y.blank_others(genotypes, self.n);
        }
    }
}
