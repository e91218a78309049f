//! A delimited text file, row by row. csv-core splits the fields; this chooses the separator.

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::Path;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::Record;
use super::lines::{Lines, MAX_LINE};
use crate::runtime::Monitor;
use crate::{Error, Result};

/// The layout is judged on so many lines that are not comments; on fewer, down to a dozen, once
/// they take so many bytes.
const HEAD_LINES: usize = 100;
const HEAD_BYTES: usize = 1 << 17;
/// Earlier ones win a tie. A space stands for any run of spaces and tabs.
const SEPARATORS: [u8; 5] = *b"\t;,| ";

#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    pub encoding: &'a str,
    /// Whether a field may be a list, like `v1,v2`. Punctuation then separates fields only if it
    /// ends the first word.
    pub lists: bool,
}

impl Dialect<'_> {
    /// The files of PLINK, SKAT, regenie and SAIGE.
    pub const GENETIC: Self = Self { encoding: "UTF-8", lists: true };
}

pub struct Table<'a> {
    path: &'a Path,
    lines: Lines<'a>,
    /// Lines that have been looked at, and are still to be given.
    ahead: VecDeque<(usize, String)>,
    splitter: Splitter,
}

impl<'a> Table<'a> {
    pub fn open(path: &'a Path, dialect: Dialect, monitor: &'a Monitor) -> Result<Self> {
        let (mut lines, mut ahead) =
            (Lines::open(path, dialect.encoding, monitor)?, VecDeque::new());
        let (mut rows, mut bytes) = (0, 0);
        while rows < HEAD_LINES && (rows < 12 || bytes < HEAD_BYTES) && bytes < MAX_LINE {
            let Some((number, line)) = lines.next()? else { break };
            rows += usize::from(!is_blank(line) && !line.starts_with('#'));
            bytes += line.len() + size_of::<String>();
            ahead.push_back((number, line.to_owned()));
        }
        let head = ahead
            .iter()
            .map(|(_, line)| line.as_str())
            .filter(|line| !is_blank(line) && !line.starts_with('#'));
        let splitter = Splitter::new(separator(&head.collect::<Vec<_>>(), dialect.lists, path));
        Ok(Self { path, lines, ahead, splitter })
    }

    pub fn path(&self) -> &'a Path {
        self.path
    }

    pub fn separator(&self) -> u8 {
        self.splitter.separator
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(self.path, problem)
    }

    /// Once all is read: false if the last line has no line break, as when a file is cut short.
    pub fn is_terminated(&self) -> bool {
        self.lines.terminated
    }

    /// The first lines, each split alone, to judge the layout by. They are still to be read.
    pub fn head(&mut self) -> Vec<Record<'a>> {
        let lines = self.ahead.iter().filter(|(_, line)| !is_blank(line));
        lines.map(|(number, line)| self.splitter.alone(self.path, *number, line)).collect()
    }

    /// Leaves out the lines of the head that come before `line`.
    pub fn skip_to(&mut self, line: usize) {
        self.ahead.retain(|(number, _)| *number >= line);
    }

    /// Gives `visit` each row that holds anything.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Record<'a>) -> Result<()>) -> Result<()> {
        let (mut record, mut open) = (empty_record(self.path), false);
        loop {
            let held = self.ahead.pop_front();
            let line = match &held {
                Some((number, line)) => Some((*number, line.as_str())),
                None => self.lines.next()?,
            };
            let Some((number, line)) = line else { break };
            if !open && is_blank(line) {
                continue;
            }
            let continued = open;
            open = !self.splitter.feed(&mut record, (number, line), continued);
            // Quotes that pair up across lines by accident are odd in number.
            if continued && (!open && self.splitter.quotes % 2 == 1 || self.splitter.len > MAX_LINE)
            {
                return Err(stray_quote(&record));
            }
            if !open {
                visit(&mut record)?;
            }
        }
        if open { Err(stray_quote(&record)) } else { Ok(()) }
    }
}

fn stray_quote(record: &Record) -> Error {
    Error::file(record.path, format!("it has a stray quote, from line {}.", record.line))
}

fn empty_record(path: &Path) -> Record<'_> {
    Record { path, line: 0, text: String::new(), fields: Vec::new(), marked: false }
}

fn is_blank(line: &str) -> bool {
    line.bytes().all(|byte| b" \t,;|\"\x1a".contains(&byte))
}

/// The one that gives the most lines the same number of fields.
fn separator(lines: &[&str], lists: bool, path: &Path) -> u8 {
    let has = |line: &str, byte: u8| match byte {
        b'\t' => line.contains('\t'),
        b' ' => line.contains([' ', '\t']),
        _ if lists => {
            line.split_once(byte as char).is_some_and(|(first, _)| is_one_field(first.trim_ascii()))
        }
        _ => line.contains(byte as char),
    };
    let agreeing = |byte: u8| {
        let mut splitter = Splitter::new(byte);
        let split = lines
            .iter()
            .filter(|line| has(line, byte))
            .map(|line| splitter.alone(path, 0, line).count());
        let mut counts: Vec<usize> = split.filter(|&count| count > 1).collect();
        counts.sort_unstable();
        counts.chunk_by(|a, b| a == b).map(<[usize]>::len).max().unwrap_or(0)
    };
    // Spaces occur within cells too, so they do not compete with a mark that is on every line.
    let everywhere = |byte: &u8| lines.iter().all(|line| has(line, *byte) && !line.contains('\t'));
    let punctuated = b";,".iter().any(everywhere);
    let candidates = SEPARATORS.into_iter().filter(|&byte| byte != b' ' || !punctuated);
    candidates.rev().max_by_key(|&byte| agreeing(byte)).unwrap_or(b'\t')
}

