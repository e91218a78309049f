//! Terms that are linear in the markers: products with them, and their effects.

use extendr_api::prelude::*;
use genokern_core::knn::effects::{Design, Term};
use genokern_core::knn::marker_reml::{self, MOST_TERMS, MarkerFit};
use genokern_core::knn::sparse::Whitened;
use genokern_core::knn::{Basis, Network, solver};
use genokern_core::runtime::Monitor;

use crate::args::{Args, require};
use crate::job::{start, task};
use crate::kernel::Selection;
use crate::knn::{on_network, solution_list};
use crate::reply::matrix;
use crate::varcomp::reml_settings;

/// `G'b` if `transposed`, and else `G b`, with `G` less its `means`.
#[extendr]
fn marker_product(args: List) -> Robj {
    start(args, |args| {
        let (selection, means, b) =
            (Selection::new(args)?, args.doubles("means")?, args.doubles("b")?);
        let transposed = args.flag("transposed")?;
        let work = move |monitor: &Monitor| match transposed {
            true => selection.view().scores(means, b, monitor),
            false => selection.view().times(means, b, monitor),
        };
        task(work, |product| product)
    })
}

#[extendr]
fn marker_reml(args: List) -> Robj {
    start(args, |args| {
        let (selection, data) = (Selection::new(&args.list("view")?)?, args.matrix("data")?);
        let terms = args.each("terms", |term| match term.maybe("weights", Args::doubles)? {
            Some(weights) => Ok(Term::Markers(weights)),
            None => term.offsets("groups", i32::MAX as usize).map(Term::Groups),
        })?;
        require(terms.len() <= MOST_TERMS)?;
        let (roots, given) =
            (args.or_empty("roots", Args::doubles)?, args.maybe("given", Args::doubles)?);
        let settings = reml_settings(args)?;
        let work = move |monitor: &Monitor| {
            let (fixed, y) = data.split_at_col(data.ncols() - 1);
            let design = Design::read(&selection.view(), &terms, roots, fixed, monitor)?;
            marker_reml::fit(&design, y.col(0), terms.len(), settings, given)
        };
        task(work, |fit: MarkerFit| {
            list!(
                theta = fit.theta,
                vcov = matrix(fit.vcov.as_ref()),
                gram = matrix(fit.s.as_ref()),
                steps = fit.steps as i32,
                converged = fit.converged,
                solution = solution_list(fit.solution)
            )
        })
    })
}

/// The effects in units of their prior `deviations`, beside the `network` of the other terms.
#[extendr]
fn sparse_effects(args: List) -> Robj {
    start(args, |args| {
        let (selection, data) = (Selection::new(&args.list("view")?)?, args.matrix("data")?);
        let (means, phi) = (args.doubles("means")?, args.number("phi")?);
        let scales = [args.doubles("deviations")?, args.or_empty("roots", Args::doubles)?];
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            let lower = solver::factor(&Basis::open(network, monitor)?, phi)?;
            Whitened::new(lower.as_ref(), data, (&selection.view(), means), scales, monitor)?
                .effects(monitor)
        };
        on_network(args, work, |effects| effects)
    })
}

extendr_module! {
    mod markers;
    fn marker_product;
    fn marker_reml;
    fn sparse_effects;
}
