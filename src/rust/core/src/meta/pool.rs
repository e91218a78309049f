//! Hiding the rarest variants, whose scores are nearly their carriers' traits.
//!
//! Those that belong to the same sets become one variant, their sum. A pool that is itself too
//! rare is left out.

use std::collections::BTreeMap;

use super::record::{Record, SavedSet, Variant};
use crate::Result;
use crate::assoc::summed::{Sums, Term};

pub struct Pools {
    /// The variants that are saved as they are.
    kept: Vec<usize>,
    /// The variants of each pool, by a name that other cohorts give it too.
    pools: BTreeMap<Vec<u8>, Vec<usize>>,
}

impl Pools {
    /// `names` are those of the record's sets. `None` if no variant is too rare.
    pub fn find(record: &Record, names: &[&[u8]], below: f64) -> Option<Self> {
        let count = |&at: &usize| record.variants[at].minor_count();
        let (rare, kept): (Vec<_>, Vec<_>) =
            (0..record.variants.len()).partition(|at| 0.0 < count(at) && count(at) < below);
        if rare.is_empty() {
            return None;
        }
        let mut homes = vec![Vec::new(); record.variants.len()];
        for (set, &name) in record.sets.iter().zip(names) {
            set.members.iter().for_each(|&member| homes[member].push(name));
        }
        let mut pools = BTreeMap::<_, Vec<_>>::new();
        for at in rare {
            homes[at].sort_unstable();
            pools.entry([&b"pool of "[..], &homes[at].join(&b' ')].concat()).or_default().push(at);
        }
        pools.retain(|_, members| members.iter().map(count).sum::<f64>() >= below);
        Some(Self { kept, pools })
    }

    pub fn apply<'a>(&'a self, record: Record<'a>) -> Result<Record<'a>> {
        let (mut variants, mut terms) = (Vec::new(), Vec::new());
        let mut places = vec![None; record.variants.len()];
        // Equal variants go on sharing a column.
        let mut columns = BTreeMap::new();
        let kept = self.kept.iter().map(|at| (record.variants[*at], std::slice::from_ref(at)));
        let pools =
            self.pools.iter().map(|(id, members)| (pool(id, members, &record), &members[..]));
        for (variant, members) in kept.chain(pools) {
            members.iter().for_each(|&at| places[at] = Some(variants.len()));
            let from: Vec<_> =
                members.iter().filter_map(|&at| record.variants[at].column).collect();
            let to = columns.len();
            let column = (!from.is_empty()).then(|| {
                *columns.entry(from).or_insert_with_key(|from: &Vec<usize>| {
                    terms.extend(summed(to, from.clone()));
                    to
                })
            });
            variants.push(Variant { column, ..variant });
        }
        let renumbered = |set: SavedSet| {
            let mut members: Vec<_> = set.members.iter().filter_map(|&at| places[at]).collect();
            members.sort_unstable();
            members.dedup();
            SavedSet { members, ..set }
        };
        let sums = record.sums.map(|sums| Sums::combine(columns.len(), &[(&sums, &terms)]));
        let sets = record.sets.into_iter().map(renumbered).collect();
        Ok(Record { samples: record.samples, sums: sums.transpose()?, variants, sets })
    }
}

/// Its frequency is the mean of its members', which is what weights and cut-offs should see.
fn pool<'a>(id: &'a [u8], members: &[usize], record: &Record) -> Variant<'a> {
    let total = |of: fn(&Variant) -> f64| members.iter().map(|&at| of(&record.variants[at])).sum();
    let (count, called) = (total(|one| one.minor_count()), total(|one| one.called));
    Variant { id, alleles: [b"."; 2], count, called, ..Variant::default() }
}

/// Equal variants make one term, since their scores are not independent.
fn summed(to: usize, mut columns: Vec<usize>) -> Vec<Term> {
    columns.sort_unstable();
    let term = |equal: &[usize]| Term { to, from: equal[0], factor: equal.len() as f64 };
    columns.chunk_by(|a, b| a == b).map(term).collect()
}
