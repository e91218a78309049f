//! PLINK 1 bed files, mapped into memory.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

use super::{Calls, Source};
use crate::{Error, Result};

const MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];

/// Copies of the first allele for each two-bit code.
pub const DOSAGES: [f64; 4] = [2.0, f64::NAN, 1.0, 0.0];

#[inline(always)]
pub fn dosage(packed: &[u8], sample: usize) -> f64 {
    DOSAGES[usize::from(packed[sample / 4] >> (2 * (sample % 4)) & 3)]
}

pub struct Bed {
    map: Mmap,
    n_samples: usize,
    n_variants: usize,
}

impl Bed {
    pub fn open(path: &Path, n_samples: usize, n_variants: usize) -> Result<Self> {
        let file = File::open(path).map_err(|e| Error::file(path, e))?;
        // SAFETY: the map is only read, and lives for one call, in which the file must not shrink.
        let map = unsafe { Mmap::map(&file) }.map_err(|e| Error::file(path, e))?;
        if !map.starts_with(&MAGIC) {
            return Err(Error::file(
                path,
                "it does not start as a variant-major PLINK 1 bed file does.",
            ));
        }
        let expected = MAGIC.len() + n_variants * n_samples.div_ceil(4);
        if map.len() != expected {
            let problem = format!(
                "it has {} bytes, but {n_samples} samples by {n_variants} variants need {expected}. \
                 It is truncated, or does not belong with its bim and fam files.",
                map.len()
            );
            return Err(Error::file(path, problem));
        }
        Ok(Self { map, n_samples, n_variants })
    }
}

impl Source for Bed {
    fn n_samples(&self) -> usize {
        self.n_samples
    }

    fn n_variants(&self) -> usize {
        self.n_variants
    }

    fn calls(&self, variant: usize) -> Calls<'_> {
        let width = self.n_samples.div_ceil(4);
        Calls::Packed(&self.map[MAGIC.len() + variant * width..][..width])
    }
}
