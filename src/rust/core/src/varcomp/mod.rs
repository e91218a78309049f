//! Variance components of `y ~ N(X b, Σ θ_l K_l + φ I)`.
//!
//! A vector of components ends with `φ`. `data` is `[X y]`, where `X` is orthonormal and `y` is
//! orthogonal to it. `P` is `V^-1 - V^-1 X (X' V^-1 X)^-1 X' V^-1`.

pub mod bounded;
pub mod check;
mod gls;
pub mod minque;
mod problem;
pub mod profile;
pub mod reml;
pub mod score;
pub mod search;
mod settings;
mod whitened;

pub use gls::{Factor, Gls, Solution, not_positive_definite};
pub use problem::{Equations, Problem};
pub use settings::Settings;
use whitened::Whitened;
