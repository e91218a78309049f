//! What is kept of a gene's scores once the samples are gone. Each part is a sum over people,
//! so cohorts add up.

use faer::Mat;

use super::cumulants::Cumulants;
use crate::Result;
use crate::null::Residual;
use crate::runtime::memory;

/// Each vector has an entry for each distinct column.
#[derive(Clone, Debug, PartialEq)]
pub struct Sums {
    pub scores: Vec<f64>,
    /// Both triangles.
    pub covariance: Mat<f64>,
    /// The scores in the trait's own units; empty if it has none.
    pub raw_scores: Vec<f64>,
    /// Empty for a normal trait.
    pub cumulants: Vec<Cumulants>,
    pub model: Model,
}

/// What is the same for every column.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Model {
    pub case_control: bool,
    /// Whether the tails come from the cumulants.
    pub skewed: bool,
    /// See [`Law::events`](crate::null::Law::events).
    pub events: f64,
    /// For a trait with units.
    pub residual: Option<Residual>,
}

/// One column's part in another.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub to: usize,
    pub from: usize,
    pub factor: f64,
}

impl Default for Sums {
    fn default() -> Self {
        let (scores, raw_scores, cumulants, model) = Default::default();
        Self { scores, covariance: Mat::new(), raw_scores, cumulants, model }
    }
}

impl Sums {
    /// The `count` columns that `terms` make of each part's. The terms are in the order of `to`.
    ///
    /// A trait with units is taken to have one effect in those units, so each part is weighted
    /// by its precision, as in MetaSKAT (Lee et al. 2013).
    pub fn combine(count: usize, parts: &[(&Self, &[Term])]) -> Result<Self> {
        let residuals = || parts.iter().filter_map(|(part, _)| part.model.residual);
        let variance = residuals().map(|one| one.squares).sum::<f64>()
            / residuals().map(|one| one.df + 1.0).sum::<f64>();
        let wanted =
            |has: fn(&Self) -> bool| count * usize::from(parts.iter().any(|one| has(one.0)));
        let mut whole = Self {
            scores: vec![0.0; count],
            covariance: memory::zeros(count, count)?,
            raw_scores: vec![0.0; wanted(|part| !part.raw_scores.is_empty())],
            cumulants: vec![Cumulants::default(); wanted(|part| !part.cumulants.is_empty())],
            model: Model::default(),
        };
        for (part, terms) in parts {
            let weight = part.model.residual.map_or(1.0, |own| (variance / own.variance()).sqrt());
            whole.model.add(part.model, weight);
            whole.add(part, terms, weight);
        }
        whole.mirror();
        Ok(whole)
    }

    fn add(&mut self, part: &Self, terms: &[Term], weight: f64) {
        for &Term { to, from, factor } in terms {
            let squared = factor * weight * weight;
            self.scores[to] += factor * weight * part.scores[from];
            if let Some(raw) = part.raw_scores.get(from) {
                self.raw_scores[to] += squared * raw;
            }
            if let Some(sum) = self.cumulants.get_mut(to) {
                sum.add(*part.cumulants.get(from).unwrap_or(&Cumulants::NORMAL), factor * weight);
            }
            let (sum, own) =
                (self.covariance.col_as_slice_mut(to), part.covariance.col_as_slice(from));
            for other in &terms[terms.partition_point(|other| other.to < to)..] {
                sum[other.to] += squared * other.factor * own[other.from];
            }
        }
    }

    /// Copies the covariance's lower triangle to its upper.
    pub fn mirror(&mut self) {
        for l in 0..self.scores.len() {
            (0..l).for_each(|k| self.covariance[(k, l)] = self.covariance[(l, k)]);
        }
    }

    pub fn variances(&self) -> Vec<f64> {
        (0..self.scores.len()).map(|k| self.covariance[(k, k)]).collect()
    }
}

impl Model {
    fn add(&mut self, part: Self, weight: f64) {
        self.case_control |= part.case_control;
        self.skewed |= part.skewed;
        self.events += part.events;
        if let Some(own) = part.residual {
            // All cohorts fit one slope between them.
            let sum = self.residual.get_or_insert(Residual { squares: 0.0, df: -1.0 });
            sum.squares += weight * weight * own.squares;
            sum.df += own.df + 1.0;
        }
    }
}
