//! Tests of sets and of single variants.

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::assoc::{self, Gamma, Kernel, Outcome, Test, TestResult, Weights};
use genokern_core::geno::Rows;
use genokern_core::geno::block::Summary;
use genokern_core::null::Nulls;
use genokern_core::quadform::Tail;
use genokern_core::scan::{Cohort, Members, Row, Scan, Settings, Weighting};

use crate::args::{Args, require};
use crate::geno::{open_source, regions, sexes};
use crate::job::{start, task};
use crate::null::model;
use crate::reply::{doubles, reply};
use crate::text::characters;
use genokern_core::geno::ploidy::Sexes;

const TESTS: [(&str, Test); 7] = [
    ("car", Test::Car),
    ("skat", Test::Skat),
    ("burden", Test::Burden),
    ("skato", Test::SkatO),
    ("ggrf", Test::Ggrf),
    ("acatv", Test::AcatV),
    ("omnibus", Test::Omnibus),
];

pub const WEIGHTS: [(&str, Weights); 4] = [
    ("beta", Weights::Beta),
    ("uniform", Weights::Uniform),
    ("wss", Weights::Wss),
    ("log", Weights::Log),
];

#[extendr]
fn scan_sets(args: List) -> Robj {
    start(args, |args| {
        let scan = scan_from(args)?;
        task(move |monitor| scan.run(monitor), |rows| scan_value(&rows))
    })
}

#[extendr]
fn scan_variants(args: List) -> Robj {
    start(args, |args| {
        let scan = scan_from(args)?;
        let of_cohort = |rows: Vec<(Summary, Outcome)>| {
            list!(summaries = summaries_value(&rows), results = results_value(&rows))
        };
        task(
            move |monitor| scan.run_singles(monitor),
            move |cohorts| List::from_values(cohorts.into_iter().map(of_cohort)),
        )
    })
}

#[extendr]
fn inspect_sets(args: List) -> Robj {
    start(args, |args| {
        let scan = scan_from(args)?;
        task(
            move |monitor| scan.inspect(monitor),
            |rows| {
                let status =
                    rows.iter().map(|row| row.0.status.describe().as_bytes()).collect::<Vec<_>>();
                list!(
                    summaries = summaries_value(&rows),
                    status = characters(&status),
                    weight = doubles(&rows, |row| row.1)
                )
            },
        )
    })
}

/// The Cauchy combination of each group of `ln_p`.
#[extendr]
fn combine_tails(args: List) -> Robj {
    reply(args, |args| {
        let ln_p = args.doubles("ln_p")?;
        let combine = |group: &std::ops::Range<usize>| {
            let tails: Vec<_> = ln_p[group.clone()].iter().copied().map(Tail::from_ln).collect();
            assoc::across_rows(&tails).map_or(f64::NAN, |tail| tail.ln_p)
        };
        Ok(doubles(&args.ranges("size")?, combine))
    })
}

pub fn scan_from<'r>(args: &Args<'r>) -> Result<Scan<'r>> {
    let source = open_source(&args.list("genotypes")?)?;
    let cohort = |cohort: &Args<'r>| {
        let rows = Rows::new(cohort.offsets("rows", source.n_samples())?, source.n_samples());
        let nulls = cohort.each("models", |args| {
            model(args, rows.count(), args.flag("robust")?).map(Nulls::new)
        })?;
        Ok(Cohort { sexes: Sexes::new(rows.count(), &sexes(cohort)?, |_| true), rows, nulls })
    };
    let (cohorts, members) = (args.each("cohorts", cohort)?, args.list("members")?);
    let settings = settings_from(args, &members)?;
    let n_traits = cohorts.iter().flat_map(|cohort| &cohort.nulls).map(Nulls::n_traits).sum();
    let members = Members {
        genes: members.ranges("gene_size")?,
        sets: members.ranges("size")?,
        variants: members.offsets("columns", source.n_variants())?,
        regions: regions(&members)?,
        flip_ties: members.or_empty("flip_ties", Args::bytes)?,
        conditioned: members.or_empty("conditioned", Args::bytes)?,
        paired: members.or_empty("paired", |args, name| args.offsets(name, n_traits))?,
    };
    Ok(Scan { cohorts, members, settings, source })
}

