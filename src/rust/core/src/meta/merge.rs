//! One gene's records as one cohort, counted by the allele that is the minor one in all.

use hashbrown::HashMap;

use super::matching::{Union, recounted};
use super::record::Record;
use crate::Result;
use crate::assoc::summed::{Sums, Term};
use crate::geno::block::{Cleaner, Status, Summary};
use crate::geno::ploidy::Alleles;

/// A variant in all the cohorts together.
pub struct Site {
    pub summary: Summary,
    /// Its column of the merged sums, if it is used.
    pub column: usize,
    pub sources: Vec<Source>,
}

/// A cohort's column that holds a variant's score.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source {
    pub cohort: usize,
    pub column: usize,
    /// Whether it counts the other allele.
    pub reversed: bool,
}

impl Source {
    pub fn sign(self) -> f64 {
        if self.reversed { -1.0 } else { 1.0 }
    }
}

pub struct Merged {
    pub sites: Vec<Site>,
    /// `None` if the gene is too large, here or in some cohort.
    pub sums: Option<Sums>,
    /// Each column's minor alleles, gaps included.
    pub alleles: Vec<f64>,
}

/// What the cohorts that list a variant say of its first allele.
#[derive(Clone, Default)]
struct Counts {
    samples: usize,
    called: f64,
    /// Of the first allele and of the second: as called, and with the gaps filled.
    copies: [f64; 2],
    filled: [f64; 2],
    sources: Vec<Source>,
}

impl Merged {
    pub fn new(records: &[Record], union: &Union, max_bytes: usize) -> Result<Self> {
        let samples = records.iter().map(|record| record.samples).sum();
        let whole: Option<Vec<&Sums>> = records.iter().map(|record| record.sums.as_ref()).collect();
        let (mut sites, mut alleles) = (Vec::new(), Vec::new());
        let (mut columns, mut terms) = (HashMap::new(), vec![Vec::new(); records.len()]);
        for (counts, variant) in count(records, union).into_iter().zip(&union.variants) {
            let varies = !counts.sources.is_empty() || whole.is_none();
            let summary = counts.summary(samples, varies, variant.alleles[1] < variant.alleles[0]);
            let Counts { mut sources, filled, .. } = counts;
            sources.iter_mut().for_each(|source| source.reversed ^= summary.flipped);
            let to = alleles.len();
            let add_column = || {
                alleles.push(filled[usize::from(summary.flipped)]);
                for &source in &sources {
                    terms[source.cohort].push(Term {
                        to,
                        from: source.column,
                        factor: source.sign(),
                    });
                }
                to
            };
            // Variants that are equal in every cohort share a column, as they do in a scan.
            let is_used = summary.status == Status::Used;
            let column = if is_used {
                *columns.entry(sources.clone()).or_insert_with(add_column)
            } else {
                0
            };
            sites.push(Site { summary, column, sources });
        }
        let whole = whole.filter(|_| 8 * alleles.len().pow(2) <= max_bytes);
        let combine = |parts: Vec<&Sums>| {
            let parts: Vec<_> = parts.into_iter().zip(terms.iter().map(Vec::as_slice)).collect();
            Sums::combine(alleles.len(), &parts)
        };
        Ok(Self { sites, sums: whole.map(combine).transpose()?, alleles })
    }
}

fn count(records: &[Record], union: &Union) -> Vec<Counts> {
    let mut all = vec![Counts::default(); union.variants.len()];
    for (cohort, (record, places)) in records.iter().zip(&union.places).enumerate() {
        for (variant, &place) in record.variants.iter().zip(places) {
            let (counts, first) = (&mut all[place.column as usize], recounted(variant, place));
            let filling = (2.0 * record.samples as f64 / variant.called.max(1.0)).max(1.0);
            counts.samples += record.samples;
            counts.called += variant.called;
            for (side, copies) in [first, variant.called - first].into_iter().enumerate() {
                counts.copies[side] += copies;
                counts.filled[side] += copies * filling;
            }
            let reversed = variant.flipped ^ (place.slope < 0.0);
            counts.sources.extend(variant.column.map(|column| Source { cohort, column, reversed }));
        }
    }
    all
}

impl Counts {
    /// Those of the `samples` whose cohort does not list the variant have no minor allele.
    fn summary(&self, samples: usize, varies: bool, flip_tie: bool) -> Summary {
        let Self { called, copies: [total, _], .. } = *self;
        let alleles = Alleles { samples: self.samples, missing: 0, called, total };
        let own = Cleaner { max_missing: 1.0, max_maf: 0.5 }.judge(alleles, varies, flip_tie);
        let called = called + 2.0 * (samples - self.samples) as f64;
        Summary { maf: own.minor_count / called, called, ..own }
    }
}
