//! Symmetric matrices known only through their products.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::lanes::{LANES, Lanes, Value};
use super::vectorised;
use crate::runtime::Monitor;
use crate::runtime::random::mix;
use crate::{Error, Kind, Result};

pub trait Operator {
    fn size(&self) -> usize;
    /// `out = A x`.
    fn apply<V: Value>(&self, x: &[V], out: &mut [V]);
}

/// Eight vectors as the columns of a matrix.
pub fn view(panel: &[Lanes]) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(bytemuck::cast_slice(panel), panel.len(), LANES)
}

pub fn view_mut(panel: &mut [Lanes]) -> MatMut<'_, f64> {
    let rows = panel.len();
    MatMut::from_row_major_slice_mut(bytemuck::cast_slice_mut(panel), rows, LANES)
}

/// `x -= left (right' x)`.
pub fn subtract_low_rank(x: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    let coefficients = right.transpose() * x.as_ref();
    matmul(x, Accum::Add, left, &coefficients, -1.0, Par::Seq);
}

/// Eight vectors of random signs. A sample's signs follow from its key, not from its row.
pub fn random_signs(keys: &[u64], draw: u64) -> Vec<Lanes> {
    let salt = mix(draw);
    let mut signs = vec![Lanes::default(); keys.len()];
    vectorised(
        #[inline(always)]
        || {
            for (signs, key) in signs.iter_mut().zip(keys) {
                let bits = mix(key ^ salt);
                *signs = Lanes::from_fn(|lane| if bits >> lane & 1 == 0 { 1.0 } else { -1.0 });
            }
        },
    );
    signs
}

#[inline(always)]
pub fn inner<V: Value>(a: &[V], b: &[V]) -> V {
    let mut sum = V::default();
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

/// Solves `(I - A) x = b` by conjugate gradients, for a positive definite `I - A`.
/// Stops when the residual is `tolerance` times `b`; the error of `b'x` is the square of that.
pub fn solve_shifted<V: Value>(
    operator: &impl Operator,
    b: &[V],
    tolerance: f64,
    monitor: &Monitor,
) -> Result<Vec<V>> {
    let mut x = vec![V::default(); b.len()];
    let (mut residual, mut direction, mut image) = (b.to_vec(), b.to_vec(), x.clone());
    let initial = inner(b, b);
    let mut squares = initial;
    for _ in 0..1000 {
        if squares.ratio(initial).largest() <= tolerance * tolerance {
            return Ok(x);
        }
        monitor.check()?;
        operator.apply(&direction, &mut image);
        image.iter_mut().zip(&direction).for_each(|(image, &d)| *image = d - *image);
        let step = squares.ratio(inner(&direction, &image));
        for (((x, residual), &d), &image) in
            x.iter_mut().zip(&mut residual).zip(&direction).zip(&image)
        {
            *x += d * step;
            *residual = *residual - image * step;
        }
        let before = std::mem::replace(&mut squares, inner(&residual, &residual));
        let carry = squares.ratio(before);
        direction.iter_mut().zip(&residual).for_each(|(d, &residual)| *d = residual + *d * carry);
    }
    Err(Error::new(Kind::Numerical, "Conjugate gradients did not converge."))
}
