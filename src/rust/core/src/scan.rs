//! Tests across a genome: each gene is read and cleaned once, then meets every mask, cut-off,
//! weighting, trait and test.

use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::assoc::{
    BlockScores, Gamma, Kernel, Outcome, Scores, Set, SetTests, Test, Untested, Weights, single,
};
use crate::geno::block::{Block, Cleaner, Context, Status, Summary};
use crate::geno::ploidy::{Region, Sexes};
use crate::geno::{Rows, Source};
use crate::null::Nulls;
use crate::runtime::Monitor;

/// Single variants are cleaned some at a time, which share each pass over the covariates. More than
/// 256 gain no speed, and more calls than this would crowd the memory.
const VARIANTS_AT_ONCE: (usize, usize) = (64, 256);
const CALLS_AT_ONCE: usize = 1 << 24;
/// A set needs one minor allele, but for the rounding of dosages.
const LEAST_COUNT: f64 = 1.0 - 1e-6;

/// The members of all sets, one set after the other.
pub struct Members<'a> {
    /// The sets of each gene, which are read together.
    pub genes: Vec<Range<usize>>,
    pub sets: Vec<Range<usize>>,
    pub variants: Vec<u32>,
    /// Whether to count the second allele at a frequency of one half; empty if never.
    pub flip_ties: &'a [u8],
    /// Empty if all are on autosomes.
    pub regions: Vec<Region>,
    /// Whether the member is already among the covariates; empty if none is.
    pub conditioned: &'a [u8],
    /// For each gene, the one trait that it meets, counted through the cohorts; empty if each meets them all.
    pub paired: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Weighting<'a> {
    /// Beta weights, beside equal ones for some parts of the omnibus.
    Default,
    Rule(Weights),
    /// One for each member.
    Given(&'a [f64]),
}

pub struct Settings<'a> {
    pub tests: Vec<Test>,
    pub weightings: Vec<Weighting<'a>>,
    pub max_mafs: Vec<f64>,
    pub gamma: Gamma,
    pub kernel: Kernel,
    pub max_missing: f64,
    /// The most that one gene's cleaned genotypes may take.
    pub max_bytes: usize,
}

/// Null models on the same samples, which share the cleaning.
pub struct Cohort<'a> {
    pub rows: Rows,
    pub sexes: Sexes,
    pub nulls: Vec<Nulls<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub variants: u32,
    pub minor_count: f64,
    /// Samples with at least half a minor allele at some variant.
    pub carriers: u32,
}

pub type Row = (Tally, Outcome);

pub struct Scan<'a> {
    pub source: Box<dyn Source + 'a>,
    pub members: Members<'a>,
    pub settings: Settings<'a>,
    pub cohorts: Vec<Cohort<'a>>,
}

/// A block, with the place in it of each of some consecutive members.
#[derive(Default)]
pub(crate) struct Gene {
    pub block: Block,
    first_member: usize,
    places: Vec<usize>,
    pub fits: bool,
}

impl Gene {
    pub fn place(&self, member: usize) -> usize {
        self.places[member - self.first_member]
    }
}

fn flagged(flags: &[u8], member: usize) -> bool {
    flags.get(member).is_some_and(|&flag| flag != 0)
}

