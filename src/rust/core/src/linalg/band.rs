//! Orthogonal reduction of a symmetric matrix to a band. It costs 4n³/3 in matrix products,
//! after which a shifted copy is factorised in O(n), and the eigenvalues take O(n²).

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};

use super::tiled::{Part, add_product, column_mut, symmetric_product};
use super::{add_scaled, dot, vectorised};
use crate::Result;
use crate::runtime::Monitor;

/// Diagonals below the main one.
pub const WIDTH: usize = 32;

/// Column `j` holds the entries from `(j, j)` down to `(j + WIDTH, j)`.
pub struct Band(pub Vec<[f64; WIDTH + 1]>);

/// `Q' A Q` from the lower triangle of `a`, which is destroyed; `carried` becomes `Q' carried`.
pub fn reduce(
    mut a: MatMut<'_, f64>,
    mut carried: MatMut<'_, f64>,
    monitor: &Monitor,
) -> Result<Band> {
    let n = a.nrows();
    for start in (WIDTH..n).step_by(WIDTH) {
        let (left, rest) = a.rb_mut().get_mut(start.., start - WIDTH..).split_at_col_mut(WIDTH);
        let (v, t) = triangularise(left);
        reflect_both_sides(rest, v.as_ref(), t.as_ref(), monitor)?;
        let mut carried = carried.rb_mut().get_mut(start.., ..);
        carried -= &v * (t.transpose() * (v.transpose() * carried.rb()));
    }
    let entry = |i: usize, j: usize| if i < n { a[(i, j)] } else { 0.0 };
    Ok(Band((0..n).map(|j| std::array::from_fn(|below| entry(j + below, j))).collect()))
}

/// Makes `x` a multiple of the first axis by `I - tau v v'`; writes `v` and returns `tau`.
pub(super) fn reflector(x: &mut [f64], v: &mut [f64]) -> f64 {
    let tail = dot(&x[1..], &x[1..]);
    // Repeated reflection of a low-rank matrix leaves entries whose squares underflow.
    if tail < 1e-280 {
        v.fill(0.0);
        return 0.0;
    }
    let norm = -(x[0] * x[0] + tail).sqrt().copysign(x[0]);
    let (tau, scale) = (1.0 - x[0] / norm, 1.0 / (x[0] - norm));
    v.iter_mut().zip(&*x).for_each(|(v, x)| *v = x * scale);
    v[0] = 1.0;
    x.fill(0.0);
    x[0] = norm;
    tau
}

/// Overwrites `panel` with the `R` of its QR decomposition, where `Q = I - V T V'`.
fn triangularise(mut panel: MatMut<'_, f64>) -> (Mat<f64>, Mat<f64>) {
    let count = WIDTH.min(panel.nrows());
    let (mut v, mut t) = (Mat::zeros(panel.nrows(), count), Mat::zeros(count, count));
    for j in 0..count {
        let axis = &mut column_mut(v.as_mut(), j)[j..];
        t[(j, j)] = reflector(&mut column_mut(panel.rb_mut(), j)[j..], axis);
        for later in j + 1..WIDTH {
            let later = &mut column_mut(panel.rb_mut(), later)[j..];
            add_scaled(later, -t[(j, j)] * dot(axis, later), axis);
        }
    }
    let overlaps = v.transpose() * &v;
    for j in 1..count {
        let above = t.get(..j, ..j) * overlaps.get(..j, j) * -t[(j, j)];
        t.get_mut(..j, j).copy_from(above);
    }
    (v, t)
}

/// `Q' A Q = A - V W' - W V'`, with `Y = A V T` and `W = Y - V T' V' Y / 2`.
fn reflect_both_sides(
    a: MatMut<'_, f64>,
    v: MatRef<'_, f64>,
    t: MatRef<'_, f64>,
    monitor: &Monitor,
) -> Result<()> {
    let vt = v * t;
    let mut w = symmetric_product(a.rb(), vt.as_ref(), monitor)?;
    let overlap = vt.transpose() * &w;
    add_product(w.as_mut(), Part::Whole, -0.5, (v, overlap.as_ref()), monitor)?;
    let count = v.ncols();
    let mut vwv = Mat::zeros(v.nrows(), 3 * count);
    for (at, part) in [v, w.as_ref(), v].into_iter().enumerate() {
        vwv.as_mut().subcols_mut(at * count, count).copy_from(part);
    }
    let factors = (vwv.get(.., ..2 * count), vwv.get(.., count..).transpose());
    add_product(a, Part::Lower, -1.0, factors, monitor)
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
                    let mut entries: [f64; WIDTH] = std::array::from_fn(|i| scale * self.0[j][i]);
                    entries[0] += 1.0;
                    for back in 1..=WIDTH {
                        let earlier = &factor[(j + WIDTH - back) % WIDTH][back..][..WIDTH];
                        (0..WIDTH).for_each(|i| entries[i] -= earlier[0] * earlier[i]);
                    }
                    if entries[0] <= 0.0 {
                        return None;
                    }
                    log_determinant += entries[0].ln();
                    let (inverse, new) = (entries[0].sqrt().recip(), &mut factor[j % WIDTH]);
                    (0..WIDTH).for_each(|i| new[i] = entries[i] * inverse);
                    new[WIDTH] = scale * self.0[j][WIDTH] * inverse;
                    for k in 0..b.ncols() {
                        let x = &mut column_mut(solved.as_mut(), k)[j..=j + WIDTH];
                        let head = x[0] * inverse;
                        x[0] = head;
                        (1..=WIDTH).for_each(|i| x[i] -= head * new[i]);
                    }
                }
                Some(())
            },
        )?;
        solved.truncate(n, b.ncols());
        Some((log_determinant, solved))
    }
}
