//! Sets given as stretches of a chromosome.

use hashbrown::HashMap;

use super::chromosome::Naming;
use super::{Format, Layout, Role};
use crate::Result;
use crate::text::{Column, Record, Strings, quoted};

/// Positions count from 1, and include both ends.
#[derive(Debug, Default)]
pub struct Ranges {
    pub name: Strings,
    pub chr: Strings,
    pub start: Vec<i32>,
    pub end: Vec<i32>,
}

impl Ranges {
    fn push(&mut self, name: &[u8], chr: &[u8], start: i32, end: i32) -> Result<()> {
        self.name.push(name)?;
        self.chr.push(chr)?;
        self.start.push(start);
        self.end.push(end);
        Ok(())
    }
}

/// Which fields hold a range.
struct Fields {
    chr: usize,
    start: usize,
    end: usize,
    /// The first that is filled names the set.
    names: Vec<usize>,
    from_zero: bool,
}

impl Fields {
    fn of(layout: &Layout, format: Format) -> Self {
        let ([chr, start, end], names) = match format {
            Format::RefFlat => ([2, 4, 5], vec![0]),
            Format::Magma => ([1, 2, 3], vec![5, 0]),
            Format::Gtf => ([0, 3, 4], vec![]),
            _ => ([0, 1, 2], vec![3]),
        };
        let from_zero = matches!(format, Format::Bed | Format::RefFlat);
        let start_named = layout.column(Role::Offset).or(layout.column(Role::Start));
        match (layout.column(Role::Chr), start_named, layout.column(Role::End)) {
            (Some(chr), Some(start), Some(end)) => {
                // R's row names may be the genes, in a first column with no heading.
                let others =
                    layout.columns(Role::Variant).chain(layout.headings[0].is_empty().then_some(0));
                Self {
                    chr,
                    start,
                    end,
                    names: layout.columns(Role::Set).chain(others).collect(),
                    from_zero,
                }
            }
            _ => Self { chr, start, end, names, from_zero },
        }
    }

    fn range(&self, row: &Record) -> Result<(i32, i32)> {
        let (start, end) = (row.position(self.start)?, row.position(self.end)?);
        if start < 0 || end < start {
            return Err(row.error(format!("has the impossible range from {start} to {end}.")));
        }
        Ok((start.saturating_add(self.from_zero.into()), end))
    }
}

pub fn read(layout: &mut Layout, format: Format) -> Result<Ranges> {
    let (mut ranges, mut features, mut width) = (Ranges::default(), Features::default(), None);
    let shape = match format {
        Format::Plink => (4..=5, "PLINK ranges have 4 (chromosome, start, end, name)"),
        Format::Magma => (4..=6, "MAGMA's genes have 4 (gene, chromosome, start, end)"),
        Format::Bed => (3..=usize::MAX, "BED has 3 or more"),
        Format::RefFlat => (11..=11, "refFlat has 11"),
        _ => (9..=9, "GTF and GFF3 have 9, separated by tabs"),
    };
    let (fields, same_width) =
        (Fields::of(layout, format), format == Format::Bed && layout.headings.is_empty());
    layout.for_each(shape, |row| {
        if same_width && *width.get_or_insert(row.count()) != row.count() {
            return Err(row.misfit("BED has the same number on every line"));
        }
        let (chr, (start, end)) = (&row[fields.chr], fields.range(row)?);
        match fields.names.iter().map(|&at| &row[at]).find(|name| !matches!(*name, "" | ".")) {
            _ if format == Format::Gtf => features.add(row, (start, end), &mut ranges),
            Some(name) => ranges.push(name.as_bytes(), chr.as_bytes(), start, end),
            None => {
                ranges.push(format!("{chr}:{start}-{end}").as_bytes(), chr.as_bytes(), start, end)
            }
        }
    })?;
    if ranges.start.is_empty() { Err(layout.error("it names no gene.")) } else { merge(&ranges) }
}

/// The range of each transcript, or gene, on each chromosome, which spans all of its features.
#[derive(Default)]
struct Features(HashMap<String, usize>);

impl Features {
    fn add(&mut self, row: &Record, (start, end): (i32, i32), ranges: &mut Ranges) -> Result<()> {
        let (chr, value) = (&row[0], |key| attribute(&row[8], key));
        let is_gff3 = row[8].split([' ', ';']).next().is_some_and(|first| first.contains('='));
        let id = match is_gff3 {
            true => value("ID").filter(|_| row[2].ends_with("gene") && value("Parent").is_none()),
            false => {
                Some(value("gene_id").ok_or_else(|| {
                    row.error(format!("has no gene_id among {}.", quoted(&row[8])))
                })?)
            }
        };
        // A GTF's features between genes have an empty ID.
        let Some(id) = id.filter(|id| !id.is_empty()) else { return Ok(()) };
        let key = [chr, id, value("transcript_id").unwrap_or("")].join("\t");
        let at = *self.0.entry(key).or_insert(ranges.start.len());
        if at == ranges.start.len() {
            let name = ["gene_name", "Name", "gene_id"]
                .into_iter()
                .filter_map(value)
                .find(|name| !name.is_empty());
            return ranges.push(name.unwrap_or(id).as_bytes(), chr.as_bytes(), start, end);
        }
        ranges.start[at] = ranges.start[at].min(start);
        ranges.end[at] = ranges.end[at].max(end);
        Ok(())
    }
}

/// From GTF's `key "value";` or GFF3's `key=value;`.
fn attribute<'a>(attributes: &'a str, key: &str) -> Option<&'a str> {
    let value = attributes
        .split(';')
        .find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix([' ', '=']));
    match value?.trim() {
        value if value.starts_with('"') => value[1..].strip_suffix('"'),
        value => Some(value),
    }
}

/// Joins overlapping ranges of one name. Those that stay apart are called `name@chr:start-end`.
fn merge(ranges: &Ranges) -> Result<Ranges> {
    let naming = Naming::of(&[&ranges.chr], true);
    let mut first_of_name = HashMap::new();
    let key = |at| {
        let group = *first_of_name.entry(ranges.name.get(at)).or_insert(at);
        (group, naming.canonical(ranges.chr.get(at)), ranges.start[at], ranges.end[at], at)
    };
    let mut sorted: Vec<_> = (0..ranges.start.len()).map(key).collect();
    sorted.sort_unstable();
    sorted.dedup_by(|next, kept| {
        let overlaps = (next.0, &next.1) == (kept.0, &kept.1) && next.2 <= kept.3;
        if overlaps {
            kept.3 = kept.3.max(next.3);
        }
        overlaps
    });
    let mut merged = Ranges::default();
    for copies in sorted.chunk_by(|a, b| a.0 == b.0) {
        for &(_, _, start, end, at) in copies {
            let (mut name, chr) = (ranges.name.get(at).to_vec(), ranges.chr.get(at));
            if copies.len() > 1 {
                name.extend(format!("@{}:{start}-{end}", String::from_utf8_lossy(chr)).bytes());
            }
            merged.push(&name, chr, start, end)?;
        }
    }
    Ok(merged)
}
