//! Orthogonal reduction of a symmetric matrix to a band. It costs 4n³/3 in matrix products,
//! after which a shifted copy is factorised in O(n), and the eigenvalues take O(n²).

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::traits::math_utils::{from_f64, sqrt_min_positive};
use faer::{Mat, MatMut, MatRef};

use super::lanes::{LANES, Lanes};
use super::single::{self, convert};
use super::tiled::{column_mut, symmetric_trace, transform_both_sides};
use super::{add_scaled, dot, householder, vectorised};
use crate::Result;
use crate::runtime::Monitor;

/// Diagonals below the main one.
pub const WIDTH: usize = 32;

/// Column `j` holds the entries from `(j, j)` down to `(j + WIDTH, j)`.
pub struct Band(pub Vec<[f64; WIDTH + 1]>);

/// `Q' A Q` from the lower triangle of `a`, which is destroyed; `carried` becomes `Q' carried`.
pub fn reduce<T: RealField + Copy + Into<f64>>(
    mut a: MatMut<'_, T>,
    mut carried: MatMut<'_, f64>,
    monitor: &Monitor,
) -> Result<Band> {
    let n = a.nrows();
    // Entries whose products underflow are slow to work with, and too small to matter.
    let least: f64 = sqrt_min_positive::<T>().into();
    let widen = |x: T| if x.into().abs() < least { 0.0 } else { x.into() };
    let narrow = |matrix: &Mat<f64>| convert(matrix.as_ref(), from_f64::<T>);
    for start in (WIDTH..n).step_by(WIDTH) {
        let (mut left, rest) = a.rb_mut().get_mut(start.., start - WIDTH..).split_at_col_mut(WIDTH);
        let mut panel = convert(left.rb(), widen);
        let (u, v) = triangularise(panel.as_mut());
        panel.truncate(v.ncols(), WIDTH);
        left.rb_mut().get_mut(..v.ncols(), ..).copy_from(narrow(&panel));
        transform_both_sides(rest, (narrow(&u).as_ref(), narrow(&v).as_ref()), monitor)?;
        let mut carried = carried.rb_mut().get_mut(start.., ..);
        carried -= &v * (u.transpose() * carried.rb());
    }
    let entry = |i: usize, j: usize| if i < n { a[(i, j)].into() } else { 0.0 };
    Ok(Band((0..n).map(|j| std::array::from_fn(|below| entry(j + below, j))).collect()))
}

/// [`reduce`] in single precision, so to about seven digits of the largest eigenvalue.
pub fn reduce_roughly(
    a: MatMut<'_, f64>,
    carried: MatMut<'_, f64>,
    monitor: &Monitor,
) -> Result<Band> {
    let size = symmetric_trace(a.rb(), a.rb(), monitor)?.sqrt().max(f64::MIN_POSITIVE);
    let mut band = reduce(single::narrow(a, size.recip(), monitor)?, carried, monitor)?;
    band.0.as_flattened_mut().iter_mut().for_each(|x| *x *= size);
    Ok(band)
}

/// Overwrites `panel` with the `R` of its QR decomposition, and gives the `U` and `V` of
/// `Q = I - U V'`.
fn triangularise(mut panel: MatMut<'_, f64>) -> (Mat<f64>, Mat<f64>) {
    let count = WIDTH.min(panel.nrows());
    let (mut v, mut t) = (Mat::zeros(panel.nrows(), count), Mat::identity(count, count));
    for j in 0..count {
        let axis = &mut column_mut(v.as_mut(), j)[j..];
        householder::clear(&mut column_mut(panel.rb_mut(), j)[j..], axis);
        for later in j + 1..WIDTH {
            let later = &mut column_mut(panel.rb_mut(), later)[j..];
            add_scaled(later, -dot(axis, later), axis);
        }
    }
    let overlaps = v.transpose() * &v;
    for j in 1..count {
        let above = -(t.get(..j, ..j) * overlaps.get(..j, j));
        t.get_mut(..j, j).copy_from(above);
    }
    (&v * t, v)
}

/// A stretch of one column, which fits in a few registers.
pub(super) type Piece = [f64; WIDTH];

/// `y -= scale * x`.
#[inline(always)]
pub(super) fn subtract(y: &mut Piece, scale: f64, x: &Piece) {
    let (old, x) = (lanes(y), lanes(x));
    *y = bytemuck::cast::<[Lanes; WIDTH / LANES], _>(std::array::from_fn(
        #[inline(always)]
        |i| old[i] - x[i] * scale,
    ));
}

#[inline(always)]
pub(super) fn inner(a: &Piece, b: &Piece) -> f64 {
    let ([a, b, c, d], [e, f, g, h]) = (lanes(a), lanes(b));
    ((a * e + b * f) + (c * g + d * h)).sum()
}

#[inline(always)]
fn piece(values: &[f64]) -> &Piece {
    values.first_chunk().expect("columns are padded")
}

#[inline(always)]
fn lanes(piece: &Piece) -> [Lanes; WIDTH / LANES] {
    bytemuck::cast(*piece)
}

impl Band {
    /// With `scale * B + I = L L'`: its log-determinant and `L^-1 b`, if it is positive definite.
    pub fn whiten(&self, scale: f64, b: MatRef<'_, f64>) -> Option<(f64, Mat<f64>)> {
        let n = self.0.len();
        let mut solved = Mat::zeros(n + WIDTH, b.ncols());
        solved.get_mut(..n, ..).copy_from(b);
        // Padded with zeros, so that every update has the same length.
        let mut factor = vec![[0.0; 2 * WIDTH + 1]; WIDTH];
        let mut log_determinant = 0.0;
        vectorised(
            #[inline(always)]
            || {
                for j in 0..n {
                    let mut entries: Piece = [0.0; WIDTH];
                    subtract(&mut entries, -scale, piece(&self.0[j]));
                    for back in (1..=WIDTH).rev() {
                        let earlier = piece(&factor[(j + WIDTH - back) % WIDTH][back..]);
                        subtract(&mut entries, earlier[0], earlier);
                    }
                    let pivot = entries[0] + 1.0;
                    if pivot <= 0.0 {
                        return None;
                    }
                    log_determinant += pivot.ln();
                    let (inverse, new) = (pivot.sqrt().recip(), &mut factor[j % WIDTH]);
                    (0..WIDTH).for_each(|i| new[i] = entries[i] * inverse);
                    new[WIDTH] = scale * self.0[j][WIDTH] * inverse;
                    for k in 0..b.ncols() {
                        let x = &mut column_mut(solved.as_mut(), k)[j..=j + WIDTH];
                        let head = x[0] * inverse;
                        x[0] = head;
                        let below = x.last_chunk_mut().expect("it has that many");
                        subtract(below, head, piece(&new[1..]));
                    }
                }
                Some(())
            },
        )?;
        solved.truncate(n, b.ncols());
        Some((log_determinant, solved))
    }
}
