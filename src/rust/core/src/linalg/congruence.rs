//! `W A W'` for a lower triangular `W`, using the zeros: n³ for a symmetric `A`, and a third of
//! that for a diagonal one. Only lower triangles are read and written, but `W` must be zero
//! above its diagonal.

use std::cmp::Ordering;
use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::{ColRef, Mat, MatRef};

use super::tiled::{Part, add_product, add_symmetrised, pieces};
use crate::Result;
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// The diagonal blocks are multiplied in full, so they must be a small part of the matrix.
fn blocks(n: usize) -> impl Iterator<Item = Range<usize>> {
    pieces(0..n, 48 * (n / 600).clamp(1, 4))
}

/// With `A = H + H'` for a lower triangular `H`, this is `(W H) W' + W (W H)'`.
pub fn of_symmetric(w: MatRef<'_, f64>, a: MatRef<'_, f64>, monitor: &Monitor) -> Result<Dense> {
    let mut out = times_half(w, a, monitor)?;
    // From the right, so that each panel of `W H` is taken out before anything is added there.
    for at in blocks(w.nrows()).collect::<Vec<_>>().into_iter().rev() {
        let mut rest = out.as_mut().get_mut(at.start.., at.start..);
        let panel = rest.as_ref().get(.., ..at.len()).to_owned();
        rest.rb_mut().get_mut(.., ..at.len()).fill(0.0);
        add_symmetrised(rest, 1.0, (panel.as_ref(), w.get(at.start.., at)), monitor)?;
    }
    Ok(out)
}

/// `W H`.
fn times_half(w: MatRef<'_, f64>, a: MatRef<'_, f64>, monitor: &Monitor) -> Result<Dense> {
    let mut out = Dense::zeros(w.nrows(), w.nrows())?;
    for at in blocks(w.nrows()) {
        let (block, panel) = (a.get(at.clone(), at.clone()), w.get(at.start.., at.clone()));
        let corner = Mat::from_fn(at.len(), at.len(), |i, j| match i.cmp(&j) {
            Ordering::Less => 0.0,
            Ordering::Equal => block[(i, j)] / 2.0,
            Ordering::Greater => block[(i, j)],
        });
        let (left, right) = out.as_mut().get_mut(at.start.., ..at.end).split_at_col_mut(at.start);
        add_product(left, Part::Whole, 1.0, (panel, a.get(at.clone(), ..at.start)), monitor)?;
        add_product(right, Part::Whole, 1.0, (panel, corner.as_ref()), monitor)?;
    }
    Ok(out)
}

pub fn of_diagonal(w: MatRef<'_, f64>, a: &[f64], monitor: &Monitor) -> Result<Dense> {
    let mut out = Dense::zeros(w.nrows(), w.nrows())?;
    for at in blocks(w.nrows()) {
        let (panel, rest) =
            (w.get(at.start.., at.clone()), out.as_mut().get_mut(at.start.., at.start..));
        let scaled = panel * ColRef::from_slice(&a[at]).as_diagonal();
        add_product(rest, Part::Lower, 1.0, (scaled.as_ref(), panel.transpose()), monitor)?;
    }
    Ok(out)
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
            let a = Mat::from_fn(n, n, |i, j| ((i * j + 1) as f64).sin());
            let diagonal: Vec<f64> = (0..n).map(|i| a[(i, i)]).collect();
            for (found, expected) in [
                (of_symmetric(w.as_ref(), a.as_ref(), &monitor), &w * &a),
                (of_diagonal(w.as_ref(), &diagonal, &monitor), &w * a.diagonal()),
            ] {
                let mut found = found.unwrap();
                mirror(found.as_mut(), &monitor).unwrap();
                assert!((found.as_ref() - expected * w.transpose()).norm_max() < 1e-10);
            }
        }
    }
}
