//! Summaries for quality control.

use extendr_api::prelude::*;
use genokern_core::geno::qc::{self, Summary};
use genokern_core::sets::chromosome::Naming;

use crate::geno::open_source;
use crate::job;
use crate::reply::reply;
use crate::text::column;

#[extendr]
fn variant_summaries(args: List) -> Robj {
    reply(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        let convert = |all: Vec<Summary>| {
            let field = |value: fn(&Summary) -> f64| all.iter().map(value).collect::<Vec<_>>();
            list!(
                called = field(|x| x.called as f64),
                total = field(|x| x.total),
                hwe_p = field(|x| x.hwe_p)
            )
        };
        job::spawn(args, move |monitor| qc::summarise(&*source, monitor), convert)
    })
}

#[extendr]
fn missing_by_sample(args: List) -> Robj {
    reply(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        job::spawn(args, move |monitor| qc::missing_by_sample(&*source, monitor), |counts| counts)
    })
}

/// The one spelling of each of `chr`.
#[extendr]
fn canonical_chromosomes(args: List) -> Robj {
    reply(args, |args| {
        let chr = column(args, "chr")?;
        let naming = Naming::of(&[&*chr]);
        let name = |at| String::from_utf8_lossy(&naming.canonical(chr.get(at))).into_owned();
        Ok((0..chr.count()).map(name).collect::<Vec<_>>())
    })
}

extendr_module! {
    mod qc;
    fn variant_summaries;
    fn missing_by_sample;
    fn canonical_chromosomes;
}
