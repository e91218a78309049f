//! Genotypes: where they come from, and their cleaned form.

pub mod bed;
pub mod block;
pub mod codes;
pub mod joined;
pub mod matrix;
pub mod plink;
pub mod qc;
mod source;
pub mod store;
pub mod variants;
pub mod vcf;

pub use source::{Calls, Source};
