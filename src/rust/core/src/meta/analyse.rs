//! A scan whose source is the cohorts' files: each gene is read from all, merged and tested.

use std::ops::Range;

use super::frames::ScoreFile;
use super::matching::{Union, find};
use super::merge::{Merged, Site};
use super::record::{Record, SavedSet};
use crate::Result;
use crate::assoc::summed::{Agreement, SummedScores, Sums, stouffer};
use crate::assoc::{Outcome, Part, Untested};
use crate::geno::block::Status;
use crate::linalg::tiled::pieces;
use crate::runtime::Monitor;
use crate::scan::{Row, Settings, Tally, each_in_order};
use crate::text::{Column, Strings};

/// Results are copied together this often. Left where they were made, they would keep the room of
/// each gene's scores from being used again.
const GENES_AT_ONCE: usize = 512;

pub struct CohortFile<'a> {
    pub file: ScoreFile,
    /// Where each gene's scores start; zero if the file lacks the gene.
    pub starts: &'a [f64],
    /// Each set's place among its gene's in the file, from one; zero if it was not saved.
    pub places: &'a [i32],
    /// Whether its CAR has the weights that are asked for.
    pub has_car: bool,
}

/// Sets that the analyst chose, in place of those that were saved.
pub struct Listed<'a> {
    pub sets: Vec<Range<usize>>,
    pub names: Box<dyn Column + Send + 'a>,
}

pub struct Analysis<'a> {
    pub cohorts: Vec<CohortFile<'a>>,
    /// The sets of each gene.
    pub genes: Vec<Range<usize>>,
    pub listed: Option<Listed<'a>>,
    pub settings: Settings<'a>,
}

/// What the rows of one set, cut-off and weighting share.
#[derive(Clone)]
pub struct ViewSummary {
    pub variants: usize,
    /// Listed names that no cohort has.
    pub absent: usize,
    /// Whether the tally's carriers are known.
    pub has_carriers: bool,
    pub agreement: Agreement,
}

/// The results of one gene, or of all.
#[derive(Default)]
pub struct Found {
    /// For each set, cut-off, weighting and test, in that order of nesting.
    pub rows: Vec<Row>,
    pub views: Vec<ViewSummary>,
    /// For each cohort, how many variants it could have shared with those before it, and did.
    pub shared: Vec<[usize; 2]>,
}

/// One set's variants in the union, each with its place among the listed names.
struct Members<'a> {
    sites: Vec<(usize, usize)>,
    absent: usize,
    /// The cohorts' own sets, if these are their variants, each with its cohort.
    saved: Vec<(usize, &'a SavedSet)>,
}

/// The scores of one gene: merged, unless that is too large, and each cohort's own.
struct GeneScores<'a> {
    sites: &'a [Site],
    merged: Option<SummedScores<'a>>,
    cohorts: Vec<SummedScores<'a>>,
}

