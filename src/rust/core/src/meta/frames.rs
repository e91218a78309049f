//! A file of scores is a run of frames, each with its kind, its length and its checksum: the
//! cohort's, then two for each gene, and last one that says where it stands.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::codec::{Decoder, Encoder};
use crate::runtime::{Monitor, memory};
use crate::text::Strings;
use crate::{Error, Kind, Result};

const MAGIC: &[u8; 8] = b"GKSCORES";
const VERSION: u32 = 1;
const FIRST_FRAME: u64 = 12;
/// The bytes before a frame's contents.
const HEAD: u64 = 9;

const COHORT: u8 = b'C';
const HEADING: u8 = b'H';
const SCORES: u8 = b'S';
const END: u8 = b'E';

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// Adds to a draft, which the caller renames once it is whole.
pub struct Writer {
    file: File,
    /// The path that the user knows.
    name: String,
}

impl Writer {
    pub fn open(draft: &Path, name: String) -> Result<Self> {
        match OpenOptions::new().create(true).append(true).open(draft) {
            Ok(file) => Ok(Self { file, name }),
            Err(problem) => Err(unwritable(&name, problem)),
        }
    }

    pub fn begin(&mut self, cohort: &[&[u8]]) -> Result<()> {
        self.write(&[MAGIC, &VERSION.to_le_bytes()[..]].concat())?;
        self.texts(COHORT, cohort)
    }

    pub(super) fn add_gene(&mut self, heading: &[&[u8]], scores: &[u8]) -> Result<()> {
        self.texts(HEADING, heading)?;
        self.frame(SCORES, scores)
    }

    pub fn end(mut self) -> Result<()> {
        let start = self.file.seek(SeekFrom::End(0)).map_err(|e| unwritable(&self.name, e))?;
        self.frame(END, &start.to_le_bytes())?;
        self.file.sync_all().map_err(|e| unwritable(&self.name, e))
    }

    fn texts(&mut self, kind: u8, texts: &[&[u8]]) -> Result<()> {
        let mut out = Encoder::default();
        out.list(texts, |out, text| out.text(text));
        self.frame(kind, &out.0)
    }

    fn frame(&mut self, kind: u8, contents: &[u8]) -> Result<()> {
        let length = u32::try_from(contents.len())
            .map_err(|_| unwritable(&self.name, io::ErrorKind::FileTooLarge.into()))?;
        self.write(
            &[&[kind], &length.to_le_bytes()[..], &checksum(contents).to_le_bytes()].concat(),
        )?;
        self.write(contents)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|e| unwritable(&self.name, e))
    }
}

fn unwritable(name: &str, problem: io::Error) -> Error {
    Error::new(Kind::File, format!("Cannot write '{name}': {problem}"))
}

/// All of a file but its scores.
#[derive(Default)]
pub struct Index {
    pub cohort: Strings,
    /// The genes' headings, one after the other, and how many texts each has.
    pub headings: Strings,
    pub sizes: Vec<i32>,
    /// Where each gene's scores start.
    pub starts: Vec<f64>,
}

/// Threads share it, so that many cohorts do not exhaust the open files.
pub struct ScoreFile {
    path: PathBuf,
    file: Mutex<File>,
    length: u64,
}

struct Frame {
    kind: u8,
    start: u64,
    end: u64,
    checksum: u32,
}

impl ScoreFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|e| Error::file(path, e))?;
        let length = file.metadata().map_err(|e| Error::file(path, e))?.len();
        let opened = Self { path: path.into(), file: Mutex::new(file), length };
        if length < FIRST_FRAME || opened.read(0, 8)? != MAGIC {
            return Err(Error::file(path, "it is not a file from save_scores()."));
        }
        if opened.read(8, 4)? != VERSION.to_le_bytes() {
            let problem = "it is from a newer genokern, or corrupt. Update the package.";
            return Err(Error::file(path, problem));
        }
        Ok(opened)
    }

    /// Passes over the scores, whose checksums are tested when they are used.
    pub fn index(&self, monitor: &Monitor) -> Result<Index> {
        let (mut index, mut last) = (Index::default(), self.frame(FIRST_FRAME)?);
        self.add_texts(&last, COHORT, &mut index.cohort)?;
        loop {
            monitor.check()?;
            let next = self.frame(last.end)?;
            if next.kind == END {
                let in_place = self.contents(&next, END)? == next.start.to_le_bytes();
                let is_whole = in_place && next.end == self.length;
                return if is_whole { Ok(index) } else { Err(self.damaged(next.start)) };
            }
            index.sizes.push(self.add_texts(&next, HEADING, &mut index.headings)? as i32);
            index.starts.push(next.end as f64);
            last = self.frame(next.end)?;
        }
    }

    pub(super) fn scores(&self, start: u64) -> Result<Vec<u8>> {
        self.contents(&self.frame(start)?, SCORES)
    }

    /// For what a decoder says of the frame at `start`.
    pub(super) fn fault(&self, start: u64, problem: String) -> Error {
        Error::file(&self.path, format!("the record at byte {start} {problem}"))
    }

    fn damaged(&self, start: u64) -> Error {
        self.fault(start, "is cut short or corrupt. Copy or save the file again.".into())
    }

    fn add_texts(&self, frame: &Frame, kind: u8, all: &mut Strings) -> Result<usize> {
        let contents = self.contents(frame, kind)?;
        let texts = Decoder::new(&contents).list(Decoder::text);
        let texts = texts.map_err(|problem| self.fault(frame.start, problem))?;
        texts.iter().try_for_each(|text| all.push(text)).map(|()| texts.len())
    }

    fn frame(&self, start: u64) -> Result<Frame> {
        if start.saturating_add(HEAD) > self.length {
            return Err(self.damaged(start));
        }
        let head = self.read(start, HEAD)?;
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| head[at + byte]));
        let end = start + HEAD + u64::from(word(1));
        let frame = Frame { kind: head[0], start, end, checksum: word(5) };
        if end <= self.length { Ok(frame) } else { Err(self.damaged(start)) }
    }

    fn contents(&self, frame: &Frame, kind: u8) -> Result<Vec<u8>> {
        let contents = self.read(frame.start + HEAD, frame.end - frame.start - HEAD)?;
        let is_sound = frame.kind == kind && checksum(&contents) == frame.checksum;
        if is_sound { Ok(contents) } else { Err(self.damaged(frame.start)) }
    }

    fn read(&self, start: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = memory::filled(length as usize, 0)?;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|e| Error::file(&self.path, e))
    }
}
