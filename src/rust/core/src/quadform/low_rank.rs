//! Forms that are diagonal plus low rank, on the contrasts orthogonal to some covariates.

use faer::{Mat, MatRef, Par, c64};

use super::bulk::Bulk;
use super::covariates::Pooled;
use super::inversion::Form;
use super::log_product::LogProduct;
use crate::Result;
use crate::linalg::lanes::{ComplexLanes, LANES, Lanes};
use crate::linalg::operator::deflate;
use crate::linalg::tiled::column;
use crate::linalg::{dot, eigen, vectorised};
use crate::runtime::Monitor;

/// Rows handled at once, so that their weights stay in the first-level cache.
const CHUNK: usize = 96;

/// `z'(diag(δ) + V Θ V')z` for `z` standard normal off the orthonormal columns `X`.
///
/// With `D = (I - 2s diag δ)⁻¹` and `U = [X V]`, `det(I - 2sA)` on the contrasts is
/// `det(D)⁻¹ det(U'DU - 0 ⊕ (2sΘ)⁻¹) det(-2sΘ)`: O(n q²) for q columns. Covariates that are
/// `pooled` are taken out of `V`, and are not among the columns.
pub struct LowRank<'a> {
    pub diagonal: Vec<f64>,
    covariates: MatRef<'a, f64>,
    pooled: Option<&'a Pooled>,
    /// Only if there are no columns, which would need every entry of `D`.
    bulk: Option<Bulk>,
    vectors: Mat<f64>,
    weights: Vec<f64>,
    moments: (f64, f64),
    monitor: &'a Monitor,
}

/// The covariance of `z` once its law is tilted by `exp(s z'Az)`:
/// `diag(diagonal) + Σ weights[j] u_j u_j'`, the `u_j` being the `directions`.
pub struct Tilted {
    pub diagonal: Vec<f64>,
    pub directions: Mat<f64>,
    pub weights: Vec<f64>,
}

impl<'a> LowRank<'a> {
    pub fn new(
        diagonal: Vec<f64>,
        (mut vectors, weights): (Mat<f64>, Vec<f64>),
        (covariates, pooled): (&'a Mat<f64>, Option<&'a Pooled>),
        monitor: &'a Monitor,
    ) -> Self {
        let (covariates, apart) =
            covariates.split_at_col(if pooled.is_some() { 0 } else { covariates.ncols() });
        deflate(apart, vectors.as_mut());
        let mut form = Self {
            diagonal,
            covariates,
            pooled,
            bulk: None,
            vectors,
            weights,
            moments: (0.0, 0.0),
            monitor,
        };
        form.moments = form.rough_moments();
        if form.n_columns() == 0 && form.moments.1 > 0.0 {
            form.bulk = Some(Bulk::new(&form.diagonal, form.leverages(), form.moments.1));
        }
        form
    }

    fn n_columns(&self) -> usize {
        self.covariates.ncols() + self.vectors.ncols()
    }

    /// A column of `U`.
    #[inline(always)]
    fn column(&self, j: usize) -> &[f64] {
        match j.checked_sub(self.covariates.ncols()) {
            None => column(self.covariates, j),
            Some(j) => self.vectors.col_as_slice(j),
        }
    }

    /// Those of the pooled covariates, if any.
    fn leverages(&self) -> &[f64] {
        self.pooled.map_or(&[], |pooled| &pooled.leverages)
    }

    fn rough_moments(&self) -> (f64, f64) {
        let (p, mut terms) = (self.covariates.ncols(), Vec::new());
        let (mut sum, mut squares) = (0.0, 0.0);
        let mut add = |terms: &mut Vec<f64>| {
            sum += terms.iter().sum::<f64>();
            squares += dot(terms, terms);
            terms.clear();
        };
        for (start, diagonal) in (0..).step_by(CHUNK).zip(self.diagonal.chunks(CHUNK)) {
            terms.extend(diagonal);
            for x in (0..p).map(|j| &self.column(j)[start..]) {
                terms.iter_mut().zip(diagonal).zip(x).for_each(|((term, d), x)| *term -= d * x * x);
            }
            for (term, leverage) in terms.iter_mut().zip(self.leverages().iter().skip(start)) {
                *term *= 1.0 - leverage;
            }
            add(&mut terms);
        }
        for (weight, v) in self.weights.iter().zip((p..).map(|j| self.column(j))) {
            let explained: f64 = (0..p).map(|j| dot(self.column(j), v).powi(2)).sum();
            terms.push(weight * (dot(v, v) - explained));
        }
        add(&mut terms);
        (sum, (2.0 * squares).sqrt())
    }

    pub fn tilted(&self, s: f64) -> Result<Tilted> {
        let ((n, p), q) = (self.covariates.shape(), self.n_columns());
        let diagonal: Vec<f64> = self.diagonal.iter().map(|d| 1.0 / (1.0 - 2.0 * s * d)).collect();
        let strength = |j: usize| if j < p { 1.0 } else { 2.0 * s * self.weights[j - p] };
        let mut tilted = Mat::zeros(n, q);
        for j in 0..q {
            let (scale, column) = (strength(j).abs().sqrt(), self.column(j));
            for ((out, u), d) in tilted.col_as_slice_mut(j).iter_mut().zip(column).zip(&diagonal) {
                *out = scale * u * d;
            }
        }
        let mut core = Mat::zeros(q, q);
        for j in 0..q {
            for i in j..q {
                let product = dot(tilted.col_as_slice(i), self.column(j));
                core[(i, j)] = product * strength(j).abs().sqrt();
            }
            core[(j, j)] -= if j < p { 0.0 } else { strength(j).signum() };
        }
        let core = eigen(core.as_ref(), Par::Seq)?;
        let weights = core.values.iter().map(|value| -1.0 / value).collect();
        Ok(Tilted { diagonal, directions: tilted * core.vectors, weights })
    }

