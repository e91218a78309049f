//! The one interface through which every analysis reads genotypes.

use super::bed;

/// Genotypes of fixed samples, variant by variant. Opening a source validates it.
pub trait Source: Send + Sync {
    fn n_samples(&self) -> usize;
    fn n_variants(&self) -> usize;
    fn calls(&self, variant: usize) -> Calls<'_>;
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

impl Calls<'_> {
    /// A stored value as a dosage, NaN if missing.
    #[inline(always)]
    pub fn dosage(value: f64) -> f64 {
        if (0.0..=2.0).contains(&value) { value } else { f64::NAN }
    }

    /// Writes the dosages of the samples in `rows`, NaN where missing.
    pub fn gather(&self, rows: &[u32], out: &mut [f64]) {
        fn fill(rows: &[u32], out: &mut [f64], value: impl Fn(usize) -> f64) {
            for (out, &row) in out.iter_mut().zip(rows) {
                *out = Calls::dosage(value(row as usize));
            }
        }
        match *self {
            Calls::Packed(bytes) => fill(rows, out, |i| bed::dosage(bytes, i)),
            Calls::Integers(values) => fill(rows, out, |i| values[i].into()),
            Calls::Floats(values) => fill(rows, out, |i| values[i].into()),
            Calls::Doubles(values) => fill(rows, out, |i| values[i]),
            Calls::Sparse { rows: stored, values } => {
                fill(rows, out, |i| stored.binary_search(&(i as i32)).map_or(0.0, |at| values[at]))
            }
        }
    }
}
