//! Kernel values for tiles of sample pairs.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::panel::Panel;
use super::patterns::{self, Bundle};
use super::recipe::Totals;
use super::{KernelType, Recipe, View, dosage, lookup, popcount};
use crate::Result;
use crate::linalg::tiled::{self, Part, column_mut, for_each_tile, pieces};
use crate::runtime::Monitor;

/// The variants in a [`Chunk`]. It bounds the memory of [`fill`] and the wait for Ctrl-C.
const CHUNK: usize = 8192;

/// Some variants of both sides. Wherever there is one side, it is both left and right.
struct Chunk<'a> {
    recipe: Recipe<'a>,
    sides: Vec<Panel>,
    /// Those of the right side's calls, if the variants have unequal weights.
    patterns: Option<Vec<Bundle>>,
}

impl Chunk<'_> {
    fn add(&self, rows: Range<usize>, columns: Range<usize>, out: MatMut<'_, f64>) {
        let recipe = &self.recipe;
        match (left_and_right(&self.sides), &self.patterns) {
            ([Panel::Calls(left), _], Some(right)) => {
                lookup::add(recipe, (left, rows), (right, columns), out);
            }
            ([Panel::Calls(left), Panel::Calls(right)], None) => {
                popcount::add(recipe, (left, rows), (right, columns), out);
            }
            ([left, right], _) => dosage::add(recipe, (left, rows), (right, columns), out),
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
        let (recipe, mut panels) = (self.recipe.part(variants.clone()), Vec::new());
        for (side, totals) in sides.iter().zip(&mut self.totals) {
            let panel = Panel::read(side, variants.clone(), monitor)?;
            if recipe.needs_totals() {
                panel.add_totals(&recipe, totals);
            }
            panels.push(panel);
        }
        let weighted = recipe.weights.is_some() || recipe.kernel_type == KernelType::Centred;
        let patterns = match left_and_right(&panels) {
            [Panel::Calls(_), Panel::Calls(right)] if weighted => {
                Some(patterns::find(right, recipe.means))
            }
            _ => None,
        };
        Ok(Chunk { recipe, sides: panels, patterns })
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
        for_each_tile(out.rb_mut(), part, (192, 8192), monitor, |rows, columns, mut tile| {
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
