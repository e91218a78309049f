//! The columns of the genotypes that belong to each set.

use faer::MatRef;
use hashbrown::HashMap;

use super::chromosome::Naming;
use super::locate::{Catalogue, Loci, Matches, locate};
use crate::runtime::{Monitor, memory};
use crate::text::{Column, quoted};
use crate::{Error, Kind, Result};

/// What a name stands for when several variants have it.
#[derive(Clone, Copy, PartialEq)]
pub enum Duplicates {
    Error,
    All,
    None,
}

/// Sets, one after the other.
#[derive(Debug, Default)]
pub struct Resolved {
    pub size: Vec<i32>,
    pub columns: Vec<u32>,
    /// For each column, its place in the list of all names; empty for ranges.
    pub names: Vec<u32>,
    /// For each set, how many of its names stand for no variant.
    pub absent: Vec<i32>,
    /// Where those names are in the list of all names.
    pub absent_names: Vec<u32>,
}

/// Sets that list `size` of the `names` each. Each kind of weight has one for each name.
pub struct Listed<'a> {
    pub size: &'a [i32],
    pub names: &'a dyn Column,
    pub weights: MatRef<'a, f64>,
}

pub fn by_name(
    sets: &Listed<'_>,
    variants: &Catalogue<'_>,
    duplicates: Duplicates,
    monitor: &Monitor,
) -> Result<Resolved> {
    let matches = locate(sets.names, variants, monitor)?;
    let mut out = Resolved::default();
    // Where each column and each absent name was last stored, from 1, to see repeats in a set.
    let mut column_at = memory::filled(variants.id.count(), 0u32)?;
    let mut absent_at = memory::filled(sets.names.count(), 0u32)?;
    let mut names = 0..sets.names.count();
    for &size in sets.size {
        monitor.check()?;
        let (start, absent_start) = (out.columns.len(), out.absent_names.len());
        for name in names.by_ref().take(size as usize) {
            let columns = chosen(&matches, name, sets.names, duplicates)?;
            let last_absent = &mut absent_at[matches.original(name)];
            if columns.is_empty() && *last_absent as usize <= absent_start {
                out.absent_names.push(name as u32);
                *last_absent = out.absent_names.len() as u32;
            }
            for &column in columns {
                let last = column_at[column as usize] as usize;
                if last <= start {
                    out.columns.push(column);
                    out.names.push(name as u32);
                    column_at[column as usize] = out.columns.len() as u32;
                } else if sets
                    .weights
                    .col_iter()
                    .any(|kind| kind[out.names[last - 1] as usize] != kind[name])
                {
                    let name = quoted(sets.names.get(name));
                    let message = format!("A set lists {name} twice, with different weights.");
                    return Err(Error::new(Kind::Argument, message));
                }
            }
        }
        check_total(out.columns.len())?;
        out.size.push((out.columns.len() - start) as i32);
        out.absent.push((out.absent_names.len() - absent_start) as i32);
    }
    Ok(out)
}

fn chosen<'a>(
    matches: &'a Matches,
    name: usize,
    names: &dyn Column,
    duplicates: Duplicates,
) -> Result<&'a [u32]> {
    match (matches.columns(name), duplicates) {
        ([_, _, ..], Duplicates::None) => Ok(&[]),
        ([first, second, ..], Duplicates::Error) => {
            let message = format!(
                "The ID {} is duplicated in the genotypes: it names variants {} and {}. Make it \
                 unique, name the variant as chr:pos:ref:alt, or choose with `duplicates` in \
                 read_genotypes().",
                quoted(names.get(name)),
                first + 1,
                second + 1
            );
            Err(Error::new(Kind::Genotypes, message))
        }
        (columns, _) => Ok(columns),
    }
}

/// Ranges from `start` to `end`, both included.
pub struct Spans<'a> {
    pub chr: &'a dyn Column,
    pub start: &'a [i32],
    pub end: &'a [i32],
}

/// Each set's columns come in the order of their positions.
pub fn by_range(
    sets: &Spans<'_>,
    Loci { chr, pos, human }: Loci,
    monitor: &Monitor,
) -> Result<Resolved> {
    let naming = Naming::of(&[sets.chr, chr], human);
    let mut placed: HashMap<Vec<u8>, Vec<u32>> = HashMap::new();
    let mut start = 0;
    while start < pos.len() {
        let end = (start..pos.len()).find(|&at| chr.get(at) != chr.get(start)).unwrap_or(pos.len());
        placed
            .entry(naming.canonical(chr.get(start)))
            .or_default()
            .extend(start as u32..end as u32);
        start = end;
    }
    for columns in placed.values_mut() {
        monitor.check()?;
        columns.sort_by_key(|&column| pos[column as usize]);
    }
    let within = |set: usize| {
        let columns =
            placed.get(&naming.canonical(sets.chr.get(set))).map_or(&[][..], Vec::as_slice);
        let columns = &columns[columns.partition_point(|&at| pos[at as usize] < sets.start[set])..];
        &columns[..columns.partition_point(|&at| pos[at as usize] <= sets.end[set])]
    };
    let members: Vec<&[u32]> = (0..sets.start.len()).map(within).collect();
    let total = check_total(members.iter().map(|columns| columns.len()).sum())?;
    let mut columns = memory::filled(total, 0)?;
    columns.iter_mut().zip(members.iter().copied().flatten()).for_each(|(to, from)| *to = *from);
    let size = members.iter().map(|columns| columns.len() as i32).collect();
    Ok(Resolved { size, columns, absent: vec![0; members.len()], ..Resolved::default() })
}

fn check_total(members: usize) -> Result<usize> {
    if members > 1_000_000_000 {
        let message = "The sets have more than a billion members in all. Take fewer sets at once.";
        return Err(Error::new(Kind::Memory, message));
    }
    Ok(members)
}
