//! The text files that describe a bed, pgen or BGEN file: bim and pvar; fam, psam and sample.

use std::path::Path;

use super::bed::{Bed, Encoding};
use super::ploidy::Sex;
use super::variants::{Contents, Pedigree, Site, qualities_in};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::{Column, Dialect, Record, Table, whole_number};

/// Reads the bim and fam files, and checks that the bed file fits them.
pub fn read([bed, bim, fam]: [&Path; 3], monitor: &Monitor) -> Result<Contents> {
    let contents =
        Contents { pedigree: read_samples(fam, monitor)?, ..read_variants(bim, monitor)? };
    if let Some(first) = contents.splits.firsts.first() {
        let problem =
            format!("variant {} has several ALT alleles, which a bed file cannot hold.", first + 1);
        return Err(crate::Error::file(bim, problem));
    }
    let (n_samples, n_variants) = (contents.pedigree.samples.count(), contents.variants.pos.len());
    Bed::open(bed, Encoding::Calls, n_samples, n_variants)?.check_padding(fam)?;
    Ok(contents)
}

/// Where some columns are, from a file's headings or from the width of its first row.
struct Columns<const N: usize> {
    places: [Option<usize>; N],
    width: usize,
}

impl<const N: usize> Columns<N> {
    /// Each of `wanted` has its names, joined by spaces.
    fn new<'a>(headings: impl Iterator<Item = &'a str>, wanted: [&str; N]) -> Self {
        let headings: Vec<String> =
            headings.map(|name| name.trim_start_matches('#').to_uppercase()).collect();
        let place = |names: &str| {
            names.split(' ').find_map(|name| headings.iter().position(|heading| heading == name))
        };
        Self { places: wanted.map(place), width: headings.len() }
    }

    /// Those of a file with no headings, in which one of the six may be `left_out`.
    fn unnamed(
        row: &mut Record,
        (all, left_out): (&str, &str),
        wanted: [&str; N],
        layout: &str,
    ) -> Result<Self> {
        row.expect(5..=usize::MAX, layout)?;
        let headings = all.split(' ').filter(|&name| row.count() > 5 || name != left_out);
        Ok(Self { width: row.count(), ..Self::new(headings, wanted) })
    }

    /// Empty where the file lacks the column.
    fn of<'r>(&self, row: &'r mut Record) -> Result<[&'r str; N]> {
        row.loosen(self.width);
        if row.count() != self.width {
            return Err(row.misfit(&format!("the first has {}", self.width)));
        }
        let mut fields = [""; N];
        for (field, place) in fields.iter_mut().zip(self.places) {
            *field = place.map_or("", |place| &row[place]);
        }
        Ok(fields)
    }
}

fn headings<const N: usize>(row: &mut Record, wanted: [&str; N]) -> Columns<N> {
    row.loosen(usize::MAX);
    Columns::new(row.iter(), wanted)
}

/// A bim or pvar file.
pub fn read_variants(path: &Path, monitor: &Monitor) -> Result<Contents> {
    const WANTED: [&str; 7] = ["CHROM", "POS", "ID", "REF", "ALT", "FILTER", "INFO"];
    let layout = "a bim file has 6 (chromosome, ID, centimorgans, position and two alleles)";
    let (mut table, mut contents, mut columns) =
        (Table::open(path, Dialect::GENETIC, monitor)?, Contents::default(), None);
    table.for_each(|row| {
        if row.marked {
            contents.builds.read_line(&row.iter().collect::<Vec<_>>().join(" "));
            if row[0].to_uppercase().starts_with("#CHROM") {
                columns = Some(headings(row, WANTED));
            }
            return Ok(());
        }
        let columns = match &mut columns {
            Some(columns) => columns,
            none => none.insert(Columns::unnamed(
                row,
                ("CHROM ID CM POS ALT REF", "CM"),
                WANTED,
                layout,
            )?),
        };
        let [Some(_), Some(position), _, Some(_), Some(_), ..] = columns.places else {
            return Err(row.error("follows headings that lack POS, REF or ALT."));
        };
        let [chr, pos, id, reference, alts, filter, info] = columns.of(row)?;
        let Some(pos) = whole_number(pos) else { return row.position(position).map(|_| ()) };
        // PLINK leaves such variants out.
        let filter = if pos < 0 { "negative position" } else { filter };
        let several: Vec<&str> =
            if alts.contains(',') { alts.split(',').collect() } else { Vec::new() };
        let alts = if several.is_empty() { &[alts][..] } else { &several };
        contents.splits.add(contents.variants.pos.len(), alts.len());
        contents.variants.push(&Site {
            id,
            chr,
            pos,
            reference,
            alts,
            filter,
            qualities: &if info.is_empty() { Vec::new() } else { qualities_in(info) },
        })
    })?;
    if contents.variants.pos.is_empty() { Err(table.error("it is empty.")) } else { Ok(contents) }
}

/// A fam, psam or sample file. The last has headings, and then a line of the columns' types.
pub fn read_samples(path: &Path, monitor: &Monitor) -> Result<Pedigree> {
    const WANTED: [&str; 5] = ["IID ID_2 ID ID_1", "FID ID_1", "PAT FATHER", "MAT MOTHER", "SEX"];
    let layout = "a fam file has 6 (family, sample, father, mother, sex and trait)";
    let (mut table, mut pedigree) =
        (Table::open(path, Dialect::GENETIC, monitor)?, Pedigree::default());
    let (mut columns, mut has_types) = (None, false);
    table.for_each(|row| {
        if columns.is_none() {
            let first = row[0].split(' ').next().unwrap_or("").to_uppercase();
            has_types = matches!(first.as_str(), "ID" | "ID_1");
            if has_types || matches!(first.as_str(), "#FID" | "#IID") {
                columns = Some(headings(row, WANTED));
                return Ok(());
            }
        }
        if row.marked || std::mem::take(&mut has_types) && row[0].split(' ').next() == Some("0") {
            return Ok(());
        }
        let columns = match &mut columns {
            Some(columns) => columns,
            none => none.insert(Columns::unnamed(
                row,
                ("FID IID PAT MAT SEX PHENO", "PHENO"),
                WANTED,
                layout,
            )?),
        };
        let [sample, family, father, mother, sex] = columns.of(row)?;
        let Pedigree { samples, families, parents: [fathers, mothers], sexes } = &mut pedigree;
        sexes.push(Sex::parse(sex));
        samples.push(sample)?;
        let others = [(families, family), (fathers, father), (mothers, mother)];
        others
            .into_iter()
            .try_for_each(|(column, field)| column.push(if field.is_empty() { "0" } else { field }))
    })?;
    if pedigree.samples.count() == 0 { Err(table.error("it is empty.")) } else { Ok(pedigree) }
}
