//! Variance components. The whole sample is one batch.

use extendr_api::prelude::*;
use faer::Mat;
use genokern_core::knn::batch::{self, Batch};
use genokern_core::knn::{Basis, Network, errors};
use genokern_core::runtime::Monitor;
use genokern_core::varcomp::search::{Evaluation, Search};
use genokern_core::varcomp::{Equations, Problem, Settings, bounded, check, minque, reml, score};
use genokern_core::{Error, Kind, Result};

use crate::args::Args;
use crate::job::{Task, start, task};
use crate::knn::{OwnedNetwork, footprint, on_network, solution_list};
use crate::reply::{matrix, reply};

fn batches<'r>(args: &Args<'r>) -> Result<Vec<Batch<'r>>> {
    let n = args.list("network")?.matrices("offsets")?[0].nrows();
    args.each("batches", |list| {
        Ok(Batch { rows: list.offsets("rows", n)?, data: list.matrix("data")? })
    })
}

/// Runs `work` on each of `args$batches`, with what `read` takes from that batch's list.
fn map_batches<'r, A: Send + Sync + 'r, T: Send + 'r, R: Into<Robj>>(
    args: &Args<'r>,
    read: impl Fn(&Args<'r>) -> Result<A>,
    work: impl Fn(&Problem<'_>, &A) -> Result<T> + Send + Sync + 'r,
    convert: impl Fn(T) -> R + 'r,
) -> Result<Task<'r>> {
    let (batches, extras) = (batches(args)?, args.each("batches", read)?);
    let run = move |network: &Network<'_>, monitor: &Monitor| {
        batch::map(network, &batches, monitor, |at, problem| work(problem, &extras[at]))
    };
    on_network(args, run, move |all| {
        List::from_values(all.into_iter().map(|one| convert(one).into()))
    })
}

pub fn reml_settings(args: &Args) -> Result<Settings> {
    let control = args.list("control")?;
    let (floor, tolerance) = (control.number("floor")?, control.number("tolerance")?);
    Ok(Settings { floor, tolerance, max_steps: control.count("max_steps")? })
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
            solution = solution_list(fit.solution)
        )
    };
    start(args, |args| map_batches(args, reml_settings, work, convert))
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
    start(args, |args| map_batches(args, |batch| batch.doubles("prior"), work, convert))
}

#[extendr]
fn batch_repair(args: List) -> Robj {
    let work = |problem: &Problem<'_>, [prior, weights]: &[&[f64]; 2]| {
        minque::repair(problem, prior, weights)
    };
    start(args, |args| {
        map_batches(
            args,
            |batch| Ok([batch.doubles("prior")?, batch.doubles("weights")?]),
            work,
            |phi| phi,
        )
    })
}

/// An empty list for a batch whose covariance is not positive definite at `theta`.
#[extendr]
fn batch_evaluation(args: List) -> Robj {
    let work = |problem: &Problem<'_>, &(theta, settings): &(&[f64], Settings)| {
        reml::evaluate(problem, theta, settings)
    };
    let convert = |found: Option<Evaluation>| {
        found.map_or(
            list!(),
            |Evaluation { log_likelihood, average: Equations { s, q }, traces }| {
                list!(
                    log_likelihood = log_likelihood,
                    s = matrix(s.as_ref()),
                    q = q,
                    traces = traces
                )
            },
        )
    };
    start(args, |args| {
        map_batches(
            args,
            |batch| Ok((batch.doubles("theta")?, reml_settings(batch)?)),
            work,
            convert,
        )
    })
}

/// REML's search, for R to drive while its workers evaluate the batches.
#[extendr]
fn reml_search(args: List) -> Robj {
    reply(args, |args| {
        Ok(ExternalPtr::new(Search::new(args.doubles("start")?, reml_settings(args)?, false)))
    })
}

/// Tells the search what the `batches` found at its trial point. Gives the next point, or the
/// same one with whether it has `converged`.
#[extendr]
fn reml_step(args: List) -> Robj {
    reply(args, |args| {
        let search: Option<ExternalPtr<Search>> =
            args.optional("search").and_then(|search| search.try_into().ok());
        let mut search = search.ok_or_else(|| Error::new(Kind::Internal, "The search is gone."))?;
        let evaluation = |batch: &Args, name: &str| {
            let (average, traces) = (equations(batch)?, batch.doubles("traces")?.to_vec());
            Ok(Evaluation { log_likelihood: batch.number(name)?, average, traces })
        };
        let all = args.each("batches", |batch| batch.maybe("log_likelihood", evaluation))?;
        let end = search.tell(all.into_iter().reduce(|a, b| Some(a? + b?)).flatten())?;
        Ok(list!(
            theta = search.trial(),
            steps = search.steps() as i32,
            converged = end.map_or(Robj::from(()), Robj::from)
        ))
    })
}

/// The covariance of components that are quadratic forms, from each batch's `prior` and `weights`.
#[extendr]
fn quadratic_covariance(args: List) -> Robj {
    start(args, |args| {
        let forms =
            args.each("batches", |batch| Ok((batch.doubles("prior")?, batch.matrix("weights")?)))?;
        let (batches, genetic) = (batches(args)?, OwnedNetwork::new(&args.list("genetic")?)?);
        let (phi, block) = (args.number("phi")?, footprint(args)?.probes_at_once());
        let work = move |terms: &Network<'_>, monitor: &Monitor| {
            errors::covariance([terms, &genetic.borrow()], phi, (&batches, &forms), block, monitor)
        };
        on_network(args, work, |covariance| matrix(covariance.as_ref()))
    })
}

fn equations(args: &Args) -> Result<Equations> {
    Ok(Equations { s: args.matrix("s")?.to_owned(), q: args.doubles("q")?.to_vec() })
}

#[extendr]
fn solve_bounded(args: List) -> Robj {
    reply(args, |args| bounded::solve(&equations(args)?, args.number("floor")?))
}

#[extendr]
fn scaled_inverse(args: List) -> Robj {
    reply(args, |args| Ok(matrix(bounded::inverse(args.matrix("s")?)?.as_ref())))
}

#[extendr]
fn kernel_fault(args: List) -> Robj {
    start(args, |args| {
        let kernel = args.matrix("matrix")?;
        let rows = args.offsets("rows", kernel.nrows().min(kernel.ncols()))?;
        task(
            move |monitor| check::fault(kernel, &rows, monitor),
            |fault| fault.map_or("none".into(), |fault| format!("{fault:?}").to_lowercase()),
        )
    })
}

#[extendr]
fn score_test(args: List) -> Robj {
    start(args, |args| {
        footprint(args)?.check_testing()?;
        let (settings, data) = (reml_settings(args)?, args.matrix("data")?);
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            score::test(
                &Basis::open(network, monitor)?.kernels()?.as_refs(),
                data,
                settings,
                monitor,
            )
        };
        on_network(args, work, |test| {
            list!(statistic = test.statistic, ln_p = test.tail.map(|tail| tail.ln_p))
        })
    })
}

extendr_module! {
    mod varcomp;
    fn batch_reml;
    fn batch_equations;
    fn batch_repair;
    fn batch_evaluation;
    fn reml_search;
    fn reml_step;
    fn quadratic_covariance;
    fn solve_bounded;
    fn scaled_inverse;
    fn kernel_fault;
    fn score_test;
}
