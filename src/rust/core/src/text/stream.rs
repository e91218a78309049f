//! A file's bytes, decompressed a batch at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::runtime::Monitor;
use crate::{Error, Result};

/// The empty block that ends every BGZF file (SAM specification, section 4.1.2).
const BGZF_END: &[u8; 28] =
    b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const BGZF_HEADER: usize = 18;
const BGZF_BLOCK: usize = 1 << 16;
/// The bytes that one thread takes at a time. They should stay in its cache.
const SHARE: usize = 1 << 19;

enum Input {
    Plain(BufReader<File>),
    Gzip(Box<MultiGzDecoder<BufReader<File>>>),
    Bgzf(BufReader<File>),
    Zstd(BufReader<File>, Box<FrameDecoder>),
}

pub struct Stream {
    path: PathBuf,
    input: Input,
    /// The same open file, to ask how far the reading has come.
    file: File,
    size: u64,
    reported: u64,
}

impl Stream {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |e| Error::file(path, format!("{e}."));
        if !path.metadata().map_err(failed)?.is_file() {
            return Err(Error::file(path, "it is not an ordinary file."));
        }
        let file = File::open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        let mut reader = BufReader::with_capacity(BGZF_BLOCK, file.try_clone().map_err(failed)?);
        let start = reader.fill_buf().map_err(failed)?;
        let input = if is_bgzf(start) {
            // A file cut between two blocks decompresses without complaint.
            let mut last = [0; BGZF_END.len()];
            let read = File::open(path).and_then(|mut file| {
                file.seek(SeekFrom::End(-(BGZF_END.len() as i64)))?;
                file.read_exact(&mut last)
            });
            if read.is_err() || &last != BGZF_END {
                let problem = format!(
                    "it is truncated: it stops at byte {size}, without bgzip's end marker."
                );
                return Err(Error::file(path, problem));
            }
            Input::Bgzf(reader)
        } else if start.starts_with(&BGZF_END[..2]) {
            Input::Gzip(Box::new(MultiGzDecoder::new(reader)))
        } else if start.starts_with(ZSTD_MAGIC) {
            Input::Zstd(reader, Box::default())
        } else {
            Input::Plain(reader)
        };
        Ok(Self { path: path.to_owned(), input, file, size, reported: 0 })
    }

    /// The bytes on disk, which are also the steps that `extend` reports.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(&self.path, problem)
    }

    /// Appends the next batch to `out`. False at the end of the file.
    pub fn extend(&mut self, out: &mut Vec<u8>, monitor: &Monitor) -> Result<bool> {
        let batch = SHARE * rayon::current_num_threads();
        out.try_reserve(batch + BGZF_BLOCK).map_err(|_| self.error("it exceeds the memory."))?;
        let read = match &mut self.input {
            Input::Plain(reader) => reader.take(batch as u64).read_to_end(out).map(|n| n > 0),
            Input::Gzip(reader) => reader.take(batch as u64).read_to_end(out).map(|n| n > 0),
            Input::Bgzf(reader) => inflate_blocks(reader, batch, out),
            Input::Zstd(reader, decoder) => decode_frames(reader, decoder, batch, out),
        };
        let reached = self.file.stream_position().unwrap_or(self.size);
        let more = read.map_err(|e| {
            let from = self.reported.saturating_sub(BGZF_BLOCK as u64);
            self.error(format!(
                "it is truncated or corrupt between bytes {from} and {reached} ({e})."
            ))
        })?;
        monitor.advance(reached.saturating_sub(self.reported) as usize)?;
        self.reported = reached;
        Ok(more)
    }
}

fn decode_frames(
    reader: &mut impl BufRead,
    decoder: &mut FrameDecoder,
    batch: usize,
    out: &mut Vec<u8>,
) -> io::Result<bool> {
    if decoder.is_finished() {
        if reader.fill_buf()?.is_empty() {
            return Ok(false);
        }
        decoder.reset(&mut *reader).map_err(io::Error::other)?;
    }
    decoder
        .decode_blocks(reader, BlockDecodingStrategy::UptoBytes(batch))
        .map_err(io::Error::other)?;
    decoder.collect_to_writer(out).map(|_| true)
}

fn is_bgzf(header: &[u8]) -> bool {
    header.starts_with(&BGZF_END[..4]) && header.get(10..16) == Some(&BGZF_END[10..16])
}

/// Blocks state their sizes, so threads can inflate them side by side. noodles' own threaded
/// reader is no use here: it takes rayon's global pool, which hangs in a forked child.
fn inflate_blocks(reader: &mut impl BufRead, batch: usize, out: &mut Vec<u8>) -> io::Result<bool> {
    let mut shares: Vec<(Vec<u8>, usize)> = Vec::new();
    while shares.len() < batch / SHARE && !reader.fill_buf()?.is_empty() {
        let (mut blocks, mut size) = (Vec::new(), 0);
        while size + BGZF_BLOCK <= SHARE && blocks.len() < SHARE && !reader.fill_buf()?.is_empty() {
            size += read_block(reader, &mut blocks)?;
        }
        shares.push((blocks, size));
    }
    let start = out.len();
    out.resize(start + shares.iter().map(|(_, size)| size).sum::<usize>(), 0);
    let mut rest = &mut out[start..];
    let targets: Vec<_> =
        shares.iter().filter_map(|(_, size)| rest.split_off_mut(..*size)).collect();
    shares.par_iter().zip(targets).try_for_each(|((blocks, _), target)| {
        let mut reader = noodles_bgzf::io::Reader::new(blocks.as_slice());
        reader.read_exact(target)?;
        // Reading on checks the blocks that claim to be empty.
        reader.fill_buf().map(|_| ())
    })?;
    Ok(!shares.is_empty())
}

/// Appends one compressed block to `blocks`, and gives its size when inflated.
fn read_block(reader: &mut impl Read, blocks: &mut Vec<u8>) -> io::Result<usize> {
    let invalid = || io::Error::other("invalid BGZF block");
    let mut header = [0; BGZF_HEADER];
    reader.read_exact(&mut header)?;
    let length = usize::from(u16::from_le_bytes([header[16], header[17]])) + 1;
    if !is_bgzf(&header) || length < BGZF_END.len() {
        return Err(invalid());
    }
    let start = blocks.len();
    blocks.extend(header);
    blocks.resize(start + length, 0);
    reader.read_exact(&mut blocks[start + BGZF_HEADER..])?;
    let size = u32::from_le_bytes(*blocks.last_chunk().ok_or_else(invalid)?) as usize;
    (size <= BGZF_BLOCK).then_some(size).ok_or_else(invalid)
}
