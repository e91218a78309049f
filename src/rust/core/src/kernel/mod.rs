//! Genetic kernels. Each is a function of a sum over variants, which [`Pairs`] computes for
//! any tile of sample pairs:
//!
//! | Genotypes | Weights | Method |
//! |---|---|---|
//! | calls | equal | `popcount`: bit counts, 64 variants a word |
//! | calls | unequal | `lookup`: tables of partial sums, one entry for a pattern of calls |
//! | dosages | any | `dosage`: floating-point products |

mod dosage;
mod lookup;
mod markers;
mod pairs;
mod panel;
mod patterns;
mod planes;
pub mod popcount;
mod recipe;
mod stored;
mod view;

pub use markers::Markers;
pub use pairs::{Pairs, fill};
pub use planes::Planes;
pub use recipe::{KernelType, Recipe};
pub use stored::Stored;
pub use view::{Coding, Moments, Pick, View};
