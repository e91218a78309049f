//! REML and BLUP for linear terms and groups, from products with the packed calls alone.
//!
//! Each solve is by conjugate gradients on the contrasts, for the trait and seven random probes
//! side by side. The probes give `tr(P K)`, and add a seventh to each estimate's variance.

use faer::{Col, ColRef, Mat, MatRef};

use crate::kernel::Markers;
use crate::linalg::conjugate::{self, Limits, System};
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::operator::{deflate, random_signs, view, view_mut};
use crate::runtime::Monitor;
use crate::varcomp::search::{Evaluation, Search};
use crate::varcomp::{Equations, Settings, bounded};
use crate::{Error, Kind, Result};

/// Each term, and the residual, takes a lane.
pub const MOST_TERMS: usize = LANES - 1;
const PROBES: f64 = (LANES - 1) as f64;
/// The residuals at which solves end: for standard errors, which need two digits; for the
/// likelihood's slope; and for prediction.
const ROUGH: f64 = 2e-2;
const SLOPE: f64 = 5e-4;
const FINAL: f64 = 1e-5;
/// A step that gains less log-likelihood than this is within the probes' noise.
const LEAST_GAIN: f64 = 0.1;

pub enum Term<'a> {
    /// `G diag(weights) G'`
    Markers(&'a [f64]),
    /// One for two records of the same group.
    Groups(Vec<u32>),
}

pub struct MarkerModel<'a> {
    pub markers: &'a Markers,
    pub terms: &'a [Term<'a>],
    /// The roots of the records' weights; empty if there are none.
    pub roots: &'a [f64],
    /// `[X y]`, where `X` is orthonormal and `y` is orthogonal to it.
    pub data: MatRef<'a, f64>,
    pub monitor: &'a Monitor,
}

pub struct MarkerFit {
    pub theta: Vec<f64>,
    pub vcov: Mat<f64>,
    /// Twice the average information.
    pub s: Mat<f64>,
    pub steps: usize,
    pub converged: bool,
    /// `P y`
    pub dual: Vec<f64>,
    pub coefficients: Col<f64>,
    pub covariance: Mat<f64>,
}

/// `V` on the contrasts.
struct Covariance<'a> {
    model: &'a MarkerModel<'a>,
    theta: &'a [f64],
}

impl System<Lanes> for Covariance<'_> {
    fn size(&self) -> usize {
        self.model.data.nrows()
    }

    fn multiply(&self, x: &[Lanes], out: &mut [Lanes]) -> Result<()> {
        out.copy_from_slice(&self.model.on_contrasts(self.whole(x)?));
        Ok(())
    }
}

impl Covariance<'_> {
    fn whole(&self, x: &[Lanes]) -> Result<Vec<Lanes>> {
        self.model
            .combined(x, &self.theta.iter().map(|&theta| Lanes::splat(theta)).collect::<Vec<_>>())
    }

    /// `P b`, from a `guess` if there is one.
    fn solve(&self, b: &[Lanes], guess: Option<&[Lanes]>, tolerance: f64) -> Result<Vec<Lanes>> {
        let mut left = vec![Lanes::default(); b.len()];
        guess.map_or(Ok(()), |guess| self.multiply(guess, &mut left))?;
        left.iter_mut().zip(b).for_each(|(left, &b)| *left = b - *left);
        let share = Lanes::inner(&left, &left).ratio(Lanes::inner(b, b)).largest().sqrt();
        let limits = Limits { tolerance: tolerance / share, max_passes: 5000 };
        let failed = |_| {
            Error::new(
                Kind::Numerical,
                "Conjugate gradients did not converge. Set `control$route`.",
            )
        };
        let mut solved =
            conjugate::solve(self, &left, limits, self.model.monitor)?.map_err(failed)?;
        solved.iter_mut().zip(guess.unwrap_or(&[])).for_each(|(x, &guess)| *x += guess);
        Ok(solved)
    }
}

