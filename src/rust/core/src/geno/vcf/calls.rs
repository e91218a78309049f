//! What the calls of a record mean, whether they came from VCF or BCF.

use crate::geno::codes::{CODES, MISSING};
use crate::geno::store::pack;
use crate::geno::variants::Variants;

/// A fault in a record, worded to follow "line 7".
pub type Parsed<T> = Result<T, String>;

const MAX_ALTS: usize = 4000;
/// Dosages are rounded when they are written.
const ROUNDING: f32 = 0.011;

/// One sample's alleles. A haploid call holds its allele twice, so that it counts 0 or 2.
#[derive(Clone, Copy)]
pub struct Call {
    alleles: [u16; 2],
    haploid: bool,
}

impl Call {
    pub const MISSING: Self = Self { alleles: [u16::MAX; 2], haploid: false };

    /// `None` is a missing allele. A call with one is missing as a whole.
    #[inline(always)]
    pub fn new(alleles: &[Option<usize>], n_alts: usize) -> Result<Self, &'static str> {
        if alleles.iter().flatten().any(|&allele| allele > n_alts) {
            return Err("an allele that ALT does not list");
        }
        Ok(match *alleles {
            [Some(a), Some(b)] => Self { alleles: [a as u16, b as u16], haploid: false },
            [Some(a)] => Self { alleles: [a as u16; 2], haploid: true },
            [_, _, _, ..] => return Err("more than two alleles, which is not supported"),
            _ => Self::MISSING,
        })
    }

    #[inline(always)]
    fn count(self, allele: u16) -> Option<usize> {
        let [a, b] = self.alleles;
        (a != u16::MAX).then_some(usize::from(a == allele) + usize::from(b == allele))
    }
}

/// Records on their way into the packed copy.
#[derive(Default)]
pub struct Batch {
    pub variants: Variants,
    pub bytes: Vec<u8>,
    pub dosage: bool,
    pub saw_dosages: bool,
    /// The current record's call for each sample.
    pub calls: Vec<Call>,
    /// Its dosages, allele after allele, NaN where none is given.
    dosages: Vec<f32>,
}

impl Batch {
    pub fn new(n_samples: usize, dosage: bool) -> Self {
        Self { calls: vec![Call::MISSING; n_samples], dosage, ..Self::default() }
    }

    /// Begins a record, and gives the number of its ALT alleles.
    pub fn begin(
        &mut self,
        id: &str,
        chr: &str,
        pos: i32,
        reference: &str,
        alts: &[&str],
    ) -> Parsed<usize> {
        if alts.len() > MAX_ALTS {
            return Err(format!("has more than {MAX_ALTS} ALT alleles."));
        }
        if chr.is_empty() || reference.is_empty() || alts.contains(&"") {
            return Err("has an empty CHROM, REF or ALT.".into());
        }
        for alt in alts {
            self.variants
                .push(id, chr, pos, [alt, reference])
                .map_err(|e| format!("fails. {e}"))?;
        }
        let values = if self.dosage { alts.len() * self.calls.len() } else { 0 };
        self.dosages.clear();
        let bytes = 4 * values + alts.len() * self.calls.len().div_ceil(4);
        let reserved = self.dosages.try_reserve(values).and(self.bytes.try_reserve(bytes));
        reserved.map_err(|_| "exceeds the memory.")?;
        self.dosages.resize(values, f32::NAN);
        Ok(if alts == ["."] { 0 } else { alts.len() })
    }

    /// Checks that a record has one of the two fields that can be used.
    pub fn expect_fields(&mut self, calls: bool, dosages: bool) -> Parsed<()> {
        self.saw_dosages |= dosages;
        match (calls, dosages, self.dosage) {
            (true, ..) | (_, true, true) => Ok(()),
            (_, true, false) => {
                Err("has no GT field. To read its dosages, set `field = \"DS\"`.".into())
            }
            _ => Err("has neither a GT nor a DS field.".into()),
        }
    }

    /// Sets the dosage of an ALT allele, counted from 0. The sample's call must be set first.
    #[inline(always)]
    pub fn set_dosage(
        &mut self,
        sample: usize,
        alt: usize,
        value: f32,
    ) -> Result<(), &'static str> {
        let ploidy = if self.calls[sample].haploid { 1.0 } else { 2.0 };
        if !(-ROUNDING..=ploidy + ROUNDING).contains(&value) {
            return Err("a dosage outside 0 to 2, or 0 to 1 for a haploid call");
        }
        self.dosages[alt * self.calls.len() + sample] = value.clamp(0.0, ploidy) * (2.0 / ploidy);
        Ok(())
    }

    /// Stores the record. The call stands in for an absent dosage, as plink2 writes them.
    pub fn finish(&mut self, n_alts: usize) {
        for alt in 0..n_alts.max(1) {
            let count = |call: &Call| call.count(alt as u16 + 1);
            if !self.dosage {
                pack(
                    &self.calls,
                    |call| count(call).map_or(MISSING, |n| CODES[n]),
                    &mut self.bytes,
                );
                continue;
            }
            let dosages = &mut self.dosages[alt * self.calls.len()..][..self.calls.len()];
            for (value, call) in dosages.iter_mut().zip(&self.calls).filter(|(x, _)| x.is_nan()) {
                *value = count(call).map_or(f32::NAN, |n| n as f32);
            }
            self.bytes.extend_from_slice(bytemuck::cast_slice(dosages));
        }
    }
}

pub const WRONG_DOSAGE_COUNT: &str = "a DS without one value for each ALT allele";

pub fn as_text(bytes: &[u8]) -> Parsed<&str> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| "is not UTF-8 text. The file is corrupt, or is no VCF or BCF.".into())
}