impl Analysis<'_> {
    pub fn run(&self, monitor: &Monitor) -> Result<Found> {
        monitor.plan(self.genes.len());
        let mut all = Found { shared: vec![[0; 2]; self.cohorts.len()], ..Found::default() };
        for genes in pieces(0..self.genes.len(), GENES_AT_ONCE) {
            let batch = each_in_order(genes.len(), |_, at| {
                let found = self.test_gene(genes.start + at, monitor)?;
                monitor.advance(1).map(|()| vec![found])
            })?;
            for gene in &batch {
                all.rows.extend_from_slice(&gene.rows);
                all.views.extend_from_slice(&gene.views);
                for (sum, own) in all.shared.iter_mut().zip(&gene.shared) {
                    *sum = [sum[0] + own[0], sum[1] + own[1]];
                }
            }
        }
        Ok(all)
    }

    fn test_gene(&self, gene: usize, monitor: &Monitor) -> Result<Found> {
        let read = |cohort: &CohortFile| match cohort.starts[gene] as u64 {
            0 => Ok(Vec::new()),
            start => cohort.file.scores(start),
        };
        let bytes = self.cohorts.iter().map(read).collect::<Result<Vec<_>>>()?;
        let (records, mut union) = (self.decode(gene, &bytes)?, Union::default());
        let mut found = Found::default();
        for record in &records {
            let most = record.variants.len().min(union.variants.len());
            found.shared.push([most, union.add(&record.variants, monitor)?]);
        }
        let (merged, none) =
            (Merged::new(&records, &union, self.settings.max_bytes)?, Sums::default());
        let own = records.iter().map(|record| record.sums.as_ref().unwrap_or(&none));
        let scores = GeneScores {
            sites: &merged.sites,
            merged: merged
                .sums
                .as_ref()
                .map(|sums| SummedScores::new(sums, &merged.alleles, monitor)),
            cohorts: own.map(|sums| SummedScores::new(sums, &[], monitor)).collect(),
        };
        for set in self.genes[gene].clone() {
            let members = self.members(set, &records, &union, monitor)?;
            for &max_maf in &self.settings.max_mafs {
                self.test_set(&members, max_maf, &scores, &mut found, monitor)?;
            }
        }
        Ok(found)
    }

    /// A cohort that lacks the gene is one of no samples.
    fn decode<'b>(&self, gene: usize, bytes: &'b [Vec<u8>]) -> Result<Vec<Record<'b>>> {
        let mut room = self.settings.max_bytes;
        let decode = |(cohort, bytes): (&CohortFile, &'b Vec<u8>)| {
            let start = cohort.starts[gene] as u64;
            if start == 0 {
                let (variants, sets) = Default::default();
                return Ok(Record { samples: 0, sums: Some(Sums::default()), variants, sets });
            }
            let record =
                Record::decode(bytes, room).map_err(|why| cohort.file.fault(start, why))?;
            room -= record.sums.as_ref().map_or(0, |sums| 8 * sums.scores.len().pow(2));
            let places = &cohort.places[self.genes[gene].clone()];
            match places.iter().all(|&place| place as usize <= record.sets.len()) {
                true => Ok(record),
                false => {
                    Err(cohort.file.fault(start, "lacks a set that its heading names.".into()))
                }
            }
        };
        self.cohorts.iter().zip(bytes).map(decode).collect()
    }

    fn members<'r>(
        &self,
        set: usize,
        records: &'r [Record],
        union: &Union,
        monitor: &Monitor,
    ) -> Result<Members<'r>> {
        let own = |cohort: usize| {
            let place = (self.cohorts[cohort].places[set] as usize).checked_sub(1)?;
            Some((cohort, &records[cohort].sets[place]))
        };
        let mut saved: Vec<_> = (0..records.len()).filter_map(own).collect();
        let as_saved = distinct(saved.iter().flat_map(|&(cohort, set)| {
            set.members.iter().map(move |&at| (union.places[cohort][at].column as usize, 0))
        }));
        let Some(listed) = &self.listed else {
            return Ok(Members { sites: as_saved, absent: 0, saved });
        };
        // A name may be any cohort's ID.
        let all =
            records.iter().flat_map(|record| &record.variants).zip(union.places.iter().flatten());
        let (variants, places): (Vec<_>, Vec<&_>) = all.unzip();
        let names = listed.sets[set].clone();
        let found = find(&Strings::select(&*listed.names, names.clone())?, &variants, monitor)?;
        let of_name = |(at, name): (usize, usize)| {
            let places = &places;
            found.columns(at).iter().map(move |&own| (places[own as usize].column as usize, name))
        };
        let sites = distinct(names.clone().enumerate().flat_map(of_name));
        if !sites.iter().map(|site| site.0).eq(as_saved.iter().map(|site| site.0)) {
            saved.clear();
        }
        let absent = (0..names.len()).filter(|&at| found.columns(at).is_empty()).count();
        Ok(Members { sites, absent, saved })
    }

    fn test_set(
        &self,
        members: &Members,
        max_maf: f64,
        scores: &GeneScores,
        found: &mut Found,
        monitor: &Monitor,
    ) -> Result<()> {
        let sites = members.sites.iter().map(|&(site, name)| (&scores.sites[site], name));
        let usable = sites.filter(|(site, _)| site.summary.status == Status::Used);
        let (used, common): (Vec<_>, Vec<_>) =
            usable.partition(|(site, _)| site.summary.maf.min(0.5) <= max_maf);
        let carriers =
            members.saved.iter().fold(0, |sum, (_, set)| set.carriers.saturating_add(sum));
        let tally =
            Tally::new(used.iter().map(|(site, _)| site.summary.minor_count).collect(), carriers);
        let obstacle = tally.obstacle(members.sites.len(), scores.merged.is_some());
        for &weighting in &self.settings.weightings {
            let weights =
                || used.iter().map(|&(site, name)| (site, weighting.of(name, site.summary.maf)));
            let weigh = || {
                let columns: Vec<_> =
                    weights().map(|(site, weight)| (site.column, weight)).collect();
                let merged = scores.merged.as_ref().ok_or(Untested::TooLarge)?;
                self.settings.weigh(merged, &columns, weighting)
            };
            let set = obstacle.clone().map_or_else(weigh, Err);
            let tests =
                set.as_ref().map(|set| set.tests(0).given(Part::Car, self.car(members, max_maf)));
            self.settings.add_rows(tests, tally, &mut found.rows, monitor)?;
            found.views.push(ViewSummary {
                variants: members.sites.len(),
                absent: members.absent,
                has_carriers: common.is_empty() && !members.saved.is_empty(),
                agreement: scores.agreement(weights().filter(|_| set.is_ok()))?,
            });
        }
        Ok(())
    }

    fn car(&self, members: &Members, max_maf: f64) -> Outcome {
        let saved = members.saved.iter().filter(|(cohort, _)| self.cohorts[*cohort].has_car);
        let results = saved.filter_map(|(_, set)| set.car.iter().find(|own| own.0 == max_maf));
        stouffer(&results.map(|own| own.1).collect::<Vec<_>>())
    }
}

impl GeneScores<'_> {
    fn agreement<'s>(&self, weights: impl Iterator<Item = (&'s Site, f64)>) -> Result<Agreement> {
        let mut columns = vec![Vec::new(); self.cohorts.len()];
        for (site, weight) in weights {
            for source in &site.sources {
                columns[source.cohort].push((source.column, weight * source.sign()));
            }
        }
        Agreement::new(self.cohorts.iter().zip(columns))
    }
}

/// Each site once, in order, with the first name that it has.
fn distinct(sites: impl Iterator<Item = (usize, usize)>) -> Vec<(usize, usize)> {
    let mut sites: Vec<_> = sites.collect();
    sites.sort_unstable();
    sites.dedup_by_key(|site| site.0);
    sites
}
