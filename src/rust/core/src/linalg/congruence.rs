//! `W A W'` for a lower triangular `W`, using the zeros: n³ for a symmetric `A`, and a third of
//! that for a diagonal one. Only lower triangles are read and written, but `W` must be zero
//! above its diagonal.

use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::traits::RealField;
use faer::traits::math_utils::from_f64;
use faer::{Col, Mat, MatMut, MatRef};

use super::single::convert;
use super::tiled::{Part, add_product, add_symmetrised, column, pieces};
use crate::Result;
use crate::runtime::Monitor;

/// The diagonal blocks are multiplied in full, so they must be a small part of the matrix.
fn blocks(n: usize) -> impl Iterator<Item = Range<usize>> {
    pieces(0..n, 48 * (n / 600).clamp(1, 4))
}

/// Writes `scale * W A W'` over the zeros of `out`. `None` stands for the identity.
pub fn congruence<T: RealField + Copy>(
    mut out: MatMut<'_, T>,
    w: MatRef<'_, T>,
    (scale, a): (f64, Option<MatRef<'_, f64>>),
    monitor: &Monitor,
) -> Result<()> {
    let Some(a) = a.filter(|&a| !is_diagonal(a)) else {
        let entry = |i: usize| from_f64(scale * a.map_or(1.0, |a| a[(i, i)]));
        return add_diagonal(out, w, Col::from_fn(w.nrows(), entry), monitor);
    };
    // With `A = H + H'` for a lower triangular `H`, the result is `(W H) W' + W (W H)'`.
    add_half(out.rb_mut(), w, (scale, a), monitor)?;
    // From the right, so that each panel of `W H` is taken out before anything is added there.
    for at in blocks(w.nrows()).collect::<Vec<_>>().into_iter().rev() {
        let mut rest = out.rb_mut().get_mut(at.start.., at.start..);
        let panel = rest.as_ref().get(.., ..at.len()).to_owned();
        rest.rb_mut().get_mut(.., ..at.len()).fill(T::zero());
        add_symmetrised(rest, T::one(), (panel.as_ref(), w.get(at.start.., at)), monitor)?;
    }
    Ok(())
}

fn is_diagonal(a: MatRef<'_, f64>) -> bool {
    (0..a.ncols()).all(|j| column(a, j)[j + 1..].iter().all(|&x| x == 0.0))
}

/// `out += scale * W H`.
fn add_half<T: RealField + Copy>(
    mut out: MatMut<'_, T>,
    w: MatRef<'_, T>,
    (scale, a): (f64, MatRef<'_, f64>),
    monitor: &Monitor,
) -> Result<()> {
    for at in blocks(w.nrows()) {
        let mut rows: Mat<T> = convert(a.get(at.clone(), ..at.end), |x| from_f64(scale * x));
        for (i, j) in at.clone().enumerate() {
            rows.get_mut(..i, j).fill(T::zero());
            rows[(i, j)] = from_f64(scale * a[(j, j)] / 2.0);
        }
        let out = out.rb_mut().get_mut(at.start.., ..at.end);
        add_product(out, Part::Whole, T::one(), (w.get(at.start.., at), rows.as_ref()), monitor)?;
    }
    Ok(())
}

fn add_diagonal<T: RealField + Copy>(
    mut out: MatMut<'_, T>,
    w: MatRef<'_, T>,
    diagonal: Col<T>,
    monitor: &Monitor,
) -> Result<()> {
    for at in blocks(w.nrows()) {
        let (panel, rest) =
            (w.get(at.start.., at.clone()), out.rb_mut().get_mut(at.start.., at.start..));
        let scaled = panel * diagonal.get(at).as_diagonal();
        add_product(rest, Part::Lower, T::one(), (scaled.as_ref(), panel.transpose()), monitor)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::tiled::mirror;

    #[test]
    fn agrees_with_plain_products() {
        for n in [1, 48, 250] {
            let monitor = Monitor::default();
            let w = Mat::from_fn(n, n, |i, j| f64::from(i >= j) * ((i * i + j) as f64).cos());
            let full = Mat::from_fn(n, n, |i, j| ((i * j + 1) as f64).sin());
            let diagonal = Mat::from_fn(n, n, |i, j| f64::from(i == j) * full[(i, j)]);
            for a in [Some(full.as_ref()), Some(diagonal.as_ref()), None] {
                let mut found = Mat::zeros(n, n);
                congruence(found.as_mut(), w.as_ref(), (3.0, a), &monitor).unwrap();
                mirror(found.as_mut(), &monitor).unwrap();
                let expected = a.map_or(w.clone(), |a| &w * a) * w.transpose() * 3.0;
                assert!((found - expected).norm_max() < 1e-9);
            }
        }
    }
}
