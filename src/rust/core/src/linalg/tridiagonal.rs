//! Reduction of a symmetric matrix to tridiagonal form, in steps that can be cancelled.

use faer::Mat;

use super::householder::reflector;
use super::lanes::{LANES, Lanes};
use super::{add_scaled, dot, vectorised};
use crate::Result;
use crate::runtime::{Monitor, memory};

/// The diagonal and the squared subdiagonal of `Q'AQ`, where `A` is read from its lower
/// triangle and the first column of `Q` is along `start`. Householder's method, 4n³/3 flops.
pub fn tridiagonalise(
    a: Mat<f64>,
    start: &[f64],
    monitor: &Monitor,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let n = start.len();
    let (mut triangle, padded) = (Triangle::new(a)?, n.next_multiple_of(LANES));
    let (mut diagonal, mut coupling) = (Vec::new(), Vec::new());
    let [mut v, mut w, mut next, mut product] =
        [(); 4].map(|()| vec![Lanes::default(); padded / LANES]);
    flat(&mut next)[..n].copy_from_slice(start);
    for k in 0..n {
        monitor.check()?;
        reflector(&mut flat(&mut next)[k..]);
        triangle.update_and_multiply(k, [&v, &w, &next], &mut product);
        (v, w, next, product) = (next, product, v, w);
        let (v, w, next) = (flat(&mut v), flat(&mut w), flat(&mut next));
        add_scaled(w, -dot(w, v) / 2.0, v);
        next[k - k % LANES..].copy_from_slice(flat(triangle.column(k)));
        add_scaled(next, -w[k], v);
        add_scaled(next, -v[k], w);
        diagonal.push(next[k]);
        next[..=k].fill(0.0);
        coupling.push(dot(next, next));
    }
    Ok((diagonal, coupling))
}

fn flat(lanes: &mut [Lanes]) -> &mut [f64] {
    bytemuck::cast_slice_mut(lanes)
}

/// The lower triangle in blocks of eight, with the blocks on the diagonal held in full, so
/// that every loop runs over whole vectors.
struct Triangle {
    entries: Vec<Lanes>,
    starts: Vec<usize>,
}

impl Triangle {
    fn new(a: Mat<f64>) -> Result<Self> {
        let (n, blocks) = (a.nrows(), a.nrows().div_ceil(LANES));
        let mut starts = vec![0];
        (0..blocks * LANES).for_each(|j| starts.push(starts[j] + blocks - j / LANES));
        let entries = memory::filled(starts[blocks * LANES], Lanes::default())?;
        let mut triangle = Self { entries, starts };
        for j in 0..n {
            let (top, column) = (j - j % LANES, flat(triangle.column(j)));
            (top..j).for_each(|i| column[i - top] = a[(j, i)]);
            column[j - top..n - top].copy_from_slice(&a.col_as_slice(j)[j..]);
        }
        Ok(triangle)
    }

    #[inline(always)]
    fn column(&mut self, j: usize) -> &mut [Lanes] {
        &mut self.entries[self.starts[j]..self.starts[j + 1]]
    }

    /// `A -= v w' + w v'` and then `product = A x`, in one pass over the columns from `first`.
    /// Earlier entries of `x` are zero, and those of the product are not wanted.
    fn update_and_multiply(
        &mut self,
        first: usize,
        [v, w, x]: [&[Lanes]; 3],
        product: &mut [Lanes],
    ) {
        product.fill(Lanes::default());
        vectorised(
            #[inline(always)]
            || {
                for block in first / LANES..x.len() {
                    let len = x.len() - block;
                    let [v, w, x] = [&v[block..][..len], &w[block..][..len], &x[block..][..len]];
                    let (product, mut across) = (&mut product[block..][..len], [0.0; LANES]);
                    for lane in first.saturating_sub(block * LANES)..LANES {
                        let column = &mut self.column(block * LANES + lane)[..len];
                        let (vj, wj, xj) = (v[0][lane], w[0][lane], x[0][lane]);
                        column[0] = column[0] - v[0] * wj - w[0] * vj;
                        product[0] += column[0] * xj;
                        let mut sum = Lanes::default();
                        for i in 1..len {
                            let entries = column[i] - v[i] * wj - w[i] * vj;
                            column[i] = entries;
                            product[i] += entries * xj;
                            sum += entries * x[i];
                        }
                        across[lane] = sum.sum();
                    }
                    product[0] += Lanes::new(across);
                }
            },
        );
        flat(product)[..first].fill(0.0);
    }
}

#[cfg(test)]
mod tests {
    use faer::Par;

    use super::*;
    use crate::linalg::eigenvalues;

    #[test]
    fn keeps_the_eigenvalues_and_starts_where_asked() {
        for n in [1, 2, 8, 21] {
            let a = Mat::from_fn(n, n, |i, j| ((i * j + i + j) as f64).cos());
            let start: Vec<f64> = (0..n).map(|i| i as f64 - 3.0).collect();
            let (diagonal, coupling) =
                tridiagonalise(a.clone(), &start, &Monitor::default()).unwrap();
            let entry = |i: usize, j| {
                f64::from(i == j) * diagonal[j] + f64::from(i == j + 1) * coupling[j].sqrt()
            };
            let reduced = eigenvalues(Mat::from_fn(n, n, entry).as_ref(), Par::Seq).unwrap();
            for (ours, theirs) in reduced.iter().zip(eigenvalues(a.as_ref(), Par::Seq).unwrap()) {
                assert!((ours - theirs).abs() < 1e-12);
            }
            let along: f64 = (0..n).map(|j| start[j] * dot(a.col_as_slice(j), &start)).sum();
            assert!((diagonal[0] - along / dot(&start, &start)).abs() < 1e-12);
        }
    }
}
