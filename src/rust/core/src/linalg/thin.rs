//! Cross-products of matrices with few columns, where a general product spends its time packing.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};
use pulp::{Arch, Simd, WithSimd};

use super::tiled::column;

/// Sixteen running sums, which stay in registers.
const TILE: usize = 4;
/// Beyond so many columns packing pays: once they leave the cache or, where the sums do not fit
/// in the registers, much sooner.
fn most_columns<S: Simd>() -> usize {
    if S::REGISTER_COUNT > TILE * TILE { 256 } else { 48 }
}

/// Adds `X'X` to the lower triangle of `sums`. The columns of `x` must be contiguous.
pub fn add_cross_products(sums: &mut Mat<f64>, x: MatRef<'_, f64>) {
    Arch::new().dispatch(Tiled { sums, x });
}

struct Tiled<'a> {
    sums: &'a mut Mat<f64>,
    x: MatRef<'a, f64>,
}

impl WithSimd for Tiled<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (x, size) = (self.x, self.x.ncols());
        if size > most_columns::<S>() {
            let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            return triangular::matmul(
                self.sums,
                lower,
                Accum::Add,
                x.transpose(),
                full,
                x,
                full,
                1.0,
                Par::Seq,
            );
        }
        // Tiles that overhang the edge repeat the last column.
        let columns: Vec<&[f64]> =
            (0..size.next_multiple_of(TILE)).map(|j| column(self.x, j.min(size - 1))).collect();
        let groups = columns.as_chunks::<TILE>().0;
        for (across, right) in groups.iter().enumerate() {
            for (down, left) in groups.iter().enumerate().skip(across) {
                let products = tile(simd, left, right);
                for (j, products) in (across * TILE..size).zip(products) {
                    let sums = self.sums.col_as_slice_mut(j);
                    for i in j.max(down * TILE)..size.min((down + 1) * TILE) {
                        sums[i] += products[i % TILE];
                    }
                }
            }
        }
    }
}

/// Element `[j][i]` is the inner product of `left[i]` and `right[j]`.
#[inline(always)]
fn tile<S: Simd>(simd: S, left: &[&[f64]; TILE], right: &[&[f64]; TILE]) -> [[f64; TILE]; TILE] {
    let len = left[0].len();
    let mut a: [&[S::f64s]; TILE] = [&[]; TILE];
    let mut b = a;
    let steps = len / S::F64_LANES;
    for i in 0..TILE {
        a[i] = &S::as_simd_f64s(left[i]).0[..steps];
        b[i] = &S::as_simd_f64s(right[i]).0[..steps];
    }
    let mut lanes = [[simd.splat_f64s(0.0); TILE]; TILE];
    for step in 0..steps {
        for (lanes, b) in lanes.iter_mut().zip(&b) {
            for (lanes, a) in lanes.iter_mut().zip(&a) {
                *lanes = simd.mul_add_e_f64s(a[step], b[step], *lanes);
            }
        }
    }
    let mut products = [[0.0; TILE]; TILE];
    for j in 0..TILE {
        for i in 0..TILE {
            products[j][i] = simd.reduce_sum_f64s(lanes[j][i]);
        }
    }
    for row in steps * S::F64_LANES..len {
        for j in 0..TILE {
            for i in 0..TILE {
                products[j][i] += left[i][row] * right[j][row];
            }
        }
    }
    products
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_fills_only_the_lower_triangle() {
        for (rows, size) in [(64, 8), (37, 7), (3, 1), (20, 257)] {
            let x = Mat::from_fn(rows, size, |i, j| ((i * 7 + j * j) as f64).sin());
            let full = x.transpose() * &x;
            let expected = Mat::from_fn(size, size, |i, j| if i < j { 0.0 } else { full[(i, j)] });
            let (mut widest, mut portable) = (Mat::zeros(size, size), Mat::zeros(size, size));
            add_cross_products(&mut widest, x.as_ref());
            Arch::Scalar.dispatch(Tiled { sums: &mut portable, x: x.as_ref() });
            assert!((widest - &expected).norm_max() < 1e-12);
            assert!((portable - &expected).norm_max() < 1e-12);
        }
    }
}
