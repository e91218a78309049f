//! A preconditioner for the markers' effects, from the linkage between neighbours. Without it,
//! the passes of a solve would grow with the root of the samples.
//!
//! Each block of markers is taken to depend on the earlier ones only through the block before it
//! (Vecchia 1988). Unlike a band cut from the matrix, that is always positive definite.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;

use crate::Result;
use crate::geno::linkage::Centred;
use crate::kernel::View;
use crate::linalg::cholesky;
use crate::linalg::lanes::Lanes;
use crate::linalg::operator::{view, view_mut};
use crate::linalg::tiled::pieces;
use crate::runtime::Monitor;
use crate::varcomp::not_positive_definite;

/// Spans the strong linkage on an array. Counting it costs as much as three passes.
const BLOCK: usize = 64;
/// The blocks that one thread reads in a row.
const STRETCH: usize = 32 * BLOCK;

/// A block's markers, after those of the block before it.
fn window(block: usize, n_markers: usize) -> Range<usize> {
    block.saturating_sub(1) * BLOCK..n_markers.min((block + 1) * BLOCK)
}

pub struct Neighbours {
    /// Each marker's products with itself and then with the earlier ones of its window.
    products: Vec<Vec<f64>>,
}

impl Neighbours {
    /// The variants must be hard calls.
    pub fn read(genotypes: &View, monitor: &Monitor) -> Result<Self> {
        let (n, m) = (genotypes.n_samples(), genotypes.n_variants());
        let in_stretch = |markers: Range<usize>| {
            let (mut reader, mut recent, mut products) =
                (genotypes.reader(), Vec::new(), Vec::new());
            for j in window(markers.start / BLOCK, m).start..markers.end {
                monitor.check()?;
                recent.push(Centred::new(reader.calls(j)?, n));
                recent.drain(..recent.len().saturating_sub(j + 1 - window(j / BLOCK, m).start));
                if markers.contains(&j) {
                    let own = &recent[recent.len() - 1];
                    products.push(recent.iter().rev().map(|other| own.product(other)).collect());
                }
            }
            Ok(products)
        };
        let stretches: Vec<_> = pieces(0..m, STRETCH).collect();
        let products = stretches.into_par_iter().map(in_stretch).collect::<Result<Vec<_>>>()?;
        Ok(Self { products: products.into_iter().flatten().collect() })
    }

    /// For `S G'G S + ridge I`, where `S` has the `scales` on its diagonal.
    pub fn invert(&self, scales: &[f64], ridge: f64, monitor: &Monitor) -> Result<Inverse> {
        let m = self.products.len();
        let of_block = |block: usize| {
            let Range { start, end } = window(block, m);
            let entry = |i: usize, j: usize| match i.checked_sub(j) {
                Some(back) => scales[i] * scales[j] * self.products[i][back],
                None => 0.0,
            };
            let mut factor = Mat::from_fn(end - start, end - start, |i, j| {
                entry(start + i, start + j) + if i == j { ridge } else { 0.0 }
            });
            if !cholesky::factorise(factor.as_mut(), monitor)? {
                return Err(not_positive_definite());
            }
            cholesky::invert_factor(factor.as_mut(), monitor)?;
            Ok(factor.get(block * BLOCK - start.., ..).to_owned())
        };
        let roots = (0..m.div_ceil(BLOCK)).into_par_iter().map(of_block).collect::<Result<_>>()?;
        Ok(Inverse { roots })
    }
}

/// `Σ R'R` over the blocks.
pub struct Inverse {
    /// A block's own rows of the inverse of its window's Cholesky factor.
    roots: Vec<Mat<f64>>,
}

impl Inverse {
    pub fn times(&self, x: &[Lanes]) -> Vec<Lanes> {
        let of_block = |(block, root): (usize, &Mat<f64>)| {
            root.transpose() * (root * view(&x[window(block, x.len())]))
        };
        let images: Vec<_> = self.roots.par_iter().enumerate().map(of_block).collect();
        let mut out = vec![Lanes::default(); x.len()];
        for (block, image) in images.iter().enumerate() {
            let mut own = view_mut(&mut out[window(block, x.len())]);
            own += image;
        }
        out
    }
}
