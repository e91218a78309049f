//! Packed copies of genotypes, for files that cannot be read at random as they are.
//!
//! Hard calls are stored as a bed file, and dosages as 32-bit floats, variant by variant.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::bed;
use crate::{Error, Kind, Result};

/// Appends one variant, given each sample's two-bit code.
#[inline(always)]
pub fn pack<T>(calls: &[T], code: impl Fn(&T) -> u8, out: &mut Vec<u8>) {
    let byte = |four: &[T]| four.iter().rev().fold(0, |byte, call| byte << 2 | code(call));
    let (whole, rest) = calls.as_chunks::<4>();
    out.extend(whole.iter().map(|four| byte(four)));
    out.extend((!rest.is_empty()).then(|| byte(rest)));
}

/// A copy gets its name only when it is whole, so no process ever reads half of one.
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
        "Cannot write a packed copy of the genotypes to '{}': {error}. If that folder is full or \
         gone, name another as `scratch` in read_genotypes().",
        path.display()
    );
    Error::new(Kind::File, message)
}
