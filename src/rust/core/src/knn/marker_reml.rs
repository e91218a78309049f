//! REML and BLUP for linear terms and groups, from products with the packed calls alone.
//!
//! Each solve is for the trait and seven random probes side by side. The probes give `tr(P K)`,
//! and add a seventh to each estimate's variance.

use std::ops::Range;

use faer::{Col, ColRef, Mat};

use super::effects::{Design, Fitted, Henderson};
use crate::Result;
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::operator::{random_signs, view, view_mut};
use crate::linalg::tiled::pieces;
use crate::varcomp::search::{Evaluation, Search};
use crate::varcomp::{Equations, Settings, Solution, bounded};

/// Each term, and the residual, takes a lane.
pub const MOST_TERMS: usize = LANES - 1;
const PROBES: f64 = (LANES - 1) as f64;
/// The errors at which solves end: for standard errors, which need two digits; for the
/// likelihood's slope; and for prediction.
const ROUGH: f64 = 0.1;
const SLOPE: f64 = 3e-3;
const FINAL: f64 = 1e-4;
/// A step that gains less log-likelihood than this is within the probes' noise.
const LEAST_GAIN: f64 = 0.1;
/// The least share of the variance that is residual. Below it, rounding would swamp `P y`.
const LEAST_RESIDUAL: f64 = 1e-3;

pub struct MarkerFit {
    pub theta: Vec<f64>,
    pub vcov: Mat<f64>,
    /// Twice the average information.
    pub s: Mat<f64>,
    pub steps: usize,
    pub converged: bool,
    pub solution: Solution,
}

/// `y` is a contrast. With `given` components, this only solves.
pub fn fit(
    design: &Design,
    y: ColRef<'_, f64>,
    n_terms: usize,
    settings: Settings,
    given: Option<&[f64]>,
) -> Result<MarkerFit> {
    let (n, p) = design.fixed.shape();
    let mut sides = design.on_contrasts(random_signs(&(0..n as u64).collect::<Vec<_>>(), 0));
    view_mut(&mut sides).col_mut(0).copy_from(y);
    let unfitted = design.unfitted(sides)?;
    let mut likelihood = Likelihood::new(design, &unfitted, n_terms)?;
    let floor = settings.floor.max(LEAST_RESIDUAL * y.squared_norm_l2() / (n - p) as f64);
    let start = given.map_or_else(|| likelihood.start(floor), |given| Ok(given.to_vec()))?;
    let tolerance = LEAST_GAIN.max(settings.tolerance);
    let mut search = Search::new(&start, Settings { floor, tolerance, ..settings }, false);
    let (mut fitted, mut s) = (unfitted.clone(), Mat::zeros(n_terms + 1, n_terms + 1));
    // Near the optimum the likelihood is a parabola, so the next gains are far smaller.
    design.monitor.plan(4 + p.div_ceil(LANES));
    loop {
        let (theta, end) = (search.trial(), given.map(|_| true).or(search.end(0.0)));
        let equations = design.equations(&theta)?;
        let from = if equations.allow(&fitted.effects) { fitted } else { unfitted.clone() };
        fitted = equations.solve(from, if end.is_some() { FINAL } else { SLOPE })?;
        if let Some(converged) = end {
            let vcov = bounded::inverse(s.as_ref())? * (2.0 * (1.0 + 1.0 / PROBES));
            let solution = solution(design, &equations, &fitted)?;
            return Ok(MarkerFit { theta, vcov, s, steps: search.steps(), converged, solution });
        }
        let evaluation = likelihood.evaluate(&theta, &equations, &fitted)?;
        if search.accepts(evaluation.log_likelihood + LEAST_GAIN) {
            s.clone_from(&evaluation.average.s);
            likelihood.last = Some((theta, slope(&evaluation), evaluation.log_likelihood));
            search.step(&evaluation)?;
        } else {
            search.retreat()?;
        }
        design.monitor.advance(1)?;
    }
}

/// It is known only by its slopes.
struct Likelihood<'a> {
    design: &'a Design<'a>,
    /// Each `K b` for the trait and the probes `b`. The last `K` is the identity.
    images: Vec<Vec<Lanes>>,
    /// The last accepted point's `θ`, slope and value.
    last: Option<(Vec<f64>, Col<f64>, f64)>,
}

