//! What files say about their variants and samples.

use super::build::Builds;
use super::ploidy::Sex;
use crate::Result;
use crate::text::{Column, Strings};

/// INFO fields that hold an imputation's r², from Minimac, Beagle, IMPUTE and MaCH.
pub const QUALITY_KEYS: [&str; 5] = ["R2", "DR2", "INFO", "IMPINFO", "MACH_R2"];

/// A record gives one variant for each ALT allele, which counts that allele alone.
#[derive(Debug, Default, PartialEq)]
pub struct Variants {
    pub id: Strings,
    pub chr: Strings,
    pub pos: Vec<i32>,
    /// The counted allele: a bim file's first, or an ALT.
    pub allele1: Strings,
    pub allele2: Strings,
    /// These two are empty if no record has one.
    pub filter: Strings,
    pub quality: Vec<f64>,
}

/// What a record says of itself.
#[derive(Default)]
pub struct Site<'a> {
    pub id: &'a str,
    pub chr: &'a str,
    pub pos: i32,
    pub reference: &'a str,
    pub alts: &'a [&'a str],
    pub filter: &'a str,
    /// One for the record, or one for each ALT.
    pub qualities: &'a [f64],
}

/// The imputation qualities in a VCF's or pvar's INFO.
pub fn qualities_in(info: &str) -> Vec<f64> {
    let pairs = info.split(';').filter_map(|pair| pair.split_once('='));
    let values = pairs
        .filter(|(key, _)| QUALITY_KEYS.contains(key))
        .take(1)
        .flat_map(|pair| pair.1.split(','));
    values.map(|value| value.parse().unwrap_or(f64::NAN)).collect()
}

impl Variants {
    /// A variant without an ID is called `chr:pos:ref:alt`.
    pub fn push(&mut self, site: &Site) -> Result<()> {
        let Site { id, chr, pos, reference, filter, qualities, .. } = *site;
        for (at, alt) in site.alts.iter().enumerate() {
            let quality = qualities.get(at).or(qualities.first());
            self.pad([!matches!(filter, "" | "."), quality.is_some()])?;
            match id {
                "" | "." => self.id.push(format!("{chr}:{pos}:{reference}:{alt}"))?,
                id => self.id.push(id)?,
            }
            self.chr.push(chr)?;
            self.pos.push(pos);
            self.allele1.push(alt)?;
            self.allele2.push(reference)?;
            if !matches!(filter, "" | ".") {
                self.filter.push(filter)?;
            }
            self.quality.extend(quality);
        }
        self.pad_begun()
    }

    /// Fills the `wanted` of the filters and the qualities up to the last variant.
    #[inline]
    fn pad(&mut self, wanted: [bool; 2]) -> Result<()> {
        if wanted[1] {
            self.quality.resize(self.pos.len(), f64::NAN);
        }
        (self.filter.count()..self.pos.len())
            .take_while(|_| wanted[0])
            .try_for_each(|_| self.filter.push("."))
    }

    fn pad_begun(&mut self) -> Result<()> {
        self.pad([self.filter.count() > 0, !self.quality.is_empty()])
    }

    pub fn append(&mut self, other: Variants) -> Result<()> {
        if self.pos.is_empty() {
            *self = other;
            return Ok(());
        }
        self.pad([other.filter.count() > 0, !other.quality.is_empty()])?;
        self.id.append(&other.id)?;
        self.chr.append(&other.chr)?;
        self.pos.extend(other.pos);
        self.allele1.append(&other.allele1)?;
        self.allele2.append(&other.allele2)?;
        self.filter.append(&other.filter)?;
        self.quality.extend(other.quality);
        self.pad_begun()
    }
}

/// Each column but the samples is empty if the file lacks it.
#[derive(Debug, Default)]
pub struct Pedigree {
    pub samples: Strings,
    pub families: Strings,
    /// Fathers and mothers.
    pub parents: [Strings; 2],
    pub sexes: Vec<Sex>,
}

impl Pedigree {
    pub fn parent(&self, sample: usize, side: usize) -> Option<&[u8]> {
        let named = (sample < self.parents[side].count()).then(|| self.parents[side].get(sample));
        named.filter(|id| !matches!(*id, b"0" | b"-9" | b"NA" | b"."))
    }

    pub fn is_founder(&self, sample: usize) -> bool {
        (0..2).all(|side| self.parent(sample, side).is_none())
    }

    /// Whoever is haploid on X is male, and if anyone is, the others are female.
    pub fn learn_sexes(&mut self, haploid: &[bool]) {
        if haploid.contains(&true) && self.sexes.iter().all(|&sex| sex == Sex::Unknown) {
            self.sexes = haploid
                .iter()
                .map(|&haploid| if haploid { Sex::Male } else { Sex::Female })
                .collect();
        }
    }
}

/// The records that have several ALT alleles.
#[derive(Debug, Default)]
pub struct Splits {
    /// The first variant of each, and how many it gives.
    pub firsts: Vec<u32>,
    pub counts: Vec<u32>,
    /// The record of each.
    records: Vec<u32>,
}

/// Which ALT of which record a variant counts, from 0.
#[derive(Clone, Copy)]
pub struct Allele {
    pub record: usize,
    pub alt: usize,
    pub n_alts: usize,
}

impl Splits {
    /// Records must be added in their order.
    pub fn add(&mut self, first: usize, count: usize) {
        if count > 1 {
            self.records.push(self.allele(first).record as u32);
            self.firsts.push(first as u32);
            self.counts.push(count as u32);
        }
    }

    pub fn allele(&self, variant: usize) -> Allele {
        let Some(last) =
            self.firsts.partition_point(|&first| first as usize <= variant).checked_sub(1)
        else {
            return Allele { record: variant, alt: 0, n_alts: 1 };
        };
        let [first, count, record] =
            [&self.firsts, &self.counts, &self.records].map(|all| all[last] as usize);
        match (variant - first).checked_sub(count) {
            None => Allele { record, alt: variant - first, n_alts: count },
            Some(past) => Allele { record: record + 1 + past, alt: 0, n_alts: 1 },
        }
    }
}

/// The samples and variants of one genotype file.
#[derive(Debug, Default)]
pub struct Contents {
    pub pedigree: Pedigree,
    pub variants: Variants,
    /// Whether the calls are dosages.
    pub dosage: bool,
    pub builds: Builds,
    /// For a file that is read in place.
    pub splits: Splits,
    /// Where each record's probabilities start in a BGEN file.
    pub starts: Vec<f64>,
}
