//! Dense linear algebra on faer.

pub mod band;
pub mod cholesky;
mod eigen;
pub mod krylov;
pub mod lanes;
pub mod spectrum;
pub mod thin;
pub mod operator;
pub mod tridiagonal;
pub mod tiled;
mod vector;

pub use eigen::{Eigen, eigen, eigenvalues};
pub use vector::{add_scaled, dot, vectorised};
