//! Genetic kernels, and the copy of its genotypes that a fit keeps.

use extendr_api::prelude::*;
use faer::MatMut;
use genokern_core::geno::Source;
use genokern_core::kernel::{self, Coding, KernelType, Pick, Recipe, Stored, View};
use genokern_core::runtime::memory;
use genokern_core::{Error, Kind, Result};

use crate::args::{Args, require};
use crate::assoc::WEIGHTS;
use crate::geno::open_source;
use crate::job::{start, task};
use crate::reply::reply;

/// What `genotype_view()` describes.
pub struct Selection<'r> {
    source: Box<dyn Source + 'r>,
    rows: Vec<u32>,
    picks: Vec<Option<Pick>>,
    coding: Coding,
}

impl<'r> Selection<'r> {
    pub fn new(args: &Args<'r>) -> Result<Self> {
        let source = open_source(&args.list("source")?)?;
        let (variants, offsets) = (args.integers("variants")?, args.doubles("offsets")?);
        require(variants.iter().all(|&variant| i64::from(variant) <= source.n_variants() as i64))?;
        let pick = |((&variant, &offset), &slope): ((&i32, &f64), &f64)| {
            (variant > 0).then(|| Pick { variant: variant as usize - 1, offset, slope })
        };
        let picks = variants.iter().zip(offsets).zip(args.doubles("slopes")?).map(pick).collect();
        let named = [
            ("additive", Coding::Additive),
            ("dominant", Coding::Dominant),
            ("recessive", Coding::Recessive),
            ("rounded", Coding::Rounded),
        ];
        let coding = args.choice("coding", &named)?;
        Ok(Self { rows: args.offsets("rows", source.n_samples())?, source, picks, coding })
    }

    pub fn view(&self) -> View<'_> {
        View::new(&*self.source, self.rows.clone(), &self.picks, self.coding)
    }
}

/// A kernel's recipe, and the genotypes of its one or two sides.
pub fn genetic_input<'r>(args: &Args<'r>) -> Result<(Recipe<'r>, Vec<Selection<'r>>)> {
    let recipe = args.list("recipe")?;
    let named = [
        ("product", KernelType::Product),
        ("grm", KernelType::Centred),
        ("ibs", KernelType::Ibs),
        ("covariance", KernelType::Covariance),
        ("polynomial", KernelType::Polynomial { power: recipe.number("power")? as i32 }),
        ("gaussian", KernelType::Gaussian),
    ];
    let kernel_type = recipe.choice("type", &named)?;
    let weights = recipe.maybe("weights", Args::doubles)?;
    let (means, divisor) = (recipe.doubles("means")?, recipe.number("divisor")?);
    let sides = args.each("sides", Selection::new)?;
    require(sides.iter().all(|side| side.picks.len() == means.len()))?;
    Ok((Recipe { kernel_type, means, weights, divisor }, sides))
}

#[extendr]
fn kernel_matrix(args: List) -> Robj {
    start(args, |args| {
        let (recipe, sides) = genetic_input(args)?;
        let (rows, columns) = (sides[0].rows.len(), sides[sides.len() - 1].rows.len());
        // A failure in R's allocator would jump over Rust's frames, so try the size first.
        drop(memory::Dense::zeros(rows, columns)?);
        let mut result = RMatrix::<f64>::new(rows, columns);
        if let Some(dimnames) = args.optional("dimnames") {
            let named = result.set_attrib(dimnames_symbol(), dimnames);
            named.map_err(|e| Error::new(Kind::Internal, e.to_string()))?;
        }
        // SAFETY: only the job's thread uses the values until it has ended, and the job keeps
        // `result` alive in its last closure. Writing in place saves a copy of the matrix.
        let values = unsafe {
            std::slice::from_raw_parts_mut(result.data_mut().as_mut_ptr(), rows * columns)
        };
        let work = move |monitor: &_| {
            let out = MatMut::from_column_major_slice_mut(values, rows, columns);
            kernel::fill(
                recipe,
                &sides.iter().map(Selection::view).collect::<Vec<_>>(),
                out,
                monitor,
            )
        };
        task(work, move |()| result)
    })
}

#[extendr]
fn variant_moments(args: List) -> Robj {
    start(args, |args| {
        let selection = Selection::new(args)?;
        task(
            move |monitor| selection.view().moments(monitor),
            |moments| {
                list!(
                    means = moments.iter().map(|m| m.mean).collect::<Vec<_>>(),
                    squares = moments.iter().map(|m| m.squares).collect::<Vec<_>>(),
                    calls = moments.iter().all(|m| m.calls)
                )
            },
        )
    })
}

/// Each variant's weight in a kernel, by the rules of the set tests.
#[extendr]
fn frequency_weights(args: List) -> Robj {
    reply(args, |args| {
        let rule = args.choice("name", &WEIGHTS)?;
        let weight = |&maf: &f64| if maf > 0.0 { rule.of(maf).powi(2) } else { 0.0 };
        Ok(args.doubles("maf")?.iter().map(weight).collect::<Vec<_>>())
    })
}

#[extendr]
fn store_genotypes(args: List) -> Robj {
    start(args, |args| {
        let (selection, budget) = (Selection::new(args)?, args.number("budget")?);
        task(
            move |monitor| Stored::read(&selection.view(), budget, monitor),
            |stored| match stored {
                Stored::Packed(bytes) => list!(format = "stored", bytes = Raw::from_bytes(&bytes)),
                Stored::Dosages(values) => list!(format = "double", values = values),
            },
        )
    })
}

extendr_module! {
    mod kernel;
    fn kernel_matrix;
    fn variant_moments;
    fn frequency_weights;
    fn store_genotypes;
}
