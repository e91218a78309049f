//! What a search for the weights is told, and what it reports.

use super::bounds::Bounds;

#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Levenberg-Marquardt, with this weight decay or the one that the evidence favours.
    Marquardt {
        decay: Option<f64>,
    },
    Subgradient {
        step: f64,
        diminishing: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub method: Method,
    pub units: usize,
    pub bounds: Bounds,
    pub standardise: bool,
    pub starts: usize,
    pub iterations: usize,
    pub tolerance: f64,
    pub seed: u64,
}

/// How a search ended.
pub struct Outcome {
    pub converged: bool,
    pub iterations: usize,
    pub decay: f64,
    /// NaN for the subgradient method, which stops short of any optimum.
    pub degrees_of_freedom: f64,
}