pub fn settings_from<'r>(args: &Args<'r>, members: &Args<'r>) -> Result<Settings<'r>> {
    let settings = args.list("settings")?;
    let weightings = match members.maybe("weights", Args::matrix)? {
        Some(given) => {
            require(given.nrows() == members.ranges("size")?.last().map_or(0, |set| set.end))?;
            (0..given.ncols())
                .map(|kind| Weighting::Given(genokern_core::linalg::tiled::column(given, kind)))
                .collect()
        }
        None => vec![
            settings
                .maybe("weights", |args, name| args.choice(name, &WEIGHTS))?
                .map_or(Weighting::Default, Weighting::Rule),
        ],
    };
    Ok(Settings {
        tests: settings.choices("tests", &TESTS)?,
        weightings,
        max_mafs: settings.doubles("max_maf")?.to_vec(),
        gamma: match settings.optional("gamma").is_some_and(|gamma| gamma.is_string()) {
            true => settings.choice(
                "gamma",
                &[("correlation", Gamma::Correlation), ("sup", Gamma::Supremum)],
            )?,
            false => Gamma::Fixed(settings.number("gamma")?),
        },
        kernel: settings.choice("kernel", &[("linear", Kernel::Linear), ("ibs", Kernel::Ibs)])?,
        max_missing: settings.number("max_missing")?,
        max_bytes: args.count("max_bytes")?,
    })
}

pub fn scan_value(rows: &[Row]) -> List {
    let tallies = list!(
        variants = rows.iter().map(|row| row.0.variants as i32).collect::<Vec<_>>(),
        minor_count = doubles(rows, |row| row.0.minor_count),
        carriers = rows.iter().map(|row| row.0.carriers as i32).collect::<Vec<_>>()
    );
    list!(tallies = tallies, results = results_value(rows))
}

/// Texts are empty where they do not apply.
fn results_value<T>(rows: &[(T, Outcome)]) -> List {
    let number =
        |value: fn(&TestResult) -> f64| doubles(rows, |row| row.1.as_ref().map_or(f64::NAN, value));
    let text = |value: fn(&TestResult) -> &'static str| {
        characters(
            &rows.iter().map(|row| row.1.as_ref().map_or("", value).as_bytes()).collect::<Vec<_>>(),
        )
    };
    let status: Vec<_> = rows
        .iter()
        .map(|row| row.1.as_ref().map_or_else(|why| why.describe(), |_| "ok".into()))
        .collect();
    list!(
        status = characters(&status.iter().map(|status| status.as_bytes()).collect::<Vec<_>>()),
        ln_p = number(|result| result.tail.ln_p),
        method = text(|result| result.tail.method.name()),
        error = number(|result| result.tail.error),
        statistic = number(|result| result.statistic),
        gamma = number(|result| result.gamma),
        rho = number(|result| result.rho),
        effect = number(|result| result.effect),
        standard_error = number(|result| result.standard_error),
        lead = text(|result| result.lead.map_or("", |part| part.name()))
    )
}

fn summaries_value<T>(rows: &[(Summary, T)]) -> List {
    list!(
        maf = doubles(rows, |row| row.0.maf),
        minor_count = doubles(rows, |row| row.0.minor_count),
        missing_rate = doubles(rows, |row| row.0.missing_rate),
        flipped = rows.iter().map(|row| row.0.flipped).collect::<Vec<_>>()
    )
}

extendr_module! {
    mod assoc;
    fn scan_sets;
    fn scan_variants;
    fn inspect_sets;
    fn combine_tails;
}