fn is_one_field(text: &str) -> bool {
    !text.contains([' ', '\t'])
        || text.starts_with('"') && text.matches('"').count() == 2 && text.ends_with('"')
}

struct Splitter {
    /// Built at the first quote, since that takes longer than reading a small file.
    parser: Option<Reader>,
    separator: u8,
    input: Vec<u8>,
    output: Vec<u8>,
    /// The bytes of the record so far, where its open field starts, and its quotes.
    len: usize,
    start: usize,
    quotes: usize,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        let (parser, input, output) = Default::default();
        Self { parser, separator, input, output, len: 0, start: 0, quotes: 0 }
    }

    fn alone<'p>(&mut self, path: &'p Path, number: usize, line: &str) -> Record<'p> {
        let mut record = empty_record(path);
        if !self.feed(&mut record, (number, line), false) {
            self.finish(&mut record);
        }
        record
    }

    /// False if the line ends inside quotes, so that the record goes on.
    fn feed(
        &mut self,
        record: &mut Record,
        (number, line): (usize, &str),
        continued: bool,
    ) -> bool {
        if !continued {
            (self.len, self.start, self.quotes) = (0, 0, 0);
            (record.line, record.marked) = (number, line.starts_with('#'));
            record.fields.clear();
        }
        if !continued && self.split_unquoted(record, line) {
            return true;
        }
        self.input.clear();
        self.input.extend_from_slice(line.as_bytes());
        self.input.push(b'\n');
        if self.separator == b' ' {
            self.input
                .iter_mut()
                .for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
        }
        if self.output.len() <= self.len + self.input.len() {
            self.output.resize(self.len + self.input.len() + 1, 0);
        }
        let build = || ReaderBuilder::new().delimiter(self.separator).build();
        let (parser, mut used, mut ended) = (self.parser.get_or_insert_with(build), 0, false);
        while !ended && used < self.input.len() {
            let (result, read, written) =
                parser.read_field(&self.input[used..], &mut self.output[self.len..]);
            (used, self.len) = (used + read, self.len + written);
            if let ReadFieldResult::Field { record_end } = result {
                // Between two blanks there is no field, unless it is a pair of quotes.
                if self.separator != b' ' || read > 1 || self.len > self.start {
                    record.fields.push(self.start..self.len);
                }
                (self.start, ended) = (self.len, record_end);
            }
        }
        if continued || !ended {
            self.quotes += line.matches('"').count();
        }
        // A comment never runs on.
        (ended || record.marked).then(|| self.finish(record)).is_some()
    }

    /// Most lines have no quotes, and are split twice as fast without the parser.
    fn split_unquoted(&self, record: &mut Record, line: &str) -> bool {
        let (blanks, mut start, mut plain) = (self.separator == b' ', 0, true);
        let mut end_field = |at: usize| {
            if !blanks || at > start {
                record.fields.push(start..at);
            }
            start = at + 1;
        };
        for (at, byte) in line.bytes().enumerate() {
            if byte == self.separator || blanks && byte == b'\t' {
                end_field(at);
            } else if !(b'#'..=b'~').contains(&byte) {
                if byte == b'"' {
                    record.fields.clear();
                    return false;
                }
                plain = false;
            }
        }
        end_field(line.len());
        line.clone_into(&mut record.text);
        if !plain {
            record.trim();
        }
        true
    }

    fn finish(&mut self, record: &mut Record) {
        if self.start < self.len || record.marked {
            self.parser.iter_mut().for_each(Reader::reset);
        }
        let text = str::from_utf8(&self.output[..self.len]);
        text.expect("only ASCII marks were taken out").clone_into(&mut record.text);
        record.trim();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str, separator: u8) -> Vec<String> {
        let record = Splitter::new(separator).alone(Path::new(""), 1, line);
        (0..record.count()).map(|at| record[at].to_owned()).collect()
    }

    #[test]
    fn fields_lose_their_quotes_and_blanks() {
        assert_eq!(split("a b\tc\t", b'\t'), ["a b", "c", ""]);
        assert_eq!(split(" \"a  b\"\t \"\" é ", b' '), ["a  b", "", "é"]);
        assert_eq!(split("a,,\"b,\"\"c\", \"d\" ", b','), ["a", "", "b,\"c", "d"]);
    }

    #[test]
    fn lists_and_names_with_spaces_do_not_choose_the_separator() {
        let of = |lines: &[&str], lists| separator(lines, lists, Path::new(""));
        assert_eq!(of(&["M1 a,b", "M2 c,d"], true), b' ');
        assert_eq!(of(&["Sample ID,y", "John Smith,1"], false), b',');
        assert_eq!(of(&["Gene name,Chr,Start,End", "A,1,2,3", "B,1,2,3"], true), b',');
    }
}
