//! Null models and set tests.

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::assoc::{Finding, Gamma, Kernel, Outcome, Test, Weights};
use genokern_core::geno::block::{Samples, Summary};
use genokern_core::null::{self, Fit, Null};
use genokern_core::runtime::Monitor;
use genokern_core::scan::{Cohort, Members, Scan, Settings, Tally};

use crate::args::Args;
use crate::geno::open_source;
use crate::job;
use crate::reply::{matrix, reply};

#[extendr]
fn fit_null(args: List) -> Robj {
    reply(args, |args| {
        let data = (args.doubles("y")?, args.matrix("x")?);
        let ids = args.maybe("ids", Args::texts)?;
        let (binary, robust) = (args.flag("binary")?, args.flag("robust")?);
        let work =
            move |monitor: &Monitor| null::fit(data, ids.as_deref(), binary, robust, monitor);
        job::spawn(args, work, |fit| {
            list!(
                basis = matrix(fit.basis.as_ref()),
                residuals = fit.residuals,
                tested = fit.tested,
                risks = fit.risks.map_or(Robj::from(()), Robj::from),
                keys = fit.keys.iter().map(|&key| key as f64).collect::<Vec<f64>>()
            )
        })
    })
}

#[extendr]
fn scan_sets(args: List) -> Robj {
    reply(args, |args| {
        let scan = scan_from(args)?;
        job::spawn(args, move |monitor| scan.run(monitor), |rows| scan_value(&rows))
    })
}

#[extendr]
fn inspect_sets(args: List) -> Robj {
    reply(args, |args| {
        let scan = scan_from(args)?;
        job::spawn(args, move |monitor| scan.inspect(monitor), |rows| inspection_value(&rows))
    })
}

fn scan_from(args: &Args) -> Result<Scan<'static>> {
    let source = open_source(&args.list("genotypes")?)?;
    let cohort = |cohort: &Args| {
        let rows = cohort.offsets("rows", source.n_samples())?;
        let nulls = cohort.lists("nulls")?.iter().map(null_from).collect::<Result<_>>()?;
        Ok(Cohort { samples: Samples::new(rows, source.n_samples()), nulls })
    };
    Ok(Scan {
        cohorts: args.lists("cohorts")?.iter().map(cohort).collect::<Result<_>>()?,
        members: members_from(&args.list("members")?, source.n_variants())?,
        settings: settings_from(&args.list("settings")?, args.count("max_bytes")?)?,
        source,
    })
}

fn null_from(args: &Args) -> Result<Null> {
    let fit = Fit {
        basis: args.matrix("basis")?.to_owned(),
        residuals: args.doubles("residuals")?.to_vec(),
        tested: args.doubles("tested")?.to_vec(),
        risks: args.doubles("risks").ok().map(<[f64]>::to_vec),
        keys: args.doubles("keys")?.iter().map(|&key| key as u64).collect(),
    };
    Ok(Null::new(fit, args.flag("robust")?))
}

fn members_from(args: &Args, n_variants: usize) -> Result<Members<'static>> {
    Ok(Members {
        sets: args.ranges("size")?,
        variants: args.offsets("columns", n_variants)?,
        weights: args.maybe("weights", Args::doubles)?,
        flip_ties: args.bytes("flip_ties").unwrap_or_default(),
        conditioned: args.bytes("conditioned").unwrap_or_default(),
    })
}

fn settings_from(args: &Args, max_bytes: usize) -> Result<Settings> {
    let test = |name: &String| match name.as_str() {
        "car" => Test::Car,
        "skat" => Test::Skat,
        "burden" => Test::Burden,
        "skato" => Test::SkatO,
        "ggrf" => Test::Ggrf,
        _ => Test::Omnibus,
    };
    Ok(Settings {
        tests: args.texts("tests")?.iter().map(test).collect(),
        weights: match args.text("weights")?.as_str() {
            "beta" => Weights::Beta,
            "wss" => Weights::Wss,
            "log" => Weights::Log,
            _ => Weights::Uniform,
        },
        gamma: match args.text("gamma").as_deref() {
            Ok("correlation") => Gamma::Correlation,
            Ok(_) => Gamma::Supremum,
            Err(_) => Gamma::Fixed(args.number("gamma")?),
        },
        kernel: if args.text("kernel")? == "ibs" { Kernel::Ibs } else { Kernel::Linear },
        max_missing: args.number("max_missing")?,
        max_maf: args.number("max_maf")?,
        max_bytes,
    })
}

/// One column of a table, with NaN as R's NA.
fn doubles<T>(rows: &[T], value: impl Fn(&T) -> f64) -> Vec<f64> {
    rows.iter().map(value).map(|x| if x.is_nan() { Rfloat::na().0 } else { x }).collect()
}

fn scan_value(rows: &[(Tally, Outcome)]) -> List {
    let found =
        |value: fn(&Finding) -> f64| doubles(rows, |row| row.1.as_ref().map_or(f64::NAN, value));
    let status =
        |row: &(Tally, Outcome)| row.1.as_ref().map_or_else(|why| why.describe(), |_| "ok");
    list!(
        variants = rows.iter().map(|row| row.0.variants as i32).collect::<Vec<_>>(),
        minor_count = doubles(rows, |row| row.0.minor_count),
        carriers = rows.iter().map(|row| row.0.carriers as i32).collect::<Vec<_>>(),
        status = rows.iter().map(status).collect::<Vec<_>>(),
        ln_p = found(|finding| finding.tail.ln_p),
        statistic = found(|finding| finding.statistic),
        gamma = found(|finding| finding.gamma),
        rho = found(|finding| finding.rho),
        effect = found(|finding| finding.effect),
        standard_error = found(|finding| finding.standard_error)
    )
}

fn inspection_value(rows: &[(Summary, f64)]) -> List {
    list!(
        status = rows.iter().map(|row| row.0.fate.describe()).collect::<Vec<_>>(),
        maf = doubles(rows, |row| row.0.maf),
        minor_count = doubles(rows, |row| row.0.minor_count),
        missing_rate = doubles(rows, |row| row.0.missing_rate),
        flipped = rows.iter().map(|row| row.0.flipped).collect::<Vec<_>>(),
        weight = doubles(rows, |row| row.1)
    )
}

extendr_module! {
    mod assoc;
    fn fit_null;
    fn scan_sets;
    fn inspect_sets;
}
