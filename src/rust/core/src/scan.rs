//! Set tests across a genome: each set is read and cleaned once, then meets every test.

use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::assoc::{Gamma, Kernel, Outcome, Pairing, SetTests, Test, Untested, Weights};
use crate::geno::Source;
use crate::geno::block::{Block, Cleaner, Fate, Samples, Summary};
use crate::null::Null;
use crate::runtime::Monitor;

/// The members of all sets, one set after the other.
pub struct Members<'a> {
    pub sets: Vec<Range<usize>>,
    pub variants: Vec<u32>,
    /// Given weights, which replace the settings'.
    pub weights: Option<&'a [f64]>,
    /// Whether to count the second allele at a frequency of one half; empty if never.
    pub flip_ties: &'a [u8],
    /// Whether the member is already among the covariates; empty if none is.
    pub conditioned: &'a [u8],
}

#[derive(Clone)]
pub struct Settings {
    pub tests: Vec<Test>,
    pub weights: Weights,
    pub gamma: Gamma,
    pub kernel: Kernel,
    pub max_missing: f64,
    pub max_maf: f64,
    /// The most that one set's cleaned genotypes may take.
    pub max_bytes: usize,
}

/// Null models on the same samples, which share the cleaning.
pub struct Cohort {
    pub samples: Samples,
    pub nulls: Vec<Null>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub variants: usize,
    pub minor_count: f64,
    /// Samples with at least half a minor allele at some variant.
    pub carriers: usize,
}

pub struct Scan<'a> {
    pub source: Box<dyn Source>,
    pub members: Members<'a>,
    pub settings: Settings,
    pub cohorts: Vec<Cohort>,
}

impl Scan<'_> {
    /// A row for each set, null and test, in that order of nesting.
    pub fn run(&self, monitor: &Monitor) -> Result<Vec<(Tally, Outcome)>> {
        monitor.plan(self.members.sets.len());
        let one_set = |block: &mut Block, (at, set): (usize, &Range<usize>)| {
            let mut rows = Vec::new();
            for cohort in &self.cohorts {
                self.test_set(set, cohort, block, &mut rows, monitor)?;
            }
            monitor.advance(1).map(|()| (at, rows))
        };
        // Each thread takes the next set when it is free, and keeps its block's memory.
        let sets = self.members.sets.iter().enumerate().par_bridge();
        let mut found: Vec<_> = sets.map_init(Block::default, one_set).collect::<Result<_>>()?;
        found.sort_unstable_by_key(|set| set.0);
        Ok(found.into_iter().flat_map(|set| set.1).collect())
    }

    fn test_set(
        &self,
        set: &Range<usize>,
        cohort: &Cohort,
        block: &mut Block,
        rows: &mut Vec<(Tally, Outcome)>,
        monitor: &Monitor,
    ) -> Result<()> {
        let Settings { tests, gamma, kernel, .. } = &self.settings;
        let (tally, obstacle) = self.read_set(set, &cohort.samples, block, monitor)?;
        for null in &cohort.nulls {
            let pairing = Pairing::new(block, null);
            let set = SetTests::new(&pairing, *gamma, *kernel, monitor);
            for &test in tests {
                rows.push((tally, obstacle.clone().map_or_else(|| set.outcome(test), Err)));
                monitor.check()?;
            }
        }
        Ok(())
    }

    /// Fills `block`, and says why it cannot be tested, if it cannot.
    fn read_set(
        &self,
        set: &Range<usize>,
        samples: &Samples,
        block: &mut Block,
        monitor: &Monitor,
    ) -> Result<(Tally, Option<Untested>)> {
        let (mut cleaner, mut tally) = (self.cleaner(samples), Tally::default());
        let fits = |block: &Block| block.bytes() <= self.settings.max_bytes;
        block.clear(samples.count());
        for member in set.clone() {
            monitor.check()?;
            let (summary, weight) = self.read(member, &mut cleaner);
            if summary.fate == Fate::Used {
                tally.variants += 1;
                tally.minor_count += summary.minor_count;
                if fits(block) {
                    cleaner.append(&summary, weight, block);
                }
            }
        }
        tally.carriers = cleaner.carriers();
        block.merge_duplicates();
        let obstacles = [
            (set.is_empty(), Untested::Empty),
            (tally.variants == 0, Untested::AllDropped),
            (!fits(block), Untested::TooLarge),
            (block.total_omega() == 0.0, Untested::ZeroWeights),
        ];
        Ok((tally, obstacles.into_iter().find(|obstacle| obstacle.0).map(|obstacle| obstacle.1)))
    }

    /// What cleaning makes of every member, with its weight, for the first cohort.
    pub fn inspect(&self, monitor: &Monitor) -> Result<Vec<(Summary, f64)>> {
        let inspect =
            |cleaner: &mut Cleaner, member| monitor.check().map(|()| self.read(member, cleaner));
        let members = (0..self.members.variants.len()).into_par_iter();
        members.map_init(|| self.cleaner(&self.cohorts[0].samples), inspect).collect()
    }

    fn cleaner<'s>(&self, samples: &'s Samples) -> Cleaner<'s> {
        Cleaner::new(samples, self.settings.max_missing, self.settings.max_maf)
    }

    fn read(&self, member: usize, cleaner: &mut Cleaner) -> (Summary, f64) {
        let Members { variants, weights, flip_ties, conditioned, .. } = &self.members;
        let flagged = |flags: &[u8]| flags.get(member).is_some_and(|&flag| flag != 0);
        let mut summary =
            cleaner.read(self.source.calls(variants[member] as usize), flagged(flip_ties));
        if flagged(conditioned) {
            summary.fate = Fate::ConditionedOn;
        }
        (
            summary,
            weights.map_or_else(|| self.settings.weights.of(summary.maf), |given| given[member]),
        )
    }
}
