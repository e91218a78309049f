//! Genotypes: where they come from, and their cleaned form.

pub mod bed;
pub mod bgen;
pub mod block;
pub mod build;
pub mod bytes;
pub mod codes;
mod equilibrium;
mod file;
pub mod joined;
pub mod linkage;
pub mod matrix;
pub mod pgen;
pub mod plink;
pub mod ploidy;
pub mod qc;
mod rows;
mod source;
pub mod store;
pub mod ternary;
pub mod variants;
pub mod vcf;

pub use rows::{Genotypes, RowReader, Rows, Subset};
pub use source::{Calls, Reader, Source};
