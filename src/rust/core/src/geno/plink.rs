//! The bim and fam files that describe a bed file.

use std::path::Path;

use super::bed::{Bed, Encoding};
use super::variants::{Contents, Variants};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::{Column, Dialect, Record, Strings, Table};

#[derive(Default)]
pub struct Pedigree {
    pub families: Strings,
    pub samples: Strings,
    /// Fathers and mothers.
    pub parents: [Strings; 2],
}

/// Reads the bim and fam files, and checks that the bed file fits them.
pub fn read(bed: &Path, bim: &Path, fam: &Path, monitor: &Monitor) -> Result<Contents> {
    let Pedigree { families, samples, .. } = read_fam(fam, monitor)?;
    let contents = Contents { samples, families, variants: read_bim(bim, monitor)?, dosage: false };
    let (n_samples, n_variants) = (contents.samples.count(), contents.variants.pos.len());
    Bed::open(bed, Encoding::Calls, n_samples, n_variants)?.check_padding(fam)?;
    Ok(contents)
}

fn for_each_row(
    path: &Path,
    monitor: &Monitor,
    mut visit: impl FnMut(&mut Record) -> Result<()>,
) -> Result<()> {
    let (mut table, mut empty) = (Table::open(path, Dialect::GENETIC, monitor)?, true);
    table.for_each(|record| {
        empty &= record.marked;
        if record.marked { Ok(()) } else { visit(record) }
    })?;
    if empty { Err(table.error("it is empty.")) } else { Ok(()) }
}

fn read_bim(path: &Path, monitor: &Monitor) -> Result<Variants> {
    let layout = "a bim file has 6 (chromosome, ID, centimorgans, position and two alleles)";
    let mut variants = Variants::default();
    for_each_row(path, monitor, |record| {
        record.expect(6..=6, layout)?;
        variants.push(&record[1], &record[0], record.position(3)?, [&record[4], &record[5]])
    })?;
    Ok(variants)
}

pub fn read_fam(path: &Path, monitor: &Monitor) -> Result<Pedigree> {
    let layout = "a fam file has 6 (family, sample, father, mother, sex and trait)";
    // GEMMA keeps further traits in further columns.
    let (mut pedigree, mut count) = (Pedigree::default(), 6..=usize::MAX);
    for_each_row(path, monitor, |record| {
        record.expect(count.clone(), layout)?;
        count = record.count()..=record.count();
        let Pedigree { families, samples, parents: [fathers, mothers] } = &mut pedigree;
        [families, samples, fathers, mothers]
            .into_iter()
            .zip(record.iter())
            .try_for_each(|(column, field)| column.push(field))
    })?;
    Ok(pedigree)
}
