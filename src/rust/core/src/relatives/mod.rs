//! Who is related to whom, and the samples' ancestry. Nothing here needs an n-by-n matrix.

pub mod king;
pub mod markers;
pub mod pcs;
pub mod pedigree;
mod samples;
