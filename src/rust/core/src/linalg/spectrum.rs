//! Eigenvalues of a large symmetric matrix, in steps short enough to cancel.

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef};

use super::band::{self, Band, WIDTH};
use super::tiled::{column, column_mut, symmetric_trace};
use super::{add_scaled, dot, householder, vectorised};
use crate::runtime::Monitor;
use crate::runtime::memory::{self, Dense};
use crate::{Error, Kind, Result};

/// The eigenvalues, in no order, from the lower triangle of `a`, which is destroyed.
/// `vector` is overwritten with its coordinates on the matching eigenvectors.
pub fn spectrum(a: MatMut<'_, f64>, vector: &mut [f64], monitor: &Monitor) -> Result<Vec<f64>> {
    let n = vector.len();
    let band = band::reduce(a, MatMut::from_column_major_slice_mut(vector, n, 1), monitor)?;
    let (mut diagonal, mut below) = tridiagonalise(&band, vector, monitor)?;
    diagonalise(&mut diagonal, &mut below, vector, monitor)?;
    Ok(diagonal)
}

/// The diagonal and the subdiagonal of a tridiagonal matrix with the eigenvalues of `a`, to single
/// precision relative to the largest. That halves the time.
pub fn rough_tridiagonal(a: MatRef<'_, f64>, monitor: &Monitor) -> Result<(Vec<f64>, Vec<f64>)> {
    let n = a.nrows();
    let size = symmetric_trace(a, a, monitor)?.sqrt().max(f64::MIN_POSITIVE);
    let (mut storage, scale) = (Dense::zeros(n, n)?, size.recip());
    let mut single = storage.as_mut_of::<f32>();
    for j in 0..n {
        let entries = column_mut(single.rb_mut(), j)[j..].iter_mut().zip(&column(a, j)[j..]);
        entries.for_each(|(out, x)| *out = (x * scale) as f32);
    }
    let mut band = band::reduce(single, Mat::zeros(n, 0).as_mut(), monitor)?;
    band.0.as_flattened_mut().iter_mut().for_each(|x| *x *= size);
    tridiagonalise(&band, &mut vec![0.0; n], monitor)
}

/// Clears each column with a reflection, and chases the bulge that it makes off the end.
fn tridiagonalise(
    band: &Band,
    vector: &mut [f64],
    monitor: &Monitor,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let n = vector.len();
    // Entry (i, j) is in row i - j, with room for the bulge.
    let mut a = memory::zeros(2 * WIDTH + 1, n)?;
    (0..n).for_each(|j| column_mut(a.as_mut(), j)[..=WIDTH].copy_from_slice(&band.0[j]));
    for first in 0..n.saturating_sub(2) {
        monitor.check()?;
        let mut cleared = first;
        for start in (first + 1..n - 1).step_by(WIDTH) {
            let v = &mut [0.0; WIDTH][..WIDTH.min(n - start)];
            householder::clear(
                &mut column_mut(a.as_mut(), cleared)[start - cleared..][..v.len()],
                v,
            );
            let reflect = |x: &mut [f64]| add_scaled(x, -dot(v, x), v);
            for j in cleared + 1..start {
                reflect(&mut column_mut(a.as_mut(), j)[start - j..][..v.len()]);
            }
            reflect(&mut vector[start..][..v.len()]);
            reflect_columns(a.get_mut(.., start..start + v.len()), v);
            cleared = start;
        }
    }
    Ok((0..n).map(|j| (a[(0, j)], a[(1, j)])).unzip())
}

