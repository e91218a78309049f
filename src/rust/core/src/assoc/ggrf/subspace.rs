//! GGRF's null distribution from a subspace that is hardly larger than the set.
//!
//! For hard calls `S = ZZ' - diag(d)`, with a few columns of `Z` for each variant. On the span
//! of `Z` and the covariates, `S` is a small dense matrix. Off that span it is `-diag(d)`, for
//! which a chi-square stands. Only `d` joins the two, at third order, and the heavy samples,
//! whose `d` would matter even so, get an axis each.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};

use super::Observed;
use crate::Result;
use crate::geno::block::Weighted;
use crate::linalg::dot;
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::operator::deflate;
use crate::linalg::span::Span;
use crate::linalg::tridiagonal::tridiagonalise;
use crate::quadform::{Spectrum, Tail};
use crate::runtime::{Monitor, memory};

/// The bound on the relative error of p to accept. `bench/accuracy-association.R` checks it.
const TOLERANCE: f64 = 1e-2;
/// Each attempt knows the saddlepoint better; the second nearly always succeeds.
const ATTEMPTS: usize = 4;

pub struct Subspace<'a> {
    /// Columns whose centred linear kernel, times `unit`, is `ZZ'`.
    pub steps: &'a Weighted<'a>,
    pub unit: f64,
    /// `d`
    pub diagonal: &'a [f64],
    /// Orthonormal columns `X`, which span the ones.
    pub covariates: &'a Mat<f64>,
    pub observed: Observed,
    pub monitor: &'a Monitor,
}

/// How much the samples that have no axis may change p.
struct Sensitivity {
    /// The largest `|a|` in `1 - 2s(t - gt²) = (1 - at)(1 - bt)`, near the saddlepoint.
    reach: f64,
    /// How much the tail magnifies an error in the leading eigenvalues.
    gain: f64,
}

