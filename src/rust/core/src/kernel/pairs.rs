//! Kernel values for tiles of sample pairs.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use rayon::prelude::*;

use super::planes::{GENOTYPES, Planes};
use super::recipe::Totals;
use super::stored::read_dosages;
use super::{Form, Recipe, View, dosage, lookup, popcount};
use crate::Result;
use crate::linalg::tiled::{self, Part, column_mut, for_each_tile, pieces};
use crate::linalg::vectorised;
use crate::runtime::Monitor;

/// The variants in a [`Chunk`]. It bounds the memory of [`fill`] and the wait for Ctrl-C.
const CHUNK: usize = 8192;

/// Some variants of one side's samples.
pub(super) enum Panel {
    Calls(Planes),
    Dosages { values: Vec<f64>, n_samples: usize },
}

impl Panel {
    fn read(view: &View<'_>, variants: Range<usize>, monitor: &Monitor) -> Result<Self> {
        if let Some(planes) = Planes::read(view, variants.clone(), monitor)? {
            return Ok(Self::Calls(planes));
        }
        let values = read_dosages(view, variants, monitor)?;
        Ok(Self::Dosages { values, n_samples: view.n_samples() })
    }

    /// Writes `scale` times the recipe's values of one variant.
    pub fn values(
        &self,
        recipe: &Recipe<'_>,
        variant: usize,
        samples: Range<usize>,
        scale: f64,
        out: &mut [f64],
    ) {
        vectorised(
            #[inline(always)]
            || match self {
                Self::Calls(planes) => {
                    let table = GENOTYPES.map(|genotype| scale * recipe.value(variant, genotype));
                    out.fill(0.0);
                    planes.word(variant / 64, samples).add(variant % 64, table, out);
                }
                Self::Dosages { values, n_samples } => {
                    for (out, &x) in out.iter_mut().zip(&values[variant * n_samples..][samples]) {
                        *out = scale * recipe.value(variant, x);
                    }
                }
            },
        );
    }

    fn add_totals(&self, recipe: &Recipe<'_>, totals: &mut Totals) {
        const SIZE: usize = 512;
        let parts = totals.sums.par_chunks_mut(SIZE).zip(totals.squares.par_chunks_mut(SIZE));
        parts.enumerate().for_each(|(at, (sums, squares))| {
            let mut values = vec![0.0; sums.len()];
            for variant in 0..recipe.means.len() {
                self.values(recipe, variant, at * SIZE..at * SIZE + sums.len(), 1.0, &mut values);
                let weight = recipe.weight(variant);
                for ((sum, square), x) in sums.iter_mut().zip(&mut *squares).zip(&values) {
                    *sum += weight * x;
                    *square += weight * x * x;
                }
            }
        });
    }
}

/// Some variants of both sides. Wherever there is one side, it is both left and right.
struct Chunk<'a> {
    recipe: Recipe<'a>,
    sides: Vec<Panel>,
}

impl Chunk<'_> {
    fn add(&self, rows: Range<usize>, columns: Range<usize>, out: MatMut<'_, f64>) {
        let recipe = &self.recipe;
        let unweighted = recipe.weights.is_none() && recipe.form != Form::Centred;
        match left_and_right(&self.sides) {
            [Panel::Calls(left), Panel::Calls(right)] if unweighted => {
                popcount::add(recipe, (left, rows), (right, columns), out);
            }
            [Panel::Calls(left), Panel::Calls(right)] => {
                lookup::add(recipe, (left, rows), (right, columns), out);
            }
            [left, right] => dosage::add(recipe, (left, rows), (right, columns), out),
        }
    }
}

fn left_and_right<T>(sides: &[T]) -> [&T; 2] {
    [&sides[0], &sides[sides.len() - 1]]
}

/// A kernel between two sets of samples, or within one, held as genotypes.
pub struct Pairs<'a> {
    recipe: Recipe<'a>,
    chunks: Vec<Chunk<'a>>,
    totals: Vec<Totals>,
}

impl<'a> Pairs<'a> {
    pub fn read(recipe: Recipe<'a>, sides: &[View<'_>], monitor: &Monitor) -> Result<Self> {
        let mut pairs = Self::empty(recipe, sides);
        for variants in pieces(0..recipe.means.len(), CHUNK) {
            let chunk = pairs.read_chunk(sides, variants, monitor)?;
            pairs.chunks.push(chunk);
        }
        Ok(pairs)
    }

    fn empty(recipe: Recipe<'a>, sides: &[View<'_>]) -> Self {
        let zeros = |side: &View<'_>| vec![0.0; side.n_samples()];
        let totals = sides.iter().map(|side| Totals { sums: zeros(side), squares: zeros(side) });
        Self { recipe, chunks: Vec::new(), totals: totals.collect() }
    }

    fn read_chunk(
        &mut self,
        sides: &[View<'_>],
        variants: Range<usize>,
        monitor: &Monitor,
    ) -> Result<Chunk<'a>> {
        let mut chunk = Chunk { recipe: self.recipe.part(variants.clone()), sides: Vec::new() };
        for (side, totals) in sides.iter().zip(&mut self.totals) {
            let panel = Panel::read(side, variants.clone(), monitor)?;
            if self.recipe.needs_totals() {
                panel.add_totals(&chunk.recipe, totals);
            }
            chunk.sides.push(panel);
        }
        Ok(chunk)
    }

    /// Writes the kernel between left samples `rows` and right samples `columns`.
    pub fn tile(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut out: MatMut<'_, f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        out.fill(0.0);
        for chunk in &self.chunks {
            monitor.check()?;
            chunk.add(rows.clone(), columns.clone(), out.rb_mut());
        }
        self.finish(rows, columns, out);
        Ok(())
    }

    fn finish(&self, rows: Range<usize>, columns: Range<usize>, mut sums: MatMut<'_, f64>) {
        for (at, j) in columns.enumerate() {
            let totals = left_and_right(&self.totals);
            self.recipe.finish(column_mut(sums.rb_mut(), at), totals, rows.start, j);
        }
    }
}

/// Writes a whole kernel, holding only one chunk of the genotypes at a time.
pub fn fill(
    recipe: Recipe<'_>,
    sides: &[View<'_>],
    mut out: MatMut<'_, f64>,
    monitor: &Monitor,
) -> Result<()> {
    let mut pairs = Pairs::empty(recipe, sides);
    let part = if sides.len() == 1 { Part::Lower } else { Part::Whole };
    monitor.plan(recipe.means.len());
    for variants in pieces(0..recipe.means.len(), CHUNK) {
        let chunk = pairs.read_chunk(sides, variants.clone(), monitor)?;
        for_each_tile(out.rb_mut(), part, (192, 4096), monitor, |rows, columns, mut tile| {
            if variants.start == 0 {
                tile.fill(0.0);
            }
            chunk.add(rows.clone(), columns.clone(), tile.rb_mut());
            if variants.end == recipe.means.len() {
                pairs.finish(rows, columns, tile);
            }
            Ok(())
        })?;
        monitor.advance(variants.len())?;
    }
    if part == Part::Lower { tiled::mirror(out, monitor) } else { Ok(()) }
}
