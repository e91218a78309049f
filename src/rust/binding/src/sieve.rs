//! Neural-network sieve regression.

use extendr_api::prelude::*;
use genokern_core::sieve::{self, Bounds, Fit, Method, Model, Network, Scaling, Settings};
use genokern_core::{Error, Kind, Result};

use crate::args::{Args, require};
use crate::job::{start, task};

fn settings(args: &Args) -> Result<Settings> {
    let method = if args.choice("method", &[("subgradient", true), ("evidence", false)])? {
        Method::Subgradient { step: args.number("step")?, diminishing: args.flag("diminishing")? }
    } else {
        Method::Marquardt { decay: args.maybe("decay", Args::number)? }
    };
    Ok(Settings {
        method,
        units: args.count("units")?,
        bounds: Bounds {
            output: args.number("output_bound")?,
            hidden: args.number("hidden_bound")?,
        },
        standardise: args.flag("standardise")?,
        starts: args.count("starts")?,
        iterations: args.count("iterations")?,
        tolerance: args.number("tolerance")?,
        seed: args.count("seed")? as u64,
    })
}

/// The model in a fit's `network`, checked because a saved fit may have been edited.
fn model(args: &Args, n_inputs: usize) -> Result<Model> {
    let (output, hidden) = (args.doubles("output")?, args.doubles("hidden")?);
    let (centres, scales) = (args.doubles("centre")?, args.doubles("scale")?);
    let units = hidden.len() / (n_inputs + 1);
    let sized = output.len() == units + 1 && hidden.len() == units * (n_inputs + 1);
    if !sized || centres.len() != n_inputs + 1 || scales.len() != n_inputs + 1 {
        return Err(Error::new(Kind::Argument, "The fit's weights do not match its inputs."));
    }
    let scaling = |k: usize| Scaling { centre: centres[k], scale: scales[k] };
    Ok(Model {
        network: Network { inputs: n_inputs, units, weights: [output, hidden].concat() },
        response: scaling(0),
        inputs: (1..=n_inputs).map(scaling).collect(),
    })
}

fn fit_list(fit: Fit) -> List {
    let Model { network, inputs, response } = fit.model;
    let (output, hidden) = network.weights.split_at(network.output().end);
    let scalings = || [&response].into_iter().chain(&inputs);
    list!(
        network = list!(
            output = output.to_vec(),
            hidden = hidden.to_vec(),
            centre = scalings().map(|scaling| scaling.centre).collect::<Vec<_>>(),
            scale = scalings().map(|scaling| scaling.scale).collect::<Vec<_>>()
        ),
        fitted = fit.fitted,
        converged = fit.outcome.converged,
        iterations = fit.outcome.iterations as f64,
        decay = fit.outcome.decay,
        edf = fit.outcome.degrees_of_freedom
    )
}

#[extendr]
fn sieve_fit(args: List) -> Robj {
    start(args, |args| {
        let (x, y, settings) = (args.matrix("x")?, args.doubles("y")?, settings(args)?);
        task(move |monitor| sieve::fit(x, y, &settings, monitor), fit_list)
    })
}

#[extendr]
fn sieve_predict(args: List) -> Robj {
    start(args, |args| {
        let x = args.matrix("x")?;
        let model = model(&args.list("network")?, x.ncols())?;
        task(move |monitor| model.predict(x, monitor), |values| values)
    })
}

#[extendr]
fn sieve_variances(args: List) -> Robj {
    start(args, |args| {
        let (x, new, decay) = (args.matrix("x")?, args.matrix("new")?, args.number("decay")?);
        let (model, groups) = (model(&args.list("network")?, x.ncols())?, args.ranges("groups")?);
        require(new.ncols() == x.ncols() && groups.iter().all(|rows| rows.end <= new.nrows()))?;
        task(
            move |monitor| model.relative_variances(x, decay, new, &groups, monitor),
            |values| values,
        )
    })
}

#[extendr]
fn sieve_relevance(args: List) -> Robj {
    start(args, |args| {
        let (x, y, settings) = (args.matrix("x")?, args.doubles("y")?, settings(args)?);
        let (tested, splits) = (args.count("tested")?, args.count("splits")?);
        task(
            move |monitor| sieve::relevance(x, y, tested, splits, &settings, monitor),
            |found| {
                list!(
                    statistic = found.combined.normal_score(),
                    p = found.combined.p(),
                    linear = found.linear.map(|tail| tail.p()),
                    splits = found.splits.p()
                )
            },
        )
    })
}

extendr_module! {
    mod sieve;
    fn sieve_fit;
    fn sieve_predict;
    fn sieve_variances;
    fn sieve_relevance;
}
