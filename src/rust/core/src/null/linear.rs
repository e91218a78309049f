//! The distribution of a sum `Σ a_i e_i` of independent residuals with known laws.

use super::law::Law;
use crate::optim::increasing_root;
use crate::quadform::{Method, Tail};

/// Where a tilt moves no outcome's log chance by more than this, four cumulants give a person's
/// term to a part in a thousand, and need no exponentials.
const SERIES_REACH: f64 = 0.3;
/// One side's tail is not needed once it is under this share of the other's.
const NEGLIGIBLE: f64 = 1e-3;

pub struct LinearScore<'a> {
    law: &'a Law,
    /// `a`
    coefficients: Vec<f64>,
    /// The weights and degrees of freedom of centred chi-squares that are added to the sum.
    chi_squares: &'a [(f64, f64)],
    variance: f64,
    /// What a score is multiplied by to be on this sum's scale.
    narrowing: f64,
}

/// The cumulant generating function, for tilts up to some size.
struct Cumulants<'a> {
    score: &'a LinearScore<'a>,
    exact: Vec<usize>,
    /// The second to fourth cumulants of everyone else's sum.
    series: [f64; 3],
}

impl<'a> LinearScore<'a> {
    pub fn new(law: &'a Law, coefficients: Vec<f64>, chi_squares: &'a [(f64, f64)]) -> Self {
        let quadratic: f64 =
            chi_squares.iter().map(|(weight, df)| 2.0 * weight * weight * df).sum();
        let variance = crate::linalg::dot(&coefficients, &coefficients) + quadratic;
        Self { law, coefficients, chi_squares, variance, narrowing: 1.0 }
    }

    /// Relatives' residuals vary together, which gives a score more `variance` than the sum has.
    pub fn widened_to(self, variance: f64) -> Self {
        Self { narrowing: (self.variance / variance).sqrt().min(1.0), ..self }
    }

    /// The chance of `score` or beyond, on its own side of zero.
    pub fn outer_tail(&self, score: f64) -> Tail {
        self.tail_above(score, f64::NEG_INFINITY)
    }

    /// The chance of a score as far from zero, on either side.
    pub fn both_tails(&self, score: f64) -> Tail {
        let upper = self.outer_tail(score.abs());
        let lower = self.tail_above(-score.abs(), upper.ln_p + NEGLIGIBLE.ln());
        let (more, less) = if upper.ln_p > lower.ln_p { (upper, lower) } else { (lower, upper) };
        more.times(1.0 + (less.ln_p - more.ln_p).exp())
    }

    /// By Barndorff-Nielsen's formula. A tail whose logarithm is under `floor` is only bounded.
    fn tail_above(&self, score: f64, floor: f64) -> Tail {
        let score = score * self.narrowing;
        let (t, [value, _, variance, _]) = self.solve(score, floor, |_| 0.0);
        let rate = t * score - value;
        let (w, v) = ((2.0 * rate).sqrt(), t.abs() * variance.sqrt());
        // Chernoff's bound holds where the score is too lumpy for the approximation.
        Tail::normal(w + (v / w).ln() / w).min(Tail::from_ln(-rate)).by(Method::Saddlepoint)
    }

    /// The tilt that fits `score`, and its standard error. For a case-control trait it is the
    /// log odds ratio, and Firth's penalty keeps it finite when all carriers are cases.
    pub fn firth(&self, score: f64) -> (f64, f64) {
        let (t, cumulants) = self.solve(score, f64::NEG_INFINITY, |[_, _, second, third]| {
            third / (2.0 * second.max(1e-300))
        });
        (t, cumulants[2].sqrt().recip())
    }

    /// The `t` at which the score's mean, less `penalty`, is `score`, and the cumulants there.
    /// The search stops early once Chernoff's bound is under `floor`.
    fn solve(&self, score: f64, floor: f64, penalty: impl Fn([f64; 4]) -> f64) -> (f64, [f64; 4]) {
        let variance = self.variance;
        let jumps = self.coefficients.iter().zip(&self.law.reach).map(|(a, reach)| a.abs() * reach);
        let jump = jumps.fold(1e-3 * variance.sqrt(), f64::max);
        // A chi-square's function has a pole, and a tilt of 1e4 jumps is past any plausible one.
        let pole = self.chi_squares.iter().fold(f64::INFINITY, |pole, (weight, _)| {
            pole.min(0.5 / (weight * score.signum()).max(0.0))
        });
        let limit = pole.min(1e4 / jump);
        let mut t = (score / variance).abs().min(5.0 / jump).min(limit / 2.0).copysign(score);
        let mut bound = (1.5 * t.abs()).max(variance.sqrt().recip()).min(limit);
        loop {
            let cumulants = Cumulants::new(self, bound);
            let equation = |t| {
                let at = cumulants.at(t);
                (at[1] - penalty(at) - score, at[2])
            };
            t = increasing_root(equation, (-bound, bound), t, |_, slope| {
                1e-6 / slope.sqrt().max(1e-300)
            });
            let at = cumulants.at(t);
            if t.abs() < 0.99 * bound || bound == limit || at[0] - t * score < floor {
                return (t, at);
            }
            bound = (3.0 * bound).min(limit);
        }
    }
}

impl<'a> Cumulants<'a> {
    fn new(score: &'a LinearScore<'a>, largest_tilt: f64) -> Self {
        let (law, mut exact, mut series) = (score.law, Vec::new(), [0.0; 3]);
        for (i, &a) in score.coefficients.iter().enumerate() {
            if a.abs() * law.reach[i] * largest_tilt > SERIES_REACH {
                exact.push(i);
                continue;
            }
            let square = a * a;
            series = [
                series[0] + square,
                series[1] + square * a * law.skewness[i],
                series[2] + square * square * law.kurtosis[i],
            ];
        }
        Self { score, exact, series }
    }

    /// The function and its first three derivatives.
    fn at(&self, t: f64) -> [f64; 4] {
        let [second, third, fourth] = self.series;
        let mut sums = [
            t * t * (second / 2.0 + t * (third / 6.0 + t * fourth / 24.0)),
            t * (second + t * (third / 2.0 + t * fourth / 6.0)),
            second + t * (third + t * fourth / 2.0),
            third + t * fourth,
        ];
        let mut add = |terms: [f64; 4]| (0..4).for_each(|order| sums[order] += terms[order]);
        for &i in &self.exact {
            let a = self.score.coefficients[i];
            let own = self.score.law.cumulants(i, t * a);
            add([own[0], a * own[1], a * a * own[2], a * a * a * own[3]]);
        }
        for &(weight, df) in self.score.chi_squares {
            let tilted = weight / (1.0 - 2.0 * t * weight);
            let value = -(-2.0 * t * weight).ln_1p() / 2.0 - t * weight;
            add([value, tilted - weight, 2.0 * tilted.powi(2), 8.0 * tilted.powi(3)]
                .map(|term| term * df));
        }
        sums
    }
}
