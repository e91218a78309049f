//! Genotypes: where they come from, and their cleaned form.

pub mod bed;
pub mod block;
pub mod matrix;
mod source;

pub use source::{Calls, Source};
