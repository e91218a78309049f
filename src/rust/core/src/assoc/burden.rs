//! The burden test: a score test of the weighted count of minor alleles.

use std::cell::OnceCell;

use super::{Finding, Outcome, Untested};
use crate::geno::block::Block;
use crate::linalg::dot;
use crate::null::{Null, softplus};
use crate::optim::increasing_root;
use crate::quadform::Tail;

/// Nearer the mean than this many deviations, the normal tail serves for any trait.
const SADDLEPOINT_FROM: f64 = 1.5;

/// A set and a null, with the burden that several of their tests need.
pub struct Pairing<'a> {
    pub block: &'a Block,
    pub null: &'a Null,
    burden: OnceCell<Burden>,
}

impl<'a> Pairing<'a> {
    pub fn new(block: &'a Block, null: &'a Null) -> Self {
        Self { block, null, burden: OnceCell::new() }
    }

    pub fn burden(&self) -> &Burden {
        self.burden.get_or_init(|| Burden::new(self.block, self.null))
    }
}

pub struct Burden {
    /// Each sample's burden, less its regression on the covariates.
    pub adjusted: Vec<f64>,
    pub variance: f64,
    explained: bool,
}

impl Burden {
    fn new(block: &Block, null: &Null) -> Self {
        let mut adjusted = block.combine(|_, column| column.weight);
        let raw = dot(&adjusted, &adjusted);
        null.whiten(&mut adjusted);
        let variance = dot(&adjusted, &adjusted);
        if null.is_binary() {
            adjusted.iter_mut().zip(&null.deviation).for_each(|(x, deviation)| *x /= deviation);
        }
        Self { adjusted, variance, explained: variance <= 1e-20 * raw }
    }
}

pub fn test(pairing: &Pairing) -> Outcome {
    let (burden, null) = (pairing.burden(), pairing.null);
    if burden.explained {
        return Err(Untested::Explained);
    }
    let score = dot(&burden.adjusted, &null.residuals);
    let z = score.abs() / burden.variance.sqrt();
    let mut tail = Tail::normal(z).times(2.0);
    let (effect, standard_error) = match &null.fit.risks {
        None => least_squares(burden, null),
        Some(risks) => {
            let model = Logistic::new(burden, risks);
            if null.robust && z > SADDLEPOINT_FROM {
                tail = model.two_sided_tail(score);
            }
            model.firth(score)
        }
    };
    Ok(Finding { effect, standard_error, ..Finding::new(score * score / 2.0, tail) })
}

/// The slope and its error as `lm()` gives them, in the trait's own units.
fn least_squares(burden: &Burden, null: &Null) -> (f64, f64) {
    let (residuals, (n, p)) = (&null.fit.residuals, null.fit.basis.shape());
    let effect = dot(&burden.adjusted, residuals) / burden.variance;
    let left = (dot(residuals, residuals) - effect * effect * burden.variance).max(0.0);
    (effect, (left / (n - p - 1) as f64 / burden.variance).sqrt())
}

/// The null's log odds plus `t` times the adjusted burden.
struct Logistic<'a> {
    burden: &'a Burden,
    risks: &'a [f64],
    /// A `t` that moves some log odds past any plausible value.
    limit: f64,
}

impl<'a> Logistic<'a> {
    fn new(burden: &'a Burden, risks: &'a [f64]) -> Self {
        let largest = burden.adjusted.iter().fold(0.0_f64, |most, x| most.max(x.abs()));
        Self { burden, risks, limit: 1e4 / largest }
    }

    /// The first three derivatives of the score's cumulant generating function.
    fn derivatives(&self, t: f64) -> [f64; 3] {
        let mut sums = [0.0; 3];
        for (&x, &null) in self.burden.adjusted.iter().zip(self.risks) {
            let risk = null / (null + (1.0 - null) * (-t * x).exp());
            let variance = x * x * risk * (1.0 - risk);
            sums = [
                sums[0] + x * (risk - null),
                sums[1] + variance,
                sums[2] + variance * x * (1.0 - 2.0 * risk),
            ];
        }
        sums
    }

    /// The `t` at which the score's mean, less `penalty` of the derivatives, is `score`.
    fn solve(&self, score: f64, penalty: impl Fn([f64; 3]) -> f64) -> f64 {
        let equation = |t| {
            let derivatives = self.derivatives(t);
            (derivatives[0] - penalty(derivatives) - score, derivatives[1])
        };
        let start = (score / self.burden.variance).clamp(-self.limit / 2e3, self.limit / 2e3);
        increasing_root(equation, (-self.limit, self.limit), start, |_, slope| {
            1e-6 / slope.sqrt().max(1e-300)
        })
    }

    /// Barndorff-Nielsen's saddlepoint approximation, on each side.
    fn two_sided_tail(&self, score: f64) -> Tail {
        let [own, other] = [score, -score].map(|score| {
            let t = self.solve(score, |_| 0.0);
            let term = |(&x, &risk): (&f64, &f64)| {
                softplus(t * x + (risk / (1.0 - risk)).ln()) + (-risk).ln_1p() - t * x * risk
            };
            let rate =
                t * score - self.burden.adjusted.iter().zip(self.risks).map(term).sum::<f64>();
            let (w, v) = ((2.0 * rate).sqrt(), t.abs() * self.derivatives(t)[1].sqrt());
            // Chernoff's bound holds where the score is too lumpy for the approximation.
            Tail::normal(w + (v / w).ln() / w).min(Tail { ln_p: -rate })
        });
        let larger = if own > other { own } else { other };
        larger.times(1.0 + (own.min(other).ln_p - larger.ln_p).exp())
    }

    /// The log odds ratio with Firth's penalty, which stays finite when all carriers are cases.
    fn firth(&self, score: f64) -> (f64, f64) {
        let effect = self.solve(score, |[_, second, third]| third / (2.0 * second.max(1e-300)));
        (effect, self.derivatives(effect)[1].sqrt().recip())
    }
}
