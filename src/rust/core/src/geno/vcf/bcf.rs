//! The records of a BCF (VCF specification, section 6.3).

use std::ops::Range;

use super::calls::{Batch, Call, Parsed, WRONG_DOSAGE_COUNT, as_text};
use super::header::Header;
use crate::geno::codes::{CODES, MISSING};
use crate::geno::store::pack;
use crate::text::{Column, quoted};

const FLOAT: u8 = 5;
const FLOAT_MISSING: u32 = 0x7f80_0001;
const FLOAT_END: u32 = 0x7f80_0002;

/// The whole records, and at the end of the file what follows them.
pub fn records(buffer: &[u8], last: bool) -> Vec<Range<usize>> {
    let mut records = Vec::new();
    let mut start = 0;
    while start < buffer.len() {
        let mut lengths = Bytes(&buffer[start..]);
        let length =
            lengths.word().and_then(|site| Ok(8 + site as usize + lengths.word()? as usize));
        match length.ok().filter(|length| start + length <= buffer.len()) {
            Some(length) => records.push(start..start + length),
            None if last => records.push(start..buffer.len()),
            None => break,
        }
        start = records[records.len() - 1].end;
    }
    records
}

pub fn parse(record: &[u8], header: &Header, batch: &mut Batch) -> Parsed<()> {
    let mut record = Bytes(record);
    let (site_length, samples_length) = (record.word()? as usize, record.word()? as usize);
    let (n_alts, n_fields) = parse_site(Bytes(record.take(site_length)?), header, batch)?;
    let mut fields = Bytes(record.take(samples_length)?);
    let wanted = ["GT", "DS"].map(|key| header.keys.get(key).copied());
    let mut found = [None, None];
    for _ in 0..n_fields {
        let key = fields.integer()?;
        let values = fields.values(batch.calls.len())?;
        if let Some(at) = wanted.iter().position(|&wanted| wanted == Some(key)) {
            found[at] = Some(values).filter(|values| values.count > 0);
        }
    }
    let [calls, dosages] = found;
    batch.expect_fields(calls.is_some(), dosages.is_some())?;
    if n_alts == 1
        && !batch.dosage
        && calls.is_some_and(|calls| calls.pack_simple(&mut batch.bytes))
    {
        return Ok(());
    }
    let dosages = dosages.filter(|_| batch.dosage && n_alts > 0);
    for sample in 0..batch.calls.len() {
        let call = calls.map_or(Ok(Call::MISSING), |calls| calls.call(sample, n_alts));
        let read = call.and_then(|call| {
            batch.calls[sample] = call;
            dosages.map_or(Ok(()), |dosages| dosages.set_dosages(sample, n_alts, batch))
        });
        read.map_err(|fault| {
            format!("has for sample {} {fault}.", quoted(header.samples.get(sample)))
        })?;
    }
    batch.finish(n_alts);
    Ok(())
}

/// Begins the record, and gives its numbers of ALT alleles and of fields for each sample.
fn parse_site(mut site: Bytes<'_>, header: &Header, batch: &mut Batch) -> Parsed<(usize, u32)> {
    let chr = header
        .contigs
        .get(&(site.word()? as i32))
        .ok_or("has a chromosome that the header lacks.")?;
    let pos =
        i32::try_from(site.word()?.wrapping_add(1)).map_err(|_| "has a negative position.")?;
    let _length_and_quality = site.take(8)?;
    let (n_alleles, counts) = (site.word()? >> 16, site.word()?);
    let (n_samples, expected) = (counts as usize & 0xff_ffff, batch.calls.len());
    if n_samples != expected {
        return Err(format!("has {n_samples} samples, but the header has {expected}."));
    }
    let (id, reference) = (site.text()?, site.text()?);
    let mut alts = (1..n_alleles).map(|_| site.text()).collect::<Parsed<Vec<_>>>()?;
    alts.extend(alts.is_empty().then_some("."));
    Ok((batch.begin(id, as_text(chr.as_bytes())?, pos, reference, &alts)?, counts >> 24))
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| "is truncated or corrupt.".into())
    }

    fn word(&mut self) -> Parsed<u32> {
        Ok(u32::from_le_bytes(self.take(4)?.try_into().expect("4 bytes")))
    }

    /// One integer with its type.
    fn integer(&mut self) -> Parsed<i32> {
        match self.take(1)?[0] {
            kind @ 0x11..=0x13 => Ok(integer(self.take(1 << (kind - 0x11))?)),
            _ => Err("is corrupt: a key or length is not one integer.".into()),
        }
    }

    /// A type, and a vector of it for each of `n` samples.
    fn values(&mut self, n: usize) -> Parsed<Values<'a>> {
        let descriptor = self.take(1)?[0];
        let count =
            if descriptor >> 4 == 15 { self.integer()? as u32 } else { (descriptor >> 4).into() };
        let width = match descriptor & 15 {
            0 => 0,
            1 | 7 => 1,
            2 => 2,
            3 | FLOAT => 4,
            _ => return Err("is corrupt: a value has no known type.".into()),
        };
        let count = if width == 0 { 0 } else { count as usize };
        Ok(Values { kind: descriptor & 15, width, count, bytes: self.take(n * count * width)? })
    }

    fn text(&mut self) -> Parsed<&'a str> {
        as_text(self.values(1)?.bytes)
    }
}

