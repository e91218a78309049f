//! The functional linear model `y = X b + ∫ W(s) γ(s) ds + e` (Swihart, Goldsmith and
//! Crainiceanu 2014), and the exact test of one variance component that it rests on.

mod curves;
mod fit;
mod lrt;
mod model;
mod null;
mod reduce;
mod spectrum;
mod splines;
mod squares;
mod tail;
mod term;

pub use curves::{Components, Sampled};
pub use fit::{CurveFit, Fit, fit};
pub use lrt::{ExactTest, FTest, Hypothesis, component_draws, component_test, fpcr_test, pfr_test};
pub use tail::{Effort, Tail};
pub use term::{Method, Term};