/// Reflects a diagonal block on both sides, and the block below it on the right.
fn reflect_columns(mut a: MatMut<'_, f64>, v: &[f64]) {
    const LONG: usize = 2 * WIDTH;
    let (mut w, mut padded) = ([0.0; LONG + WIDTH], [0.0; LONG + WIDTH]);
    padded[..v.len()].copy_from_slice(v);
    vectorised(
        #[inline(always)]
        || {
            for j in 0..v.len() {
                let entries = &column(a.as_ref(), j)[..LONG];
                w[j..].iter_mut().zip(entries).for_each(|(w, x)| *w += v[j] * x);
            }
            for j in 0..v.len() {
                w[j] += dot(&column(a.as_ref(), j)[1..=WIDTH], &padded[j + 1..][..WIDTH]);
            }
            let shift = dot(&w[..v.len()], v) / 2.0;
            w.iter_mut().zip(v).for_each(|(w, v)| *w -= shift * v);
            for j in 0..v.len() {
                let entries = &mut column_mut(a.as_mut(), j)[..LONG];
                let (w, v) = (&w[j..][..LONG], &padded[j..][..LONG]);
                (0..LONG).for_each(|i| entries[i] -= w[i] * v[0] + v[i] * w[0]);
            }
        },
    );
}

/// Implicit QR steps with Wilkinson's shift on a tridiagonal matrix.
fn diagonalise(d: &mut [f64], e: &mut [f64], vector: &mut [f64], monitor: &Monitor) -> Result<()> {
    let negligible = f64::EPSILON * d.iter().chain(&*e).fold(0.0, |max, x| x.abs().max(max));
    for last in (1..d.len()).rev() {
        monitor.check()?;
        let mut steps = 0;
        while e[last - 1].abs() > negligible {
            steps += 1;
            if steps > 300 {
                return Err(Error::new(Kind::Numerical, "The eigenvalues did not converge."));
            }
            let first = e[..last].iter().rposition(|x| x.abs() <= negligible).map_or(0, |i| i + 1);
            qr_step(&mut d[first..=last], &mut e[first..last], &mut vector[first..=last]);
        }
    }
    Ok(())
}

fn qr_step(d: &mut [f64], e: &mut [f64], vector: &mut [f64]) {
    let last = e.len();
    let (half, corner) = ((d[last - 1] - d[last]) / 2.0, e[last - 1]);
    let shift = d[last] - corner * corner / (half + half.hypot(corner).copysign(half));
    let (mut x, mut bulge) = (d[0] - shift, e[0]);
    for k in 0..last {
        let norm = (x * x + bulge * bulge).sqrt();
        let (c, s) = if norm > 0.0 { (x / norm, bulge / norm) } else { (1.0, 0.0) };
        if k > 0 {
            e[k - 1] = norm;
        }
        let turn = s * (d[k + 1] - d[k]) + 2.0 * c * e[k];
        (d[k], d[k + 1], e[k]) = (d[k] + s * turn, d[k + 1] - s * turn, c * turn - e[k]);
        let (a, b) = (vector[k], vector[k + 1]);
        (vector[k], vector[k + 1]) = (c * a + s * b, c * b - s * a);
        if k + 1 < last {
            (x, bulge) = (e[k], s * e[k + 1]);
            e[k + 1] *= c;
        }
    }
}

#[cfg(test)]
mod tests {
    use faer::{ColRef, Par};

    use super::*;
    use crate::linalg::eigen;

    #[test]
    fn agrees_with_a_full_decomposition() {
        for (n, rank) in [(1, 1), (2, 2), (31, 31), (33, 40), (66, 3), (150, 150), (200, 1)] {
            let z = Mat::from_fn(n, rank, |i, j| ((i * i + 7 * j * j + i * j) as f64).sin());
            let a = &z * z.transpose() - Mat::from_fn(n, n, |i, j| (i + j) as f64 / 50.0);
            let y: Vec<f64> = (0..n).map(|i| (i as f64).cos()).collect();
            let positive_part = |values: &[f64], y: &[f64]| -> f64 {
                values.iter().zip(y).map(|(value, y)| value.max(0.0) * y * y).sum()
            };
            let full = eigen(a.as_ref(), Par::Seq).unwrap();
            let rotated = (full.vectors.transpose() * ColRef::from_slice(&y)).as_mat().to_owned();
            let expected = positive_part(&full.values, column(rotated.as_ref(), 0));

            let mut y = y;
            let mut values = spectrum(a.clone().as_mut(), &mut y, &Monitor::default()).unwrap();
            assert!((positive_part(&values, &y) - expected).abs() < 1e-9 * (1.0 + expected));
            values.sort_by(f64::total_cmp);
            assert!(values.iter().zip(&full.values).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
