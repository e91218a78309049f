//! The header, which is text in both VCF and BCF.

use hashbrown::HashMap;

use super::MAX_RECORD;
use super::calls::Field;
use crate::Result;
use crate::geno::build::Builds;
use crate::runtime::Monitor;
use crate::text::{Column, Stream, Strings, quoted};

const COLUMNS: [&str; 9] =
    ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"];
const BCF_MAGIC: &[u8] = b"BCF\x02";
/// The magic number, a minor version, and the length of the text.
const BCF_PREAMBLE: usize = 9;

#[derive(Default)]
pub struct Header {
    pub binary: bool,
    /// The lines before the first record; none in a BCF.
    pub lines: usize,
    pub samples: Strings,
    pub declares_dosages: bool,
    pub builds: Builds,
    /// The numbers by which BCF records refer to chromosomes and to fields.
    pub contigs: HashMap<i32, String>,
    pub keys: HashMap<String, i32>,
}

impl Header {
    /// Leaves in `buffer` whatever it has read past the header.
    pub fn read(stream: &mut Stream, buffer: &mut Vec<u8>, monitor: &Monitor) -> Result<Self> {
        while buffer.len() < BCF_PREAMBLE && stream.extend(buffer, monitor)? {}
        if buffer.starts_with(b"\x1f\x8b") {
            return Err(stream.error("it is compressed twice. Unpack it once with gunzip."));
        }
        let binary = buffer.starts_with(BCF_MAGIC) && buffer.len() >= BCF_PREAMBLE;
        let mut header = Self { binary, keys: [("PASS".into(), 0)].into(), ..Self::default() };
        let (mut start, mut searched) = (if binary { BCF_PREAMBLE } else { 0 }, 0);
        while header.samples.count() == 0 {
            searched = start.max(searched);
            if let Some(at) = memchr::memchr(b'\n', &buffer[searched..]) {
                header.lines += 1;
                let added = header.add_line(&buffer[start..searched + at]);
                added
                    .map_err(|problem| stream.error(format!("line {} {problem}", header.lines)))?;
                start = searched + at + 1;
                continue;
            }
            searched = buffer.len();
            if searched > MAX_RECORD || !stream.extend(buffer, monitor)? {
                let line = header.lines + 1;
                return Err(
                    stream.error(format!("it stops at line {line}, before a whole #CHROM line."))
                );
            }
        }
        if binary {
            let length = u32::from_le_bytes(buffer[5..BCF_PREAMBLE].try_into().expect("4 bytes"));
            let end = BCF_PREAMBLE + length as usize;
            while buffer.len() < end.min(MAX_RECORD) && stream.extend(buffer, monitor)? {}
            if buffer.get(start..end).is_none_or(|padding| padding.iter().any(|&byte| byte != 0)) {
                return Err(stream.error("its header is not as long as bytes 6 to 9 say."));
            }
            (start, header.lines) = (end, 0);
        }
        buffer.drain(..start);
        Ok(header)
    }

    /// Says where the record that follows `before` others, header lines included, is at fault.
    pub fn locate(&self, before: usize, problem: &str) -> String {
        format!("{} {} {problem}", if self.binary { "record" } else { "line" }, before + 1)
    }

    fn add_line(&mut self, line: &[u8]) -> std::result::Result<(), String> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end();
        if line.starts_with(b"##") || line.is_empty() {
            self.add_definition(&String::from_utf8_lossy(line));
            return Ok(());
        }
        let mut fields = crate::geno::bytes::as_text(line)?.split('\t');
        if !fields.by_ref().take(COLUMNS.len() - 1).eq(COLUMNS[..COLUMNS.len() - 1].iter().copied())
        {
            return Err(format!(
                "should be a VCF's #CHROM line, with tabs, but is {}.",
                quoted(line)
            ));
        }
        let format = fields.next();
        fields.try_for_each(|sample| self.samples.push(sample)).map_err(|e| e.message)?;
        if format != Some("FORMAT") || self.samples.count() == 0 {
            return Err("names no samples, so the file holds no genotypes.".into());
        }
        Ok(())
    }

    /// BCF numbers the definitions in their order, unless they have an `IDX`.
    fn add_definition(&mut self, line: &str) {
        self.builds.read_line(line);
        let Some((kind, body)) = line.split_once("=<") else { return };
        let Some(id) = attribute(body, "ID") else { return };
        let stated = attribute(body, "IDX").and_then(|index| index.parse().ok());
        self.declares_dosages |= kind == "##FORMAT"
            && Field::KEYS.contains(&id)
            && !line.to_lowercase().contains("phred");
        match kind {
            "##contig" => {
                self.contigs.insert(stated.unwrap_or(self.contigs.len() as i32), id.to_owned());
            }
            "##FILTER" | "##INFO" | "##FORMAT" => {
                let index = stated.unwrap_or(self.keys.len() as i32);
                self.keys.entry(id.to_owned()).or_insert(index);
            }
            _ => {}
        }
    }
}

/// The value of `key` in `ID=GT,Description="a, b",IDX=2>`.
fn attribute<'a>(body: &'a str, key: &str) -> Option<&'a str> {
    let (mut in_quotes, mut escaped) = (false, false);
    let mut pairs = body.split(|c| {
        in_quotes ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        !in_quotes && (c == ',' || c == '>')
    });
    pairs.find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix('='))
}
