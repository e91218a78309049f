//! A network's kernels, and solves with them.

use extendr_api::prelude::*;
use faer::{ColRef, MatRef};
use genokern_core::Result;
use genokern_core::kernel::Recipe;
use genokern_core::knn::route::{Footprint, Route};
use genokern_core::knn::solver::{self, Solver};
use genokern_core::knn::{Basis, Input, Network};
use genokern_core::linalg::tiled::column;
use genokern_core::runtime::Monitor;
use genokern_core::runtime::memory;
use genokern_core::varcomp::Solution;

use crate::args::{Args, require};
use crate::job::{Task, start, task};
use crate::kernel::{Selection, genetic_input};
use crate::reply::{matrix, reply};

enum OwnedInput<'r> {
    Genetic(Recipe<'r>, Vec<Selection<'r>>),
    Ready(MatRef<'r, f64>, Vec<Vec<u32>>),
}

/// What `network()` describes.
pub struct OwnedNetwork<'r> {
    inputs: Vec<OwnedInput<'r>>,
    offsets: Vec<MatRef<'r, f64>>,
    roots: Vec<&'r [f64]>,
    monomials: Vec<Vec<u32>>,
    weights: MatRef<'r, f64>,
}

fn input<'r>(args: &Args<'r>) -> Result<OwnedInput<'r>> {
    if !args.has("matrix") {
        return genetic_input(args).map(|(recipe, sides)| OwnedInput::Genetic(recipe, sides));
    }
    let matrix = args.matrix("matrix")?;
    let mut limits = [matrix.nrows(), matrix.ncols()]
        .map(|len| if len == 0 { i32::MAX as usize } else { len })
        .into_iter();
    Ok(OwnedInput::Ready(
        matrix,
        args.each("sides", |side| side.offsets("rows", limits.next().unwrap_or(0)))?,
    ))
}

impl<'r> OwnedNetwork<'r> {
    pub fn new(args: &Args<'r>) -> Result<Self> {
        let inputs = args.each("inputs", input)?;
        let (powers, weights) = (args.matrix("powers")?, args.matrix("weights")?);
        require(powers.shape() == (weights.nrows(), inputs.len()))?;
        let factors = |monomial: usize| {
            let repeated = |i: usize| std::iter::repeat_n(i as u32, powers[(monomial, i)] as usize);
            (0..inputs.len()).flat_map(repeated).collect()
        };
        let monomials = (0..powers.nrows()).map(factors).collect();
        let roots = args
            .or_empty("roots", Args::matrices)?
            .into_iter()
            .map(|roots| column(roots, 0))
            .collect();
        Ok(Self { inputs, roots, offsets: args.matrices("offsets")?, monomials, weights })
    }

    pub fn borrow(&self) -> Network<'_> {
        let inputs = self.inputs.iter().map(|input| match input {
            OwnedInput::Genetic(recipe, sides) => Input::Genetic {
                recipe: *recipe,
                sides: sides.iter().map(Selection::view).collect(),
            },
            OwnedInput::Ready(matrix, sides) => {
                Input::Ready { matrix: *matrix, sides: sides.clone() }
            }
        });
        let (offsets, weights) = (self.offsets.clone(), self.weights);
        Network {
            inputs: inputs.collect(),
            offsets,
            roots: self.roots.clone(),
            monomials: &self.monomials,
            weights,
        }
    }
}

/// A task on `args$network`.
pub fn on_network<'r, T: Send + 'r, R: Into<Robj>>(
    args: &Args<'r>,
    work: impl FnOnce(&Network<'_>, &Monitor) -> Result<T> + Send + 'r,
    convert: impl FnOnce(T) -> R + 'r,
) -> Result<Task<'r>> {
    let network = OwnedNetwork::new(&args.list("network")?)?;
    task(move |monitor| work(&network.borrow(), monitor), convert)
}

fn vector(values: ColRef<'_, f64>) -> Vec<f64> {
    values.iter().copied().collect()
}

pub fn solution_list(solution: Solution) -> List {
    list!(
        coefficients = vector(solution.coefficients.as_ref()),
        covariance = matrix(solution.covariance.as_ref()),
        dual = vector(solution.dual.as_ref())
    )
}

