//! Files of scores, and their meta-analysis.

use std::path::Path;

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::meta::{
    Analysis, CohortFile, Found, Listed, Saving, ScoreFile, ViewSummary, Writer,
};

use crate::args::{Args, require};
use crate::assoc::{scan_from, scan_value, settings_from};
use crate::job::{start, task};
use crate::reply::{doubles, reply};
use crate::sets::Variants;
use crate::text::characters;

fn writer(args: &Args) -> Result<Writer> {
    Writer::open(Path::new(&args.text("draft")?), args.text("path")?)
}

fn score_file(args: &Args) -> Result<ScoreFile> {
    ScoreFile::open(Path::new(&args.text("path")?))
}

#[extendr]
fn begin_scores(args: List) -> Robj {
    reply(args, |args| {
        let texts = args.strings("cohort")?;
        writer(args)?.begin(&(0..texts.count()).map(|at| texts.get(at)).collect::<Vec<_>>())
    })
}

#[extendr]
fn add_scores(args: List) -> Robj {
    start(args, |args| {
        let (scan, variants) = (scan_from(args)?, Variants::new(args, "variants")?);
        let (headings, names) = (args.strings("headings")?, args.strings("names")?);
        let (pool_below, mut writer) = (args.number("pool_below")?, writer(args)?);
        task(
            move |monitor| {
                let (variants, headings, names) = (variants.catalogue(), &*headings, &*names);
                Saving { scan: &scan, variants, headings, names, pool_below }
                    .run(&mut writer, monitor)
            },
            |()| (),
        )
    })
}

#[extendr]
fn end_scores(args: List) -> Robj {
    reply(args, |args| writer(args)?.end())
}

#[extendr]
fn index_scores(args: List) -> Robj {
    start(args, |args| {
        let file = score_file(args)?;
        task(
            move |monitor| file.index(monitor),
            |index| {
                list!(
                    cohort = characters(&index.cohort),
                    headings = characters(&index.headings),
                    sizes = index.sizes,
                    starts = index.starts
                )
            },
        )
    })
}

#[extendr]
fn meta_sets(args: List) -> Robj {
    start(args, |args| {
        let members = args.list("members")?;
        let genes = members.ranges("gene_size")?;
        let cohorts = args.each("cohorts", |cohort| {
            let (starts, places) = (cohort.doubles("starts")?, cohort.integers("places")?);
            require(starts.len() == genes.len())?;
            Ok(CohortFile {
                file: score_file(cohort)?,
                starts,
                places,
                has_car: cohort.flag("has_car")?,
            })
        })?;
        let listed = members.maybe("ids", |members, name| {
            Ok(Listed { sets: members.ranges("size")?, names: members.strings(name)? })
        })?;
        let analysis =
            Analysis { cohorts, genes, listed, settings: settings_from(args, &members)? };
        task(move |monitor| analysis.run(monitor), found_value)
    })
}

fn found_value(Found { rows, views, shared }: Found) -> List {
    let count = |of: fn(&ViewSummary) -> usize| {
        views.iter().map(|view| of(view) as i32).collect::<Vec<_>>()
    };
    let directions: Vec<_> =
        views.iter().map(|view| view.agreement.directions.as_bytes()).collect();
    let views = list!(
        size = count(|view| view.variants),
        absent = count(|view| view.absent),
        has_carriers = views.iter().map(|view| view.has_carriers).collect::<Vec<_>>(),
        directions = characters(&directions),
        ln_p = doubles(&views, |view| view.agreement.ln_p)
    );
    list!(
        rows = scan_value(&rows),
        views = views,
        comparable = doubles(&shared, |sums| sums[0] as f64),
        shared = doubles(&shared, |sums| sums[1] as f64)
    )
}

extendr_module! {
    mod meta;
    fn begin_scores;
    fn add_scores;
    fn end_scores;
    fn index_scores;
    fn meta_sets;
}
