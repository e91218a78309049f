//! Packed copies of genotypes, for files that cannot be read at random as they are.
//!
//! Hard calls are stored as a bed file, and dosages as 32-bit floats, variant by variant.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::bed::{self, Bed};
use super::{Calls, Source};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// A bed file's code for each count of the first allele.
pub const CODES: [u8; 3] = [3, 2, 0];
pub const MISSING_CODE: u8 = 1;

/// Opens a bed file or a packed copy.
pub fn open(
    path: &Path,
    dosage: bool,
    n_samples: usize,
    n_variants: usize,
) -> Result<Box<dyn Source>> {
    if !dosage {
        return Ok(Box::new(Bed::open(path, n_samples, n_variants)?));
    }
    let map = bed::map_file(path)?;
    if map.len() != n_samples * n_variants * size_of::<f32>() {
        return Err(Error::file(path, "this packed copy of the dosages is damaged. Delete it."));
    }
    Ok(Box::new(Dosages { map, n_samples, n_variants }))
}

struct Dosages {
    map: Mmap,
    n_samples: usize,
    n_variants: usize,
}

impl Source for Dosages {
    fn n_samples(&self) -> usize {
        self.n_samples
    }

    fn n_variants(&self) -> usize {
        self.n_variants
    }

    fn calls(&self, variant: usize) -> Calls<'_> {
        let all: &[f32] = bytemuck::cast_slice(&self.map);
        Calls::Floats(&all[variant * self.n_samples..][..self.n_samples])
    }
}

/// Appends one variant, given each sample's two-bit code.
#[inline(always)]
pub fn pack<T>(calls: &[T], code: impl Fn(&T) -> u8, out: &mut Vec<u8>) {
    let byte = |four: &[T]| four.iter().rev().fold(0, |byte, call| byte << 2 | code(call));
    let (whole, rest) = calls.as_chunks::<4>();
    out.extend(whole.iter().map(|four| byte(four)));
    out.extend((!rest.is_empty()).then(|| byte(rest)));
}

/// A copy gets its name only when it is whole, so no process ever maps half of one.
pub struct Writer {
    file: File,
    partial: PathBuf,
    path: PathBuf,
}

/// Where a copy goes, and a name that no other writer uses meanwhile.
pub struct Destination {
    pub path: PathBuf,
    pub partial: PathBuf,
}

impl Writer {
    pub fn create(Destination { path, partial }: Destination, dosage: bool) -> Result<Self> {
        let file = File::create_new(&partial).map_err(|e| unwritable(&path, e))?;
        let mut writer = Self { file, partial, path };
        writer.write(if dosage { &[] } else { &bed::MAGIC })?;
        Ok(writer)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|e| unwritable(&self.path, e))
    }

    pub fn finish(self) -> Result<()> {
        fs::rename(&self.partial, &self.path).map_err(|e| unwritable(&self.path, e))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.partial);
    }
}

fn unwritable(path: &Path, error: std::io::Error) -> Error {
    let message = format!(
        "Cannot write a packed copy of the genotypes to '{}': {error}. Name a folder with room as \
         `scratch` in read_genotypes().",
        path.display()
    );
    Error::new(Kind::File, message)
}

/// Copies the samples in `rows`, in that order.
pub fn copy_rows(
    source: &dyn Source,
    rows: &[u32],
    dosage: bool,
    destination: Destination,
    monitor: &Monitor,
) -> Result<()> {
    let mut writer = Writer::create(destination, dosage)?;
    let (mut values, mut bytes) = (vec![0.0; rows.len()], Vec::new());
    monitor.plan(source.n_variants());
    for variant in 0..source.n_variants() {
        match source.calls(variant) {
            Calls::Packed(all) => {
                pack(rows, |&i| all[i as usize / 4] >> (2 * (i % 4)) & 3, &mut bytes)
            }
            calls => {
                calls.gather(rows, &mut values);
                bytes.extend(values.iter().flat_map(|&x| (x as f32).to_ne_bytes()));
            }
        }
        if bytes.len() > 1 << 20 {
            writer.write(&bytes)?;
            bytes.clear();
        }
        monitor.advance(1)?;
    }
    writer.write(&bytes)?;
    writer.finish()
}
