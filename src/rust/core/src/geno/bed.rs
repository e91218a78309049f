//! PLINK 1 bed files, mapped into memory.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

use super::{Calls, Source};
use crate::{Error, Result};

pub const MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];

/// Copies of the first allele for each two-bit code.
pub const DOSAGES: [f64; 4] = [2.0, f64::NAN, 1.0, 0.0];

#[inline(always)]
pub fn dosage(packed: &[u8], sample: usize) -> f64 {
    DOSAGES[usize::from(packed[sample / 4] >> (2 * (sample % 4)) & 3)]
}

pub(super) fn map_file(path: &Path) -> Result<Mmap> {
    let file = File::open(path).map_err(|e| Error::file(path, e))?;
    // SAFETY: the map is only read, and lives for one call, in which the file must not shrink.
    unsafe { Mmap::map(&file) }.map_err(|e| Error::file(path, e))
}

pub struct Bed {
    map: Mmap,
    n_samples: usize,
    n_variants: usize,
}

impl Bed {
    pub fn open(path: &Path, n_samples: usize, n_variants: usize) -> Result<Self> {
        let map = map_file(path)?;
        if map.starts_with(&[MAGIC[0], MAGIC[1], 0]) {
            let problem = "it is in the old sample-major order. Convert it with plink --make-bed.";
            return Err(Error::file(path, problem));
        }
        if !map.starts_with(&MAGIC) {
            return Err(Error::file(
                path,
                "its first 3 bytes are not those of a PLINK 1 bed file.",
            ));
        }
        let expected = MAGIC.len() + n_variants * n_samples.div_ceil(4);
        if map.len() != expected {
            let problem = format!(
                "it has {} bytes, but {n_samples} samples by {n_variants} variants need {expected}. \
                 It or its bim or fam file is truncated, or they do not belong together.",
                map.len()
            );
            return Err(Error::file(path, problem));
        }
        Ok(Self { map, n_samples, n_variants })
    }

    /// A fam file that has lost up to three lines can still fit the bed file's length. The lost
    /// samples then show as calls that vary where there should be padding.
    pub fn check_padding(&self, fam: &Path) -> Result<()> {
        let (width, used) = (self.n_samples.div_ceil(4), self.n_samples % 4);
        let padding = |variant| self.map[MAGIC.len() + (variant + 1) * width - 1] >> (2 * used);
        if used > 0 && (1..self.n_variants.min(2000)).any(|variant| padding(variant) != padding(0))
        {
            let problem = format!(
                "it ends after sample {}, but the bed file holds calls of further samples. \
                 It is truncated, or belongs to another bed file.",
                self.n_samples
            );
            return Err(Error::file(fam, problem));
        }
        Ok(())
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
