//! The numerics of genokern. A module imports only from the groups below its own.

// Meta-analysis, whose files are made by a scan.
pub mod meta;

// Drivers: order of input, threads and block sizes.
pub mod scan;

// Methods.
pub mod assoc;
pub mod flm;
pub mod knn;
pub mod relatives;
pub mod sieve;

// Null models of the set tests.
pub mod null;

// Models.
pub mod kernel;
pub mod varcomp;

// Data.
pub mod geno;
pub mod sets;
pub mod simulate;

// Foundations.
pub mod error;
pub mod linalg;
pub mod optim;
pub mod quadform;
pub mod runtime;
pub mod text;

pub use error::{Error, Kind, Result};
