//! Reading sets, and finding their members.

use std::path::Path;

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::runtime::Monitor;
use genokern_core::sets::locate::{Catalogue, Loci};
use genokern_core::sets::members::{self, Mask, Members};
use genokern_core::sets::ranges::{self, Ranges};
use genokern_core::sets::resolve::{self, Duplicates, Listed, Resolved, Spans};
use genokern_core::sets::{Format, Layout, describe};
use genokern_core::text::Text;

use crate::args::Args;
use crate::job;
use crate::reply::reply;
use crate::text::{Shared, characters, column, packed};

enum Sets {
    Ranges(Ranges),
    Members(Members),
}

#[extendr]
fn read_sets(args: List) -> Robj {
    reply(args, |args| {
        let path = args.text("path")?;
        let format = args.text("format").ok().map(|name| Format::named(&name)).transpose()?;
        let annotations = args.text("annotations").ok();
        let mask =
            |mask: Args| Ok(Mask { name: mask.text("name")?, labels: mask.texts("labels")? });
        let masks = args.lists("masks")?.into_iter().map(mask).collect::<Result<Vec<_>>>()?;
        let work = move |monitor: &Monitor| {
            let text = Text::read(Path::new(&path), monitor)?;
            let layout = Layout::of(&text)?;
            let format = format.map_or_else(|| layout.format(), Ok)?;
            let sets = if format.has_ranges() {
                Sets::Ranges(ranges::read(&layout, format, monitor)?)
            } else {
                let labels =
                    annotations.map(|path| Text::read(Path::new(&path), monitor)).transpose()?;
                let labels = labels.as_ref().map(Layout::of).transpose()?;
                Sets::Members(members::read(&layout, format, labels.as_ref(), &masks, monitor)?)
            };
            Ok((sets, format, text.is_terminated()))
        };
        job::spawn(args, work, |(sets, format, terminated)| {
            list!(sets = sets_value(sets), format = format.name(), terminated = terminated)
        })
    })
}

fn sets_value(sets: Sets) -> List {
    match sets {
        Sets::Ranges(Ranges { name, chr, start, end }) => {
            list!(name = characters(&name), chr = characters(&chr), start = start, end = end)
        }
        Sets::Members(Members { name, size, ids, weights }) => {
            list!(
                name = characters(&name),
                size = size,
                ids = packed(&ids),
                weights = unless_empty(weights)
            )
        }
    }
}

fn unless_empty(values: Vec<f64>) -> Robj {
    if values.is_empty() { ().into() } else { values.into() }
}

/// Starts a job that parses the file at `args$path`.
fn parse_file<T: Send + 'static>(
    args: &Args,
    parse: fn(&Layout<'_>, &Monitor) -> Result<T>,
    convert: fn(T) -> List,
) -> Result<Robj> {
    let path = args.text("path")?;
    let work = move |monitor: &Monitor| {
        parse(&Layout::of(&Text::read(Path::new(&path), monitor)?)?, monitor)
    };
    job::spawn(args, work, convert).map(Into::into)
}

#[extendr]
fn read_masks(args: List) -> Robj {
    reply(args, |args| {
        parse_file(args, members::read_masks, |masks| {
            List::from_values(
                masks.into_iter().map(|mask| list!(name = mask.name, labels = mask.labels)),
            )
        })
    })
}

#[extendr]
fn read_weights(args: List) -> Robj {
    reply(args, |args| {
        parse_file(args, members::read_weights, |(ids, weights)| {
            list!(ids = characters(&ids), weights = weights)
        })
    })
}

/// Runs `work` as a job if there are `threads`, and else at once, which is quicker to start.
fn resolved(
    args: &Args,
    work: impl FnOnce(&Monitor) -> Result<Resolved> + Send + 'static,
) -> Result<Robj> {
    let from_one =
        |offsets: Vec<u32>| offsets.into_iter().map(|at| at as i32 + 1).collect::<Vec<_>>();
    let convert = move |found: Resolved| {
        list!(
            size = found.size,
            columns = from_one(found.columns),
            weights = unless_empty(found.weights),
            absent = found.absent,
            absent_at = from_one(found.absent_names)
        )
    };
    if args.has("threads") {
        return job::spawn(args, work, convert).map(Into::into);
    }
    Ok(convert(work(&Monitor::default())?).into())
}

#[extendr]
fn resolve_names(args: List) -> Robj {
    reply(args, |args| {
        let (size, names) = (args.integers("size")?, column(args, "names")?);
        let weights = args.doubles("weights").unwrap_or(&[]);
        let duplicates = match args.text("duplicates")?.as_str() {
            "all" => Duplicates::All,
            "none" => Duplicates::None,
            _ => Duplicates::Error,
        };
        let variants = args.list("variants")?;
        let id = column(&variants, "id")?;
        let loci = variants.has("pos").then(|| loci_of(&variants)).transpose()?;
        resolved(args, move |monitor| {
            let loci = loci.as_ref().map(|(pos, [chr, allele1, allele2])| Loci {
                chr: &**chr,
                pos,
                allele1: &**allele1,
                allele2: &**allele2,
            });
            let sets = Listed { size, names: &*names, weights };
            resolve::by_name(&sets, &Catalogue { id: &*id, loci }, duplicates, monitor)
        })
    })
}

fn loci_of(variants: &Args) -> Result<(&'static [i32], [Shared; 3])> {
    let columns =
        [column(variants, "chr")?, column(variants, "allele1")?, column(variants, "allele2")?];
    Ok((variants.integers("pos")?, columns))
}

#[extendr]
fn resolve_ranges(args: List) -> Robj {
    reply(args, |args| {
        let (set_chr, start, end) =
            (column(args, "chr")?, args.integers("start")?, args.integers("end")?);
        let (pos, [chr, ..]) = loci_of(&args.list("variants")?)?;
        resolved(args, move |monitor| {
            resolve::by_range(&Spans { chr: &*set_chr, start, end }, &*chr, pos, monitor)
        })
    })
}

/// Each set's `first` and `last` column, and the `flip_ties` of its members.
#[extendr]
fn describe_sets(args: List) -> Robj {
    reply(args, |args| {
        let variants = args.list("variants")?;
        let [chr, allele1, allele2] =
            ["chr", "allele1", "allele2"].map(|name| column(&variants, name));
        let (chr, allele1, allele2) = (chr?, allele1?, allele2?);
        let loci = Loci {
            chr: &*chr,
            pos: variants.integers("pos")?,
            allele1: &*allele1,
            allele2: &*allele2,
        };
        let columns = args.offsets("columns", loci.pos.len())?;
        let spans: Vec<_> = args
            .ranges("size")?
            .into_iter()
            .map(|set| describe::span(&columns[set], &loci))
            .collect();
        let end = |end: usize| {
            spans
                .iter()
                .map(|span| span.map_or(i32::MIN, |span| span[end] as i32 + 1))
                .collect::<Vec<_>>()
        };
        let flips: Vec<u8> =
            columns.iter().map(|&at| describe::second_allele_first(at, &loci).into()).collect();
        Ok(list!(first = end(0), last = end(1), flip_ties = Raw::from_bytes(&flips)))
    })
}

extendr_module! {
    mod sets;
    fn read_sets;
    fn describe_sets;
    fn read_masks;
    fn read_weights;
    fn resolve_names;
    fn resolve_ranges;
}
