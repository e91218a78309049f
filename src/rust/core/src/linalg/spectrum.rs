//! Eigenvalues of a large symmetric matrix, in steps short enough to cancel.

use faer::{Mat, MatMut};

use super::band::{self, Band, Piece, WIDTH, inner, subtract};
use super::{householder, vectorised};
use crate::runtime::{Monitor, memory};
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
pub fn rough_tridiagonal(a: MatMut<'_, f64>, monitor: &Monitor) -> Result<(Vec<f64>, Vec<f64>)> {
    let n = a.nrows();
    let band = band::reduce_roughly(a, Mat::zeros(n, 0).as_mut(), monitor)?;
    tridiagonalise(&band, &mut vec![0.0; n], monitor)
}

/// A band with room for a bulge, padded with zeros so that every block is whole. Entries above
/// the diagonal are kept only within the blocks that are reflected on both sides.
struct Bulging(Vec<f64>);

impl Bulging {
    const STRIDE: usize = 3 * WIDTH;

    fn new(band: &Band) -> Result<Self> {
        let mut a = Self(memory::filled((Self::STRIDE + 1) * (band.0.len() + 3 * WIDTH), 0.0)?);
        for (j, entries) in band.0.iter().enumerate() {
            for (below, &entry) in entries.iter().enumerate() {
                (a.piece(j + below, j)[0], a.piece(j, j + below)[0]) = (entry, entry);
            }
        }
        Ok(a)
    }

    /// The entries from `(i, j)` down.
    #[inline(always)]
    fn piece(&mut self, i: usize, j: usize) -> &mut Piece {
        self.0[i + Self::STRIDE * j..].first_chunk_mut().expect("the band is padded")
    }

    /// The block at `(i, j)` times `v`.
    #[inline(always)]
    fn times(&mut self, i: usize, j: usize, v: &Piece) -> Piece {
        let mut product = [0.0; WIDTH];
        for (k, &v) in v.iter().enumerate() {
            subtract(&mut product, -v, self.piece(i, j + k));
        }
        product
    }

    #[inline(always)]
    fn reflect_diagonal_block(&mut self, start: usize, v: &Piece) {
        // The last sweep's block ended one column earlier.
        let last = start + WIDTH - 1;
        (start..last).for_each(|j| self.piece(j, last)[0] = self.piece(last, j)[0]);
        let mut w = self.times(start, start, v);
        let shift = inner(&w, v) / 2.0;
        subtract(&mut w, shift, v);
        for k in 0..WIDTH {
            let entries = self.piece(start, start + k);
            subtract(entries, v[k], &w);
            subtract(entries, w[k], v);
        }
    }

    /// Reflects the block below the diagonal one at `start` on the right, which fills it, and
    /// then on the left to clear its first column. Gives that second reflector.
    #[inline(always)]
    fn move_bulge(&mut self, start: usize, v: &Piece) -> Piece {
        let (top, mut next) = (start + WIDTH, [0.0; WIDTH]);
        let w = self.times(top, start, v);
        subtract(self.piece(top, start), v[0], &w);
        householder::clear(self.piece(top, start), &mut next);
        for (k, &v) in v.iter().enumerate().skip(1) {
            let entries = self.piece(top, start + k);
            subtract(entries, v, &w);
            subtract(entries, inner(entries, &next), &next);
        }
        next
    }
}

/// Clears each column with a reflection, and chases the bulge that it makes off the end.
fn tridiagonalise(
    band: &Band,
    vector: &mut [f64],
    monitor: &Monitor,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (n, mut a) = (vector.len(), Bulging::new(band)?);
    let mut carried = [vector, &[0.0; WIDTH][..]].concat();
    for first in 0..n.saturating_sub(2) {
        monitor.check()?;
        let mut v = [0.0; WIDTH];
        householder::clear(a.piece(first + 1, first), &mut v);
        vectorised(
            #[inline(always)]
            || {
                for start in (first + 1..n).step_by(WIDTH) {
                    let x = carried[start..].first_chunk_mut().expect("the vector is padded");
                    subtract(x, inner(x, &v), &v);
                    a.reflect_diagonal_block(start, &v);
                    v = a.move_bulge(start, &v);
                }
            },
        );
    }
    vector.copy_from_slice(&carried[..n]);
    Ok((0..n).map(|j| (a.piece(j, j)[0], a.piece(j + 1, j)[0])).unzip())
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
    use crate::linalg::tiled::column;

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

            let (mut rough, mut below) =
                rough_tridiagonal(a.clone().as_mut(), &Monitor::default()).unwrap();
            diagonalise(&mut rough, &mut below, &mut y.clone(), &Monitor::default()).unwrap();
            rough.sort_by(f64::total_cmp);
            let slack = 2e-6 * a.norm_l2();
            assert!(rough.iter().zip(&full.values).all(|(a, b)| (a - b).abs() <= slack));

            let mut y = y;
            let mut values = spectrum(a.clone().as_mut(), &mut y, &Monitor::default()).unwrap();
            assert!((positive_part(&values, &y) - expected).abs() < 1e-9 * (1.0 + expected));
            values.sort_by(f64::total_cmp);
            assert!(values.iter().zip(&full.values).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
