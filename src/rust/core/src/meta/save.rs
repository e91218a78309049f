//! A scan whose sink is a file of scores.

use std::ops::Range;

use super::frames::Writer;
use super::pool::Pools;
use super::record::{Record, SavedSet, Variant};
use crate::assoc::summed::{Model, People, Sums};
use crate::assoc::{BlockScores, EXACT_LIMIT, Scores};
use crate::geno::block::{Cleaner, Status, Summary};
use crate::null::Nulls;
use crate::runtime::Monitor;
use crate::scan::{Gene, Scan, each_in_order, tally};
use crate::sets::chromosome::Naming;
use crate::sets::locate::Catalogue;
use crate::text::Column;
use crate::{Kind, Result};

/// Each thread has about so many genes to do before they are written, which bounds the memory.
const GENES_AT_ONCE: usize = 32;
/// A trait with no skewness has infinitely many events, which the format does not hold.
const MOST_EVENTS: f64 = 1e30;

pub struct Saving<'a> {
    /// Of one trait. Its test is CAR or none, and its cut-offs are CAR's alone.
    pub scan: &'a Scan<'a>,
    pub variants: Catalogue<'a>,
    /// The same number of texts for each set.
    pub headings: &'a dyn Column,
    /// The sets' names.
    pub names: &'a dyn Column,
    /// Variants with fewer minor alleles are saved only as sums.
    pub pool_below: f64,
}

