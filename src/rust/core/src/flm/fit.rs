//! Estimates of the coefficient functions, with their pointwise standard errors.

use faer::{Mat, MatRef};

use super::model::Model;
use super::reduce::{Span, compress, side_by_side};
use super::term::Term;
use crate::Result;
use crate::runtime::{Monitor, memory};

pub struct Fit {
    /// The covariates' effects, with the curves at their means.
    pub estimates: Vec<f64>,
    pub errors: Vec<f64>,
    pub curves: Vec<CurveFit>,
    pub sigma: f64,
    /// The trace of the hat matrix.
    pub edf: f64,
}

pub struct CurveFit {
    /// `γ` on the grid, for an integral over `[0, 1]`.
    pub estimates: Vec<f64>,
    pub errors: Vec<f64>,
    /// A curve adds `(W - centre) · loadings` to the prediction.
    pub centre: Vec<f64>,
    pub loadings: Vec<f64>,
    pub edf: f64,
}

/// With `penalised`, the shapes are random effects with REML variances, and the errors are
/// posterior standard deviations; otherwise this is least squares.
pub fn fit(
    y: &[f64],
    x: MatRef<'_, f64>,
    terms: &[Term],
    penalised: bool,
    monitor: &Monitor,
) -> Result<Fit> {
    let model = Model::of_terms(y, x, terms, monitor)?;
    let n_fixed = model.fixed().ncols();
    let ratios = match penalised {
        true => model.reml_ratios(n_fixed, terms.len(), monitor)?,
        false => vec![1.0; terms.len()],
    };
    let design = side_by_side(&[model.fixed(), model.scaled_blocks(&ratios)?.as_ref()])?;
    let free = if penalised { n_fixed } else { design.ncols() };
    let solution = Solution::new(&model, design.as_ref(), free, monitor)?;
    let mut start = n_fixed;
    let curve = |(j, term): (usize, &Term)| {
        let shapes = start..start + term.basis.ncols();
        start = shapes.end;
        let columns: Vec<usize> = std::iter::once(x.ncols() + j).chain(shapes).collect();
        curve_fit(term, ratios[j], &solution, &columns)
    };
    Ok(Fit {
        curves: terms.iter().enumerate().map(curve).collect::<Result<_>>()?,
        estimates: solution.estimates[..x.ncols()].to_vec(),
        errors: (0..x.ncols()).map(|j| solution.root.row(j).norm_l2()).collect(),
        sigma: solution.sigma,
        edf: solution.edf.iter().sum(),
    })
}

/// Ridge regression with a unit penalty on all but the first `free` columns. An aliased column
/// gets zeros throughout.
struct Solution {
    estimates: Vec<f64>,
    /// The covariance is `root · root'`.
    root: Mat<f64>,
    edf: Vec<f64>,
    sigma: f64,
}

impl Solution {
    fn new(model: &Model, design: MatRef<'_, f64>, free: usize, monitor: &Monitor) -> Result<Self> {
        let (rows, columns) = design.shape();
        let mut kept = Span::new(design.subcols(0, free), monitor)?.kept;
        let (n_free, df) = (kept.len(), model.residual_df(kept.len())?);
        kept.extend(free..columns);
        let k = kept.len();
        let mut system = memory::zeros(rows + k, k + 1)?;
        for (j, &column) in kept.iter().enumerate() {
            system.col_mut(j).subrows_mut(0, rows).copy_from(design.col(column));
            system[(rows + j, j)] = f64::from(j >= n_free);
        }
        system.col_mut(k).subrows_mut(0, rows).copy_from(model.y().col(0));
        let r = compress(system.as_ref(), monitor)?;
        let mut inverse = Mat::identity(k, k);
        r.submatrix(0, 0, k, k).solve_upper_triangular_in_place(&mut inverse);
        let solved = &inverse * r.col(k).subrows(0, k);
        let sigma = r[(k, k)].abs() / (df as f64).sqrt();
        let (mut estimates, mut edf) = (vec![0.0; columns], vec![0.0; columns]);
        let mut root = memory::zeros(columns, k)?;
        for (j, &column) in kept.iter().enumerate() {
            estimates[column] = solved[j];
            edf[column] = if j < n_free { 1.0 } else { 1.0 - inverse.row(j).squared_norm_l2() };
            root.row_mut(column).copy_from(inverse.row(j) * sigma);
        }
        Ok(Self { estimates, root, edf, sigma })
    }
}

/// `columns` are the term's level and shapes in `solution`.
fn curve_fit(term: &Term, ratio: f64, solution: &Solution, columns: &[usize]) -> Result<CurveFit> {
    let frame = &term.frame;
    let one = frame.root_weights.col_as_slice(0);
    let basis =
        side_by_side(&[frame.root_weights.as_ref(), (&term.basis * ratio.sqrt()).as_ref()])?
            / frame.scale;
    let gamma = &basis * Mat::from_fn(columns.len(), 1, |k, _| solution.estimates[columns[k]]);
    let root = &solution.root;
    let spread = &basis * Mat::from_fn(columns.len(), root.ncols(), |k, j| root[(columns[k], j)]);
    let seen = frame.smoother.as_ref().map_or(gamma.clone(), |v| v * (v.transpose() * &gamma));
    let along = |value: &dyn Fn(usize) -> f64| (0..one.len()).map(value).collect();
    Ok(CurveFit {
        estimates: along(&|s| gamma[(s, 0)] / one[s]),
        errors: along(&|s| spread.row(s).norm_l2() / one[s]),
        centre: frame.centre.clone(),
        loadings: along(&|s| seen[(s, 0)] * one[s]),
        edf: columns.iter().map(|&column| solution.edf[column]).sum(),
    })
}
