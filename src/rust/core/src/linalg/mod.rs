//! Dense linear algebra on faer.

pub mod band;
pub mod cholesky;
pub mod congruence;
pub mod conjugate;
mod eigen;
mod householder;
pub mod krylov;
pub mod lanes;
pub mod operator;
pub mod series;
pub mod single;
pub mod span;
pub mod spectrum;
pub mod thin;
pub mod tiled;
pub mod tridiagonal;
mod vector;

pub use eigen::{Eigen, eigen, eigenvalues, tridiagonal_eigenvalues};
pub use vector::{add_scaled, dot, vectorised};
