//! Bytes of a file that must not change while it is read.
//!
//! The file is read and not mapped: a mapped file that is cut short kills the process, and one
//! that is overwritten changes unseen.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::runtime::memory;
use crate::{Error, Result};

/// Reading ahead stops at what a core's cache holds beside the work.
const MOST_AHEAD: usize = 1 << 18;
/// The system calls cost more than copying this much.
const LEAST_READ: usize = 1 << 14;

type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// A file as it was when the job began.
pub struct Pinned {
    path: PathBuf,
    stamp: Stamp,
}

impl Pinned {
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(|e| Error::file(path, e))?;
        Ok(Self { path: path.to_owned(), stamp: stamp(&metadata) })
    }

    /// The file whose name is this one's and then `ending`.
    pub fn beside(&self, ending: &str) -> Result<Self> {
        let mut name = self.path.clone().into_os_string();
        name.push(ending);
        Self::open(Path::new(&name))
    }

    pub fn size(&self) -> u64 {
        self.stamp.0
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::file(&self.path, problem)
    }

    pub fn window(&self) -> Window<'_> {
        Window { pinned: self, file: None, buffer: Vec::new(), held: 0..0 }
    }
}

/// One thread's buffer on a file.
pub struct Window<'a> {
    pinned: &'a Pinned,
    file: Option<File>,
    /// Words, so that the bytes are aligned for numbers.
    buffer: Vec<u64>,
    held: Range<u64>,
}

impl Window<'_> {
    /// Reads four times as far ahead each time that one request follows on from the last.
    pub fn bytes(&mut self, start: u64, len: usize) -> Result<&[u8]> {
        let (end, size) = (start.saturating_add(len as u64), self.pinned.size());
        if end > size {
            return Err(self.pinned.error(format!("it is truncated: it stops at byte {size}.")));
        }
        if start < self.held.start || end > self.held.end {
            let follows = (self.held.start..=self.held.end).contains(&start);
            let ahead = if follows { 4 * (self.held.end - self.held.start) as usize } else { 0 };
            let wanted = ahead.clamp(LEAST_READ, MOST_AHEAD).next_multiple_of(len.max(1)).max(len);
            self.fill(start..size.min(start + wanted as u64))?;
        }
        Ok(&bytemuck::cast_slice(&self.buffer)[(start - self.held.start) as usize..][..len])
    }

    fn fill(&mut self, range: Range<u64>) -> Result<()> {
        let len = (range.end - range.start) as usize;
        self.held = 0..0;
        if self.buffer.len() < len.div_ceil(8) {
            self.buffer = memory::filled(len.div_ceil(8), 0)?;
        }
        match self.read_unchanged(range.start, len) {
            Ok(true) => self.held = range,
            Ok(false) => {
                let problem = "it has changed while it was being read. Open the genotypes again.";
                return Err(self.pinned.error(problem));
            }
            Err(error) => return Err(self.pinned.error(error)),
        }
        Ok(())
    }

    /// A write changes the stamp before the bytes, so the stamp is checked after reading them.
    fn read_unchanged(&mut self, start: u64, len: usize) -> io::Result<bool> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::open(&self.pinned.path)?),
        };
        file.seek(SeekFrom::Start(start))?;
        let read = file.read_exact(&mut bytemuck::cast_slice_mut(&mut self.buffer)[..len]);
        if stamp(&file.metadata()?) == self.pinned.stamp { read.map(|()| true) } else { Ok(false) }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_changes_between_reads_is_an_error() {
        let path = std::env::temp_dir().join(format!("genokern-pinned-{}", std::process::id()));
        for new_size in [10, 100_000] {
            fs::write(&path, (0..100_000).map(|at| at as u8).collect::<Vec<_>>()).unwrap();
            File::options()
                .write(true)
                .open(&path)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
            let pinned = Pinned::open(&path).unwrap();
            let mut window = pinned.window();
            assert_eq!(window.bytes(3, 2).unwrap(), [3, 4]);
            assert_eq!(window.bytes(5, 2).unwrap(), [5, 6]);
            fs::write(&path, vec![0; new_size]).unwrap();
            assert!(window.bytes(50_000, 2).unwrap_err().message.contains("has changed"));
        }
        fs::remove_file(path).unwrap();
    }
}