const ROUTES: [(&str, Option<Route>); 4] = [
    ("auto", None),
    ("dense", Some(Route::Dense)),
    ("iterative", Some(Route::Iterative)),
    ("markers", Some(Route::Markers)),
];

/// What `footprint()` describes.
pub fn footprint(args: &Args) -> Result<Footprint> {
    let args = args.list("footprint")?;
    Ok(Footprint {
        n_samples: args.number("n_samples")?,
        n_covariates: args.number("n_covariates")?,
        n_terms: args.number("n_terms")?,
        n_linear_terms: args.number("n_linear_terms")?,
        n_genetic_inputs: args.number("n_genetic_inputs")?,
        has_ready_inputs: args.flag("has_ready_inputs")?,
        suits_markers: args.flag("suits_markers")?,
        by_reml: args.flag("by_reml")?,
        n_variants: [args.number("n_variants")?, args.number("n_input_variants")?],
        has_dosages: args.flag("has_dosages")?,
        largest_batch: args.maybe("largest_batch", Args::number)?,
        budget: args.number("budget")?,
    })
}

/// The rank of the preconditioner, on the iterative route.
fn rank(args: &Args) -> Result<Option<usize>> {
    let iterative = args.choice("route", &ROUTES)? == Some(Route::Iterative);
    footprint(args).map(|footprint| iterative.then(|| footprint.rank()))
}

#[extendr]
fn choose_route(args: List) -> Robj {
    reply(args, |args| {
        let footprint = footprint(args)?;
        let route = Some(footprint.route(args.choice("route", &ROUTES)?)?);
        Ok(list!(
            route = ROUTES.iter().find(|named| named.1 == route).map(|named| named.0),
            batch_size = footprint.batch_size(),
            sizes = [footprint.dense_bytes(), footprint.budget].map(memory::in_words).to_vec()
        ))
    })
}

#[extendr]
fn predictions_at_once(args: List) -> Robj {
    reply(args, |args| Ok(footprint(args)?.predictions_at_once(args.flag("dosages")?)))
}

#[extendr]
fn network_multiply(args: List) -> Robj {
    start(args, |args| {
        let b = args.matrix("b")?;
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            let basis = Basis::open(network, monitor)?;
            require(b.nrows() == basis.shape().1)?;
            basis.multiply(b)
        };
        on_network(args, work, |out| matrix(out.as_ref()))
    })
}

#[extendr]
fn network_diagonals(args: List) -> Robj {
    start(args, |args| {
        on_network(
            args,
            |network, monitor| Basis::open(network, monitor)?.diagonals(),
            |out| matrix(out.as_ref()),
        )
    })
}

#[extendr]
fn network_solve(args: List) -> Robj {
    start(args, |args| {
        let (phi, rank, data) = (args.number("phi")?, rank(args)?, args.matrix("data")?);
        on_network(
            args,
            move |network, monitor| Solver::new(network, phi, rank, monitor)?.fit(data),
            solution_list,
        )
    })
}

#[extendr]
fn network_explained(args: List) -> Robj {
    start(args, |args| {
        let (phi, rank, x) = (args.number("phi")?, rank(args)?, args.matrix("x")?);
        let (cross, block) =
            (OwnedNetwork::new(&args.list("cross")?)?, footprint(args)?.errors_at_once());
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            let solver = Solver::new(network, phi, rank, monitor)?;
            solver.explained(&Basis::open(&cross.borrow(), monitor)?, x, block)
        };
        on_network(args, work, |out| matrix(out.as_ref()))
    })
}

#[extendr]
fn network_precisions(args: List) -> Robj {
    start(args, |args| {
        footprint(args)?.check_leaving_one_out()?;
        let (phi, data) = (args.number("phi")?, args.matrix("data")?);
        on_network(
            args,
            move |network, monitor| solver::precisions(&Basis::open(network, monitor)?, phi, data),
            |out| vector(out.as_ref()),
        )
    })
}

extendr_module! {
    mod knn;
    fn choose_route;
    fn predictions_at_once;
    fn network_multiply;
    fn network_diagonals;
    fn network_solve;
    fn network_explained;
    fn network_precisions;
}
