//! Reading sets, and finding variants.

use std::path::Path;

use extendr_api::prelude::*;
use faer::MatRef;
use genokern_core::Result;
use genokern_core::geno::build::Builds;
use genokern_core::runtime::Monitor;
use genokern_core::sets::align::{self, Recount, Unmatched};
use genokern_core::sets::locate::{Catalogue, Loci};
use genokern_core::sets::masks::{self, Mask, Members};
use genokern_core::sets::ranges::{self, Ranges};
use genokern_core::sets::resolve::{self, Duplicates, Listed, Resolved, Spans};
use genokern_core::sets::{Format, Layout, describe, members};

use crate::args::{Args, Strings, require};
use crate::job::{start, task};
use crate::reply::{doubles, from_one, reply};
use crate::text::{characters, packed};

enum Sets {
    Ranges(Ranges, Builds),
    Members(Members),
}

/// What `read` makes of a file, whose notes are added to `notes`.
fn from_file<T>(
    path: &str,
    notes: &mut Vec<String>,
    monitor: &Monitor,
    read: impl FnOnce(&mut Layout) -> Result<T>,
) -> Result<T> {
    let mut layout = Layout::open(Path::new(path), monitor)?;
    read(&mut layout).inspect(|_| notes.append(&mut layout.notes))
}

#[extendr]
fn read_sets(args: List) -> Robj {
    start(args, |args| {
        let path = args.text("path")?;
        let format = args.maybe("format", |args, name| args.choice(name, &Format::NAMED))?;
        let (annotations, mask_file) =
            (args.maybe("annotations", Args::text)?, args.maybe("mask_file", Args::text)?);
        let mask =
            |mask: &Args| Ok(Mask { name: mask.text("name")?, labels: mask.texts("labels")? });
        let given = args.or_empty("masks", |args, name| args.each(name, mask))?;
        let work = move |monitor: &Monitor| {
            let (mut layout, mut notes) = (Layout::open(Path::new(&path), monitor)?, Vec::new());
            let format = format.map_or_else(|| layout.format(), Ok)?;
            if format.has_ranges() {
                return Ok((
                    Sets::Ranges(ranges::read(&mut layout, format)?, layout.builds),
                    layout.notes,
                ));
            }
            let masks = mask_file
                .map_or(Ok(given), |path| from_file(&path, &mut notes, monitor, masks::read))?;
            let mut sets = members::read(&mut layout, format)?;
            let labels = match annotations {
                Some(path) => from_file(&path, &mut notes, monitor, |layout| {
                    masks::annotate(layout, &mut sets)
                })?,
                None => masks::own_labels(&sets),
            };
            let notes = [layout.notes, notes, masks::check(&masks, &labels)?].concat();
            Ok((Sets::Members(masks::apply(&sets, &masks)?), notes))
        };
        task(work, |(sets, notes)| list!(sets = sets_value(sets), notes = notes))
    })
}

fn sets_value(sets: Sets) -> List {
    match sets {
        Sets::Ranges(Ranges { name, chr, start, end }, builds) => {
            list!(
                name = characters(&name),
                chr = characters(&chr),
                start = start,
                end = end,
                build = builds.declared().unwrap_or("")
            )
        }
        Sets::Members(Members { gene, mask, size, ids, weights }) => list!(
            gene = characters(&gene),
            mask = characters(&mask),
            size = size,
            ids = packed(&ids),
            weights = List::from_values(weights)
        ),
    }
}

#[extendr]
fn read_weights(args: List) -> Robj {
    start(args, |args| {
        let (path, columns) = (args.text("path")?, args.or_empty("columns", Args::texts)?);
        let work = move |monitor: &Monitor| {
            let mut notes = Vec::new();
            Ok((
                from_file(&path, &mut notes, monitor, |layout| {
                    members::read_weights(layout, &columns)
                })?,
                notes,
            ))
        };
        task(work, |((ids, weights), notes)| {
            list!(ids = characters(&ids), weights = List::from_values(weights), notes = notes)
        })
    })
}

/// The variants of a handle, a matrix or a fit.
pub struct Variants<'r> {
    id: Strings<'r>,
    loci: Option<(Strings<'r>, &'r [i32])>,
    alleles: Option<[Strings<'r>; 2]>,
    human: bool,
}

