//! Sums over variants in floating point, for dosages.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::panel::Panel;
use super::{KernelType, Recipe};
use crate::linalg::tiled::{column, column_mut, pieces};
use crate::linalg::vectorised;

/// Left samples at a time, whose sums stay in registers.
const LANES: usize = 32;

pub fn add(
    recipe: &Recipe<'_>,
    left: (&Panel, Range<usize>),
    right: (&Panel, Range<usize>),
    mut out: MatMut<'_, f64>,
) {
    let (rows, columns) = out.shape();
    let mut a = Mat::zeros(rows.next_multiple_of(LANES), 128);
    let mut b = Mat::zeros(columns, 128);
    for variants in pieces(0..recipe.means.len(), a.ncols()) {
        for (at, variant) in variants.clone().enumerate() {
            // w |a - b| = |wa - wb|, whereas a product takes its weight once.
            let weight = recipe.weight(variant);
            let other = if recipe.kernel_type == KernelType::Ibs { weight } else { 1.0 };
            left.0.values(recipe, variant, left.1.clone(), weight, column_mut(a.as_mut(), at));
            right.0.values(recipe, variant, right.1.clone(), other, column_mut(b.as_mut(), at));
        }
        let (a, b) = (a.get(.., ..variants.len()), b.get(.., ..variants.len()));
        if recipe.kernel_type == KernelType::Ibs {
            add_distances(a, b, out.rb_mut());
        } else {
            matmul(out.rb_mut(), Accum::Add, a.get(..rows, ..), b.transpose(), 1.0, Par::Seq);
        }
    }
}

/// Adds the Manhattan distances between the rows of `a` and of `b`.
fn add_distances(a: MatRef<'_, f64>, b: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
    let b = b.transpose().to_owned();
    for rows in pieces(0..out.nrows(), LANES) {
        let strip: Vec<[f64; LANES]> =
            (0..a.ncols()).map(|k| column(a, k).as_chunks().0[rows.start / LANES]).collect();
        vectorised(
            #[inline(always)]
            || {
                for j in 0..b.ncols() {
                    let mut sums = [0.0; LANES];
                    for (a, b) in strip.iter().zip(column(b.as_ref(), j)) {
                        (0..LANES).for_each(|i| sums[i] += (a[i] - b).abs());
                    }
                    let out = &mut column_mut(out.rb_mut(), j)[rows.clone()];
                    out.iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
                }
            },
        );
    }
}
