//! Set-based association tests.

mod block_scores;
mod burden;
mod car;
mod ggrf;
mod omnibus;
mod scores;
mod set;
mod similarity;
pub mod single;
mod skat;
mod skato;
mod skewed;
mod spectrum;
pub mod summed;
mod weights;

pub use block_scores::BlockScores;
pub use omnibus::{LARGEST_OF_FEW, across_rows, cauchy};
pub use scores::{EXACT_LIMIT, Scores};
pub use set::{Set, SetTests};
pub use weights::Weights;

use std::borrow::Cow;

use crate::geno::block::Status;
use crate::quadform::Tail;
use crate::{Error, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Car,
    Skat,
    Burden,
    SkatO,
    Ggrf,
    AcatV,
    Omnibus,
}

/// The parts of the omnibus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Skat,
    Burden,
    UniformSkat,
    AcatV,
    Car,
}

impl Part {
    pub const ALL: [Self; 5] =
        [Self::Skat, Self::Burden, Self::UniformSkat, Self::AcatV, Self::Car];

    pub fn name(self) -> &'static str {
        ["skat", "burden", "skat.uniform", "acatv", "car"][self as usize]
    }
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
pub struct TestResult {
    pub statistic: f64,
    pub tail: Tail,
    pub gamma: f64,
    pub rho: f64,
    pub effect: f64,
    pub standard_error: f64,
    /// The variance of CAR's score, on a scale that cohorts share.
    pub information: f64,
    /// The omnibus's strongest part.
    pub lead: Option<Part>,
}

impl TestResult {
    pub fn new(statistic: f64, tail: Tail) -> Self {
        let none = f64::NAN;
        Self {
            statistic,
            tail,
            gamma: none,
            rho: none,
            effect: none,
            standard_error: none,
            information: none,
            lead: None,
        }
    }
}

/// Why a set has no p-value.
#[derive(Clone, Debug)]
pub enum Untested {
    Empty,
    AllDropped,
    Dropped(Status),
    TooRare,
    ZeroWeights,
    Disconnected,
    Explained,
    NeedsHardCalls,
    NotForCaseControl,
    NotSaved,
    TooLarge,
    Failed(Error),
}

pub type Outcome = Result<TestResult, Untested>;

impl From<Error> for Untested {
    fn from(error: Error) -> Self {
        if error.kind == Kind::Memory { Self::TooLarge } else { Self::Failed(error) }
    }
}

impl Untested {
    pub fn describe(&self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Empty => "no variants",
            Self::AllDropped => "no usable variants",
            Self::Dropped(status) => status.describe(),
            Self::TooRare => "less than one minor allele",
            Self::ZeroWeights => "all weights are zero",
            Self::Disconnected => "disconnected similarity graph",
            Self::Explained => "explained by the covariates",
            Self::NeedsHardCalls => "IBS needs hard calls for this kind of trait",
            Self::NotForCaseControl => "not for a case-control trait",
            Self::NotSaved => "not saved for this mask, cut-off and weights",
            Self::TooLarge => "too large for the memory budget",
            Self::Failed(error) => return format!("numerical failure: {error}").into(),
        })
    }
}
