//! Set-based association tests.

mod burden;
mod car;
mod ggrf;
mod imbalance;
mod omnibus;
mod scores;
mod set;
mod similarity;
mod skat;
mod skato;
mod spectrum;
mod weights;

pub use burden::Pairing;
pub use set::SetTests;
pub use weights::Weights;

use crate::quadform::Tail;
use crate::{Error, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Car,
    Skat,
    Burden,
    SkatO,
    Ggrf,
    Omnibus,
}

/// The spatial dependence of the CAR model.
#[derive(Clone, Copy, Debug)]
pub enum Gamma {
    /// The mean of the variants' correlation matrix.
    Correlation,
    Fixed(f64),
    /// The best of a grid, with the search paid for.
    Supremum,
}

/// SKAT's kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Linear,
    Ibs,
}

/// One test of one set. What does not apply to the test is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Finding {
    pub statistic: f64,
    pub tail: Tail,
    pub gamma: f64,
    pub rho: f64,
    pub effect: f64,
    pub standard_error: f64,
}

impl Finding {
    pub fn new(statistic: f64, tail: Tail) -> Self {
        let none = f64::NAN;
        Self { statistic, tail, gamma: none, rho: none, effect: none, standard_error: none }
    }
}

/// Why a set has no p-value.
#[derive(Clone, Debug)]
pub enum Untested {
    Empty,
    AllDropped,
    ZeroWeights,
    Disconnected,
    Explained,
    NeedsHardCalls,
    TooLarge,
    Failed(Error),
}

pub type Outcome = Result<Finding, Untested>;

impl From<Error> for Untested {
    fn from(error: Error) -> Self {
        if error.kind == Kind::Memory { Self::TooLarge } else { Self::Failed(error) }
    }
}

impl Untested {
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Empty => "no variants",
            Self::AllDropped => "no usable variants",
            Self::ZeroWeights => "all weights are zero",
            Self::Disconnected => "disconnected similarity graph",
            Self::Explained => "explained by the covariates",
            Self::NeedsHardCalls => "IBS needs hard calls for a case-control trait",
            Self::TooLarge => "too large for the memory budget",
            Self::Failed(_) => "numerical failure",
        }
    }
}
