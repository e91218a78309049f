//! Orthogonal reductions that work without squaring the data, because the spectra of smooth
//! curves span many orders of magnitude.

use faer::{Mat, MatRef};

use crate::linalg::tiled::pieces;
use crate::runtime::{Monitor, memory};
use crate::{Error, Kind, Result};

/// A direction shorter than this share of its reference is rounding noise, as in R's `qr()`.
pub const NEGLIGIBLE: f64 = 1e-7;

/// The largest decomposition, which cannot be interrupted.
const MAX_ORDER: usize = 1000;

pub fn side_by_side(blocks: &[MatRef<'_, f64>]) -> Result<Mat<f64>> {
    let mut all = memory::zeros(blocks[0].nrows(), blocks.iter().map(MatRef::ncols).sum())?;
    let mut start = 0;
    for block in blocks {
        all.as_mut().subcols_mut(start, block.ncols()).copy_from(block);
        start += block.ncols();
    }
    Ok(all)
}

/// A matrix with the inner products of `a`'s columns and no more rows than columns: the `R` of a
/// tall `a = QR`. O(rows · columns²), taken in slabs of rows.
pub fn compress(a: MatRef<'_, f64>, monitor: &Monitor) -> Result<Mat<f64>> {
    let (rows, columns) = a.shape();
    if rows < columns {
        return side_by_side(&[a]);
    }
    let mut factor = Mat::zeros(0, columns);
    for slab in pieces(0..rows, columns.max(1024)) {
        monitor.check()?;
        let next = a.get(slab, ..);
        let stacked = side_by_side(&[factor.transpose(), next.transpose()])?;
        factor = stacked.transpose().qr().thin_R().to_owned();
    }
    Ok(factor)
}

/// Singular values in descending order, and the left vectors of those that are not noise.
pub struct Singular {
    pub values: Vec<f64>,
    pub vectors: Mat<f64>,
}

impl Singular {
    /// `a` is what is left of a matrix of norm `reference`, and carries its rounding errors.
    pub fn new(a: MatRef<'_, f64>, reference: f64, monitor: &Monitor) -> Result<Self> {
        let (rows, columns) = a.shape();
        if rows.min(columns) > MAX_ORDER {
            let message = format!(
                "Cannot decompose {rows} by {columns} values: one side must be at most {MAX_ORDER}."
            );
            return Err(Error::new(Kind::Argument, message));
        }
        if a.norm_l2() <= NEGLIGIBLE * reference {
            return Ok(Self { values: Vec::new(), vectors: Mat::zeros(rows, 0) });
        }
        let wide = rows <= columns;
        let svd =
            compress(if wide { a.transpose() } else { a }, monitor)?.thin_svd().map_err(|_| {
                Error::new(Kind::Numerical, "A singular value decomposition did not converge.")
            })?;
        monitor.check()?;
        let values: Vec<f64> = svd.S().column_vector().iter().copied().collect();
        let floor = (NEGLIGIBLE * values[0]).max(1e-12 * reference);
        let v = svd.V().subcols(0, values.partition_point(|&d| d > floor));
        let vectors = match wide {
            true => v.to_owned(),
            false => a * Mat::from_fn(columns, v.ncols(), |i, k| v[(i, k)] / values[k]),
        };
        Ok(Self { values, vectors })
    }

    pub fn rank(&self) -> usize {
        self.vectors.ncols()
    }
}

/// An orthonormal basis for a matrix's columns, passing over those that earlier ones determine.
pub struct Span {
    basis: Mat<f64>,
    /// The columns that were not passed over.
    pub kept: Vec<usize>,
}

impl Span {
    pub fn new(a: MatRef<'_, f64>, monitor: &Monitor) -> Result<Self> {
        let mut span = Self { basis: memory::zeros(a.nrows(), a.ncols())?, kept: Vec::new() };
        for j in 0..a.ncols() {
            monitor.check()?;
            let novel = span.residual(a.subcols(j, 1));
            let length = novel.norm_l2();
            if length > NEGLIGIBLE * a.col(j).norm_l2() {
                let rank = span.rank();
                span.basis.col_mut(rank).copy_from(novel.col(0) / length);
                span.kept.push(j);
            }
        }
        Ok(span)
    }

    pub fn rank(&self) -> usize {
        self.kept.len()
    }

    /// Projects twice, so that the result is orthogonal to the span even when it is short.
    pub fn residual(&self, a: MatRef<'_, f64>) -> Mat<f64> {
        let q = self.basis.subcols(0, self.rank());
        let once = a - q * (q.transpose() * a);
        &once - q * (q.transpose() * &once)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deficient(rows: usize) -> Mat<f64> {
        let wave = |i: usize, j: usize| ((i * i * (j + 1)) as f64).sin();
        Mat::from_fn(rows, 70, |i, j| match j % 10 {
            1 => 0.0,
            5 => wave(i, j - 1) + wave(i, j - 2),
            _ => wave(i, j),
        })
    }

    #[test]
    fn compression_keeps_inner_products_despite_dependent_columns() {
        for rows in [40, 70, 2050] {
            let a = deficient(rows);
            let r = compress(a.as_ref(), &Monitor::default()).unwrap();
            assert!((r.transpose() * &r - a.transpose() * &a).norm_max() < 1e-9);
        }
    }

    #[test]
    fn ranks_leave_out_dependent_columns() {
        let (a, monitor) = (deficient(300), Monitor::default());
        assert_eq!(Span::new(a.as_ref(), &monitor).unwrap().rank(), 56);
        for a in [a.as_ref(), a.transpose()] {
            let u = Singular::new(a, 0.0, &monitor).unwrap().vectors;
            assert_eq!(u.ncols(), 56);
            assert!((a - &u * (u.transpose() * a)).norm_max() < 1e-10);
        }
    }
}
