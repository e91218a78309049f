//! What the calls of a record mean, whether they came from VCF or BCF.

use crate::geno::bytes::Parsed;
use crate::geno::codes::{CODES, MISSING};
use crate::geno::ploidy::Region;
use crate::geno::store::pack;
use crate::geno::variants::{Site, Variants};
use crate::sets::chromosome::Naming;

const MAX_ALTS: usize = 4000;
/// Dosages are rounded when they are written.
const ROUNDING: f32 = 0.011;

/// What a dosage may come from, the first being preferred.
#[derive(Clone, Copy)]
pub enum Field {
    /// One for each ALT allele.
    Dosages,
    /// One for each haplotype and ALT allele.
    Haplotypes,
    /// One for each genotype.
    Probabilities,
}

impl Field {
    pub const KEYS: [&str; 3] = ["DS", "HDS", "GP"];

    /// The best that a record has, given where `find` sees each key.
    pub fn best<T>(find: impl Fn(&str) -> Option<T>) -> Option<(Self, T)> {
        let fields = [Self::Dosages, Self::Haplotypes, Self::Probabilities];
        fields.into_iter().zip(Self::KEYS).find_map(|(field, key)| Some((field, find(key)?)))
    }
}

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
            [None] => Self { haploid: true, ..Self::MISSING },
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
    pub saw_calls: bool,
    pub saw_dosages: bool,
    /// Whether each sample has had a haploid call on X.
    pub haploid_on_x: Vec<bool>,
    region: Region,
    /// The current record's call for each sample.
    pub calls: Vec<Call>,
    /// Its dosages, allele after allele, NaN where none is given.
    dosages: Vec<f32>,
}

impl Batch {
    pub fn new(n_samples: usize, dosage: bool) -> Self {
        Self {
            calls: vec![Call::MISSING; n_samples],
            haploid_on_x: vec![false; n_samples],
            dosage,
            ..Self::default()
        }
    }

    /// Begins a record, and gives the number of its ALT alleles.
    pub fn begin(&mut self, site: &Site) -> Parsed<usize> {
        let Site { chr, reference, alts, .. } = *site;
        if alts.len() > MAX_ALTS {
            return Err(format!("has more than {MAX_ALTS} ALT alleles."));
        }
        if chr.is_empty() || reference.is_empty() || alts.contains(&"") {
            return Err("has an empty CHROM, REF or ALT.".into());
        }
        self.variants.push(site).map_err(|e| format!("fails. {e}"))?;
        self.region = Naming { human: true }.region(chr.as_bytes());
        let values = if self.dosage { alts.len() * self.calls.len() } else { 0 };
        self.dosages.clear();
        let bytes = 4 * values + alts.len() * self.calls.len().div_ceil(4);
        let reserved = self.dosages.try_reserve(values).and(self.bytes.try_reserve(bytes));
        reserved.map_err(|_| "exceeds the memory.")?;
        self.dosages.resize(values, f32::NAN);
        Ok(if alts == ["."] { 0 } else { alts.len() })
    }

    /// Notes which fields a record has. With neither, its calls are missing.
    pub fn expect_fields(&mut self, calls: bool, dosages: bool) -> Parsed<()> {
        (self.saw_calls, self.saw_dosages) = (self.saw_calls || calls, self.saw_dosages || dosages);
        if dosages && !calls && !self.dosage {
            return Err("has no GT field. To read its dosages, set `field = \"DS\"`.".into());
        }
        Ok(())
    }

    /// Sets a sample's dosages from the `values` of a field, in which NaN is missing. Its call
    /// must be set first, and stands in for values that say nothing of each ALT allele.
    #[inline(always)]
    pub fn set_values(
        &mut self,
        sample: usize,
        field: Field,
        values: &[f32],
        n_alts: usize,
    ) -> Result<(), &'static str> {
        let (call, total) = (self.calls[sample], values.iter().sum::<f32>());
        let genotypes = || (0..=n_alts).flat_map(|b| (0..=b).map(move |a| [a, b]));
        let is_chance = (total - 1.0).abs() < 5.0 * ROUNDING;
        match field {
            Field::Dosages if values.len() == n_alts => {
                // A lone dot is a haploid's missing call only where haploids are.
                let is_haploid = call.haploid
                    && (call.count(0).is_some()
                        || self.region != Region::Autosome && total <= 1.0 + ROUNDING);
                self.set_dosages(sample, is_haploid, values.iter().copied())
            }
            Field::Haplotypes if values.len() == n_alts => {
                self.set_dosages(sample, true, values.iter().copied())
            }
            Field::Haplotypes if values.len() == 2 * n_alts => self.set_dosages(
                sample,
                false,
                (0..n_alts).map(|alt| values[alt] + values[n_alts + alt]),
            ),
            Field::Probabilities if is_chance && values.len() == n_alts + 1 => {
                self.set_dosages(sample, true, values[1..].iter().map(|chance| chance / total))
            }
            Field::Probabilities if is_chance && values.len() == genotypes().count() => {
                let copies =
                    |pair: [usize; 2], alt| pair.iter().filter(|&&own| own == alt).count() as f32;
                let mean = |alt| {
                    genotypes()
                        .zip(values)
                        .map(|(pair, chance)| copies(pair, alt) * chance)
                        .sum::<f32>()
                        / total
                };
                self.set_dosages(sample, false, (1..=n_alts).map(mean))
            }
            _ if call.count(0).is_some()
                || values.iter().all(|value| value.is_nan() || *value == 0.0) =>
            {
                Ok(())
            }
            Field::Probabilities => Err("a GP that is not one probability for each genotype"),
            _ => Err("a dosage without one value for each ALT allele"),
        }
    }

    #[inline(always)]
    fn set_dosages(
        &mut self,
        sample: usize,
        haploid: bool,
        values: impl Iterator<Item = f32>,
    ) -> Result<(), &'static str> {
        let ploidy = if haploid { 1.0 } else { 2.0 };
        self.haploid_on_x[sample] |= haploid && self.region == Region::X;
        for (alt, value) in values.enumerate().filter(|(_, value)| !value.is_nan()) {
            if !(-ROUNDING..=ploidy + ROUNDING).contains(&value) {
                return Err("a dosage outside 0 to 2, or 0 to 1 for a haploid call");
            }
            self.dosages[alt * self.calls.len() + sample] =
                value.clamp(0.0, ploidy) * (2.0 / ploidy);
        }
        Ok(())
    }

    /// Stores the record. The call stands in for an absent dosage, as plink2 writes them.
    pub fn finish(&mut self, n_alts: usize) {
        for (seen, call) in
            self.haploid_on_x.iter_mut().zip(&self.calls).take_while(|_| self.region == Region::X)
        {
            *seen |= call.haploid && call.count(0).is_some();
        }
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
