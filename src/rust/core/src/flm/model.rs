//! The model's columns, rotated into as few rows as there are columns, so that nothing after
//! this step grows with the number of subjects.

use faer::{Mat, MatRef};

use super::reduce::{Singular, Span, compress, side_by_side};
use super::spectrum::{Likelihood, Spectrum};
use super::term::Term;
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

pub struct Model {
    /// The fixed effects, then each block of shapes, then `y`.
    columns: Mat<f64>,
    /// Where each block starts, and lastly `y`.
    starts: Vec<usize>,
    pub n: usize,
}

impl Model {
    pub fn new(
        y: &[f64],
        fixed: &[MatRef<'_, f64>],
        blocks: &[MatRef<'_, f64>],
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut starts = vec![fixed.iter().map(MatRef::ncols).sum()];
        for (j, block) in blocks.iter().enumerate() {
            starts.push(starts[j] + block.ncols());
        }
        let trait_column = MatRef::from_column_major_slice(y, y.len(), 1);
        let all = side_by_side(&[fixed, blocks, &[trait_column]].concat())?;
        Ok(Self { columns: compress(all.as_ref(), monitor)?, starts, n: y.len() })
    }

    /// The fixed effects are `x` and then the terms' levels.
    pub fn of_terms(
        y: &[f64],
        x: MatRef<'_, f64>,
        terms: &[Term],
        monitor: &Monitor,
    ) -> Result<Self> {
        let levels = terms.iter().map(|term| term.level.as_ref());
        let shapes: Vec<_> = terms.iter().map(|term| term.shape.as_ref()).collect();
        Self::new(y, &std::iter::once(x).chain(levels).collect::<Vec<_>>(), &shapes, monitor)
    }

    pub fn fixed(&self) -> MatRef<'_, f64> {
        self.columns.subcols(0, self.starts[0])
    }

    pub fn block(&self, j: usize) -> MatRef<'_, f64> {
        self.columns.subcols(self.starts[j], self.starts[j + 1] - self.starts[j])
    }

    pub fn y(&self) -> MatRef<'_, f64> {
        self.columns.subcols(self.columns.ncols() - 1, 1)
    }

    pub fn residual_df(&self, effects: usize) -> Result<usize> {
        if effects < self.n {
            return Ok(self.n - effects);
        }
        let message =
            format!("Too few subjects: {effects} fixed effects fit all {} exactly.", self.n);
        Err(Error::new(Kind::Argument, message))
    }

    /// The residual of `y`, which must be more than rounding noise.
    pub fn residual(&self, span: &Span) -> Result<Mat<f64>> {
        let residual = span.residual(self.y());
        if residual.norm_l2() > 1e-13 * self.y().norm_l2() {
            return Ok(residual);
        }
        let message = "The trait is constant, or the fixed effects fit it exactly.";
        Err(Error::new(Kind::Argument, message))
    }

    /// Every column times `V^(-1/2)`, for `V = I + Σ ratio_j Z_j Z_j'` over the leading blocks.
    pub fn whitened(&self, ratios: &[f64], monitor: &Monitor) -> Result<Self> {
        let mut columns = side_by_side(&[self.columns.as_ref()])?;
        if ratios.iter().any(|&ratio| ratio > 0.0) {
            let random = self.scaled_blocks(ratios)?;
            let Singular { values: d, vectors: u } = Singular::new(random.as_ref(), 0.0, monitor)?;
            let removed = Mat::from_fn(u.nrows(), u.ncols(), |i, k| {
                u[(i, k)] * (1.0 - 1.0 / d[k].hypot(1.0))
            });
            columns -= removed * (u.transpose() * &self.columns);
        }
        Ok(Self { columns, starts: self.starts.clone(), n: self.n })
    }

    /// The leading blocks side by side, each times the root of its ratio.
    pub fn scaled_blocks(&self, ratios: &[f64]) -> Result<Mat<f64>> {
        let scaled: Vec<Mat<f64>> =
            ratios.iter().enumerate().map(|(j, ratio)| self.block(j) * ratio.sqrt()).collect();
        side_by_side(&scaled.iter().map(Mat::as_ref).collect::<Vec<_>>())
    }

    /// The REML variance ratios of the first `blocks` blocks beside the first `fixed` fixed
    /// effects, each maximised in turn with the others whitened out.
    pub fn reml_ratios(&self, fixed: usize, blocks: usize, monitor: &Monitor) -> Result<Vec<f64>> {
        const MAX_SWEEPS: usize = 200;
        let mut ratios = vec![0.0; blocks];
        for _ in 0..MAX_SWEEPS {
            let mut moved = false;
            for j in 0..blocks {
                let before = std::mem::take(&mut ratios[j]);
                let white = self.whitened(&ratios, monitor)?;
                let span = Span::new(white.fixed().subcols(0, fixed), monitor)?;
                let spectrum =
                    Spectrum::new(&span, white.block(j), self.n, Likelihood::Restricted, monitor)?;
                ratios[j] = spectrum.profile(white.residual(&span)?.as_ref()).peak().ratio;
                moved |= (ratios[j] - before).abs() > 1e-6 * before;
            }
            if !moved || blocks == 1 {
                break;
            }
        }
        Ok(ratios)
    }
}