impl<'r> Variants<'r> {
    pub fn new(args: &Args<'r>, name: &str) -> Result<Self> {
        let args = args.list(name)?;
        Ok(Self {
            id: args.strings("id")?,
            human: args.maybe("human", Args::flag)?.unwrap_or(true),
            loci: args
                .maybe("pos", |args, name| Ok((args.strings("chr")?, args.integers(name)?)))?,
            alleles: args.maybe("allele1", |args, name| {
                Ok([args.strings(name)?, args.strings("allele2")?])
            })?,
        })
    }

    pub fn catalogue(&self) -> Catalogue<'_> {
        let loci =
            self.loci.as_ref().map(|(chr, pos)| Loci { chr: &**chr, pos, human: self.human });
        Catalogue {
            id: &*self.id,
            loci,
            alleles: self.alleles.as_ref().map(|[a, b]| [&**a as _, &**b as _]),
        }
    }
}

fn resolved_value(found: Resolved) -> List {
    list!(
        size = found.size,
        columns = from_one(&found.columns),
        found_at = from_one(&found.names),
        absent = found.absent,
        absent_at = from_one(&found.absent_names)
    )
}

#[extendr]
fn resolve_names(args: List) -> Robj {
    start(args, |args| {
        let (size, names, variants) =
            (args.integers("size")?, args.strings("names")?, Variants::new(args, "variants")?);
        let weights = args
            .maybe("weights", Args::matrix)?
            .unwrap_or(MatRef::from_column_major_slice(&[], 0, 0));
        let named =
            [("all", Duplicates::All), ("none", Duplicates::None), ("error", Duplicates::Error)];
        let duplicates = args.choice("duplicates", &named)?;
        let work = move |monitor: &Monitor| {
            resolve::by_name(
                &Listed { size, names: &*names, weights },
                &variants.catalogue(),
                duplicates,
                monitor,
            )
        };
        task(work, resolved_value)
    })
}

#[extendr]
fn resolve_ranges(args: List) -> Robj {
    start(args, |args| {
        let (set_chr, start, end) =
            (args.strings("chr")?, args.integers("start")?, args.integers("end")?);
        let variants = Variants::new(args, "variants")?;
        require(variants.loci.is_some())?;
        task(
            move |monitor| {
                let loci = variants.catalogue().loci.expect("they were required");
                resolve::by_range(&Spans { chr: &*set_chr, start, end }, loci, monitor)
            },
            resolved_value,
        )
    })
}

/// For each `known` variant, its column among the `new` and how to recount it, or why it has none.
#[extendr]
fn align_variants(args: List) -> Robj {
    start(args, |args| {
        let (known, new) = (Variants::new(args, "known")?, Variants::new(args, "new")?);
        task(
            move |monitor| align::align(&known.catalogue(), &new.catalogue(), monitor),
            |all| {
                let number =
                    |of: fn(Recount) -> f64| doubles(&all, |found| found.map_or(f64::NAN, of));
                let lost = [Unmatched::Absent, Unmatched::OtherAlleles, Unmatched::Repeated];
                list!(
                    columns = number(|recount| f64::from(recount.column + 1)),
                    offsets = number(|recount| recount.offset),
                    slopes = number(|recount| recount.slope),
                    lettered = all
                        .iter()
                        .map(|found| found.map_or(true, |recount| recount.lettered))
                        .collect::<Vec<_>>(),
                    lost = lost
                        .map(|why| all.iter().filter(|found| **found == Err(why)).count() as i32)
                        .to_vec()
                )
            },
        )
    })
}

/// Each set's `first` and `last` column, and the `flip_ties` of its members.
#[extendr]
fn describe_sets(args: List) -> Robj {
    reply(args, |args| {
        let variants = Variants::new(args, "variants")?;
        let (variants, sets) = (variants.catalogue(), args.ranges("size")?);
        let columns = args.offsets("columns", variants.id.count())?;
        let spans: Vec<_> =
            sets.into_iter().map(|set| describe::span(&columns[set], &variants.loci?)).collect();
        let end = |end: usize| {
            spans
                .iter()
                .map(|span| span.map_or(i32::MIN, |span| span[end] as i32 + 1))
                .collect::<Vec<_>>()
        };
        let flips: Vec<u8> =
            columns.iter().map(|&at| describe::second_allele_first(at, &variants).into()).collect();
        Ok(list!(first = end(0), last = end(1), flip_ties = Raw::from_bytes(&flips)))
    })
}

extendr_module! {
    mod sets;
    fn read_sets;
    fn describe_sets;
    fn read_weights;
    fn resolve_names;
    fn resolve_ranges;
    fn align_variants;
}
