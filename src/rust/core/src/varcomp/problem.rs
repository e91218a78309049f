//! The kernels and data of one fit.

use faer::reborrow::ReborrowMut;
use faer::{ColRef, Mat, MatMut, MatRef};

use super::Factor;
use crate::Result;
use crate::linalg::tiled::{combine, symmetric_product, symmetric_trace};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// From this many samples, steps cost enough to be worth saving.
const LARGE: usize = 1000;

/// MINQUE's equations `S θ = q`, with `S_ij = tr(P K_i P K_j)` and `q_i = y' P K_i P y`.
#[derive(Clone)]
pub struct Equations {
    pub s: Mat<f64>,
    pub q: Vec<f64>,
}

pub struct Problem<'a> {
    /// Without the identity. Only their lower triangles are read.
    pub kernels: Vec<MatRef<'a, f64>>,
    pub data: MatRef<'a, f64>,
    /// The equations at `V = I`, which are those of variance least squares.
    pub unweighted: Equations,
    /// The kernels of which the covariates leave nothing but rounding error.
    absorbed: Vec<usize>,
    /// Each term's Frobenius norm.
    pub(super) norms: Vec<f64>,
    pub monitor: &'a Monitor,
}

fn inner(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> f64 {
    a.col_iter().zip(b.col_iter()).map(|(a, b)| a.transpose() * b).sum()
}

fn trace(a: MatRef<'_, f64>) -> f64 {
    a.diagonal().column_vector().sum()
}

impl<'a> Problem<'a> {
    /// O(n²) for each pair of kernels.
    pub fn new(
        kernels: Vec<MatRef<'a, f64>>,
        data: MatRef<'a, f64>,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let (count, p) = (kernels.len(), data.ncols() - 1);
        let products = kernels.iter().map(|&kernel| symmetric_product(kernel, data, monitor));
        let mut products = products.collect::<Result<Vec<_>>>()?;
        products.push(data.to_owned());
        let forms: Vec<_> = products.iter().map(|product| data.transpose() * product).collect();
        let (mut s, mut norms) = (Mat::zeros(count + 1, count + 1), Vec::new());
        for (i, j) in (0..=count).flat_map(|i| (i..=count).map(move |j| (i, j))) {
            let whole = match (kernels.get(i), kernels.get(j)) {
                (Some(&a), Some(&b)) => symmetric_trace(a, b, monitor)?,
                (Some(&a), None) => trace(a),
                _ => data.nrows() as f64,
            };
            s[(i, j)] = whole - 2.0 * inner(products[i].get(.., ..p), products[j].get(.., ..p))
                + inner(forms[i].get(..p, ..p), forms[j].get(..p, ..p));
            s[(j, i)] = s[(i, j)];
            norms.extend((i == j).then(|| whole.sqrt()));
        }
        let absorbed = (0..=count).filter(|&i| s[(i, i)] <= 1e-13 * norms[i].powi(2)).collect();
        let unweighted = Equations { s, q: forms.iter().map(|form| form[(p, p)]).collect() };
        let mut problem = Self { kernels, data, unweighted, absorbed, norms, monitor };
        problem.unweighted = problem.without_absorbed(problem.unweighted.clone());
        Ok(problem)
    }

    pub fn n_samples(&self) -> usize {
        self.data.nrows()
    }

    pub(super) fn is_large(&self) -> bool {
        self.n_samples() >= LARGE
    }

    /// Zeros the size of a kernel.
    pub(super) fn square(&self) -> Result<Dense> {
        Dense::zeros(self.n_samples(), self.n_samples())
    }

    pub fn degrees_of_freedom(&self) -> f64 {
        (self.data.nrows() + 1 - self.data.ncols()) as f64
    }

    /// The residual sum of squares of ordinary least squares.
    pub fn squares(&self) -> f64 {
        self.unweighted.q[self.kernels.len()]
    }

    /// Zeroes the equations of absorbed kernels, which the solvers then leave at zero.
    pub(super) fn without_absorbed(&self, mut equations: Equations) -> Equations {
        for &at in &self.absorbed {
            equations.s.row_mut(at).fill(0.0);
            equations.s.col_mut(at).fill(0.0);
            equations.q[at] = 0.0;
        }
        equations
    }

    /// Writes the lower triangle of `Σ weights_l K_l`, the last `K` being the identity.
    pub(super) fn combine(&self, weights: &[f64], out: MatMut<'_, f64>) -> Result<()> {
        combine(out, &self.kernels, weights, weights[self.kernels.len()], self.monitor)
    }

    pub(super) fn factor<'w>(
        &'w self,
        theta: &[f64],
        mut work: MatMut<'w, f64>,
    ) -> Result<Option<Factor<'w>>> {
        self.combine(theta, work.rb_mut())?;
        Factor::new(work, self.data, self.monitor)
    }

    /// Each `tr(P K_l)`, from the lower triangle of `P`.
    pub(super) fn traces(&self, projection: MatRef<'_, f64>) -> Result<Vec<f64>> {
        let traces = self.kernels.iter().map(|&k| symmetric_trace(projection, k, self.monitor));
        traces.chain([Ok(trace(projection))]).collect()
    }

    /// The columns `K_l P y`, and the `q` of [`Equations`].
    pub(super) fn effects(&self, dual: ColRef<'_, f64>) -> Result<(Mat<f64>, Vec<f64>)> {
        let mut effects = Mat::from_fn(dual.nrows(), self.kernels.len() + 1, |i, _| dual[i]);
        for (at, &kernel) in self.kernels.iter().enumerate() {
            let product = symmetric_product(kernel, dual.as_mat(), self.monitor)?;
            effects.col_mut(at).copy_from(product.col(0));
        }
        let q = effects.col_iter().map(|effect| effect.transpose() * dual).collect();
        Ok((effects, q))
    }
}
