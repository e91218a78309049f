//! Tails of a score that is a sum over independent residuals.

use super::law::Law;
use super::linear::LinearScore;
use super::whitener::Whitener;
use crate::quadform::{Method, Tail};

/// Nearer the mean than this many deviations, the normal tail serves for any trait.
pub const SADDLEPOINT_FROM: f64 = 1.0;

#[derive(Clone, Copy)]
pub struct Tails<'a> {
    /// `None` for normal theory.
    pub law: Option<&'a Law>,
    pub case_control: bool,
    /// That of the people, if the law is theirs.
    pub whitener: Option<&'a Whitener<'a>>,
}

impl Tails<'_> {
    /// The chance of a score this large. `adjusted` gives its coefficient for each residual, and
    /// `chi_squares`, centred, are part of the score and its `variance`.
    pub fn upper(
        self,
        (score, variance): (f64, f64),
        adjusted: impl FnOnce() -> Vec<f64>,
        chi_squares: &[(f64, f64)],
    ) -> Tail {
        let z = score / variance.sqrt();
        match self.law.filter(|_| z >= SADDLEPOINT_FROM) {
            Some(law) => {
                self.linear_score(law, adjusted(), variance, chi_squares).outer_tail(score)
            }
            None => self.central(z),
        }
    }

    /// Twice the tail on the score's own side. For a case-control trait it is the chance of a
    /// score as far out on either side, as in SAIGE and regenie, since with few cases the lower
    /// side cannot use its half.
    pub fn two_sided(
        self,
        (score, variance): (f64, f64),
        adjusted: impl FnOnce() -> Vec<f64>,
    ) -> Tail {
        let z = score.abs() / variance.sqrt();
        let Some(law) = self.law.filter(|_| z >= SADDLEPOINT_FROM) else {
            return self.central(z).times(2.0);
        };
        let sum = self.linear_score(law, adjusted(), variance, &[]);
        if self.case_control { sum.both_tails(score) } else { sum.outer_tail(score).times(2.0) }
    }

    fn linear_score<'s>(
        self,
        law: &'s Law,
        mut coefficients: Vec<f64>,
        variance: f64,
        chi_squares: &'s [(f64, f64)],
    ) -> LinearScore<'s> {
        if let Some(whitener) = self.whitener {
            whitener.decorrelate(&mut coefficients);
        }
        LinearScore::new(law, coefficients, chi_squares).widened_to(variance)
    }

    /// The normal tail, which under a law is the saddlepoint's limit near the centre.
    pub fn central(self, z: f64) -> Tail {
        let tail = Tail::normal(z);
        if self.law.is_some() { tail.by(Method::Saddlepoint) } else { tail }
    }
}

impl Law {
    /// The effect of an adjusted variable on the model's scale, and its standard error.
    pub fn effect(&self, adjusted: Vec<f64>, score: f64) -> (f64, f64) {
        LinearScore::new(self, adjusted, &[]).firth(score)
    }
}
