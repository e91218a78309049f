//! Relationships from a pedigree, by the tabular method on sparse rows.

use hashbrown::HashMap;

use crate::geno::variants::Pedigree;
use crate::runtime::Monitor;
use crate::text::{Column, quoted};
use crate::{Error, Kind, Result};

/// Half of what second cousins share. Anything less adds nothing that a test could notice.
const LEAST: f64 = 1.0 / 64.0;
/// More pairs than this would take gigabytes as a table.
const MOST_PAIRS: usize = 30_000_000;

/// Two samples, or one twice if inbred, and twice their kinship.
pub type Relationship = (u32, u32, f64);

/// Everyone's parents. One who is named but has no row is a founder, after those that have.
fn parents(pedigree: &Pedigree) -> Vec<[Option<usize>; 2]> {
    let n = pedigree.samples.count();
    let key = |at: usize, id| (pedigree.families.get(at), id);
    let mut index: HashMap<(&[u8], &[u8]), usize> =
        (0..n).map(|at| (key(at, pedigree.samples.get(at)), at)).collect();
    // Where each sample is a family of its own, parents are named across families.
    let mut by_id: HashMap<&[u8], Option<usize>> = HashMap::new();
    for at in 0..n {
        let is_own_family = pedigree.families.get(at) == pedigree.samples.get(at);
        by_id
            .entry(pedigree.samples.get(at))
            .and_modify(|found| *found = None)
            .or_insert(is_own_family.then_some(at));
    }
    let mut parents: Vec<_> = (0..n)
        .map(|at| {
            [0, 1].map(|side| {
                let id = pedigree.parent(at, side)?;
                let shared = pedigree.families.get(at) == pedigree.samples.get(at);
                let (next, own) = (index.len(), if shared { (&b""[..], id) } else { key(at, id) });
                Some(
                    by_id
                        .get(id)
                        .copied()
                        .flatten()
                        .filter(|_| shared)
                        .unwrap_or_else(|| *index.entry(own).or_insert(next)),
                )
            })
        })
        .collect();
    parents.resize(index.len().max(n), [None; 2]);
    parents
}

/// Parents before their children.
fn generations(parents: &[[Option<usize>; 2]]) -> std::result::Result<Vec<usize>, usize> {
    let mut children = vec![Vec::new(); parents.len()];
    let mut waiting: Vec<usize> = parents.iter().map(|own| own.iter().flatten().count()).collect();
    parents.iter().enumerate().for_each(|(child, own)| {
        own.iter().flatten().for_each(|&parent| children[parent].push(child))
    });
    let mut order: Vec<usize> = (0..parents.len()).filter(|&at| waiting[at] == 0).collect();
    let mut next = 0;
    while let Some(&parent) = order.get(next) {
        for &child in &children[parent] {
            waiting[child] -= 1;
            order.extend((waiting[child] == 0).then_some(child));
        }
        next += 1;
    }
    waiting.iter().position(|&count| count > 0).map_or(Ok(order), Err)
}

pub fn relationships(pedigree: &Pedigree, monitor: &Monitor) -> Result<Vec<Relationship>> {
    if pedigree.parents.iter().all(|column| column.packed().text.iter().all(|&byte| byte == b'0')) {
        return Ok(Vec::new());
    }
    let (parents, n) = (parents(pedigree), pedigree.samples.count());
    let fail = |kind, problem: String| {
        Error::new(
            kind,
            format!("In the fam file's pedigree, {problem}. Give null_fit() a `kinship`."),
        )
    };
    let order = generations(&parents).map_err(|at| {
        fail(
            Kind::File,
            format!(
                "{} is their own ancestor, or descends from one who is",
                quoted(pedigree.samples.get(at))
            ),
        )
    })?;
    let (mut rows, mut found) = (vec![Vec::<(usize, f64)>::new(); parents.len()], Vec::new());
    for person in order {
        monitor.check()?;
        let mut own: Vec<_> = parents[person]
            .iter()
            .flatten()
            .flat_map(|&parent| &rows[parent])
            .map(|&(other, value)| (other, value / 2.0))
            .collect();
        own.sort_by_key(|entry| entry.0);
        own.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        own.retain(|entry| entry.1 >= LEAST);
        let between = |[father, mother]: [Option<usize>; 2]| {
            rows[father?].iter().find(|entry| Some(entry.0) == mother).map(|entry| entry.1)
        };
        let inbreeding = between(parents[person]).unwrap_or(0.0) / 2.0;
        own.iter().for_each(|&(other, value)| rows[other].push((person, value)));
        own.push((person, 1.0 + inbreeding));
        let listed = own
            .iter()
            .filter(|&&(other, _)| other.max(person) < n && (other != person || inbreeding > 0.0));
        found.extend(listed.map(|&(other, value)| (other as u32, person as u32, value)));
        rows[person] = own;
        if found.len() > MOST_PAIRS {
            return Err(fail(Kind::Memory, "over 30 million pairs are related".into()));
        }
    }
    Ok(found)
}
