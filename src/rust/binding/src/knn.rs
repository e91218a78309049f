//! A network's kernels, and solves with them.

use extendr_api::prelude::*;
use faer::{ColRef, MatRef};
use genokern_core::Result;
use genokern_core::kernel::Recipe;
use genokern_core::knn::solver::{self, Solver};
use genokern_core::knn::{Basis, Input, Network};
use genokern_core::runtime::Monitor;
use genokern_core::varcomp::Gls;

use crate::args::Args;
use crate::job::{self, Job};
use crate::kernel::{Selection, genetic_input, require};
use crate::reply::{matrix, reply};

enum OwnedInput {
    Genetic(Recipe<'static>, Vec<Selection>),
    Ready(MatRef<'static, f64>, Vec<Vec<u32>>),
}

/// What `network()` describes.
struct OwnedNetwork {
    inputs: Vec<OwnedInput>,
    offsets: Vec<MatRef<'static, f64>>,
    monomials: Vec<Vec<u32>>,
    weights: MatRef<'static, f64>,
}

fn input(args: &Args) -> Result<OwnedInput> {
    if !args.has("matrix") {
        return genetic_input(args).map(|(recipe, sides)| OwnedInput::Genetic(recipe, sides));
    }
    let matrix = args.matrix("matrix")?;
    let limits = [matrix.nrows(), matrix.ncols()];
    let sides = args.lists("sides")?;
    let sides = sides.iter().zip(limits).map(|(side, limit)| side.offsets("rows", limit));
    Ok(OwnedInput::Ready(matrix, sides.collect::<Result<_>>()?))
}

impl OwnedNetwork {
    fn new(args: &Args) -> Result<Self> {
        let inputs = args.lists("inputs")?.iter().map(input).collect::<Result<Vec<_>>>()?;
        let (powers, weights) = (args.matrix("powers")?, args.matrix("weights")?);
        require(powers.shape() == (weights.nrows(), inputs.len()))?;
        let factors = |monomial: usize| {
            let repeated = |i: usize| std::iter::repeat_n(i as u32, powers[(monomial, i)] as usize);
            (0..inputs.len()).flat_map(repeated).collect()
        };
        let monomials = (0..powers.nrows()).map(factors).collect();
        Ok(Self { inputs, offsets: args.matrices("offsets")?, monomials, weights })
    }

    fn borrow(&self) -> Network<'_> {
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
        Network { inputs: inputs.collect(), offsets, monomials: &self.monomials, weights }
    }
}

/// Starts a job on `args$network`.
pub fn spawn<T: Send + 'static, R: Into<Robj>>(
    args: &Args,
    work: impl FnOnce(&Network<'_>, &Monitor) -> Result<T> + Send + 'static,
    convert: impl FnOnce(T) -> R + 'static,
) -> Result<ExternalPtr<Job>> {
    let network = OwnedNetwork::new(&args.list("network")?)?;
    job::spawn(args, move |monitor| work(&network.borrow(), monitor), convert)
}

fn vector(values: ColRef<'_, f64>) -> Vec<f64> {
    values.iter().copied().collect()
}

pub fn gls_list(gls: Gls) -> List {
    list!(
        coefficients = vector(gls.coefficients.as_ref()),
        covariance = matrix(gls.covariance.as_ref()),
        dual = vector(gls.dual.as_ref())
    )
}

fn rank(args: &Args) -> Result<Option<usize>> {
    args.maybe("rank", Args::count)
}

#[extendr]
fn network_multiply(args: List) -> Robj {
    reply(args, |args| {
        let b = args.matrix("b")?;
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            let basis = Basis::open(network, monitor)?;
            require(b.nrows() == basis.shape().1)?;
            basis.multiply(b)
        };
        spawn(args, work, |out| matrix(out.as_ref()))
    })
}

#[extendr]
fn network_diagonals(args: List) -> Robj {
    reply(args, |args| {
        spawn(
            args,
            |network, monitor| Basis::open(network, monitor)?.diagonals(),
            |out| matrix(out.as_ref()),
        )
    })
}

#[extendr]
fn network_solve(args: List) -> Robj {
    reply(args, |args| {
        let (phi, rank, data) = (args.number("phi")?, rank(args)?, args.matrix("data")?);
        spawn(
            args,
            move |network, monitor| Solver::new(network, phi, rank, monitor)?.fit(data),
            gls_list,
        )
    })
}

#[extendr]
fn network_explained(args: List) -> Robj {
    reply(args, |args| {
        let (phi, rank, x) = (args.number("phi")?, rank(args)?, args.matrix("x")?);
        let (cross, block) = (OwnedNetwork::new(&args.list("cross")?)?, args.count("block")?);
        let work = move |network: &Network<'_>, monitor: &Monitor| {
            let solver = Solver::new(network, phi, rank, monitor)?;
            solver.explained(&Basis::open(&cross.borrow(), monitor)?, x, block)
        };
        spawn(args, work, |out| matrix(out.as_ref()))
    })
}

#[extendr]
fn network_precisions(args: List) -> Robj {
    reply(args, |args| {
        let (phi, data) = (args.number("phi")?, args.matrix("data")?);
        spawn(
            args,
            move |network, monitor| solver::precisions(&Basis::open(network, monitor)?, phi, data),
            |out| vector(out.as_ref()),
        )
    })
}

extendr_module! {
    mod knn;
    fn network_multiply;
    fn network_diagonals;
    fn network_solve;
    fn network_explained;
    fn network_precisions;
}
