//! BGEN files of versions 1.1 to 1.3, read in place. The first allele is taken for the reference.

mod probabilities;

use std::path::Path;

use flate2::{Decompress, FlushDecompress, Status};
use ruzstd::decoding::FrameDecoder;

use self::probabilities::Probabilities;
use super::bytes::{Bytes, Parsed, as_text};
use super::file::{Pinned, Window};
use super::variants::{Contents, Pedigree, Site, Splits};
use super::{Calls, Reader, Source, plink};
use crate::Result;
use crate::runtime::Monitor;
use crate::sets::chromosome::may_be_x;
use crate::text::Column;

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    Zlib,
    Zstd,
}

struct Header {
    n_samples: usize,
    n_records: usize,
    compression: Compression,
    /// Layout 1, that of version 1.1.
    is_old: bool,
    /// Where the samples' IDs start, if it has them.
    samples: Option<u64>,
    first_record: u64,
}

/// Reads on through a file.
struct Cursor<'a> {
    window: Window<'a>,
    file: &'a Pinned,
    at: u64,
}

impl<'a> Cursor<'a> {
    fn new(file: &'a Pinned, at: u64) -> Self {
        Self { window: file.window(), file, at }
    }

    fn take(&mut self, len: usize) -> Result<&[u8]> {
        self.at += len as u64;
        self.window.bytes(self.at - len as u64, len)
    }

    fn number(&mut self, width: usize) -> Result<usize> {
        Ok(Bytes(self.take(width)?).number(width).expect("they are there"))
    }

    /// Its length comes first, in `width` bytes.
    fn text(&mut self, width: usize) -> Result<String> {
        let (file, at, len) = (self.file, self.at, self.number(width)?);
        as_text(self.take(len)?)
            .map(String::from)
            .map_err(|problem| file.error(format!("byte {at} {problem}")))
    }
}

impl Header {
    fn read(file: &Pinned) -> Result<Self> {
        let mut cursor = Cursor::new(file, 0);
        let (offset, length) = (cursor.number(4)? as u64, cursor.number(4)? as u64);
        let (n_records, n_samples) = (cursor.number(4)?, cursor.number(4)?);
        if !matches!(cursor.take(4)?, b"bgen" | [0, 0, 0, 0]) || length < 20 || offset < length {
            return Err(file.error("its first 20 bytes are not those of a BGEN file."));
        }
        cursor.at = length;
        let flags = cursor.number(4)?;
        let compression = [Compression::None, Compression::Zlib, Compression::Zstd].get(flags & 3);
        let (Some(&compression), layout @ (1 | 2)) = (compression, flags >> 2 & 15) else {
            return Err(file
                .error(format!("byte {length} names a layout or compression that is not known.")));
        };
        let samples = (flags >> 31 == 1).then_some(cursor.at);
        Ok(Self {
            n_samples,
            n_records,
            compression,
            is_old: layout == 1,
            samples,
            first_record: offset + 4,
        })
    }

    fn own_samples(&self, file: &Pinned) -> Result<Pedigree> {
        let start = self
            .samples
            .ok_or_else(|| file.error("it names no samples. Give its sample file as `sample`."))?;
        let (mut cursor, mut pedigree) = (Cursor::new(file, start + 8), Pedigree::default());
        (0..self.n_samples).try_for_each(|_| pedigree.samples.push(cursor.text(2)?))?;
        Ok(pedigree)
    }

    /// The bytes of a record's probabilities, as they are stored.
    fn stored_length(&self, cursor: &mut Cursor) -> Result<usize> {
        if self.is_old && self.compression == Compression::None {
            Ok(6 * self.n_samples)
        } else {
            cursor.number(4)
        }
    }

    /// Adds the record at `cursor`, and passes over its probabilities.
    fn add_record(&self, cursor: &mut Cursor, contents: &mut Contents) -> Result<()> {
        cursor.at += if self.is_old { 4 } else { 0 };
        let [id, rsid, chr] = [cursor.text(2)?, cursor.text(2)?, cursor.text(2)?];
        let (pos, count) =
            (cursor.number(4)? as i32, if self.is_old { 2 } else { cursor.number(2)? });
        let alleles = (0..count).map(|_| cursor.text(4)).collect::<Result<Vec<_>>>()?;
        let alleles: Vec<&str> = alleles.iter().map(String::as_str).collect();
        let [reference, _, ..] = alleles[..] else {
            return Err(cursor
                .file
                .error(format!("record {} has under two alleles.", contents.starts.len() + 1)));
        };
        contents.splits.add(contents.variants.pos.len(), count - 1);
        contents.starts.push(cursor.at as f64);
        let id = if matches!(rsid.as_str(), "" | ".") { &id } else { &rsid };
        contents.variants.push(&Site {
            id,
            chr: &chr,
            pos,
            reference,
            alts: &alleles[1..],
            ..Site::default()
        })?;
        let len = self.stored_length(cursor)?;
        cursor.at += len as u64;
        Ok(())
    }
}

