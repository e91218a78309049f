//! The Cholesky factor of a large matrix and its inverse, in place on the lower triangle.
//! Unlike faer's own, these can be cancelled and need no second matrix.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::single;
use super::tiled::{Part, add_product, for_each_tile, pieces};
use crate::Result;
use crate::runtime::Monitor;

/// Wide enough for products to run at full speed, and short enough to cancel between.
const BLOCK: usize = 192;

/// Overwrites `A` with `L`, where `A = L L'`; false if `A` is not positive definite.
pub fn factorise<T: RealField + Copy>(mut a: MatMut<'_, T>, monitor: &Monitor) -> Result<bool> {
    let mut buffer =
        MemBuffer::new(cholesky_in_place_scratch::<T>(BLOCK, Par::Seq, Default::default()));
    while a.nrows() > 0 {
        let size = BLOCK.min(a.nrows());
        let (mut block, _, mut panel, mut rest) = a.split_at_mut(size, size);
        let stack = MemStack::new(&mut buffer);
        let (plain, params) = (Default::default(), Default::default());
        if cholesky_in_place(block.rb_mut(), plain, Par::Seq, stack, params).is_err() {
            return Ok(false);
        }
        times_triangle(panel.rb_mut(), inverse_of(block.rb()).transpose(), false, monitor)?;
        let factors = (panel.rb(), panel.rb().transpose());
        add_product(rest.rb_mut(), Part::Lower, -T::one(), factors, monitor)?;
        a = rest;
    }
    Ok(true)
}

fn inverse_of<T: RealField + Copy>(lower: MatRef<'_, T>) -> Mat<T> {
    let mut inverse = Mat::zeros(lower.nrows(), lower.nrows());
    invert_lower_triangular(inverse.as_mut(), lower, Par::Seq);
    inverse
}

/// `panel *= triangle`, which is lower or else upper triangular.
fn times_triangle<T: RealField + Copy>(
    panel: MatMut<'_, T>,
    triangle: MatRef<'_, T>,
    lower: bool,
    monitor: &Monitor,
) -> Result<()> {
    let any = BlockStructure::Rectangular;
    let shape =
        if lower { BlockStructure::TriangularLower } else { BlockStructure::TriangularUpper };
    for_each_tile(panel, Part::Whole, (BLOCK, BLOCK), monitor, |_, _, tile| {
        let old = tile.to_owned();
        triangular::matmul(
            tile,
            any,
            Accum::Replace,
            old,
            any,
            triangle,
            shape,
            T::one(),
            Par::Seq,
        );
        Ok(())
    })
}

pub fn log_determinant(factor: MatRef<'_, f64>) -> f64 {
    2.0 * factor.diagonal().column_vector().iter().map(|x| x.ln()).sum::<f64>()
}

/// Overwrites `b` with `L^-1 b`.
pub fn whiten(factor: MatRef<'_, f64>, mut b: MatMut<'_, f64>, monitor: &Monitor) -> Result<()> {
    for at in pieces(0..factor.nrows(), BLOCK) {
        let (mut head, tail) = b.rb_mut().get_mut(at.start.., ..).split_at_row_mut(at.len());
        solve_lower_triangular_in_place(
            factor.get(at.clone(), at.clone()),
            head.rb_mut(),
            Par::Seq,
        );
        let panel = factor.get(at.end.., at.clone());
        add_product(tail, Part::Whole, -1.0, (panel, head.rb()), monitor)?;
    }
    Ok(())
}

/// Overwrites `b` with `A^-1 b`.
pub fn solve(factor: MatRef<'_, f64>, mut b: MatMut<'_, f64>, monitor: &Monitor) -> Result<()> {
    whiten(factor, b.rb_mut(), monitor)?;
    for at in pieces(0..factor.nrows(), BLOCK).collect::<Vec<_>>().iter().rev() {
        let (head, mut tail) = b.rb_mut().get_mut(..at.end, ..).split_at_row_mut(at.start);
        let block = factor.get(at.clone(), at.clone()).transpose();
        solve_upper_triangular_in_place(block, tail.rb_mut(), Par::Seq);
        let panel = factor.get(at.clone(), ..at.start).transpose();
        add_product(head, Part::Whole, -1.0, (panel, tail.rb()), monitor)?;
    }
    Ok(())
}

