//! The kernel neural network: a mixed model whose kernels are elementwise monomials of input
//! kernels (Shen 2019, chapter 3). Every matrix is reached through the tiles of a [`Basis`], so
//! the same code serves kernels that are stored and kernels that are rebuilt from genotypes.

mod basis;
pub mod batch;
pub mod effects;
pub mod errors;
mod iterative;
pub mod marker_reml;
mod neighbours;
mod network;
pub mod route;
pub mod solver;
pub mod sparse;

pub use basis::{Basis, Kernels};
pub use network::{Input, Network};
