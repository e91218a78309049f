//! Large matrix operations cut into tiles. Tiles run in parallel, a job can be cancelled
//! between them, and results do not depend on the number of threads.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::traits::math_utils::from_f64;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::{add_scaled, dot};
use crate::Result;
use crate::runtime::Monitor;
use crate::runtime::memory::{self, Dense};

/// The part of a matrix that an operation must write.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    /// The lower triangle; entries above it may be overwritten too.
    Lower,
}

pub fn column<T>(matrix: MatRef<'_, T>, j: usize) -> &[T] {
    matrix.col(j).try_as_col_major().expect("columns are contiguous").as_slice()
}

pub fn column_mut<T>(matrix: MatMut<'_, T>, j: usize) -> &mut [T] {
    matrix.col_mut(j).try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

/// `range` in pieces of at most `size`.
pub fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// Calls `work(rows, columns, tile)` on tiles of at most `height` by `width`.
pub fn for_each_tile<T: Send>(
    mut matrix: MatMut<'_, T>,
    part: Part,
    (height, width): (usize, usize),
    monitor: &Monitor,
    work: impl Fn(Range<usize>, Range<usize>, MatMut<'_, T>) -> Result<()> + Sync,
) -> Result<()> {
    let mut tiles = Vec::new();
    for rows in pieces(0..matrix.nrows(), height) {
        let mut strip;
        (strip, matrix) = matrix.split_at_row_mut(rows.len());
        let end = if part == Part::Lower { rows.end.min(strip.ncols()) } else { strip.ncols() };
        for columns in pieces(0..end, width) {
            let tile;
            (tile, strip) = strip.split_at_col_mut(columns.len());
            tiles.push((rows.clone(), columns, tile));
        }
    }
    // Largest first and from one queue, so that the threads finish together.
    tiles.sort_by_key(|(rows, columns, _)| std::cmp::Reverse(rows.len() * columns.len()));
    tiles.into_iter().par_bridge().try_for_each(|(rows, columns, tile)| {
        monitor.check()?;
        work(rows, columns, tile)
    })
}

/// Calls `work(j, column)` on every column.
pub fn for_each_column(
    matrix: MatMut<'_, f64>,
    monitor: &Monitor,
    work: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<()> {
    for_each_tile(matrix, Part::Whole, (usize::MAX / 2, 64), monitor, |_, columns, mut strip| {
        columns.enumerate().for_each(|(at, j)| work(j, column_mut(strip.rb_mut(), at)));
        Ok(())
    })
}

/// `out += scale * left * right`.
pub fn add_product<T: RealField + Copy>(
    out: MatMut<'_, T>,
    part: Part,
    scale: T,
    (left, right): (MatRef<'_, T>, MatRef<'_, T>),
    monitor: &Monitor,
) -> Result<()> {
    for_each_tile(out, part, (192, 1536), monitor, |rows, columns, tile| {
        let (left, right) = (left.get(rows.clone(), ..), right.get(.., columns.clone()));
        let crosses_diagonal = part == Part::Lower && columns.end > rows.start;
        let full = if crosses_diagonal { rows.start - columns.start } else { columns.len() };
        let ((tile, corner), (right, rest)) =
            (tile.split_at_col_mut(full), right.split_at_col(full));
        matmul(tile, Accum::Add, left, right, scale, Par::Seq);
        if crosses_diagonal {
            let (lower, any) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(corner, lower, Accum::Add, left, any, rest, any, scale, Par::Seq);
        }
        Ok(())
    })
}

pub fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, monitor: &Monitor) -> Result<Dense> {
    let mut out = Dense::zeros(left.nrows(), right.ncols())?;
    add_product(out.as_mut(), Part::Whole, 1.0, (left, right), monitor)?;
    Ok(out)
}

/// Adds `scale * (A B' + B A')` to the lower triangle of `out`, in one pass.
pub fn add_symmetrised<T: RealField + Copy>(
    out: MatMut<'_, T>,
    scale: T,
    (a, b): (MatRef<'_, T>, MatRef<'_, T>),
    monitor: &Monitor,
) -> Result<()> {
    let count = a.ncols();
    let mut aba = Mat::zeros(a.nrows(), 3 * count);
    for (at, part) in [a, b, a].into_iter().enumerate() {
        aba.as_mut().subcols_mut(at * count, count).copy_from(part);
    }
    let factors = (aba.get(.., ..2 * count), aba.get(.., count..).transpose());
    add_product(out, Part::Lower, scale, factors, monitor)
}

/// `A * right` for the symmetric `A` whose lower triangle is `lower`.
pub fn symmetric_product<T: RealField + Copy>(
    lower: MatRef<'_, T>,
    right: MatRef<'_, T>,
    monitor: &Monitor,
) -> Result<Mat<T>> {
    let mut out = memory::filled_matrix(lower.nrows(), right.ncols(), T::zero())?;
    for_each_tile(out.as_mut(), Part::Whole, (96, 1536), monitor, |rows, columns, mut tile| {
        let block = lower.get(rows.clone(), rows.clone());
        let block = Mat::from_fn(rows.len(), rows.len(), |i, j| block[(i.max(j), i.min(j))]);
        for (left, inner) in [
            (lower.get(rows.clone(), ..rows.start), 0..rows.start),
            (block.as_ref(), rows.clone()),
            (lower.get(rows.end.., rows.clone()).transpose(), rows.end..lower.nrows()),
        ] {
            let right = right.get(inner, columns.clone());
            matmul(tile.rb_mut(), Accum::Add, left, right, T::one(), Par::Seq);
        }
        Ok(())
    })?;
    Ok(out)
}

/// Overwrites the lower triangle of a symmetric `A` with that of `(I - U V')' A (I - U V')`, which
/// is `A - V W' - W V'` for `W = A U - V U' A U / 2`.
pub fn transform_both_sides<T: RealField + Copy>(
    a: MatMut<'_, T>,
    (u, v): (MatRef<'_, T>, MatRef<'_, T>),
    monitor: &Monitor,
) -> Result<()> {
    let mut w = symmetric_product(a.rb(), u, monitor)?;
    let overlap = u.transpose() * &w;
    add_product(w.as_mut(), Part::Whole, from_f64(-0.5), (v, overlap.as_ref()), monitor)?;
    add_symmetrised(a, -T::one(), (v, w.as_ref()), monitor)
}

/// `tr(A B)` for symmetric matrices, from their lower triangles.
pub fn symmetric_trace(a: MatRef<'_, f64>, b: MatRef<'_, f64>, monitor: &Monitor) -> Result<f64> {
    let of_column = |j: usize| {
        let (a, b) = (&column(a, j)[j..], &column(b, j)[j..]);
        2.0 * dot(&a[1..], &b[1..]) + a[0] * b[0]
    };
    // Summed in order, so that the result does not depend on the threads.
    let strips = pieces(0..a.ncols(), 64).collect::<Vec<_>>().into_par_iter();
    let sums = strips.map(|strip| monitor.check().map(|()| strip.map(of_column).sum()));
    Ok(sums.collect::<Result<Vec<f64>>>()?.iter().sum())
}

/// Writes the lower triangle of `sum(weights * matrices) + shift * I`.
pub fn combine(
    out: MatMut<'_, f64>,
    matrices: &[MatRef<'_, f64>],
    weights: &[f64],
    shift: f64,
    monitor: &Monitor,
) -> Result<()> {
    for_each_column(out, monitor, |j, out| {
        let out = &mut out[j..];
        out.fill(0.0);
        for (&matrix, &weight) in matrices.iter().zip(weights) {
            add_scaled(out, weight, &column(matrix, j)[j..]);
        }
        out[0] += shift;
    })
}

/// Copies the lower triangle over the upper.
pub fn mirror(mut matrix: MatMut<'_, f64>, monitor: &Monitor) -> Result<()> {
    let size = matrix.nrows();
    if size <= 64 {
        (0..size).for_each(|j| (0..j).for_each(|i| matrix[(i, j)] = matrix[(j, i)]));
        return Ok(());
    }
    let (top, upper, lower, bottom) = matrix.split_at_mut(size / 2, size / 2);
    let lower = lower.rb().transpose();
    for_each_tile(upper, Part::Whole, (256, 256), monitor, |rows, columns, mut tile| {
        tile.copy_from(lower.get(rows, columns));
        Ok(())
    })?;
    let (top, bottom) = rayon::join(|| mirror(top, monitor), || mirror(bottom, monitor));
    top.and(bottom)
}
