//! One gene's variants across the cohorts, matched by position and alleles.

use std::io::Write;

use super::record::Variant;
use crate::Result;
use crate::runtime::Monitor;
use crate::sets::align::{Recount, align, is_unseen};
use crate::sets::locate::{Catalogue, Loci, Matches, locate, trimmed};
use crate::text::{Column, Strings};

#[derive(Default)]
pub struct Union<'a> {
    /// Each variant as the first cohort has it that knows both its alleles.
    pub variants: Vec<Variant<'a>>,
    /// For each cohort's variants, its `column` here and how to count this one's first allele.
    pub places: Vec<Vec<Recount>>,
}

impl<'a> Union<'a> {
    /// Adds a cohort's variants, and says how many were known.
    pub fn add(&mut self, new: &[Variant<'a>], monitor: &Monitor) -> Result<usize> {
        let (mut places, mut open) = (vec![None; new.len()], vec![true; self.variants.len()]);
        // Alleles in the same order go first, which keeps an insertion apart from its deletion.
        for with_alleles in [true, false] {
            let known: Vec<_> = (0..open.len()).filter(|&at| open[at]).collect();
            let left: Vec<_> = (0..new.len()).filter(|&at| places[at].is_none()).collect();
            let sides = [
                Named::by_place(known.iter().map(|&at| &self.variants[at]), with_alleles)?,
                Named::by_place(left.iter().map(|&at| &new[at]), with_alleles)?,
            ];
            let found = align(&sides[0].catalogue(), &sides[1].catalogue(), monitor)?;
            for (at, recount) in known.into_iter().zip(found) {
                let Ok(recount) = recount else { continue };
                let own = left[recount.column as usize];
                if !is_other_indel(&self.variants[at], &new[own], recount) {
                    (places[own], open[at]) =
                        (Some(Recount { column: at as u32, ..recount }), false);
                }
            }
        }
        let matched = places.iter().flatten().count();
        let places =
            places.into_iter().zip(new).map(|(place, new)| self.place(place, new)).collect();
        self.places.push(places);
        Ok(matched)
    }

    fn place(&mut self, found: Option<Recount>, new: &Variant<'a>) -> Recount {
        let Some(recount) = found else {
            let column = self.variants.len() as u32;
            self.variants.push(*new);
            return Recount { column, offset: 0.0, slope: 1.0, lettered: true };
        };
        let lacks_letter = |variant: &Variant| variant.alleles.into_iter().any(is_unseen);
        let known = &mut self.variants[recount.column as usize];
        if lacks_letter(known) && !lacks_letter(new) {
            let [first, second] = new.alleles;
            let alleles = if recount.slope < 0.0 { [second, first] } else { [first, second] };
            *known = Variant { alleles, count: recounted(new, recount), ..*new };
        }
        recount
    }
}

/// The copies of the known variant's first allele.
pub fn recounted(variant: &Variant, recount: Recount) -> f64 {
    recount.offset / 2.0 * variant.called + recount.slope * variant.count
}

/// A deletion has an insertion's letters, swapped, so only their frequencies tell them apart.
fn is_other_indel(known: &Variant, new: &Variant, recount: Recount) -> bool {
    let gap = known.count / known.called - recounted(new, recount) / new.called;
    recount.slope < 0.0 && new.alleles[0].len() != new.alleles[1].len() && gap.abs() > 0.5
}

/// Variants as the matcher takes them.
#[derive(Default)]
struct Named<'a> {
    names: Strings,
    alleles: [Vec<&'a [u8]>; 2],
}

impl<'a> Named<'a> {
    /// Cohorts' IDs need not agree, so they serve only for variants that have no place.
    fn by_place<'v>(
        variants: impl Iterator<Item = &'v Variant<'a>>,
        with_alleles: bool,
    ) -> Result<Self>
    where
        'a: 'v,
    {
        let (mut named, mut name) = (Self::default(), Vec::new());
        for variant in variants {
            let (shift, alleles) = trimmed(variant.alleles);
            name.clear();
            if variant.pos > 0 {
                name.extend(variant.chr);
                write!(name, " {}", variant.pos as usize + shift).expect("a vector takes any text");
            } else {
                name.extend(variant.id);
            }
            for allele in alleles.iter().filter(|_| with_alleles) {
                name.push(b' ');
                name.extend(*allele);
            }
            named.push(&name, variant)?;
        }
        Ok(named)
    }

    fn push(&mut self, name: &[u8], variant: &Variant<'a>) -> Result<()> {
        (0..2).for_each(|side| self.alleles[side].push(variant.alleles[side]));
        self.names.push(name)
    }

    fn catalogue(&self) -> Catalogue<'_> {
        Catalogue {
            id: &self.names,
            loci: None,
            alleles: Some([&self.alleles[0], &self.alleles[1]]),
        }
    }
}

/// The variants that each of `names` stands for, by ID or by locus.
pub fn find(names: &dyn Column, variants: &[&Variant], monitor: &Monitor) -> Result<Matches> {
    let mut named = Named::default();
    variants.iter().try_for_each(|variant| named.push(variant.id, variant))?;
    let (chr, pos): (Vec<_>, Vec<_>) = variants.iter().map(|one| (one.chr, one.pos)).unzip();
    let loci = Some(Loci { chr: &chr, pos: &pos, human: true });
    locate(names, &Catalogue { loci, ..named.catalogue() }, monitor)
}
