//! Summaries for quality control.

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::geno::qc::{Checked, Summary};
use genokern_core::sets::chromosome::Naming;
use genokern_core::text::Strings;

use crate::args::{Args, require};
use crate::geno::{open_source, regions, sexes};
use crate::job::{start, task};
use crate::reply::{doubles, reply};
use crate::text::characters;

fn checked<'r>(args: &Args<'r>) -> Result<Checked<'r>> {
    Ok(Checked {
        source: open_source(&args.list("genotypes")?)?,
        regions: regions(args)?,
        sexes: sexes(args)?,
    })
}

#[extendr]
fn variant_summaries(args: List) -> Robj {
    start(args, |args| {
        let (checked, founders, groups) =
            (checked(args)?, args.bytes("founders")?, args.integers("groups")?);
        require([founders.len(), groups.len()] == [checked.source.n_samples(); 2])?;
        let convert = |all: Vec<Summary>| {
            list!(
                call_rate = doubles(&all, |x| x.call_rate),
                maf = doubles(&all, |x| x.maf),
                hwe_p = doubles(&all, |x| x.hwe_p)
            )
        };
        task(move |monitor| checked.summarise(founders, groups, monitor), convert)
    })
}

#[extendr]
fn sample_call_rates(args: List) -> Robj {
    start(args, |args| {
        let checked = checked(args)?;
        task(move |monitor| checked.call_rates(monitor), |rates| rates)
    })
}

/// Each run of variants on one chromosome: its one spelling, its region and its length.
#[extendr]
fn chromosome_runs(args: List) -> Robj {
    reply(args, |args| {
        let (chr, mut names) = (args.strings("chr")?, Strings::default());
        let (given, lengths): (Vec<&[u8]>, Vec<i32>) =
            chr.runs().into_iter().map(|(name, count)| (name, count as i32)).unzip();
        let naming = Naming::of(&[&given], args.flag("human")?);
        given.iter().try_for_each(|name| names.push(naming.canonical(name)))?;
        let regions: Vec<i32> = given.iter().map(|name| naming.region(name) as i32).collect();
        Ok(list!(
            names = characters(&names),
            regions = regions,
            lengths = lengths,
            human = naming.human
        ))
    })
}

extendr_module! {
    mod qc;
    fn variant_summaries;
    fn sample_call_rates;
    fn chromosome_runs;
}
