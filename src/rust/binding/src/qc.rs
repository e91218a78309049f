//! Summaries for quality control.

use extendr_api::prelude::*;
use genokern_core::geno::qc::{self, Summary};
use genokern_core::sets::chromosome::Naming;

use crate::geno::open_source;
use crate::job::{start, task};
use crate::reply::reply;
use crate::text::characters;
use genokern_core::text::Strings;

#[extendr]
fn variant_summaries(args: List) -> Robj {
    start(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        let convert = |all: Vec<Summary>| {
            let field = |value: fn(&Summary) -> f64| all.iter().map(value).collect::<Vec<_>>();
            list!(
                called = field(|x| x.called as f64),
                total = field(|x| x.total),
                hwe_p = field(|x| x.hwe_p)
            )
        };
        task(move |monitor| qc::summarise(&*source, monitor), convert)
    })
}

#[extendr]
fn missing_by_sample(args: List) -> Robj {
    start(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        task(move |monitor| qc::missing_by_sample(&*source, monitor), |counts| counts)
    })
}

/// Each run of variants on one chromosome: its one spelling, and its length.
#[extendr]
fn chromosome_runs(args: List) -> Robj {
    reply(args, |args| {
        let (chr, mut names, mut lengths) = (args.strings("chr")?, Strings::default(), Vec::new());
        let naming = Naming::of(&[&*chr]);
        for at in 0..chr.count() {
            match lengths.last_mut().filter(|_| chr.get(at) == chr.get(at - 1)) {
                Some(length) => *length += 1,
                None => names.push(naming.canonical(chr.get(at))).map(|()| lengths.push(1))?,
            }
        }
        Ok(list!(names = characters(&names), lengths = lengths))
    })
}

extendr_module! {
    mod qc;
    fn variant_summaries;
    fn missing_by_sample;
    fn chromosome_runs;
}
