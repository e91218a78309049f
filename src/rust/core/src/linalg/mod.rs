//! Dense linear algebra on faer.

mod eigen;
pub mod lanes;
mod vector;

pub use eigen::{Eigen, eigen, eigenvalues};
pub use vector::{add_scaled, dot, vectorised};
