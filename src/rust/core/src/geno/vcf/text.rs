//! The lines of a VCF.

use std::ops::Range;

use super::calls::{Batch, Call, Field};
use super::header::Header;
use crate::geno::bytes::{Parsed, as_text};
use crate::geno::codes::{CODES, MISSING};
use crate::geno::variants::{Site, qualities_in};
use crate::text::{Column, quoted, whole_number};

/// The whole lines, and at the end of the file what follows them. The first `searched` bytes
/// are known to hold no line break.
pub fn records(buffer: &[u8], searched: usize, last: bool) -> Vec<Range<usize>> {
    let ends = memchr::memchr_iter(b'\n', &buffer[searched..]).map(|at| searched + at + 1);
    let ends = ends.chain(last.then_some(buffer.len()));
    let lines = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
    lines.filter(|line| !line.is_empty()).collect()
}

pub fn parse(record: &[u8], header: &Header, batch: &mut Batch) -> Parsed<()> {
    let line = record.trim_ascii_end();
    if line.is_empty() {
        return Ok(());
    }
    let (mut fixed, mut samples) = ([&line[..0]; 9], line);
    for (at, field) in fixed.iter_mut().enumerate() {
        let end = memchr::memchr(b'\t', samples).ok_or_else(|| wrong_width(at + 1, header))?;
        (*field, samples) = (&samples[..end], &samples[end + 1..]);
    }
    let [chr, pos, id, reference, alts, _, filter, info, format] = fixed;
    let position = whole_number(as_text(pos)?).filter(|&pos| pos >= 0);
    let position = position.ok_or_else(|| format!("has {} for a position.", quoted(pos)))?;
    let alts: Vec<&str> = as_text(alts)?.split(',').collect();
    let (id, chr, reference, filter) =
        (as_text(id)?, as_text(chr)?, as_text(reference)?, as_text(filter)?);
    let qualities = &qualities_in(&String::from_utf8_lossy(info));
    let n_alts =
        batch.begin(&Site { id, chr, pos: position, reference, alts: &alts, filter, qualities })?;
    if format == b"GT" && n_alts == 1 && !batch.dosage && pack_simple(samples, batch) {
        return batch.expect_fields(true, false);
    }
    let find =
        |wanted: &str| format.split(|&byte| byte == b':').position(|key| key == wanted.as_bytes());
    let (calls, dosages) = (find("GT"), Field::best(find));
    batch.expect_fields(calls.is_some(), dosages.is_some())?;
    let mut fields = Fields {
        calls,
        dosages: dosages.filter(|_| batch.dosage && n_alts > 0),
        n_alts,
        values: Vec::new(),
    };
    let last = fields.read_all(samples, header, batch)?;
    // Cut short, "0|1" is a haploid call and "0.75" another dosage.
    let is_whole = fields.dosages.is_none() && n_alts < 10 && last.len() >= 3;
    if !record.ends_with(b"\n") && !is_whole {
        return Err("has no line break at its end, so the file may be truncated.".into());
    }
    batch.finish(n_alts);
    Ok(())
}

fn wrong_width(found: usize, header: &Header) -> String {
    let expected = header.samples.count() + 9;
    format!("has {found} of the header's {expected} columns. The file is truncated or corrupt.")
}

/// Packs calls that are all like `0|1` or `./.`, four at a time. False if some are not.
fn pack_simple(samples: &[u8], batch: &mut Batch) -> bool {
    const PHASED: [u8; 16] = *b"0|0\t0|0\t0|0\t0|0\t";
    const UNPHASED: [u8; 16] = *b"0/0\t0/0\t0/0\t0/0\t";
    if samples.len() != 4 * batch.calls.len() - 1 {
        return false;
    }
    let (groups, rest) = samples.as_chunks::<16>();
    // Two copies of the counted allele have the code 0, which is also the padding.
    let mut last = *b"1|1\t1|1\t1|1\t1|1\t";
    last[..rest.len()].copy_from_slice(rest);
    let (start, mut valid) = (batch.bytes.len(), true);
    let mut byte = |group: &[u8; 16]| {
        if *group == PHASED || *group == UNPHASED {
            return 0xff;
        }
        group.as_chunks::<4>().0.iter().rev().fold(0, |byte, &[a, phase, b, tab]| {
            let called = (a | 1 == b'1') & (b | 1 == b'1');
            valid &= (called | (a == b'.') & (b == b'.'))
                & ((phase == b'|') | (phase == b'/'))
                & (tab == b'\t');
            byte << 2 | if called { CODES[usize::from((a & 1) + (b & 1))] } else { MISSING }
        })
    };
    batch.bytes.extend(groups.iter().map(&mut byte));
    batch.bytes.push(byte(&last));
    if !valid {
        batch.bytes.truncate(start);
    }
    valid
}