impl Scan<'_> {
    /// A row for each set, cut-off, weighting, trait and test, in that order of nesting.
    pub fn run(&self, monitor: &Monitor) -> Result<Vec<Row>> {
        monitor.plan(self.members.sets.len());
        each_in_order(self.members.genes.len(), |gene, at| {
            let sets = &self.members.sets[self.members.genes[at].clone()];
            let mut views =
                vec![
                    Vec::new();
                    sets.len() * self.settings.max_mafs.len() * self.settings.weightings.len()
                ];
            let members = sets[0].start..sets[sets.len() - 1].end;
            for meetings in self.meetings(at).chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
                self.read(members.clone(), meetings[0].0, self.cleaner(), gene, monitor)?;
                for (_, nulls, traits) in meetings {
                    self.test_gene(
                        gene,
                        sets,
                        &BlockScores::new(&gene.block, nulls, traits.clone(), monitor),
                        &mut views,
                    )?;
                }
            }
            monitor.advance(sets.len()).map(|()| views.concat())
        })
    }

    /// The nulls that a gene meets, with their cohort and which of their traits.
    fn meetings(&self, gene: usize) -> Vec<(&Cohort<'_>, &Nulls<'_>, Range<usize>)> {
        let wanted = self
            .members
            .paired
            .get(gene)
            .map_or(0..usize::MAX, |&one| one as usize..one as usize + 1);
        let all = self
            .cohorts
            .iter()
            .flat_map(|cohort| cohort.nulls.iter().map(move |nulls| (cohort, nulls)));
        let own = all.scan(0, |before, (cohort, nulls)| {
            let first = std::mem::replace(before, *before + nulls.n_traits());
            Some((
                cohort,
                nulls,
                wanted.start.saturating_sub(first)
                    ..wanted.end.saturating_sub(first).min(nulls.n_traits()),
            ))
        });
        own.filter(|meeting| !meeting.2.is_empty()).collect()
    }

    /// What cleaning makes of every member, and its weight, for the first null and weighting.
    pub fn inspect(&self, monitor: &Monitor) -> Result<Vec<(Summary, f64)>> {
        self.each_member(&self.cohorts[0], monitor, |gene, members| {
            let of_member = |member| {
                let summary = self.summary(gene, member, &self.cohorts[0].nulls[0], self.cleaner());
                (summary, self.settings.weightings[0].of(member, summary.maf))
            };
            Ok(members.map(of_member).collect())
        })
    }

    /// Each member alone, by cohort, then member, then trait.
    pub fn run_singles(&self, monitor: &Monitor) -> Result<Vec<Vec<(Summary, Outcome)>>> {
        let of_cohort = |cohort: &Cohort| {
            self.each_member(cohort, monitor, |gene, members| {
                let scores = cohort.nulls.iter().map(|nulls| {
                    BlockScores::new(&gene.block, nulls, 0..nulls.n_traits(), monitor)
                });
                let (scores, mut rows): (Vec<_>, _) = (scores.collect(), Vec::new());
                for (member, scores) in
                    members.flat_map(|member| scores.iter().map(move |scores| (member, scores)))
                {
                    let summary = self.summary(gene, member, scores.nulls, self.cleaner());
                    let column = gene.block.variants[gene.place(member)].column;
                    let test = |null| match summary.status {
                        Status::Used if summary.minor_count < LEAST_COUNT => Err(Untested::TooRare),
                        Status::Used if !gene.fits => Err(Untested::TooLarge),
                        Status::Used => single::test(scores, null, column),
                        status => Err(Untested::Dropped(status)),
                    };
                    rows.extend(scores.each_null().map(|null| (summary, test(null))));
                }
                Ok(rows)
            })
        };
        self.cohorts.iter().map(of_cohort).collect()
    }

    fn each_member<T: Send>(
        &self,
        cohort: &Cohort,
        monitor: &Monitor,
        work: impl Fn(&Gene, Range<usize>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let count = self.members.variants.len();
        monitor.plan(count);
        let size = (CALLS_AT_ONCE / self.source.n_samples().max(1))
            .clamp(VARIANTS_AT_ONCE.0, VARIANTS_AT_ONCE.1);
        each_in_order(count.div_ceil(size), |gene, at| {
            let members = at * size..count.min((at + 1) * size);
            self.read(members.clone(), cohort, self.cleaner(), gene, monitor)?;
            let found = work(gene, members.clone())?;
            monitor.advance(members.len()).map(|()| found)
        })
    }

    fn cleaner(&self) -> Cleaner {
        let max_maf = self.settings.max_mafs.iter().copied().fold(0.0, f64::max);
        Cleaner { max_missing: self.settings.max_missing, max_maf }
    }

    /// Reads each variant once, in the order of the file.
    pub(crate) fn read(
        &self,
        members: Range<usize>,
        cohort: &Cohort,
        cleaner: Cleaner,
        gene: &mut Gene,
        monitor: &Monitor,
    ) -> Result<()> {
        let variants = &self.members.variants;
        let mut reader = cohort.rows.reader(&*self.source);
        let mut order: Vec<usize> = members.clone().collect();
        order.sort_by_key(|&member| variants[member]);
        gene.block.clear(reader.n_samples());
        gene.places.resize(members.len(), 0);
        (gene.first_member, gene.fits) = (members.start, true);
        for same in order.chunk_by(|&a, &b| variants[a] == variants[b]) {
            monitor.check()?;
            same.iter()
                .for_each(|member| gene.places[member - members.start] = gene.block.variants.len());
            let region = self.members.regions.get(same[0]).copied().unwrap_or_default();
            let context = Context {
                region,
                sexes: &cohort.sexes,
                flip_tie: flagged(self.members.flip_ties, same[0]),
            };
            cleaner.add(
                reader.read(variants[same[0]] as usize)?,
                context,
                gene.fits,
                &mut gene.block,
            );
            gene.fits = gene.block.bytes() <= self.settings.max_bytes;
        }
        gene.block.finish();
        Ok(())
    }

    /// What becomes of a member, under one null and cut-off.
    #[inline]
    pub(crate) fn summary(
        &self,
        gene: &Gene,
        member: usize,
        nulls: &Nulls,
        cleaner: Cleaner,
    ) -> Summary {
        let variant = &gene.block.variants[gene.place(member)];
        let status = match variant.summary.status {
            _ if flagged(self.members.conditioned, member) => Status::ConditionedOn,
            Status::Used if cleaner.is_too_common(variant.summary.maf) => Status::TooCommon,
            // On Y the gaps are mostly women.
            Status::Used if variant.summary.region != Region::Y => {
                nulls.judge_gaps(gene.block.gaps(variant), cleaner)
            }
            status => status,
        };
        Summary { status, ..variant.summary }
    }

    /// Adds to each view's rows those of the scores' traits.
    pub(crate) fn test_gene(
        &self,
        gene: &Gene,
        sets: &[Range<usize>],
        scores: &BlockScores,
        views: &mut [Vec<Row>],
    ) -> Result<()> {
        let Settings { weightings, max_mafs, .. } = &self.settings;
        let choices =
            sets.iter().flat_map(|set| max_mafs.iter().map(move |&max_maf| (set, max_maf)));
        for ((members, max_maf), views) in choices.zip(views.chunks_mut(weightings.len())) {
            let cleaner = Cleaner { max_maf, ..self.cleaner() };
            let summaries = members
                .clone()
                .map(|member| (member, self.summary(gene, member, scores.nulls, cleaner)));
            let mut used = Vec::with_capacity(members.len());
            used.extend(summaries.filter(|(_, summary)| summary.status == Status::Used));
            let tally = tally(gene, &used);
            let obstacle = tally.obstacle(members.len(), gene.fits);
            for (&weighting, rows) in weightings.iter().zip(views) {
                let weighted = used.iter().map(|(member, summary)| {
                    let column = gene.block.variants[gene.place(*member)].column;
                    (column, weighting.of(*member, summary.maf))
                });
                let weighted: Vec<_> = weighted.collect();
                let weigh = || self.settings.weigh(scores, &weighted, weighting);
                let set = obstacle.clone().map_or_else(weigh, Err);
                for null in scores.each_null() {
                    let tests = set.as_ref().map(|set| set.tests(null.index));
                    self.settings.add_rows(tests, tally, rows, scores.monitor())?;
                }
            }
        }
        Ok(())
    }
}