#[inline(always)]
fn integer(bytes: &[u8]) -> i32 {
    match *bytes {
        [a] => (a as i8).into(),
        [a, b] => i16::from_le_bytes([a, b]).into(),
        _ => i32::from_le_bytes(bytes.try_into().expect("1, 2 or 4 bytes")),
    }
}

#[derive(Clone, Copy)]
struct Values<'a> {
    kind: u8,
    width: usize,
    /// Values for each sample.
    count: usize,
    bytes: &'a [u8],
}

impl Values<'_> {
    #[inline(always)]
    fn of(&self, sample: usize) -> impl Iterator<Item = i32> {
        let length = self.count * self.width;
        self.bytes[sample * length..][..length].chunks_exact(self.width).map(integer)
    }

    /// Packs calls that are all diploid, with alleles 0, 1 or missing. False if some are not.
    fn pack_simple(&self, out: &mut Vec<u8>) -> bool {
        let simple = (self.kind, self.count) == (1, 2)
            && self.bytes.iter().fold(0, |most, &x| x.max(most)) < 6;
        let code = |&[a, b]: &[u8; 2]| {
            if a < 2 || b < 2 { MISSING } else { CODES[usize::from((a >> 2) + (b >> 2))] }
        };
        if simple {
            pack(self.bytes.as_chunks().0, code, out);
        }
        simple
    }

    /// An allele is stored as `(allele + 1) << 1 | phased`. The type's least value is a missing
    /// one, and the next pads a short call.
    #[inline(always)]
    fn call(&self, sample: usize, n_alts: usize) -> Result<Call, &'static str> {
        let allele = |value: i32| (value >= 2).then(|| (value as usize >> 1) - 1);
        if let (1, 2) = (self.kind, self.count)
            && let [a @ 0..=127, b @ 0..=127] = self.bytes[2 * sample..][..2]
        {
            return Call::new(&[allele(a.into()), allele(b.into())], n_alts);
        }
        let least = -1 << (8 * self.width - 1);
        let (mut alleles, mut ploidy) = ([None; 3], 0);
        for (slot, value) in alleles.iter_mut().zip(self.of(sample).take_while(|&x| x != least + 1))
        {
            if self.kind > 3 || value < 0 && value != least {
                return Err("a corrupt GT");
            }
            *slot = allele(value);
            ploidy += 1;
        }
        Call::new(&alleles[..ploidy], n_alts)
    }

    #[inline(always)]
    fn set_dosages(
        &self,
        sample: usize,
        n_alts: usize,
        batch: &mut Batch,
    ) -> Result<(), &'static str> {
        if self.kind != FLOAT {
            return Err("a DS that is not of the type Float");
        }
        let values = self.of(sample).map(|bits| bits as u32).take_while(|&bits| bits != FLOAT_END);
        let (mut count, mut given) = (0, false);
        for bits in values {
            if bits != FLOAT_MISSING && count < n_alts {
                batch.set_dosage(sample, count, f32::from_bits(bits))?;
            }
            given |= bits != FLOAT_MISSING;
            count += 1;
        }
        if given && count != n_alts { Err(WRONG_DOSAGE_COUNT) } else { Ok(()) }
    }
}
