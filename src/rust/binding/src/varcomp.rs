//! Variance components. The whole sample is one batch.

use extendr_api::prelude::*;
use faer::{Mat, MatRef};
use genokern_core::Result;
use genokern_core::knn::batch::{self, Batch};
use genokern_core::knn::{Basis, Network};
use genokern_core::runtime::random::mix;
use genokern_core::runtime::{Monitor, memory};
use genokern_core::varcomp::{Equations, Problem, bounded, check, minque, reml, score};

use crate::args::Args;
use crate::job::{self, Job};
use crate::knn::{gls_list, spawn};
use crate::reply::{matrix, reply};

/// Runs `work` on each of `args$batches`, with what `read` takes from that batch's list.
fn map_batches<A: Send + Sync + 'static, T: Send + 'static, R: Into<Robj>>(
    args: &Args,
    read: impl Fn(&Args) -> Result<A>,
    work: impl Fn(&Problem<'_>, &A) -> Result<T> + Send + Sync + 'static,
    convert: impl Fn(T) -> R + 'static,
) -> Result<ExternalPtr<Job>> {
    let (n, lists) =
        (args.list("network")?.matrices("offsets")?[0].nrows(), args.lists("batches")?);
    let batch =
        |list: &Args| Ok(Batch { rows: list.offsets("rows", n)?, data: list.matrix("data")? });
    let batches = lists.iter().map(batch).collect::<Result<Vec<_>>>()?;
    let extras = lists.iter().map(read).collect::<Result<Vec<_>>>()?;
    let run = move |network: &Network<'_>, monitor: &Monitor| {
        batch::map(network, &batches, monitor, |at, problem| work(problem, &extras[at]))
    };
    spawn(args, run, move |all| List::from_values(all.into_iter().map(|one| convert(one).into())))
}

fn reml_settings(args: &Args) -> Result<reml::Settings> {
    let control = args.list("control")?;
    let (floor, tolerance) = (control.number("floor")?, control.number("tolerance")?);
    Ok(reml::Settings { floor, tolerance, max_steps: control.count("max_steps")? })
}

#[extendr]
fn batch_reml(args: List) -> Robj {
    let work = |problem: &Problem<'_>, settings: &_| {
        Ok((reml::fit(problem, *settings)?, problem.unweighted.s.clone()))
    };
    let convert = |(fit, gram): (reml::Fit, Mat<f64>)| {
        list!(
            theta = fit.theta,
            log_likelihood = fit.log_likelihood,
            s = matrix(fit.s.as_ref()),
            gram = matrix(gram.as_ref()),
            steps = fit.steps as i32,
            converged = fit.converged,
            solution = gls_list(fit.gls)
        )
    };
    reply(args, |args| map_batches(args, reml_settings, work, convert))
}

/// An empty list for a batch whose covariance is not positive definite at its prior.
#[extendr]
fn batch_equations(args: List) -> Robj {
    let work = |problem: &Problem<'_>, prior: &&[f64]| {
        Ok(minque::equations(problem, prior)?.map(|found| (found, problem.unweighted.s.clone())))
    };
    let convert = |found: Option<((Equations, f64), Mat<f64>)>| {
        found.map_or(list!(), |((Equations { s, q }, log_likelihood), gram)| {
            let (s, gram) = (matrix(s.as_ref()), matrix(gram.as_ref()));
            list!(s = s, q = q, gram = gram, log_likelihood = log_likelihood)
        })
    };
    reply(args, |args| map_batches(args, |batch| batch.doubles("prior"), work, convert))
}

#[extendr]
fn batch_repair(args: List) -> Robj {
    let read = |batch: &Args| Ok([batch.doubles("prior")?, batch.doubles("weights")?]);
    let work = |problem: &Problem<'_>, [prior, weights]: &[&[f64]; 2]| {
        minque::repair(problem, prior, weights)
    };
    reply(args, |args| map_batches(args, read, work, |phi| phi))
}

#[extendr]
fn batch_forms(args: List) -> Robj {
    let read =
        |batch: &Args| Ok((batch.doubles("prior")?, batch.matrix("weights")?, batch.matrix("z")?));
    let work = |problem: &Problem<'_>,
                (prior, weights, z): &(&[f64], MatRef<'_, f64>, MatRef<'_, f64>)| {
        minque::apply_forms(problem, prior, *weights, *z)
    };
    let convert =
        |all: Vec<memory::Dense>| List::from_values(all.iter().map(|one| matrix(one.as_ref())));
    reply(args, |args| map_batches(args, read, work, convert))
}

#[extendr]
fn solve_bounded(args: List) -> Robj {
    reply(args, |args| {
        let equations =
            Equations { s: args.matrix("s")?.to_owned(), q: args.doubles("q")?.to_vec() };
        bounded::solve(&equations, args.number("floor")?)
    })
}

#[extendr]
fn scaled_inverse(args: List) -> Robj {
    reply(args, |args| Ok(matrix(bounded::inverse(args.matrix("s")?)?.as_ref())))
}

/// A fixed matrix of scattered signs, for estimating traces.
#[extendr]
fn trace_probes(args: List) -> Robj {
    reply(args, |args| {
        let (rows, columns) = (args.count("rows")?, args.count("columns")?);
        let mut signs = memory::zeros(rows, columns)?;
        for (i, j) in (0..columns).flat_map(|j| (0..rows).map(move |i| (i, j))) {
            signs[(i, j)] = if mix(mix(j as u64) ^ i as u64) & 1 == 0 { 1.0 } else { -1.0 };
        }
        Ok(matrix(signs.as_ref()))
    })
}

#[extendr]
fn kernel_fault(args: List) -> Robj {
    reply(args, |args| {
        let kernel = args.matrix("matrix")?;
        let rows = args.offsets("rows", kernel.nrows().min(kernel.ncols()))?;
        job::spawn(
            args,
            move |monitor| check::fault(kernel, &rows, monitor),
            |fault| fault.map_or("none".into(), |fault| format!("{fault:?}").to_lowercase()),
        )
    })
}

#[extendr]
fn score_test(args: List) -> Robj {
    reply(args, |args| {
        let (settings, data) = (reml_settings(args)?, args.matrix("data")?);
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            score::test(
                &Basis::open(network, monitor)?.kernels()?.as_refs(),
                data,
                settings,
                monitor,
            )
        };
        spawn(args, work, |test| {
            list!(statistic = test.statistic, ln_p = test.tail.map(|tail| tail.ln_p))
        })
    })
}

extendr_module! {
    mod varcomp;
    fn batch_reml;
    fn batch_equations;
    fn batch_repair;
    fn batch_forms;
    fn solve_bounded;
    fn scaled_inverse;
    fn trace_probes;
    fn kernel_fault;
    fn score_test;
}