impl Settings<'_> {
    /// The set of some columns, each with its weight.
    pub(crate) fn weigh<'s>(
        &self,
        scores: &'s dyn Scores,
        members: &[(usize, f64)],
        weighting: Weighting,
    ) -> std::result::Result<Set<'s>, Untested> {
        let also_uniform = matches!(weighting, Weighting::Default);
        Set::new(scores, members, also_uniform, (self.gamma, self.kernel))
    }

    /// A row for each test.
    pub(crate) fn add_rows(
        &self,
        set: std::result::Result<SetTests, &Untested>,
        tally: Tally,
        rows: &mut Vec<Row>,
        monitor: &Monitor,
    ) -> Result<()> {
        self.tests.iter().try_for_each(|&test| {
            let outcome =
                set.as_ref().map_or_else(|&why| Err(why.clone()), |set| set.outcome(test));
            rows.push((tally, outcome));
            monitor.check()
        })
    }
}

impl Tally {
    /// Of the used variants with these minor `counts`.
    pub(crate) fn new(counts: Vec<f64>, carriers: u32) -> Self {
        // In fixed point, so that the variants' order cannot change even the rounding.
        const UNIT: f64 = (1_u64 << 32) as f64;
        let units = counts.iter().map(|count| u128::from((count * UNIT) as u64));
        let minor_count = units.sum::<u128>() as f64 / UNIT;
        Self { variants: counts.len() as u32, minor_count, carriers }
    }

    /// What keeps a set of so many `members` from every test.
    pub(crate) fn obstacle(self, members: usize, fits: bool) -> Option<Untested> {
        let obstacles = [
            (members == 0, Untested::Empty),
            (self.variants == 0, Untested::AllDropped),
            (self.minor_count < LEAST_COUNT, Untested::TooRare),
            (!fits, Untested::TooLarge),
        ];
        obstacles.into_iter().find(|obstacle| obstacle.0).map(|obstacle| obstacle.1)
    }
}

impl Weighting<'_> {
    pub(crate) fn of(self, member: usize, maf: f64) -> f64 {
        match self {
            Self::Default => Weights::Beta.of(maf),
            Self::Rule(rule) => rule.of(maf),
            Self::Given(weights) => weights[member],
        }
    }
}

pub(crate) fn tally(gene: &Gene, used: &[(usize, Summary)]) -> Tally {
    let places = used.iter().map(|(member, _)| gene.place(*member));
    let carriers = if gene.fits { gene.block.count_carriers(places) as u32 } else { 0 };
    Tally::new(used.iter().map(|(_, summary)| summary.minor_count).collect(), carriers)
}

/// Each thread takes the next piece of work when it is free, and keeps its block's memory.
pub(crate) fn each_in_order<T: Send>(
    count: usize,
    work: impl Fn(&mut Gene, usize) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let found =
        (0..count).par_bridge().map_init(Gene::default, |gene, at| Ok((at, work(gene, at)?)));
    let mut found: Vec<_> = found.collect::<Result<_>>()?;
    found.sort_unstable_by_key(|piece| piece.0);
    Ok(found.into_iter().flat_map(|piece| piece.1).collect())
}
