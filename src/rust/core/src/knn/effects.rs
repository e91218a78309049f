//! Henderson's mixed-model equations for the effects of markers and groups, solved by conjugate
//! gradients for eight traits side by side.
//!
//! With the design `Z` on the contrasts, the effects' prior deviations `S` and the residual
//! variance `φ`, the effects of `b` are `u = S v`, where `(S Z'Z S + φ I) v = S Z'b`. Then
//! `P b = (b - Z u) / φ`.

use faer::MatRef;

use super::neighbours::{Inverse, Neighbours};
use crate::kernel::{Markers, View};
use crate::linalg::conjugate::{self, Limits, System};
use crate::linalg::lanes::{Lanes, Value};
use crate::linalg::operator::{deflate, view_mut};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// A dozen are usual.
const MOST_PASSES: usize = 5000;

pub enum Term<'a> {
    /// `G diag(weights) G'`
    Markers(&'a [f64]),
    /// One for two records of the same group.
    Groups(Vec<u32>),
}

/// `Z`: a column for each marker, and then for each group, times the records' weights' roots.
pub struct Design<'a> {
    markers: Markers,
    neighbours: Neighbours,
    /// For each term of groups, each record's column.
    groups: Vec<Vec<usize>>,
    /// For each column, the variance that a unit of each term gives its effect: a term a lane.
    pub units: Vec<Lanes>,
    roots: &'a [f64],
    /// Orthonormal covariates.
    pub fixed: MatRef<'a, f64>,
    pub monitor: &'a Monitor,
}

impl<'a> Design<'a> {
    /// `roots` is empty if the records have no weights.
    pub fn read(
        genotypes: &View,
        terms: &[Term],
        roots: &'a [f64],
        fixed: MatRef<'a, f64>,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let markers = Markers::read(genotypes, monitor)?;
        let (mut units, mut groups) = (vec![Lanes::default(); markers.means.len()], Vec::new());
        for (lane, term) in terms.iter().enumerate() {
            match term {
                Term::Markers(weights) => {
                    units.iter_mut().zip(*weights).for_each(|(unit, &weight)| unit[lane] = weight)
                }
                Term::Groups(labels) => {
                    let columns: Vec<_> =
                        labels.iter().map(|&i| units.len() + i as usize).collect();
                    let end = columns.iter().max().map_or(units.len(), |last| last + 1);
                    units.resize(end, Lanes::from_fn(|own| f64::from(own == lane)));
                    groups.push(columns);
                }
            }
        }
        let neighbours = Neighbours::read(genotypes, monitor)?;
        Ok(Self { markers, neighbours, groups, units, roots, fixed, monitor })
    }

    pub fn on_contrasts(&self, mut x: Vec<Lanes>) -> Vec<Lanes> {
        deflate(self.fixed, view_mut(&mut x));
        x
    }

    /// `Z'x`
    pub fn scores(&self, x: &[Lanes]) -> Result<Vec<Lanes>> {
        let x = scaled(x, self.roots);
        let mut scores = self.markers.scores(&x, self.monitor)?;
        scores.resize(self.units.len(), Lanes::default());
        for columns in &self.groups {
            columns.iter().zip(&x).for_each(|(&j, &x)| scores[j] += x);
        }
        Ok(scores)
    }

    /// `Z u`, on the contrasts.
    pub fn times(&self, u: &[Lanes]) -> Result<Vec<Lanes>> {
        let mut out = self.markers.times(&u[..self.markers.means.len()], self.monitor)?;
        for columns in &self.groups {
            columns.iter().zip(&mut out).for_each(|(&j, out)| *out += u[j]);
        }
        Ok(self.on_contrasts(scaled(&out, self.roots)))
    }

    /// Where no effect has been fitted to `b`, which is a contrast.
    pub fn unfitted(&self, b: Vec<Lanes>) -> Result<Fitted> {
        let scores = self.scores(&b)?;
        Ok(Fitted { effects: vec![Lanes::default(); scores.len()], residuals: b, scores })
    }

