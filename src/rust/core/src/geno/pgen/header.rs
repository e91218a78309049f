//! Where a pgen file's records are, and of what kind.

use std::sync::OnceLock;

use super::record::{DOSAGE_BITS, is_relative};
use crate::Result;
use crate::geno::bytes::Bytes;
use crate::geno::file::Pinned;
use crate::runtime::Monitor;

const MAGIC: [u8; 2] = [0x6c, 0x1b];
const PREAMBLE: usize = 12;
/// The records in a block of the index.
const BLOCK: usize = 1 << 16;

pub struct Header {
    pub n_samples: usize,
    n_records: usize,
    layout: Layout,
}

enum Layout {
    /// `kind` is `None` in a bed file.
    Fixed {
        kind: Option<u8>,
        start: u64,
        width: usize,
    },
    Indexed(Index),
}

/// Each block is read when one of its records is first wanted.
struct Index {
    /// A file of its own, if it is not the start of the pgen file.
    apart: Option<Pinned>,
    kind_bits: usize,
    length_bytes: usize,
    /// What a whole block of the index takes.
    block_bytes: usize,
    blocks: Vec<OnceLock<Result<Block>>>,
}

struct Block {
    kinds: Vec<u8>,
    /// Of each record, and where the last ends.
    starts: Vec<u64>,
}

impl Header {
    /// The file must have as many samples and records as its psam and pvar files.
    pub fn read(file: &Pinned, n_samples: usize, n_records: usize) -> Result<Self> {
        let (codes, mode) = (n_samples.div_ceil(4), mode_of(file)?);
        if mode == 1 {
            return Ok(Self {
                n_samples,
                n_records,
                layout: Layout::Fixed { kind: None, start: 3, width: codes },
            });
        }
        let apart = matches!(mode, 0x20 | 0x21).then(|| file.beside(".pgi")).transpose()?;
        let mut window = apart.as_ref().unwrap_or(file).window();
        let mut bytes = Bytes(&window.bytes(0, PREAMBLE)?[3..]);
        let [records, samples, flags] =
            [4, 4, 1].map(|width| bytes.number(width).expect("they are there"));
        if (samples, records) != (n_samples, n_records) {
            return Err(file.error(format!(
                "bytes 4 to 11 give it {samples} samples and {records} records, but its psam and pvar files have \
                 {n_samples} and {n_records}. One is truncated, or they do not belong together."
            )));
        }
        let flag_bytes = |records: usize| if flags >> 6 == 3 { records.div_ceil(8) } else { 0 };
        let fixed = |kind, width| Layout::Fixed {
            kind: Some(kind),
            start: (PREAMBLE + flag_bytes(records)) as u64,
            width,
        };
        let layout = match mode {
            2 => fixed(0, codes),
            3 => fixed(0x40, codes + 2 * samples),
            4 => fixed(0xc0, codes + 4 * samples),
            0x10 | 0x11 | 0x20 | 0x21 if flags & 8 == 0 => {
                let (kind_bits, length_bytes) =
                    (if flags & 4 == 0 { 4 } else { 8 }, (flags & 3) + 1);
                let block_bytes = BLOCK * kind_bits / 8
                    + BLOCK * (length_bytes + (flags >> 4 & 3))
                    + flag_bytes(BLOCK);
                let blocks = (0..records.div_ceil(BLOCK)).map(|_| OnceLock::new()).collect();
                Layout::Indexed(Index { apart, kind_bits, length_bytes, block_bytes, blocks })
            }
            _ => return Err(file.error("bytes 3 and 12 name no storage mode that is known.")),
        };
        Ok(Self { n_samples, n_records, layout })
    }

    pub fn is_bed(&self) -> bool {
        matches!(self.layout, Layout::Fixed { kind: None, .. })
    }

    /// A record's kind, start and length.
    pub fn locate(&self, file: &Pinned, record: usize) -> Result<(u8, u64, usize)> {
        Ok(match &self.layout {
            Layout::Fixed { kind, start, width } => {
                (kind.unwrap_or(0), start + (record * width) as u64, *width)
            }
            Layout::Indexed(index) => {
                let (block, at) =
                    (index.block(file, record / BLOCK, self.n_records)?, record % BLOCK);
                (
                    block.kinds[at],
                    block.starts[at],
                    (block.starts[at + 1] - block.starts[at]) as usize,
                )
            }
        })
    }

    /// The last record up to this one that stands alone.
    pub fn base_of(&self, file: &Pinned, record: usize) -> Result<usize> {
        for base in (record / BLOCK * BLOCK..=record).rev() {
            if !is_relative(self.locate(file, base)?.0) {
                return Ok(base);
            }
        }
        Err(file
            .error(format!("record {} is corrupt: it differs from no earlier one.", record + 1)))
    }

    /// Checks that the file is as long as its records, and says whether any has dosages.
    pub fn check_records(&self, file: &Pinned, monitor: &Monitor) -> Result<bool> {
        let (mut dosages, mut end) = (false, 0);
        for record in 0..self.n_records {
            monitor.check()?;
            let (kind, start, len) = self.locate(file, record)?;
            (dosages, end) = (dosages || kind & DOSAGE_BITS != 0, start.saturating_add(len as u64));
        }
        // Only an indexed file may have a footer.
        if end > file.size() || end < file.size() && matches!(self.layout, Layout::Fixed { .. }) {
            let size = file.size();
            return Err(file.error(format!(
                "it has {size} bytes, but its records need {end}. It is truncated or corrupt."
            )));
        }
        Ok(dosages)
    }
}

fn mode_of(file: &Pinned) -> Result<u8> {
    match *file.window().bytes(0, 3)? {
        [a, b, mode] if [a, b] == MAGIC => Ok(mode),
        _ => Err(file.error("its first 2 bytes are not those of a pgen file.")),
    }
}

impl Index {
    fn block(&self, file: &Pinned, at: usize, n_records: usize) -> Result<&Block> {
        let read = || {
            let (mut window, count) =
                (self.apart.as_ref().unwrap_or(file).window(), BLOCK.min(n_records - at * BLOCK));
            let first = Bytes(window.bytes((PREAMBLE + 8 * at) as u64, 8)?)
                .number(8)
                .expect("they are there") as u64;
            let start = PREAMBLE + 8 * self.blocks.len() + at * self.block_bytes;
            let len = (count * self.kind_bits).div_ceil(8) + count * self.length_bytes;
            let mut bytes = Bytes(window.bytes(start as u64, len)?);
            let [kinds, lengths] = [self.kind_bits, 8 * self.length_bytes]
                .map(|bits| bytes.bits(count, bits).expect("they are there"));
            let mut starts = vec![first];
            (0..count).for_each(|k| starts.push(starts[k].saturating_add(lengths.get(k) as u64)));
            Ok(Block { kinds: (0..count).map(|k| kinds.get(k) as u8).collect(), starts })
        };
        self.blocks[at].get_or_init(read).as_ref().map_err(Clone::clone)
    }
}
