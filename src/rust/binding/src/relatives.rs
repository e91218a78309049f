//! Relatives and ancestry.

use std::path::Path;

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::geno::{Source, plink};
use genokern_core::relatives::markers::{self, Marker};
use genokern_core::relatives::{king, pcs, pedigree};

use crate::args::Args;
use crate::geno::open_source;
use crate::job::{start, task};
use crate::reply::{doubles, from_one, matrix};

/// Among `columns`, which come in runs of one chromosome.
#[extendr]
fn choose_markers(args: List) -> Robj {
    start(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        let (columns, runs) = (args.offsets("columns", source.n_variants())?, args.ranges("runs")?);
        task(
            move |monitor| markers::choose(&*source, &columns, &runs, monitor),
            |all| {
                list!(
                    columns =
                        all.iter().map(|marker| marker.variant as i32 + 1).collect::<Vec<_>>(),
                    means = doubles(&all, |marker| marker.mean),
                    heterozygosity = doubles(&all, |marker| marker.heterozygosity),
                    independent = Raw::from_bytes(
                        &all.iter().map(|marker| marker.independent.into()).collect::<Vec<u8>>()
                    )
                )
            },
        )
    })
}

/// The genotypes, and what `choose_markers` gave.
fn marked_source<'r>(args: &Args<'r>) -> Result<(Box<dyn Source + 'r>, Vec<Marker>)> {
    let (source, list) = (open_source(&args.list("genotypes")?)?, args.list("markers")?);
    let figures = list
        .doubles("means")?
        .iter()
        .zip(list.doubles("heterozygosity")?)
        .zip(list.bytes("independent")?);
    let marker =
        |(variant, ((&mean, &heterozygosity), &independent)): (u32, ((&f64, &f64), &u8))| Marker {
            variant: variant as usize,
            mean,
            heterozygosity,
            independent: independent != 0,
        };
    let markers = list
        .offsets("columns", source.n_variants())?
        .into_iter()
        .zip(figures)
        .map(marker)
        .collect();
    Ok((source, markers))
}

#[extendr]
fn close_relatives(args: List) -> Robj {
    start(args, |args| {
        let (source, markers) = marked_source(args)?;
        let rows = args.offsets("rows", source.n_samples())?;
        task(
            move |monitor| king::find(&*source, &rows, &markers, monitor),
            |pairs| {
                let side = |of: fn(&king::Pair) -> u32| {
                    from_one(&pairs.iter().map(of).collect::<Vec<_>>())
                };
                list!(
                    first = side(|pair| pair.first),
                    second = side(|pair| pair.second),
                    kinship = doubles(&pairs, |pair| pair.kinship),
                    ibs0 = doubles(&pairs, |pair| pair.ibs0)
                )
            },
        )
    })
}

#[extendr]
fn ancestry_components(args: List) -> Robj {
    start(args, |args| {
        let ((source, markers), count) = (marked_source(args)?, args.count("count")?);
        task(
            move |monitor| pcs::components(&*source, &markers, count, monitor),
            |scores| matrix(scores.as_ref()),
        )
    })
}

#[extendr]
fn pedigree_pairs(args: List) -> Robj {
    start(args, |args| {
        let path = args.text("path")?;
        task(
            move |monitor| {
                pedigree::relationships(&plink::read_samples(Path::new(&path), monitor)?, monitor)
            },
            |pairs| {
                let side = |of: fn(&pedigree::Relationship) -> u32| {
                    from_one(&pairs.iter().map(of).collect::<Vec<_>>())
                };
                list!(
                    first = side(|pair| pair.0),
                    second = side(|pair| pair.1),
                    values = doubles(&pairs, |pair| pair.2)
                )
            },
        )
    })
}

extendr_module! {
    mod relatives;
    fn choose_markers;
    fn close_relatives;
    fn ancestry_components;
    fn pedigree_pairs;
}
