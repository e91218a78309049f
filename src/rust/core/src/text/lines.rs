//! The lines of a text file, decompressed and decoded a batch at a time.

use std::path::Path;

use encoding_rs::{Decoder, Encoding};

use super::{Stream, quoted};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// No table has a longer line; a file that seems to is not a table.
pub const MAX_LINE: usize = 1 << 30;

pub struct Lines<'a> {
    stream: Stream,
    decoder: Decoder,
    monitor: &'a Monitor,
    /// Decoded text, of which the first `used` bytes have been given out.
    text: String,
    used: usize,
    ended: bool,
    /// Of the line last given.
    pub number: usize,
    /// Whether the last line that held anything had a line break.
    pub terminated: bool,
}

impl<'a> Lines<'a> {
    /// A byte-order mark overrides `encoding`.
    pub fn open(path: &Path, encoding: &str, monitor: &'a Monitor) -> Result<Self> {
        let encoding = Encoding::for_label(encoding.as_bytes()).ok_or_else(|| {
            Error::new(Kind::Argument, format!("{} is not a known encoding.", quoted(encoding)))
        })?;
        let (stream, decoder, text) = (Stream::open(path)?, encoding.new_decoder(), String::new());
        Ok(Self {
            stream,
            decoder,
            monitor,
            text,
            used: 0,
            ended: false,
            number: 0,
            terminated: true,
        })
    }

    /// The next line and its number. A line ends in LF, CRLF or CR.
    pub fn next(&mut self) -> Result<Option<(usize, &str)>> {
        let mut searched = 0;
        let length = loop {
            let rest = &self.text.as_bytes()[self.used..];
            match memchr::memchr2(b'\n', b'\r', &rest[searched..]).map(|at| searched + at) {
                // A CR at the end of a batch may have its LF in the next.
                Some(at) if at + 1 < rest.len() || self.ended => break at,
                None if self.ended && rest.is_empty() => return Ok(None),
                None if self.ended => break rest.len(),
                found => searched = found.unwrap_or(rest.len()),
            }
            self.decode_more()?;
        };
        let (line, rest) = self.text[self.used..].split_at(length);
        self.used += length + if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) };
        self.terminated = !rest.is_empty() || line.trim_ascii().is_empty();
        self.number += 1;
        Ok(Some((self.number, line)))
    }

    fn decode_more(&mut self) -> Result<()> {
        self.text.drain(..std::mem::take(&mut self.used));
        let (mut bytes, known) = (Vec::new(), self.text.len());
        self.ended = !self.stream.extend(&mut bytes, self.monitor)?;
        let room = self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(usize::MAX);
        if known > MAX_LINE || self.text.try_reserve(room).is_err() {
            return Err(self
                .stream
                .error(format!("line {} exceeds 1 GB, or the memory.", self.number + 1)));
        }
        let (.., malformed) = self.decoder.decode_to_string(&bytes, &mut self.text, self.ended);
        let Some(at) = self.text[known..].find(if malformed { '\u{fffd}' } else { '\0' }) else {
            return Ok(());
        };
        let line = self.number + 1 + self.text[..known + at].matches('\n').count();
        Err(self.stream.error(format!(
            "line {line} is not {} text. The file is binary or corrupt, or must be saved again as \
             UTF-8.",
            self.decoder.encoding().name()
        )))
    }
}
