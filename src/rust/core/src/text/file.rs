//! A text file, decompressed and decoded.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::{Line, Stream, quoted};

use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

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

    /// The lines that hold more than blanks and separators, ended by LF, CRLF or CR.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let (mut rest, mut number) = (self.content.as_str(), 0);
        let all = std::iter::from_fn(move || {
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes());
            let (text, tail) = rest.split_at(end.or((!rest.is_empty()).then_some(rest.len()))?);
            rest = tail.strip_prefix("\r\n").or(tail.get(1..)).unwrap_or("");
            number += 1;
            Some(Line { path: &self.path, number, text })
        });
        all.filter(|line| !line.text.bytes().all(|byte| b" \t,;\"\x1a".contains(&byte)))
    }

    /// The lines that are not comments. Stops with an error if the job is cancelled.
    pub fn records<'a>(&'a self, monitor: &'a Monitor) -> impl Iterator<Item = Result<Line<'a>>> {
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