/// Finds every record, and decodes none but one on X, whose ploidies give the samples' sexes.
pub fn read(path: &Path, sample: Option<&Path>, monitor: &Monitor) -> Result<Contents> {
    let file = Pinned::open(path)?;
    let header = Header::read(&file)?;
    let mut pedigree = sample
        .map_or_else(|| header.own_samples(&file), |path| plink::read_samples(path, monitor))?;
    if pedigree.samples.count() != header.n_samples {
        let (stated, listed) = (header.n_samples, pedigree.samples.count());
        return Err(file.error(format!(
            "bytes 13 to 16 give it {stated} samples, but its sample file has {listed}."
        )));
    }
    let (mut cursor, mut contents) = (Cursor::new(&file, header.first_record), Contents::default());
    for _ in 0..header.n_records {
        let start = cursor.at;
        header.add_record(&mut cursor, &mut contents)?;
        monitor.advance((cursor.at - start) as usize)?;
    }
    if cursor.at != file.size() || header.n_records == 0 {
        let (size, count, end) = (file.size(), header.n_records, cursor.at);
        return Err(file.error(format!(
            "it has {size} bytes, but its {count} records need {end}. It is truncated or corrupt."
        )));
    }
    let chr = &contents.variants.chr;
    let on_x: Vec<usize> = (0..chr.count()).filter(|&at| may_be_x(chr.get(at))).collect();
    // The middle of X is far from the pseudo-autosomal regions.
    if let Some(&middle) = on_x.get(on_x.len() / 2).filter(|_| !header.is_old) {
        let (allele, mut inflater) =
            (contents.splits.allele(middle), Inflater::new(&file, &header));
        let bytes =
            inflater.record(contents.starts[allele.record], allele.n_alts, allele.record)?;
        let probabilities = Probabilities::new(bytes, header.n_samples, allele.n_alts);
        pedigree.learn_sexes(
            &probabilities.map_err(|problem| fault(&file, allele.record, &problem))?.haploid(),
        );
    }
    Ok(Contents { pedigree, dosage: true, ..contents })
}

fn fault(file: &Pinned, record: usize, problem: &str) -> crate::Error {
    file.error(format!("record {} {problem}", record + 1))
}

pub struct Bgen<'a> {
    file: Pinned,
    header: Header,
    starts: &'a [f64],
    splits: Splits,
    n_variants: usize,
}

impl<'a> Bgen<'a> {
    /// `starts` and `splits` are as [`read`] gave them.
    pub fn open(path: &Path, n_variants: usize, starts: &'a [f64], splits: Splits) -> Result<Self> {
        let file = Pinned::open(path)?;
        Ok(Self { header: Header::read(&file)?, file, starts, splits, n_variants })
    }
}

impl Source for Bgen<'_> {
    fn n_samples(&self) -> usize {
        self.header.n_samples
    }

    fn n_variants(&self) -> usize {
        self.n_variants
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(BgenReader {
            bgen: self,
            inflater: Inflater::new(&self.file, &self.header),
            dosages: Vec::new(),
        })
    }
}

struct Inflater<'a> {
    header: &'a Header,
    cursor: Cursor<'a>,
    zlib: Option<Decompress>,
    zstd: FrameDecoder,
    buffer: Vec<u8>,
}

impl<'a> Inflater<'a> {
    fn new(file: &'a Pinned, header: &'a Header) -> Self {
        Self {
            header,
            cursor: Cursor::new(file, 0),
            zlib: None,
            zstd: FrameDecoder::new(),
            buffer: Vec::new(),
        }
    }

    fn record(&mut self, start: f64, n_alts: usize, record: usize) -> Result<&[u8]> {
        let (header, file) = (self.header, self.cursor.file);
        self.cursor.at = start as u64;
        let len = header.stored_length(&mut self.cursor)?;
        let mut stored = Bytes(self.cursor.take(len)?);
        if header.compression == Compression::None {
            return Ok(stored.0);
        }
        let size = if header.is_old { Ok(6 * header.n_samples) } else { stored.number(4) };
        let size =
            size.ok().filter(|&size| size <= probabilities::most_bytes(header.n_samples, n_alts));
        let inflated = size.is_some_and(|size| {
            self.buffer.resize(size, 0);
            if header.compression == Compression::Zstd {
                return self
                    .zstd
                    .decode_all(stored.0, &mut self.buffer)
                    .is_ok_and(|written| written == size);
            }
            let zlib = self.zlib.get_or_insert_with(|| Decompress::new(true));
            zlib.reset(true);
            let status = zlib.decompress(stored.0, &mut self.buffer, FlushDecompress::Finish);
            status.is_ok_and(|status| status == Status::StreamEnd)
                && zlib.total_out() == size as u64
        });
        if inflated {
            Ok(&self.buffer)
        } else {
            Err(fault(file, record, "is corrupt: it does not decompress."))
        }
    }
}

struct BgenReader<'a> {
    bgen: &'a Bgen<'a>,
    inflater: Inflater<'a>,
    dosages: Vec<f32>,
}

impl Reader for BgenReader<'_> {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>> {
        let Bgen { file, header, starts, splits, .. } = self.bgen;
        let allele = splits.allele(variant);
        let bytes = self.inflater.record(starts[allele.record], allele.n_alts, allele.record)?;
        self.dosages.resize(header.n_samples, 0.0);
        let decoded: Parsed<()> = match header.is_old {
            true => probabilities::old_dosages(bytes, &mut self.dosages),
            false => Probabilities::new(bytes, header.n_samples, allele.n_alts)
                .and_then(|all| all.dosages(allele.alt + 1, &mut self.dosages)),
        };
        decoded.map_err(|problem| fault(file, allele.record, &problem))?;
        Ok(Calls::Floats(&self.dosages))
    }
}
