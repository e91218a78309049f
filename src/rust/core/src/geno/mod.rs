//! Genotypes: where they come from, and their cleaned form.

pub mod bed;
pub mod block;
pub mod joined;
pub mod matrix;
pub mod plink;
mod source;
pub mod variants;

pub use source::{Calls, Source};