impl Saving<'_> {
    pub fn run(&self, writer: &mut Writer, monitor: &Monitor) -> Result<()> {
        let (members, nulls) = (&self.scan.members, self.nulls());
        let people = nulls.own_law().map(|law| People::new(nulls, law));
        let naming = self.variants.loci.map(|loci| Naming::of(&[loci.chr], loci.human));
        let width = self.headings.count() / members.sets.len();
        monitor.plan(members.sets.len());
        for genes in members.genes.chunks(GENES_AT_ONCE * rayon::current_num_threads()) {
            let records = each_in_order(genes.len(), |gene, at| {
                let bytes =
                    self.encode(genes[at].clone(), gene, (people.as_ref(), naming), monitor)?;
                monitor.advance(genes[at].len()).map(|()| vec![bytes])
            })?;
            for (sets, record) in genes.iter().zip(records) {
                let heading =
                    (sets.start * width..sets.end * width).map(|at| self.headings.get(at));
                writer.add_gene(&heading.collect::<Vec<_>>(), &record)?;
            }
        }
        Ok(())
    }

    fn nulls(&self) -> &Nulls<'_> {
        &self.scan.cohorts[0].nulls[0]
    }

    /// Frequencies are judged once they are pooled, so none is too high here.
    fn cleaner(&self) -> Cleaner {
        Cleaner { max_missing: self.scan.settings.max_missing, max_maf: 0.5 }
    }

    fn summary(&self, gene: &Gene, member: usize) -> Summary {
        self.scan.summary(gene, member, self.nulls(), self.cleaner())
    }

    fn encode(
        &self,
        places: Range<usize>,
        gene: &mut Gene,
        (people, naming): (Option<&People>, Option<Naming>),
        monitor: &Monitor,
    ) -> Result<Vec<u8>> {
        let (scan, sets) = (self.scan, &self.scan.members.sets[places.clone()]);
        let members = sets[0].start..sets[sets.len() - 1].end;
        scan.read(members.clone(), &scan.cohorts[0], self.cleaner(), gene, monitor)?;
        let scores = BlockScores::new(&gene.block, self.nulls(), 0..1, monitor);
        let fits = gene.fits && scores.all().columns.len() <= EXACT_LIMIT;
        let sums = match fits.then(|| sums(&scores, people)).transpose() {
            Err(error) if error.kind == Kind::Memory => None,
            sums => sums?,
        };
        let mut firsts = vec![0; gene.block.variants.len()];
        members.for_each(|member| firsts[gene.place(member)] = member);
        let chromosome = |&member: &usize| {
            let (at, loci) = (scan.members.variants[member] as usize, self.variants.loci);
            loci.zip(naming).map_or(Vec::new(), |(loci, naming)| naming.canonical(loci.chr.get(at)))
        };
        let chromosomes: Vec<_> = firsts.iter().map(chromosome).collect();
        let variants = firsts.iter().zip(&chromosomes).map(|(&member, chr)| {
            let variant = self.variant(gene, member);
            Variant { chr, column: variant.column.filter(|_| sums.is_some()), ..variant }
        });
        let (variants, sets) = (variants.collect(), self.sets(gene, sets, &scores)?);
        let record = Record { samples: gene.block.n_samples, sums, variants, sets };
        let names: Vec<_> = places.map(|set| self.names.get(set)).collect();
        Ok(match Pools::find(&record, &names, self.pool_below) {
            Some(pools) => pools.apply(record)?.encode(),
            None => record.encode(),
        })
    }

    fn variant(&self, gene: &Gene, member: usize) -> Variant<'_> {
        let (at, summary) =
            (self.scan.members.variants[member] as usize, self.summary(gene, member));
        let Summary { status, minor_count, called, flipped, .. } = summary;
        let named = Variant {
            id: self.variants.id.get(at),
            pos: self.variants.loci.map_or(0, |loci| loci.pos[at]),
            alleles: self.variants.alleles(at),
            ..Variant::default()
        };
        if !matches!(status, Status::Used | Status::Constant) {
            return named;
        }
        let count = if flipped { called - minor_count } else { minor_count };
        let column = gene.block.variants[gene.place(member)].column;
        let column = (status == Status::Used).then_some(column);
        Variant { count: count.max(0.0), called, column, flipped, ..named }
    }

    fn sets(
        &self,
        gene: &Gene,
        sets: &[Range<usize>],
        scores: &BlockScores,
    ) -> Result<Vec<SavedSet>> {
        let max_mafs = &self.scan.settings.max_mafs;
        let mut views = vec![Vec::new(); sets.len() * max_mafs.len()];
        self.scan.test_gene(gene, sets, scores, &mut views)?;
        let saved = sets.iter().zip(views.chunks(max_mafs.len())).map(|(members, views)| {
            let summaries = members.clone().map(|member| (member, self.summary(gene, member)));
            let used: Vec<_> = summaries.filter(|(_, own)| own.status == Status::Used).collect();
            // The p-value of a few carriers would tell what pooling hides.
            let car =
                max_mafs.iter().zip(views).filter_map(|(&max_maf, rows)| match rows.first()? {
                    (tally, Ok(result)) if tally.minor_count >= self.pool_below => {
                        Some((max_maf, *result))
                    }
                    _ => None,
                });
            let mut tallies = views.iter().filter_map(|rows| Some(rows.first()?.0));
            let known = tallies.find(|tally| tally.variants as usize == used.len());
            SavedSet {
                members: members.clone().map(|member| gene.place(member)).collect(),
                carriers: known.unwrap_or_else(|| tally(gene, &used)).carriers,
                car: car.collect(),
            }
        });
        Ok(saved.collect())
    }
}

fn sums(scores: &BlockScores, people: Option<&People>) -> Result<Sums> {
    let (all, nulls) = (scores.all(), scores.nulls);
    let (covariance, variances) = (scores.covariance(all)?, scores.variances()?);
    let regression = nulls.get(0).kept_regression();
    let cumulants = |people: &People| {
        let columns = all.columns.iter().zip(variances);
        columns.map(|(column, &variance)| people.cumulants(all, column, variance)).collect()
    };
    let mut sums = Sums {
        scores: scores.of(0).to_vec(),
        covariance,
        raw_scores: regression.map_or(Vec::new(), |regression| regression.scores(all)),
        cumulants: people.map_or(Vec::new(), cumulants),
        model: Model {
            case_control: nulls.is_case_control(),
            skewed: nulls.law().is_some(),
            events: nulls.own_law().map_or(MOST_EVENTS, |law| law.events.min(MOST_EVENTS)),
            residual: regression.map(|regression| regression.residual),
        },
    };
    sums.mirror();
    // What is left of a variant that the covariates explain is rounding.
    for k in (0..variances.len()).filter(|&k| variances[k] == 0.0) {
        sums.scores[k] = 0.0;
        sums.covariance.row_mut(k).fill(0.0);
        sums.covariance.col_mut(k).fill(0.0);
    }
    Ok(sums)
}
