//! Reduction of a symmetric matrix to tridiagonal form, in steps that can be cancelled.

use faer::Mat;

use super::lanes::{LANES, Lanes};
use super::{add_scaled, dot, vectorised};
use crate::Result;
use crate::runtime::Monitor;

/// The diagonal and the squared subdiagonal of `Q'AQ`, where `A` is read from its lower
/// triangle and the first column of `Q` is along `start`. Householder's method, 4n³/3 flops.
pub fn tridiagonalise(
    mut a: Mat<f64>,
    start: &[f64],
    monitor: &Monitor,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let n = start.len();
    // Zeros round the triangle let every loop run over whole vectors.
    let padded = n.next_multiple_of(LANES);
    a.resize_with(padded, n, |_, _| 0.0);
    let (mut diagonal, mut coupling) = (Vec::new(), Vec::new());
    let mut update = Update { v: vec![0.0; padded], w: vec![0.0; padded] };
    let mut next = start.to_vec();
    next.resize(padded, 0.0);
    for k in 0..n {
        monitor.check()?;
        make_reflector(&mut next[k..]);
        let mut w = update.apply_and_multiply(&mut a, k, &next);
        let half = dot(&w, &next) / 2.0;
        add_scaled(&mut w, -half, &next);
        update = Update { v: next, w };
        next = a.col_as_slice(k).to_vec();
        add_scaled(&mut next, -update.w[k], &update.v);
        add_scaled(&mut next, -update.v[k], &update.w);
        diagonal.push(next[k]);
        next[..=k].fill(0.0);
        coupling.push(dot(&next, &next));
    }
    Ok((diagonal, coupling))
}

/// Turns `x` into the `v` for which `I - v v'` maps it onto the first axis.
fn make_reflector(x: &mut [f64]) {
    let norm = dot(x, x).sqrt();
    let scale = if norm > 1e-150 { (norm * (norm + x[0].abs())).sqrt().recip() } else { 0.0 };
    x[0] += norm.copysign(x[0]);
    x.iter_mut().for_each(|x| *x *= scale);
}

/// `A -= v w' + w v'`, put off so that it shares a pass over `A` with the next product.
struct Update {
    v: Vec<f64>,
    w: Vec<f64>,
}

impl Update {
    /// Updates the columns from `first` on, and gives their `A x`.
    fn apply_and_multiply(&self, a: &mut Mat<f64>, first: usize, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        vectorised(
            #[inline(always)]
            || {
                for j in first..a.ncols() {
                    let top = j - j % LANES;
                    let column = a.col_as_slice_mut(j)[top..].as_chunks_mut::<LANES>().0;
                    let len = column.len();
                    let [v, w, xs] =
                        [&self.v[..], &self.w[..], x].map(|x| &x[top..].as_chunks().0[..len]);
                    let out = &mut product[top..].as_chunks_mut().0[..len];
                    let (vj, wj, xj) = (self.v[j], self.w[j], x[j]);
                    let mut keep = Lanes::from_fn(|lane| if top + lane >= j { 1.0 } else { 0.0 });
                    let mut sum = Lanes::default();
                    for i in 0..len {
                        let entries =
                            (Lanes(column[i]) - Lanes(v[i]) * wj - Lanes(w[i]) * vj) * keep;
                        keep = Lanes::splat(1.0);
                        column[i] = entries.0;
                        out[i] = (Lanes(out[i]) + entries * xj).0;
                        sum += entries * Lanes(xs[i]);
                    }
                    product[j] += sum.sum() - column[0][j % LANES] * xj;
                }
            },
        );
        product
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
