//! The one interface through which every analysis reads genotypes.

use crate::Result;

/// Genotypes of fixed samples, variant by variant.
pub trait Source: Send + Sync {
    fn n_samples(&self) -> usize;
    fn n_variants(&self) -> usize;
    /// Each thread takes its own. It is cheap until it is used.
    fn reader(&self) -> Box<dyn Reader + '_>;
}

/// Reads fastest in ascending order.
pub trait Reader: Send {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>>;
}

/// One variant's counts of its first allele, as the source stores them. Counts lie in
/// `[0, 2]`; any other value (NaN, R's integer NA, 9) marks a missing call.
#[derive(Clone, Copy)]
pub enum Calls<'a> {
    /// Four calls a byte, as in a bed file. Bits past the last sample are arbitrary.
    Packed(&'a [u8]),
    Integers(&'a [i32]),
    Floats(&'a [f32]),
    Doubles(&'a [f64]),
    /// Values at ascending rows; all others are zero.
    Sparse {
        rows: &'a [i32],
        values: &'a [f64],
    },
}