impl Subspace<'_> {
    /// `None` if the subspace would need more than `most` axes.
    pub fn tail(&self, most: usize) -> Result<Option<Tail>> {
        let Observed { estimate, squares } = self.observed;
        // The first guess takes the score to be normal.
        let z = estimate * (squares / 2.0).sqrt();
        let mut sensitivity =
            self.sensitivity((z + z.signum()) / (2.0 * squares).sqrt(), -z * z / 2.0);
        let mut heaviest = self.diagonal.iter().copied().fold(0.0, f64::max) * 1.01;
        for _ in 0..ATTEMPTS {
            // Aims under the bound, so that a small move of the saddlepoint does not break it.
            while self.error(&sensitivity, heaviest) > 0.7 * TOLERANCE {
                heaviest *= 0.85;
            }
            let heavy = self.diagonal.iter().filter(|&&d| d > heaviest).count();
            if heavy + self.covariates.ncols() + self.steps.columns.len() > most {
                return Ok(None);
            }
            let spectrum = self.spectrum(heaviest)?;
            let Some((s, tail)) = spectrum.tilted_tail(0.0)? else { return Ok(None) };
            sensitivity = self.sensitivity(s, tail.ln_p);
            let error = self.error(&sensitivity, heaviest);
            if error <= TOLERANCE {
                return Ok(Some(tail.with_error(error)));
            }
        }
        Ok(None)
    }

    fn sensitivity(&self, s: f64, ln_p: f64) -> Sensitivity {
        let product = 2.0 * s * self.observed.estimate;
        let real = s.abs() + (s * s - product).max(0.0).sqrt();
        let reach = real.max(product.abs().sqrt());
        // Below 1e-15, p is read by its logarithm. A small lower tail hardly moves the upper.
        let gain = if s > 0.0 { 0.4 + 0.2 * (-ln_p).min(35.0) } else { 0.2 };
        Sensitivity { reach, gain }
    }

    /// A bound on the error of `ln p` if the samples with `d` above `heaviest` have axes.
    fn error(&self, Sensitivity { reach, gain }: &Sensitivity, heaviest: f64) -> f64 {
        let squares = |d: &f64| if *d > heaviest { 0.0 } else { (reach * d).powi(2) };
        let squares: Vec<f64> = self.diagonal.iter().map(squares).collect();
        let along_covariate = |j| {
            let x = self.covariates.col_as_slice(j);
            squares.iter().zip(x).map(|(square, x)| square * x * x).sum::<f64>()
        };
        let unmatched: f64 = (0..self.covariates.ncols()).map(along_covariate).sum();
        gain * reach * dot(&squares, self.diagonal) + unmatched / 2.0
    }

    fn spectrum(&self, heaviest: f64) -> Result<Spectrum> {
        let (d, estimate) = (self.diagonal, self.observed.estimate);
        let light: Vec<f64> = d.iter().map(|&d| f64::from(d <= heaviest)).collect();
        let light_d: Vec<f64> = d.iter().zip(&light).map(|(d, light)| d * light).collect();
        let heavy: Vec<usize> = (0..d.len()).filter(|&i| d[i] > heaviest).collect();
        let span = Span::new(self.gram(&light)?)?;
        let inside = span.compress(self.gram(&light_d)?.as_ref());
        let coordinates = self.coordinates(&span, &heavy);
        let (x, z) = coordinates.transpose().split_at_col(self.covariates.ncols());

        self.monitor.check()?;
        let mut similarity = self.centred_kernel(x, z);
        let mut corner = similarity.as_mut().submatrix_mut(0, 0, span.rank(), span.rank());
        corner -= &inside;
        (span.rank()..).zip(&heavy).for_each(|(axis, &i)| similarity[(axis, axis)] -= d[i]);
        self.monitor.check()?;
        let form = form_on_contrasts(similarity, estimate, x);
        let (diagonal, coupling) = tridiagonalise(form, &vec![1.0; x.nrows()], self.monitor)?;
        let spectrum = Spectrum::new(diagonal, coupling);

        let trace = light_d.iter().sum::<f64>() - inside.diagonal().column_vector().sum();
        let squares = dot(&light_d, &light_d) - inside.squared_norm_l2();
        if trace <= 0.0 || squares <= 0.0 {
            return Ok(spectrum);
        }
        let t = -squares / trace;
        Ok(Spectrum {
            bulk_weight: t - estimate * t * t,
            bulk_df: trace * trace / squares,
            ..spectrum
        })
    }

    /// The lower triangle of `B' diag(weights) B`, for the covariates and then the steps.
    fn gram(&self, weights: &[f64]) -> Result<Mat<f64>> {
        let (x, steps) = (self.covariates, self.steps);
        let (p, m) = (x.ncols(), steps.columns.len());
        let mut gram = memory::zeros(p + m, p + m)?;
        steps.add_gram(|i| weights[i], gram.as_mut().submatrix_mut(p, p, m, m), self.monitor)?;
        for first in (0..p).step_by(LANES) {
            let width = LANES.min(p - first);
            let mut panel = vec![Lanes::default(); weights.len()];
            for lane in 0..width {
                let entries = x.col_as_slice(first + lane).iter().zip(weights);
                panel.iter_mut().zip(entries).for_each(|(row, (x, weight))| row[lane] = x * weight);
            }
            let own = (0..p).map(|j| Lanes::weighted_sum(&panel, x.col_as_slice(j)));
            let dots = steps.dots(&panel).into_iter().zip(&steps.columns);
            for (i, dots) in
                own.chain(dots.map(|(dot, column)| dot * column.omega.sqrt())).enumerate()
            {
                (0..width).for_each(|lane| gram[(i, first + lane)] = dots[lane]);
            }
        }
        Ok(gram)
    }

    /// A row for each covariate and step, and a column for each axis.
    fn coordinates(&self, span: &Span, heavy: &[usize]) -> Mat<f64> {
        let (p, mut coordinates) = (self.covariates.ncols(), span.coordinates());
        coordinates.resize_with(coordinates.nrows(), span.rank() + heavy.len(), |j, axis| {
            if j < p { self.covariates[(heavy[axis - span.rank()], j)] } else { 0.0 }
        });
        for (j, column) in (p..).zip(&self.steps.columns) {
            let carriers = self.steps.carriers(column);
            for (axis, &i) in (span.rank()..).zip(heavy) {
                if carriers.binary_search(&(i as u32)).is_ok() {
                    coordinates[(j, axis)] = column.omega.sqrt();
                }
            }
        }
        coordinates
    }

    /// `ZZ'`, from the coordinates of the covariates and of the steps.
    fn centred_kernel(&self, x: MatRef<'_, f64>, steps: MatRef<'_, f64>) -> Mat<f64> {
        let sums = Mat::from_fn(x.ncols(), 1, |j, _| self.covariates.col(j).sum());
        let ones = x * sums / (self.diagonal.len() as f64).sqrt();
        let z = without(ones.as_ref(), steps.to_owned());
        let mut kernel = Mat::zeros(z.nrows(), z.nrows());
        matmul(&mut kernel, Accum::Replace, &z, z.transpose(), self.unit, Par::Seq);
        kernel
    }
}

/// The lower triangle of `P(S - gS²)P`, where `P` removes the orthonormal columns `x`.
fn form_on_contrasts(similarity: Mat<f64>, estimate: f64, x: MatRef<'_, f64>) -> Mat<f64> {
    let half = without(x, similarity);
    let mut form = without(x, half.transpose().to_owned());
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let (left, right) = (half.as_ref(), half.transpose());
    triangular::matmul(&mut form, lower, Accum::Add, left, full, right, full, -estimate, Par::Seq);
    form
}

/// `columns` less their part along the orthonormal `basis`.
fn without(basis: MatRef<'_, f64>, mut columns: Mat<f64>) -> Mat<f64> {
    deflate(basis, columns.as_mut());
    columns
}