    /// Adds some rows' share of `U'DU` to its lower triangle, stored row by row.
    #[inline(always)]
    fn accumulate(&self, start: usize, d: &[ComplexLanes], triangle: &mut [ComplexLanes]) {
        for i in 0..self.n_columns() {
            let (fours, rest) = triangle[i * (i + 1) / 2..][..=i].as_chunks_mut::<4>();
            let (twos, ones) = rest.as_chunks_mut::<2>();
            for (at, entries) in fours.iter_mut().enumerate() {
                self.add_entries(start, d, (i, 4 * at), entries);
            }
            for entries in twos {
                self.add_entries(start, d, (i, 4 * fours.len()), entries);
            }
            for entry in ones {
                self.add_entries(start, d, (i, i), std::array::from_mut(entry));
            }
        }
    }

    /// Those of row `i`, from column `j` on.
    #[inline(always)]
    fn add_entries<const N: usize>(
        &self,
        start: usize,
        d: &[ComplexLanes],
        (i, j): (usize, usize),
        entries: &mut [ComplexLanes; N],
    ) {
        let (left, mut right) = (&self.column(i)[start..][..d.len()], [&[][..]; N]);
        for (k, right) in right.iter_mut().enumerate() {
            *right = &self.column(j + k)[start..][..d.len()];
        }
        // One part at a time, whose sums fit in the registers of any processor.
        let mut sums = [[Lanes::default(); N]; 2];
        for (part, sums) in sums.iter_mut().enumerate() {
            let mut own = [Lanes::default(); N];
            for at in 0..d.len() {
                let scaled = *[&d[at].re, &d[at].im][part] * left[at];
                for k in 0..N {
                    own[k] += scaled * right[k][at];
                }
            }
            *sums = own;
        }
        let [re, im] = sums;
        (0..N).for_each(|k| entries[k] = entries[k] + ComplexLanes { re: re[k], im: im[k] });
    }

    /// Each pivot is the ratio of two determinants with interlacing roots, so its phase is
    /// within ±π and the principal logarithms add up to the right branch.
    #[inline(always)]
    fn eliminate(&self, twice: ComplexLanes, triangle: &mut [ComplexLanes], det: &mut LogProduct) {
        let mut inverses: Vec<ComplexLanes> = Vec::new();
        let mut unscaled = vec![ComplexLanes::default(); self.n_columns()];
        for i in 0..self.n_columns() {
            let (earlier, row) = triangle.split_at_mut(i * (i + 1) / 2);
            let mut pivot = row[i];
            for j in 0..i {
                let mut entry = row[j];
                for (&own, &other) in unscaled[..j].iter().zip(&earlier[j * (j + 1) / 2..]) {
                    entry = entry - own * other;
                }
                (unscaled[j], row[j]) = (entry, entry * inverses[j]);
                pivot = pivot - entry * row[j];
            }
            let (scale, ratio) = match i.checked_sub(self.covariates.ncols()) {
                None => (ComplexLanes::real(1.0), pivot),
                Some(j) => {
                    let scale = twice * -self.weights[j];
                    (scale, ComplexLanes::real(1.0) + scale * pivot)
                }
            };
            det.extend(&[ratio]);
            inverses.push(scale * ratio.recip());
        }
    }
}

impl Form for LowRank<'_> {
    fn moments(&self) -> (f64, f64) {
        self.moments
    }

    fn cumulants(&self, s: [c64; LANES]) -> Result<[c64; LANES]> {
        let (twice, q) = (ComplexLanes::from_array(s) * 2.0, self.n_columns());
        let mut triangle = vec![ComplexLanes::default(); q * (q + 1) / 2];
        let bulk = self.bulk.as_ref().filter(|bulk| s.iter().all(|s| s.norm() <= bulk.reach));
        let (entries, leverages) = bulk
            .map_or((&self.diagonal, self.leverages()), |bulk| (&bulk.diagonal, &bulk.leverages));
        let (ln, sums) = vectorised(
            #[inline(always)]
            || {
                let (mut det, mut d) = (LogProduct::new(), [ComplexLanes::default(); CHUNK]);
                let mut pooled_sum = ComplexLanes::default();
                for (chunk, diagonal) in entries.chunks(CHUNK).enumerate() {
                    self.monitor.check()?;
                    for (d, &delta) in d.iter_mut().zip(diagonal) {
                        *d = ComplexLanes::real(1.0) - twice * delta;
                    }
                    det.extend(&d[..diagonal.len()]);
                    for d in &mut d[..diagonal.len()] {
                        *d = d.recip();
                    }
                    for (&d, &leverage) in d.iter().zip(leverages.iter().skip(chunk * CHUNK)) {
                        pooled_sum = pooled_sum + d * leverage;
                    }
                    self.accumulate(chunk * CHUNK, &d[..diagonal.len()], &mut triangle);
                }
                self.eliminate(twice, &mut triangle, &mut det);
                Result::Ok((det.ln(), pooled_sum.to_array()))
            },
        )?;
        Ok(std::array::from_fn(|j| {
            let [small, pooled_small] = bulk.map_or_else(Default::default, |bulk| bulk.at(s[j]));
            let of_pool = |pool: &Pooled| ((sums[j] + pooled_small) / pool.count).ln() * pool.count;
            (ln[j] + small + self.pooled.map_or_else(c64::default, of_pool)) * -0.5
        }))
    }
}
