//! Functional predictors, and the exact test of one variance component.

use extendr_api::prelude::*;
use faer::MatRef;
use genokern_core::Result;
use genokern_core::flm::{
    self, Components, CurveFit, Effort, ExactTest, Hypothesis, Method, Sampled, Term,
};
use genokern_core::runtime::Monitor;

use crate::args::Args;
use crate::job::{start, task};
use crate::reply::matrix;

/// What `flm_problem()` describes.
struct Problem<'r> {
    y: &'r [f64],
    x: MatRef<'r, f64>,
    curves: Vec<Sampled<'r>>,
    method: Method,
    smooth: Option<Components>,
}

impl<'r> Problem<'r> {
    fn new(args: &Args<'r>) -> Result<Self> {
        let method = match args.choice("method", &[("pfr", true), ("fpcr", false)])? {
            true => Method::Pfr(args.count("basis_size")?),
            false => Method::Fpcr(components(args.number("components")?)),
        };
        Ok(Self {
            y: args.doubles("y")?,
            x: args.matrix("x")?,
            curves: args.each("curves", sampled)?,
            method,
            smooth: args.maybe("smooth", Args::number)?.map(components),
        })
    }

    fn terms(&self, monitor: &Monitor) -> Result<Vec<Term>> {
        self.curves
            .iter()
            .map(|&curve| Term::new(curve, self.method, self.smooth, monitor))
            .collect()
    }
}

fn components(value: f64) -> Components {
    match value {
        0.0 => Components::AboveNoise,
        ..1.0 => Components::Share(value),
        _ => Components::Count(value as usize),
    }
}

fn sampled<'r>(curve: &Args<'r>) -> Result<Sampled<'r>> {
    Ok(Sampled { values: curve.matrix("values")?, grid: curve.doubles("grid")? })
}

fn hypothesis(args: &Args) -> Result<Hypothesis> {
    args.choice("test", &[("form", Hypothesis::Form), ("inclusion", Hypothesis::Inclusion)])
}

fn effort(args: &Args) -> Result<Effort> {
    Ok(Effort {
        draws: args.count("draws")?,
        max_draws: args.count("max_draws")?,
        precision: args.number("precision")?,
        seed: args.count("seed")? as u64,
    })
}

fn exact_result(ExactTest { statistic, ratio, tail }: ExactTest) -> List {
    list!(
        statistic = statistic,
        ratio = ratio,
        p = tail.p,
        error = tail.error,
        draws = tail.draws as f64
    )
}

#[extendr]
fn flm_pfr_test(args: List) -> Robj {
    start(args, |args| {
        let (problem, hypothesis, effort) = (Problem::new(args)?, hypothesis(args)?, effort(args)?);
        let work = move |monitor: &Monitor| {
            let terms = problem.terms(monitor)?;
            flm::pfr_test(problem.y, problem.x, &terms, hypothesis, effort, monitor)
        };
        task(work, exact_result)
    })
}

#[extendr]
fn flm_fpcr_test(args: List) -> Robj {
    start(args, |args| {
        let (problem, hypothesis) = (Problem::new(args)?, hypothesis(args)?);
        let work = move |monitor: &Monitor| {
            flm::fpcr_test(problem.y, problem.x, &problem.terms(monitor)?, hypothesis, monitor)
        };
        task(work, |test| {
            list!(statistic = test.statistic, f = test.f, df = test.df.map(|df| df as i32).to_vec())
        })
    })
}

#[extendr]
fn flm_estimate(args: List) -> Robj {
    start(args, |args| {
        let problem = Problem::new(args)?;
        let work = move |monitor: &Monitor| {
            let penalised = matches!(problem.method, Method::Pfr(_));
            flm::fit(problem.y, problem.x, &problem.terms(monitor)?, penalised, monitor)
        };
        let curve = |CurveFit { estimates, errors, centre, loadings, edf }| {
            list!(
                estimate = estimates,
                error = errors,
                centre = centre,
                loadings = loadings,
                edf = edf
            )
        };
        task(work, move |fit| {
            let curves = List::from_values(fit.curves.into_iter().map(curve));
            list!(
                estimates = fit.estimates,
                errors = fit.errors,
                curves = curves,
                sigma = fit.sigma,
                edf = fit.edf
            )
        })
    })
}

#[extendr]
fn flm_fill_gaps(args: List) -> Robj {
    start(args, |args| {
        let curve = sampled(args)?;
        task(move |monitor| curve.filled(monitor), |filled| matrix(filled.as_ref()))
    })
}

#[extendr]
fn component_test(args: List) -> Robj {
    start(args, |args| {
        let (y, design) = (args.doubles("y")?, [args.matrix("x")?, args.matrix("z")?]);
        let (restricted, effort) = (args.flag("restricted")?, effort(args)?);
        let work =
            move |monitor: &Monitor| flm::component_test(y, design, restricted, effort, monitor);
        task(work, exact_result)
    })
}

#[extendr]
fn component_draws(args: List) -> Robj {
    start(args, |args| {
        let (design, restricted) =
            ([args.matrix("x")?, args.matrix("z")?], args.flag("restricted")?);
        let (count, seed) = (args.count("draws")?, args.count("seed")? as u64);
        let work =
            move |monitor: &Monitor| flm::component_draws(design, restricted, count, seed, monitor);
        task(work, |draws| draws)
    })
}

extendr_module! {
    mod flm;
    fn flm_pfr_test;
    fn flm_fpcr_test;
    fn flm_estimate;
    fn flm_fill_gaps;
    fn component_test;
    fn component_draws;
}