impl MarkerModel<'_> {
    fn n_covariates(&self) -> usize {
        self.data.ncols() - 1
    }

    fn on_contrasts(&self, mut x: Vec<Lanes>) -> Vec<Lanes> {
        deflate(self.data.get(.., ..self.n_covariates()), view_mut(&mut x));
        x
    }

    fn weighted(&self, mut x: Vec<Lanes>) -> Vec<Lanes> {
        x.iter_mut().zip(self.roots).for_each(|(x, &root)| *x = *x * root);
        x
    }

    /// `Σ θ_l K_l x`, the last `K` being the identity, with its own `θ` in each lane.
    fn combined(&self, x: &[Lanes], theta: &[Lanes]) -> Result<Vec<Lanes>> {
        let (weighted, mut variances) =
            (self.weighted(x.to_vec()), vec![Lanes::default(); self.markers.means.len()]);
        let mut out = vec![Lanes::default(); x.len()];
        for (term, &theta) in self.terms.iter().zip(theta) {
            match term {
                Term::Markers(weights) => {
                    variances.iter_mut().zip(*weights).for_each(|(sum, &w)| *sum += theta * w)
                }
                Term::Groups(groups) => {
                    let sums = group_sums(groups, &weighted);
                    out.iter_mut()
                        .zip(groups)
                        .for_each(|(out, &group)| *out += theta * sums[group as usize]);
                }
            }
        }
        let mut effects = self.markers.scores(&weighted, self.monitor)?;
        effects
            .iter_mut()
            .zip(variances)
            .for_each(|(effect, variance)| *effect = *effect * variance);
        out.iter_mut()
            .zip(self.markers.times(&effects, self.monitor)?)
            .for_each(|(out, genetic)| *out += genetic);
        let mut out = self.weighted(out);
        out.iter_mut().zip(x).for_each(|(out, &x)| *out += x * theta[self.terms.len()]);
        Ok(out)
    }

    /// `K_l x` in lane `l`.
    fn each_term(&self, x: impl Iterator<Item = f64>) -> Result<Vec<Lanes>> {
        let own_lanes = (0..=self.terms.len()).map(|l| Lanes::from_fn(|lane| f64::from(lane == l)));
        self.combined(&x.map(Lanes::splat).collect::<Vec<_>>(), &own_lanes.collect::<Vec<_>>())
    }

    /// Each `K_l b`.
    fn images(&self, b: &[Lanes]) -> Result<Vec<Vec<Lanes>>> {
        let size = self.terms.len() + 1;
        let alone =
            |l: usize| (0..size).map(|k| Lanes::splat(f64::from(k == l))).collect::<Vec<_>>();
        (0..size)
            .map(|l| self.combined(b, &alone(l)).map(|image| self.on_contrasts(image)))
            .collect()
    }

    /// With `given` components, only solves.
    pub fn fit(&self, settings: Settings, given: Option<&[f64]>) -> Result<MarkerFit> {
        let (n, size) = (self.data.nrows(), self.terms.len() + 1);
        let mut sides = self.on_contrasts(random_signs(&(0..n as u64).collect::<Vec<_>>(), 0));
        sides
            .iter_mut()
            .zip(self.data.col(self.n_covariates()).iter())
            .for_each(|(side, &y)| side[0] = y);
        let images = self.images(&sides)?;
        let start = given
            .map_or_else(|| start(&sides, &images, settings.floor), |given| Ok(given.to_vec()))?;
        let mut search = Search::new(
            &start,
            Settings { tolerance: LEAST_GAIN.max(settings.tolerance), ..settings },
            false,
        );
        let (mut solved, mut s, mut last) = (None::<Vec<Lanes>>, Mat::zeros(size, size), None);
        // Near the optimum the likelihood is a parabola, so the next gains are far smaller.
        self.monitor.plan(4 + self.n_covariates().div_ceil(LANES));
        let converged = loop {
            if let Some(converged) = given.map(|_| true).or(search.end(0.0)) {
                break converged;
            }
            let theta = search.trial();
            let covariance = Covariance { model: self, theta: &theta };
            let now = covariance.solve(&sides, solved.as_deref(), SLOPE)?;
            let now = solved.insert(now);
            let evaluation = self.evaluate(&covariance, now, &images, &mut last)?;
            s.clone_from(&evaluation.average.s);
            search.step(&evaluation)?;
            self.monitor.advance(1)?;
        };
        let theta = search.trial();
        let covariance = Covariance { model: self, theta: &theta };
        let dual: Vec<f64> =
            covariance.solve(&sides, solved.as_deref(), FINAL)?.iter().map(|x| x[0]).collect();
        let each = self.each_term(dual.iter().copied())?;
        let effects = Mat::from_fn(n, size, |i, l| theta[l] * each[i][l]);
        // `V P y` is `y - X b`, and `y` has no part along `X`.
        let coefficients = -(self.data.get(.., ..self.n_covariates()).transpose()
            * (&effects * Col::<f64>::ones(size)));
        let vcov = bounded::inverse(s.as_ref())? * (2.0 * (1.0 + 1.0 / PROBES));
        let covariance = self.fixed_covariance(&covariance)?;
        Ok(MarkerFit {
            vcov,
            s,
            steps: search.steps(),
            converged,
            dual,
            coefficients,
            covariance,
            theta,
        })
    }

    /// The likelihood is known only by its slopes, from the `last` point's `θ`, slope and value.
    fn evaluate(
        &self,
        covariance: &Covariance,
        solved: &[Lanes],
        images: &[Vec<Lanes>],
        last: &mut Option<(Col<f64>, Col<f64>, f64)>,
    ) -> Result<Evaluation> {
        let size = images.len();
        let traces: Vec<f64> =
            images.iter().map(|image| probe_mean(Lanes::inner(solved, image))).collect();
        let effects = self.on_contrasts(self.each_term(solved.iter().map(|x| x[0]))?);
        let q = (view(&effects).transpose() * view(solved).col(0))
            .iter()
            .copied()
            .take(size)
            .collect::<Vec<_>>();
        let s = view(&effects).transpose() * view(&covariance.solve(&effects, None, ROUGH)?);
        let s = Mat::from_fn(size, size, |i, j| s[(i, j)].midpoint(s[(j, i)]));
        let (theta, slope) = (
            ColRef::from_slice(covariance.theta).to_owned(),
            Col::from_fn(size, |l| (q[l] - traces[l]) / 2.0),
        );
        let gained = |(old, old_slope, value): &(Col<f64>, Col<f64>, f64)| {
            value + (&theta - old).transpose() * (&slope + old_slope) / 2.0
        };
        let log_likelihood = last.as_ref().map_or(0.0, gained);
        *last = Some((theta, slope, log_likelihood));
        Ok(Evaluation { log_likelihood, average: Equations { s, q }, traces })
    }

    /// `(X'V⁻¹X)⁻¹`, which is `X'VX - X'VPVX`.
    fn fixed_covariance(&self, covariance: &Covariance) -> Result<Mat<f64>> {
        let (n, p) = (self.data.nrows(), self.n_covariates());
        let (x, mut out) = (self.data.get(.., ..p), Mat::zeros(p, p));
        for columns in crate::linalg::tiled::pieces(0..p, LANES) {
            let mut panel = vec![Lanes::default(); n];
            view_mut(&mut panel)
                .subcols_mut(0, columns.len())
                .copy_from(x.get(.., columns.clone()));
            let explained = covariance.solve(
                &self.on_contrasts(covariance.whole(&panel)?),
                None,
                ROUGH / 4.0,
            )?;
            panel.iter_mut().zip(explained).for_each(|(x, explained)| *x = *x - explained);
            out.get_mut(.., columns.clone()).copy_from(
                x.transpose() * view(&covariance.whole(&panel)?).subcols(0, columns.len()),
            );
            self.monitor.advance(1)?;
        }
        Ok((&out + out.transpose()) / 2.0)
    }
}

fn probe_mean(products: Lanes) -> f64 {
    products[1..].iter().sum::<f64>() / PROBES
}

fn group_sums(groups: &[u32], x: &[Lanes]) -> Vec<Lanes> {
    let mut sums = vec![Lanes::default(); groups.iter().max().map_or(0, |&last| last as usize + 1)];
    groups.iter().zip(x).for_each(|(&group, &x)| sums[group as usize] += x);
    sums
}

/// Variance least squares, drawn a little towards equal shares.
fn start(sides: &[Lanes], images: &[Vec<Lanes>], floor: f64) -> Result<Vec<f64>> {
    let size = images.len();
    let s = Mat::from_fn(size, size, |i, j| probe_mean(Lanes::inner(&images[i], &images[j])));
    let q: Vec<f64> = images.iter().map(|image| Lanes::inner(sides, image)[0]).collect();
    let equal: Vec<f64> =
        (0..size).map(|l| (q[size - 1] / size as f64).ratio(s[(l, size - 1)])).collect();
    let rough = bounded::solve(&Equations { s, q }, floor)?;
    Ok(rough.iter().zip(equal).map(|(&rough, equal)| 0.8 * rough + 0.2 * equal).collect())
}
