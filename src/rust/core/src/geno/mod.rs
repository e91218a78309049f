//! Genotypes: where they come from, and their cleaned form.

pub mod bed;
pub mod block;
pub mod codes;
mod file;
pub mod joined;
pub mod matrix;
pub mod plink;
pub mod qc;
mod rows;
mod source;
pub mod store;
pub mod variants;
pub mod vcf;

pub use rows::{Genotypes, RowReader, Rows, Subset};
pub use source::{Calls, Reader, Source};
