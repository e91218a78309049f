//! Telling gzip from its blocked form, BGZF (SAM specification, section 4.1).

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::{Error, Result};

/// The empty block that ends every BGZF file.
const END: &[u8; 28] = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Gzip,
    Bgzf,
}

pub fn kind(start: &[u8]) -> Kind {
    if start.starts_with(&END[..4]) && start.get(10..16) == Some(&END[10..16]) {
        Kind::Bgzf
    } else if start.starts_with(&END[..2]) {
        Kind::Gzip
    } else {
        Kind::Plain
    }
}

/// A BGZF file cut between two blocks decompresses without complaint, so look for its end.
pub fn check_end(path: &Path, kind: Kind) -> Result<()> {
    if kind != Kind::Bgzf {
        return Ok(());
    }
    let file = File::open(path).map_err(|e| Error::file(path, e))?;
    let size = file.metadata().map_err(|e| Error::file(path, e))?.len();
    let mut last = [0; END.len()];
    let read = file.read_exact_at(&mut last, size.saturating_sub(END.len() as u64));
    if read.is_err() || &last != END {
        let problem =
            format!("it is truncated: it stops at byte {size}, without bgzip's end marker.");
        return Err(Error::file(path, problem));
    }
    Ok(())
}