    /// `theta` ends with `φ`.
    pub fn equations(&self, theta: &[f64]) -> Result<Henderson<'_>> {
        let (&phi, terms) = theta.split_last().expect("the components end with φ");
        let terms = Lanes::from_fn(|lane| terms.get(lane).map_or(0.0, |&theta| theta));
        let deviations: Vec<_> =
            self.units.iter().map(|&unit| (unit * terms).sum().sqrt()).collect();
        let (n, m) = (self.markers.n_samples, self.markers.means.len());
        let weight = |i: usize| self.roots.get(i).map_or(1.0, |root| root * root);
        let typical = ((0..n).map(weight).sum::<f64>() / n as f64).sqrt();
        let scales: Vec<_> = deviations[..m].iter().map(|deviation| deviation * typical).collect();
        let mut diagonal = vec![phi; deviations.len() - m];
        for (i, &j) in self.groups.iter().flat_map(|columns| columns.iter().enumerate()) {
            diagonal[j - m] += deviations[j].powi(2) * weight(i);
        }
        let of_markers = self.neighbours.invert(&scales, phi, self.monitor)?;
        let of_groups = diagonal.into_iter().map(f64::recip).collect();
        Ok(Henderson { design: self, deviations, phi, of_markers, of_groups })
    }
}

/// Entries past the last of the `scales` stay as they are.
fn scaled(x: &[Lanes], scales: &[f64]) -> Vec<Lanes> {
    let mut out = x.to_vec();
    out.iter_mut().zip(scales).for_each(|(x, &scale)| *x = *x * scale);
    out
}

/// Effects `u`, what they leave of their traits, and `Z'` times that.
#[derive(Clone)]
pub struct Fitted {
    pub effects: Vec<Lanes>,
    pub residuals: Vec<Lanes>,
    pub scores: Vec<Lanes>,
}

pub struct Henderson<'a> {
    design: &'a Design<'a>,
    deviations: Vec<f64>,
    pub phi: f64,
    /// The two parts of the preconditioner.
    of_markers: Inverse,
    of_groups: Vec<f64>,
}

impl Henderson<'_> {
    /// Whether these effects are a place to start from: none may have lost all its variance.
    pub fn allow(&self, effects: &[Lanes]) -> bool {
        effects.iter().zip(&self.deviations).all(|(u, &s)| s > 0.0 || u.iter().all(|&u| u == 0.0))
    }

    /// The change that takes `effects` to the solution, from the `scores` of their residuals.
    /// `Z'P b` is then right to within a share `tolerance`, and `b'P b` to within its square.
    pub fn change(
        &self,
        effects: &[Lanes],
        scores: &[Lanes],
        tolerance: f64,
    ) -> Result<Vec<Lanes>> {
        let now =
            scaled(effects, &self.deviations.iter().map(|&s| 1.0.ratio(s)).collect::<Vec<_>>());
        let mut left = scaled(scores, &self.deviations);
        left.iter_mut().zip(&now).for_each(|(left, &now)| *left = *left - now * self.phi);
        let mut guess = self.approximately(&left);
        guess.iter_mut().zip(now).for_each(|(guess, now)| *guess += now);
        let excess =
            Lanes::inner(&left, &left).ratio(Lanes::inner(&guess, &guess)).largest().sqrt();
        let limits = Limits { tolerance: tolerance * self.phi / excess, max_passes: MOST_PASSES };
        let message = "Conjugate gradients did not converge. Set `control$route`.";
        let change = conjugate::solve(self, &left, limits, self.design.monitor)?
            .map_err(|_| Error::new(Kind::Numerical, message))?;
        Ok(scaled(&change, &self.deviations))
    }

    /// Residuals are updated, not made anew, so each solve mends the rounding of those before it.
    pub fn solve(&self, mut fitted: Fitted, tolerance: f64) -> Result<Fitted> {
        let change = self.change(&fitted.effects, &fitted.scores, tolerance)?;
        let explained = self.design.times(&change)?;
        fitted.effects.iter_mut().zip(change).for_each(|(u, change)| *u += change);
        fitted.residuals.iter_mut().zip(explained).for_each(|(e, explained)| *e = *e - explained);
        Ok(Fitted { scores: self.design.scores(&fitted.residuals)?, ..fitted })
    }

    fn approximately(&self, x: &[Lanes]) -> Vec<Lanes> {
        let (markers, groups) = x.split_at(x.len() - self.of_groups.len());
        [self.of_markers.times(markers), scaled(groups, &self.of_groups)].concat()
    }
}

impl System<Lanes> for Henderson<'_> {
    fn size(&self) -> usize {
        self.deviations.len()
    }

    fn multiply(&self, x: &[Lanes], out: &mut [Lanes]) -> Result<()> {
        let scores = self.design.scores(&self.design.times(&scaled(x, &self.deviations))?)?;
        out.copy_from_slice(&scaled(&scores, &self.deviations));
        out.iter_mut().zip(x).for_each(|(out, &x)| *out += x * self.phi);
        Ok(())
    }

    fn precondition(&self, residuals: &[Lanes]) -> Result<Option<Vec<Lanes>>> {
        Ok(Some(self.approximately(residuals)))
    }
}
