//! Files of one record of fixed size for each variant: PLINK 1 bed files, and packed dosages.

use std::path::Path;

use super::file::{Pinned, Window};
use super::{Calls, Reader, Source};
use crate::{Error, Result};

pub const MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];
/// Variants looked at for calls in the padding.
const PADDINGS_CHECKED: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// Two bits a call, after the magic number.
    Calls,
    /// Four bytes a dosage.
    Floats,
}

pub struct Bed {
    file: Pinned,
    encoding: Encoding,
    n_samples: usize,
    n_variants: usize,
}

impl Bed {
    pub fn open(
        path: &Path,
        encoding: Encoding,
        n_samples: usize,
        n_variants: usize,
    ) -> Result<Self> {
        let bed = Self { file: Pinned::open(path)?, encoding, n_samples, n_variants };
        if encoding == Encoding::Calls {
            bed.check_magic()?;
        }
        let (size, expected) = (bed.file.size(), bed.start(n_variants));
        if size != expected {
            return Err(bed.file.error(format!(
                "it has {size} bytes, but {n_samples} samples by {n_variants} variants need \
                 {expected}. It or its bim or fam file is truncated, or they do not belong together."
            )));
        }
        Ok(bed)
    }

    fn check_magic(&self) -> Result<()> {
        let problem = match *self.file.window().bytes(0, MAGIC.len())? {
            [0x6c, 0x1b, 1] => return Ok(()),
            [0x6c, 0x1b, 0] => {
                "it is in the old sample-major order. Convert it with plink --make-bed."
            }
            _ => "its first 3 bytes are not those of a PLINK 1 bed file.",
        };
        Err(self.file.error(problem))
    }

    fn width(&self) -> usize {
        match self.encoding {
            Encoding::Calls => self.n_samples.div_ceil(4),
            Encoding::Floats => self.n_samples * size_of::<f32>(),
        }
    }

    fn start(&self, variant: usize) -> u64 {
        let header = if self.encoding == Encoding::Calls { MAGIC.len() } else { 0 };
        header as u64 + variant as u64 * self.width() as u64
    }

    /// A fam file that has lost up to three lines can still fit the bed file's length. The lost
    /// samples then show as calls in the padding, which is zeros or, from some programs, missing.
    pub fn check_padding(&self, fam: &Path) -> Result<()> {
        let (mut window, used, mut first) = (self.file.window(), self.n_samples % 4, None);
        for variant in (0..self.n_variants.min(PADDINGS_CHECKED)).take_while(|_| used > 0) {
            let padding = window.bytes(self.start(variant + 1) - 1, 1)?[0] >> (2 * used);
            if *first.get_or_insert(padding) != padding
                || ![0, 0x55 >> (2 * used)].contains(&padding)
            {
                let problem = format!(
                    "it ends after sample {}, but the bed file holds calls of further samples. \
                     It is truncated, or belongs to another bed file.",
                    self.n_samples
                );
                return Err(Error::file(fam, problem));
            }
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

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(BedReader { bed: self, window: self.file.window() })
    }
}

struct BedReader<'a> {
    bed: &'a Bed,
    window: Window<'a>,
}

impl Reader for BedReader<'_> {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>> {
        let bytes = self.window.bytes(self.bed.start(variant), self.bed.width())?;
        Ok(match self.bed.encoding {
            Encoding::Calls => Calls::Packed(bytes),
            Encoding::Floats => Calls::Floats(bytemuck::cast_slice(bytes)),
        })
    }
}
