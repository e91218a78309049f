//! Genotypes held in memory, samples in rows.

use super::{Calls, Reader, Source};
use crate::{Error, Kind, Result};

/// The values of a matrix, column by column.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    /// As in a bed file, without its header.
    Packed(&'a [u8]),
    Integers(&'a [i32]),
    Doubles(&'a [f64]),
    Sparse {
        starts: &'a [i32],
        rows: &'a [i32],
        values: &'a [f64],
    },
}

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    storage: Storage<'a>,
    n_samples: usize,
    n_variants: usize,
}

impl<'a> Matrix<'a> {
    /// Refuses values that are neither in `[0, 2]`, nor NA, nor SKAT's missing code 9.
    pub fn new(storage: Storage<'a>, n_samples: usize, n_variants: usize) -> Result<Self> {
        let matrix = Self { storage, n_samples, n_variants };
        for variant in 0..n_variants {
            if let Some((row, value)) = first_invalid(matrix.calls(variant)) {
                let message = format!(
                    "Genotypes must lie in [0, 2], with NA or 9 for a missing call, \
                     but row {}, column {} holds {value}.{}",
                    row + 1,
                    variant + 1,
                    if value == -1.0 {
                        " If the markers are coded -1, 0 and 1, add 1 to them."
                    } else {
                        ""
                    }
                );
                return Err(Error::new(Kind::Genotypes, message));
            }
        }
        Ok(matrix)
    }

    fn calls(&self, variant: usize) -> Calls<'a> {
        let dense = variant * self.n_samples..(variant + 1) * self.n_samples;
        match self.storage {
            Storage::Packed(bytes) => {
                let width = self.n_samples.div_ceil(4);
                Calls::Packed(&bytes[variant * width..][..width])
            }
            Storage::Integers(values) => Calls::Integers(&values[dense]),
            Storage::Doubles(values) => Calls::Doubles(&values[dense]),
            Storage::Sparse { starts, rows, values } => {
                let stored = starts[variant] as usize..starts[variant + 1] as usize;
                Calls::Sparse { rows: &rows[stored.clone()], values: &values[stored] }
            }
        }
    }
}

fn first_invalid(calls: Calls<'_>) -> Option<(usize, f64)> {
    #[allow(clippy::manual_range_contains, reason = "NaN must pass")]
    let double = |x: f64| ((x < 0.0) | (x > 2.0)) & (x != 9.0);
    match calls {
        Calls::Integers(values) => find(values, |x| (x as u32 > 2) & (x != 9) & (x != i32::MIN)),
        Calls::Doubles(values) => find(values, double),
        Calls::Sparse { rows, values } => {
            find(values, double).map(|(at, x)| (rows[at] as usize, x))
        }
        Calls::Packed(_) | Calls::Floats(_) => None,
    }
}

fn find<T: Copy + Into<f64>>(values: &[T], invalid: impl Fn(T) -> bool) -> Option<(usize, f64)> {
    // A pass with no early exit vectorises, and nearly always finds nothing.
    let any = crate::linalg::vectorised(
        #[inline(always)]
        || values.iter().fold(false, |any, &x| any | invalid(x)),
    );
    let at = any.then(|| values.iter().position(|&x| invalid(x)))??;
    Some((at, values[at].into()))
}

impl Source for Matrix<'_> {
    fn n_samples(&self) -> usize {
        self.n_samples
    }

    fn n_variants(&self) -> usize {
        self.n_variants
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(*self)
    }
}

impl Reader for Matrix<'_> {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>> {
        Ok(self.calls(variant))
    }
}