/// Overwrites `L` with `L^-1`. Zeros above the diagonal stay zeros.
pub fn invert_factor<T: RealField + Copy>(
    mut factor: MatMut<'_, T>,
    monitor: &Monitor,
) -> Result<()> {
    for at in pieces(0..factor.nrows(), BLOCK) {
        let (_, _, left, right) = factor.rb_mut().split_at_mut(at.start, at.start);
        let (row, below) = left.split_at_row_mut(at.len());
        let (mut block, _, mut panel, _) = right.split_at_mut(at.len(), at.len());
        let inverse = inverse_of(block.rb());
        times_triangle(panel.rb_mut(), (-&inverse).as_ref(), true, monitor)?;
        add_product(below, Part::Whole, T::one(), (panel.rb(), row.rb()), monitor)?;
        times_triangle(row.transpose_mut(), inverse.transpose(), false, monitor)?;
        block.copy_from(inverse);
    }
    Ok(())
}

/// Overwrites `L` with the lower triangle of `A^-1 = L^-T L^-1`.
pub fn invert<T: RealField + Copy>(mut factor: MatMut<'_, T>, monitor: &Monitor) -> Result<()> {
    invert_factor(factor.rb_mut(), monitor)?;
    for at in pieces(0..factor.nrows(), BLOCK) {
        let (done, _, row, mut block) =
            factor.rb_mut().get_mut(..at.end, ..at.end).split_at_mut(at.start, at.start);
        let (inverse, transposed) = (block.to_owned(), row.rb().transpose().to_owned());
        add_product(done, Part::Lower, T::one(), (transposed.as_ref(), row.rb()), monitor)?;
        times_triangle(row.transpose_mut(), inverse.as_ref(), true, monitor)?;
        block.copy_from(inverse.transpose() * &inverse);
    }
    Ok(())
}

/// [`invert`] in single precision.
pub fn invert_roughly(mut factor: MatMut<'_, f64>, monitor: &Monitor) -> Result<()> {
    let scale = factor.rb().diagonal().column_vector().norm_max().recip();
    invert(single::narrow(factor.rb_mut(), scale, monitor)?, monitor)?;
    single::widen(factor, scale * scale, monitor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::tiled::{mirror, symmetric_product};

    #[test]
    fn solves_and_inverts_across_blocks() {
        let (n, monitor) = (2 * BLOCK + 37, Monitor::default());
        let a = Mat::from_fn(n, n, |i, j| 0.9_f64.powi(i.abs_diff(j) as i32));
        let mut work = a.clone();
        assert!(factorise(work.as_mut(), &monitor).unwrap());
        assert!((log_determinant(work.as_ref()) - (n - 1) as f64 * 0.19_f64.ln()).abs() < 1e-9);

        let mut solved = a.clone();
        solve(work.as_ref(), solved.as_mut(), &monitor).unwrap();
        assert!((solved - Mat::<f64>::identity(n, n)).norm_max() < 1e-11);

        invert(work.as_mut(), &monitor).unwrap();
        let unit = symmetric_product(work.as_ref(), a.as_ref(), &monitor).unwrap();
        assert!((&unit - Mat::<f64>::identity(n, n)).norm_max() < 1e-11);
        mirror(work.as_mut(), &monitor).unwrap();
        assert!((work * a - unit).norm_max() < 1e-11);
    }

    #[test]
    fn stops_when_cancelled() {
        let (mut a, monitor) = (Mat::<f64>::identity(2 * BLOCK, 2 * BLOCK), Monitor::default());
        monitor.cancel();
        assert_eq!(factorise(a.as_mut(), &monitor).unwrap_err().kind, crate::Kind::Cancelled);
        assert_eq!(invert(a.as_mut(), &monitor).unwrap_err().kind, crate::Kind::Cancelled);
    }

    #[test]
    fn refuses_an_indefinite_matrix() {
        let mut a = Mat::from_fn(300, 300, |i, j| f64::from(i == j) - 0.004);
        assert!(!factorise(a.as_mut(), &Monitor::default()).unwrap());
    }
}
