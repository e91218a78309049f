//! A text file, decompressed and decoded.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use rayon::prelude::*;

use super::{Line, Stream, quoted};

use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

const PIECE_BYTES: usize = 1 << 18;
const MAX_BYTES: u64 = 4 << 30;

pub struct Text {
    path: PathBuf,
    content: String,
}

impl Text {
    /// Reads UTF-8, plain or gzipped.
    pub fn read(path: &Path, monitor: &Monitor) -> Result<Self> {
        Self::read_as(path, "UTF-8", monitor)
    }

    /// A byte-order mark overrides `encoding`.
    pub fn read_as(path: &Path, encoding: &str, monitor: &Monitor) -> Result<Self> {
        let encoding = Encoding::for_label(encoding.as_bytes()).ok_or_else(|| {
            Error::new(Kind::Argument, format!("{} is not a known encoding.", quoted(encoding)))
        })?;
        let bytes = read_bytes(path, monitor)?;
        let (content, encoding, malformed) = encoding.decode(&bytes);
        let bad = if malformed { content.find('\u{fffd}') } else { content.find('\0') };
        if let Some(at) = bad {
            let line = 1 + content[..at].matches('\n').count();
            let name = encoding.name();
            let problem = format!(
                "line {line} is not {name} text. The file is binary or corrupt, or must be saved \
                 again as UTF-8."
            );
            return Err(Error::file(path, problem));
        }
        let content = match content {
            Cow::Borrowed(all) if all.len() == bytes.len() => {
                String::from_utf8(bytes).expect("decoding changed nothing")
            }
            content => content.into_owned(),
        };
        Ok(Self { path: path.to_owned(), content })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(&self.path, problem)
    }

    /// False if the last line has no line break, as when a file is cut short.
    pub fn is_terminated(&self) -> bool {
        self.content.trim_end_matches([' ', '\t']).ends_with(['\n', '\r'])
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.whole().lines()
    }

    pub fn records<'a>(&'a self, monitor: &'a Monitor) -> impl Iterator<Item = Result<Line<'a>>> {
        self.whole().records(monitor)
    }

    pub fn whole(&self) -> Piece<'_> {
        Piece { path: &self.path, content: &self.content, lines_before: 0 }
    }

    /// Parses runs of whole lines in parallel. Gives their results in order, or the first error.
    pub fn parse_pieces<'a, T: Send>(
        &'a self,
        parse: impl Fn(Piece<'a>) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        let (mut rest, mut pieces) = (self.content.as_str(), Vec::new());
        while !rest.is_empty() {
            let beyond = rest.as_bytes().get(PIECE_BYTES..).unwrap_or_default();
            let end = memchr::memchr(b'\n', beyond).map_or(rest.len(), |at| PIECE_BYTES + at + 1);
            pieces.push(Piece { content: &rest[..end], ..self.whole() });
            rest = &rest[end..];
        }
        let mut lines = 0;
        for piece in &mut pieces {
            let bytes = piece.content.as_bytes();
            let lone_returns =
                memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
            piece.lines_before = lines;
            lines += memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count();
        }
        pieces.into_par_iter().map(parse).collect::<Vec<_>>().into_iter().collect()
    }
}

/// Some whole lines of a file.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    path: &'a Path,
    content: &'a str,
    lines_before: usize,
}

impl<'a> Piece<'a> {
    /// The lines that hold more than blanks and separators, ended by LF, CRLF or CR.
    pub fn lines(self) -> impl Iterator<Item = Line<'a>> {
        let (mut rest, mut number) = (self.content, self.lines_before);
        let all = std::iter::from_fn(move || {
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes());
            let (text, tail) = rest.split_at(end.or((!rest.is_empty()).then_some(rest.len()))?);
            rest = tail.strip_prefix("\r\n").or(tail.get(1..)).unwrap_or("");
            number += 1;
            Some(Line { path: self.path, number, text })
        });
        all.filter(|line| !line.text.bytes().all(|byte| b" \t,;\"\x1a".contains(&byte)))
    }

    /// The lines that are not comments. Stops with an error if the job is cancelled.
    pub fn records(self, monitor: &'a Monitor) -> impl Iterator<Item = Result<Line<'a>>> {
        let lines = self.lines().filter(|line| !line.text.starts_with('#'));
        lines.map(|line| monitor.check().map(|()| line))
    }
}

fn read_bytes(path: &Path, monitor: &Monitor) -> Result<Vec<u8>> {
    let (mut stream, mut bytes) = (Stream::open(path)?, Vec::new());
    while stream.size().max(bytes.len() as u64) <= MAX_BYTES {
        if !stream.extend(&mut bytes, monitor)? {
            return Ok(bytes);
        }
    }
    Err(stream.error("it exceeds the limit of 4 GB for a text file."))
}
