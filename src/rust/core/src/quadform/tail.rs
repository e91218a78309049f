//! A p-value, and how it was found.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::erf::{erfc, erfc_inv};

/// From the most trustworthy to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// The statistic's distribution under normal theory, integrated to a known error.
    Exact,
    /// An approximation from the cumulants of each person's own null law.
    Saddlepoint,
    /// Beyond what a method could settle or reach.
    Extrapolated,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Saddlepoint => "saddlepoint",
            Self::Extrapolated => "extrapolated",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    /// A logarithm, so that it does not underflow.
    pub ln_p: f64,
    pub method: Method,
    /// The likely bound on the relative error of p; NaN if the method has none.
    pub error: f64,
}

impl Tail {
    pub fn new(p: f64) -> Self {
        Self::from_ln(p.min(1.0).ln())
    }

    pub fn from_ln(ln_p: f64) -> Self {
        Self { ln_p, method: Method::Exact, error: 0.0 }
    }

    /// The chance that a standard normal variable exceeds `z`.
    pub fn normal(z: f64) -> Self {
        // erfc underflows at 38, and from 30 four terms of Mills' ratio are exact to rounding.
        if z < 30.0 {
            return Self::new(erfc(z / SQRT_2) / 2.0);
        }
        let mills = (1.0 - z.powi(-2) + 3.0 * z.powi(-4) - 15.0 * z.powi(-6)) / z;
        Self::from_ln(mills.ln() - (z * z + TAU.ln()) / 2.0)
    }

    /// The chance that a Beta(a, b) variable is below `x`, which gives the tails of t and F.
    pub fn beta(a: f64, b: f64, x: f64) -> Self {
        match beta_reg(a, b, x) {
            p if p > 1e-300 => Self::new(p),
            // This far out the series is geometric, to a part in a thousand.
            _ => Self::from_ln(
                a * x.ln() + b * (-x).ln_1p()
                    - ln_beta(a, b)
                    - (a - a * x * (a + b) / (a + 1.0)).ln(),
            ),
        }
    }

    pub fn p(self) -> f64 {
        self.ln_p.exp()
    }

    /// The `z` whose normal tail this is.
    pub fn normal_score(self) -> f64 {
        // p underflows from -708.
        if self.ln_p > -600.0 {
            return SQRT_2 * erfc_inv(2.0 * self.p());
        }
        let rough = -2.0 * self.ln_p;
        (rough - (TAU * rough).ln()).sqrt()
    }

    /// This probability times `factor`, at most 1.
    pub fn times(self, factor: f64) -> Self {
        Self { ln_p: (self.ln_p + factor.ln()).min(0.0), ..self }
    }

    /// The smaller, or the one that is a number.
    pub fn min(self, other: Self) -> Self {
        if other.ln_p < self.ln_p || self.ln_p.is_nan() { other } else { self }
    }

    pub fn with_error(self, error: f64) -> Self {
        Self { error, ..self }
    }

    /// As found by a method that has no bound on its error.
    pub fn by(self, method: Method) -> Self {
        Self { method: method.max(self.method), error: f64::NAN, ..self }
    }

    /// This probability, as a function of `part`: no more trustworthy than it.
    pub fn resting_on(self, part: Self) -> Self {
        let error =
            if part.error.is_nan() || part.error > self.error { part.error } else { self.error };
        Self { method: self.method.max(part.method), error, ..self }
    }
}
