//! Relatives and ancestry.

use std::path::Path;

use extendr_api::prelude::*;
use genokern_core::geno::plink;
use genokern_core::kernel::View;
use genokern_core::relatives::king::{self, Thoroughness};
use genokern_core::relatives::{markers, pcs, pedigree};

use crate::args::require;
use crate::geno::open_source;
use crate::job::{start, task};
use crate::kernel::Selection;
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
                    heterozygosity = doubles(&all, |marker| marker.heterozygosity),
                    independent = Raw::from_bytes(
                        &all.iter().map(|marker| marker.independent.into()).collect::<Vec<u8>>()
                    )
                )
            },
        )
    })
}

fn views<'s>(sides: &'s [Selection]) -> Vec<View<'s>> {
    sides.iter().map(Selection::view).collect()
}

/// Within one of the `sides`, or between two.
#[extendr]
fn close_relatives(args: List) -> Robj {
    start(args, |args| {
        let sides = args.each("sides", Selection::new)?;
        let least = args.number("least")?;
        task(
            move |monitor| king::find(&views(&sides), Thoroughness::EveryPair, least, monitor),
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

/// The two `sides` have the markers to find relatives by, and those of the components.
#[extendr]
fn ancestry_components(args: List) -> Robj {
    start(args, |args| {
        let (sides, count) = (args.each("sides", Selection::new)?, args.count("count")?);
        let least = args.number("least")?;
        task(
            move |monitor| {
                let [for_kinship, all] = &views(&sides)[..] else {
                    return require(false).map(|()| faer::Mat::new());
                };
                pcs::components(
                    all,
                    &king::find(
                        std::slice::from_ref(for_kinship),
                        Thoroughness::Families,
                        least,
                        monitor,
                    )?,
                    count,
                    monitor,
                )
            },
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
