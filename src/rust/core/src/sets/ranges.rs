//! Sets given as stretches of a chromosome.

use hashbrown::HashMap;

use super::chromosome::Naming;
use super::{Format, Layout};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::{Column, Line, Separator, Strings, quoted};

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

pub fn read(layout: &Layout<'_>, format: Format, monitor: &Monitor) -> Result<Ranges> {
    let (mut ranges, mut fields) = (Ranges::default(), Vec::new());
    let mut genes = Genes::default();
    let in_order = layout.range_columns().unwrap_or([0, 1, 2, 3]);
    let (mut count, described, [chr, start, end, name]) = match format {
        Format::Plink => (4..=5, "PLINK ranges have 4 (chromosome, start, end, name)", in_order),
        Format::Bed => (3..=usize::MAX, "BED has 3 or more, the same on every line", [0, 1, 2, 3]),
        Format::RefFlat => (11..=11, "refFlat has 11", [2, 4, 5, 0]),
        _ => (9..=9, "GTF has 9, separated by tabs", [0, 3, 4, 8]),
    };
    let separator = if format == Format::Gtf { Separator::Byte(b'\t') } else { layout.separator };
    let from_zero = matches!(format, Format::Bed | Format::RefFlat);
    for line in layout.records(monitor) {
        let line = line?;
        line.expect(separator, count.clone(), described, &mut fields)?;
        if format == Format::Bed {
            count = fields.len()..=fields.len();
        }
        let (chr, start, end) =
            (fields[chr], line.position(fields[start])?, line.position(fields[end])?);
        if start < 0 || end < start {
            return Err(line.error(format!("has the impossible range from {start} to {end}.")));
        }
        let start = start.saturating_add(from_zero.into());
        match (format, fields.get(name)) {
            (Format::Gtf, _) => genes.extend(&line, &fields, start, end, &mut ranges)?,
            (_, None | Some(&("." | ""))) => {
                ranges.push(
                    format!("{chr}:{start}-{end}").as_bytes(),
                    chr.as_bytes(),
                    start,
                    end,
                )?;
            }
            (_, Some(name)) => ranges.push(name.as_bytes(), chr.as_bytes(), start, end)?,
        }
    }
    merge(&ranges)
}

/// The range of each `gene_id` on each chromosome, which spans all of its features.
#[derive(Default)]
struct Genes<'a>(HashMap<(&'a str, &'a str), usize>);

impl<'a> Genes<'a> {
    fn extend(
        &mut self,
        line: &Line<'a>,
        fields: &[&'a str],
        start: i32,
        end: i32,
        ranges: &mut Ranges,
    ) -> Result<()> {
        let (chr, attributes) = (fields[0], fields[8]);
        let Some(id) = attribute(attributes, "gene_id") else {
            return Err(line.error(format!("has no gene_id among {}.", quoted(attributes))));
        };
        // Features between genes have an empty ID.
        if id.is_empty() {
            return Ok(());
        }
        let at = *self.0.entry((id, chr)).or_insert(ranges.start.len());
        if at == ranges.start.len() {
            let name = attribute(attributes, "gene_name").filter(|name| !name.is_empty());
            return ranges.push(name.unwrap_or(id).as_bytes(), chr.as_bytes(), start, end);
        }
        ranges.start[at] = ranges.start[at].min(start);
        ranges.end[at] = ranges.end[at].max(end);
        Ok(())
    }
}

fn attribute<'a>(attributes: &'a str, key: &str) -> Option<&'a str> {
    let value =
        attributes.split(';').find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix(' '));
    match value?.trim() {
        value if value.starts_with('"') => value[1..].strip_suffix('"'),
        value => Some(value),
    }
}

/// Joins overlapping ranges of one name. Those that stay apart are called `name@chr:start-end`.
fn merge(ranges: &Ranges) -> Result<Ranges> {
    let naming = Naming::of(&[&ranges.chr]);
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