impl<'a> Likelihood<'a> {
    fn new(design: &'a Design, sides: &Fitted, n_terms: usize) -> Result<Self> {
        let image = |l: usize| {
            let effects = sides.scores.iter().zip(&design.units).map(|(&x, unit)| x * unit[l]);
            design.times(&effects.collect::<Vec<_>>())
        };
        let mut images = (0..n_terms).map(image).collect::<Result<Vec<_>>>()?;
        images.push(sides.residuals.clone());
        Ok(Self { design, images, last: None })
    }

    /// Variance least squares, drawn a little towards equal shares.
    fn start(&self, floor: f64) -> Result<Vec<f64>> {
        let (images, size) = (&self.images, self.images.len());
        let s = Mat::from_fn(size, size, |i, j| probe_mean(Lanes::inner(&images[i], &images[j])));
        let q: Vec<f64> =
            images.iter().map(|image| Lanes::inner(&images[size - 1], image)[0]).collect();
        let equal: Vec<f64> =
            (0..size).map(|l| (q[size - 1] / size as f64).ratio(s[(l, size - 1)])).collect();
        let rough = bounded::solve(&Equations { s, q }, floor)?;
        Ok(rough.iter().zip(equal).map(|(&rough, equal)| 0.8 * rough + 0.2 * equal).collect())
    }

    fn evaluate(&self, theta: &[f64], at: &Henderson, fitted: &Fitted) -> Result<Evaluation> {
        let (design, size, phi) = (self.design, theta.len(), at.phi);
        let trace = |image: &Vec<Lanes>| probe_mean(Lanes::inner(&fitted.residuals, image)) / phi;
        let traces: Vec<f64> = self.images.iter().map(trace).collect();
        // Each `K P y`, in its term's lane.
        let effects = design.units.iter().zip(&fitted.scores).map(|(&unit, x)| unit * (x[0] / phi));
        let mut images = design.times(&effects.collect::<Vec<_>>())?;
        let dual = view(&fitted.residuals).col(0) / phi;
        view_mut(&mut images).col_mut(size - 1).copy_from(&dual);
        let q: Vec<f64> = (view(&images).transpose() * dual).iter().copied().take(size).collect();
        let sides = design.unfitted(images)?;
        let effects = at.change(&sides.effects, &sides.scores, ROUGH)?;
        let left = sides.residuals.iter().zip(design.times(&effects)?).map(|(&b, fit)| b - fit);
        let s = view(&sides.residuals).transpose() * view(&left.collect::<Vec<_>>()) / phi;
        let s = Mat::from_fn(size, size, |i, j| s[(i, j)].midpoint(s[(j, i)]));
        let mut found = Evaluation { log_likelihood: 0.0, average: Equations { s, q }, traces };
        if let Some((old, old_slope, value)) = &self.last {
            let step = ColRef::from_slice(theta) - ColRef::from_slice(old);
            found.log_likelihood = value + step.transpose() * (slope(&found) + old_slope) / 2.0;
        }
        Ok(found)
    }
}

fn slope(Evaluation { average, traces, .. }: &Evaluation) -> Col<f64> {
    Col::from_fn(traces.len(), |l| (average.q[l] - traces[l]) / 2.0)
}

fn probe_mean(products: Lanes) -> f64 {
    products[1..].iter().sum::<f64>() / PROBES
}

/// With `B = Z'X`, the coefficients are `-B'u`, as `y` has no part along `X`. Their covariance is
/// `φ (I + B'S (S Z'Z S + φ I)⁻¹ S B)`.
fn solution(design: &Design, equations: &Henderson, fitted: &Fitted) -> Result<Solution> {
    let (n, p) = design.fixed.shape();
    let [mut overlaps, mut solved] = [(); 2].map(|()| Mat::zeros(design.units.len(), p));
    for Range { start, end } in pieces(0..p, LANES) {
        let mut panel = vec![Lanes::default(); n];
        view_mut(&mut panel)
            .subcols_mut(0, end - start)
            .copy_from(design.fixed.get(.., start..end));
        let Fitted { effects, scores, .. } = design.unfitted(panel)?;
        let change = equations.change(&effects, &scores, ROUGH)?;
        overlaps.get_mut(.., start..end).copy_from(view(&scores).subcols(0, end - start));
        solved.get_mut(.., start..end).copy_from(view(&change).subcols(0, end - start));
        design.monitor.advance(1)?;
    }
    let shared = overlaps.transpose() * solved;
    Ok(Solution {
        coefficients: -(overlaps.transpose() * view(&fitted.effects).col(0)),
        covariance: (Mat::<f64>::identity(p, p) + (&shared + shared.transpose()) / 2.0)
            * equations.phi,
        dual: view(&fitted.residuals).col(0) / equations.phi,
    })
}
