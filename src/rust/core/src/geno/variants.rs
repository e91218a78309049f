//! What files say about their variants.

use crate::Result;
use crate::text::Strings;

#[derive(Debug, Default, PartialEq)]
pub struct Variants {
    pub id: Strings,
    pub chr: Strings,
    pub pos: Vec<i32>,
    /// The counted allele: a bim file's first, or a VCF's ALT.
    pub allele1: Strings,
    pub allele2: Strings,
}

impl Variants {
    /// A variant without an ID is called `chr:pos:ref:alt`.
    pub fn push(&mut self, id: &str, chr: &str, pos: i32, alleles: [&str; 2]) -> Result<()> {
        let [allele1, allele2] = alleles;
        match id {
            "" | "." => self.id.push(format!("{chr}:{pos}:{allele2}:{allele1}"))?,
            id => self.id.push(id)?,
        }
        self.chr.push(chr)?;
        self.pos.push(pos);
        self.allele1.push(allele1)?;
        self.allele2.push(allele2)
    }

    pub fn append(&mut self, other: Variants) -> Result<()> {
        if self.pos.is_empty() {
            *self = other;
            return Ok(());
        }
        self.id.append(&other.id)?;
        self.chr.append(&other.chr)?;
        self.pos.extend(other.pos);
        self.allele1.append(&other.allele1)?;
        self.allele2.append(&other.allele2)
    }
}

/// The samples and variants of one genotype file.
#[derive(Debug, Default)]
pub struct Contents {
    pub samples: Strings,
    /// Family IDs; empty for a VCF.
    pub families: Strings,
    pub variants: Variants,
    /// Whether the calls are dosages.
    pub dosage: bool,
}