/// Where GT and the dosages are among each sample's values.
struct Fields {
    calls: Option<usize>,
    dosages: Option<(Field, usize)>,
    n_alts: usize,
    values: Vec<f32>,
}

impl Fields {
    /// Gives the last sample's text.
    fn read_all<'a>(
        &mut self,
        samples: &'a [u8],
        header: &Header,
        batch: &mut Batch,
    ) -> Parsed<&'a [u8]> {
        let mut ends = memchr::memchr_iter(b'\t', samples).chain([samples.len()]);
        let (mut start, mut text) = (0, samples);
        for sample in 0..batch.calls.len() {
            let end = ends.next().ok_or_else(|| wrong_width(9 + sample, header))?;
            (text, start) = (&samples[start..end], end + 1);
            self.read(text, sample, batch).map_err(|fault| {
                format!(
                    "has {} for sample {}: {fault}.",
                    quoted(text),
                    quoted(header.samples.get(sample))
                )
            })?;
        }
        match ends.count() {
            0 => Ok(text),
            extra => Err(wrong_width(9 + batch.calls.len() + extra, header)),
        }
    }

    /// A sample's last values may be left out, and are then missing.
    #[inline(always)]
    fn read(&mut self, text: &[u8], sample: usize, batch: &mut Batch) -> Result<(), &'static str> {
        let value = |at: Option<usize>| text.split(|&byte| byte == b':').nth(at?);
        batch.calls[sample] = match (self.calls, text) {
            (
                Some(0),
                &([a @ b'0'..=b'9', b'|' | b'/', b @ b'0'..=b'9']
                | [a @ b'0'..=b'9', b'|' | b'/', b @ b'0'..=b'9', b':', ..]),
            ) => Call::new(&[a, b].map(|digit| Some(usize::from(digit - b'0'))), self.n_alts)?,
            _ => {
                value(self.calls).map_or(Ok(Call::MISSING), |call| parse_call(call, self.n_alts))?
            }
        };
        let Some((field, values)) =
            self.dosages.and_then(|(field, at)| Some((field, value(Some(at))?)))
        else {
            return Ok(());
        };
        self.values.clear();
        for number in values.split(|&byte| byte == b',') {
            self.values.push(parse_dosage(number)?);
        }
        batch.set_values(sample, field, &self.values, self.n_alts)
    }
}

fn parse_call(call: &[u8], n_alts: usize) -> Result<Call, &'static str> {
    let is_phase = |byte: &u8| matches!(byte, b'|' | b'/');
    // From VCF 4.4, the first allele may have a phase too.
    let call = if call.first().is_some_and(is_phase) { &call[1..] } else { call };
    let (mut alleles, mut ploidy) = ([None; 3], 0);
    for (allele, text) in alleles.iter_mut().zip(call.split(is_phase)) {
        if text != b"." {
            let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
            *allele = Some(number.ok_or("not a genotype")?);
        }
        ploidy += 1;
    }
    Call::new(&alleles[..ploidy], n_alts)
}

#[inline(always)]
fn parse_dosage(text: &[u8]) -> Result<f32, &'static str> {
    match text {
        b"." => Ok(f32::NAN),
        [digit @ b'0'..=b'9'] => Ok(f32::from(digit - b'0')),
        // Both integers are exact as floats, so their quotient is correctly rounded.
        [digit @ b'0'..=b'9', b'.', decimals @ ..]
            if decimals.len() <= 6 && decimals.iter().all(u8::is_ascii_digit) =>
        {
            let add =
                |(value, scale), digit: &u8| (10 * value + u32::from(digit - b'0'), 10 * scale);
            let (value, scale): (u32, u32) =
                decimals.iter().fold((u32::from(digit - b'0'), 1), add);
            Ok(value as f32 / scale as f32)
        }
        _ => str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or("not a dosage"),
    }
}
