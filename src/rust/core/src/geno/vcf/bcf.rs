//! The records of a BCF (VCF specification, section 6.3).

use std::ops::Range;

use super::calls::{Batch, Call, Field};
use super::header::Header;
use crate::geno::bytes::{Bytes, Parsed, as_text};
use crate::geno::codes::{CODES, MISSING};
use crate::geno::store::pack;
use crate::geno::variants::{QUALITY_KEYS, Site};
use crate::text::{Column, quoted};

const FLOAT: u8 = 5;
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
    let mut found = Vec::new();
    for _ in 0..n_fields {
        found.push((fields.integer()?, fields.values(batch.calls.len())?));
    }
    let find = |name: &str| {
        found
            .iter()
            .find(|(key, values)| header.keys.get(name) == Some(key) && values.count > 0)
            .map(|field| field.1)
    };
    let (calls, dosages, mut numbers) = (find("GT"), Field::best(find), Vec::new());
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
            let Some((field, values)) = dosages else { return Ok(()) };
            values.floats(sample, &mut numbers)?;
            batch.set_values(sample, field, &numbers, n_alts)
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
    let (n_infos, n_alleles, counts) = (site.number(2)?, site.number(2)?, site.word()?);
    let (n_samples, expected) = (counts as usize & 0xff_ffff, batch.calls.len());
    if n_samples != expected {
        return Err(format!("has {n_samples} samples, but the header has {expected}."));
    }
    let (id, reference) = (site.text()?, site.text()?);
    let mut alts = (1..n_alleles).map(|_| site.text()).collect::<Parsed<Vec<_>>>()?;
    alts.extend(alts.is_empty().then_some("."));
    let name = |key: i32| {
        header.keys.iter().find(|(_, own)| **own == key).map_or("?", |(name, _)| name.as_str())
    };
    let filters = site.values(1)?;
    let filter = filters.of(0).map(name).collect::<Vec<_>>().join(";");
    let mut numbers = Vec::new();
    for _ in 0..n_infos {
        let (key, values) = (site.integer()?, site.values(1)?);
        if values.kind == FLOAT
            && numbers.is_empty()
            && QUALITY_KEYS.iter().any(|&name| header.keys.get(name) == Some(&key))
        {
            values.floats(0, &mut numbers)?;
        }
    }
    // By way of text, so that 0.3 is the double that a VCF gives.
    let qualities: Vec<f64> =
        numbers.iter().filter_map(|number| number.to_string().parse().ok()).collect();
    let chr = as_text(chr.as_bytes())?;
    Ok((
        batch.begin(&Site {
            id,
            chr,
            pos,
            reference,
            alts: &alts,
            filter: &filter,
            qualities: &qualities,
        })?,
        counts >> 24,
    ))
}

impl<'a> Bytes<'a> {
    fn word(&mut self) -> Parsed<u32> {
        Ok(self.number(4)? as u32)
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
        self.bytes[sample * length..][..length].chunks_exact(self.width.max(1)).map(integer)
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
    /// one, and the next pads a short call. In BCF 2.1 the least pads too.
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
        let given = self
            .of(sample)
            .enumerate()
            .take_while(|&(at, x)| x != least + 1 && (at == 0 || x != least));
        for (slot, (_, value)) in alleles.iter_mut().zip(given) {
            if self.kind > 3 || value < 0 && value != least {
                return Err("a corrupt GT");
            }
            *slot = allele(value);
            ploidy += 1;
        }
        Call::new(&alleles[..ploidy], n_alts)
    }

    /// A missing value is one of the NaNs.
    #[inline(always)]
    fn floats(&self, sample: usize, out: &mut Vec<f32>) -> Result<(), &'static str> {
        out.clear();
        out.extend(
            self.of(sample)
                .map(|bits| bits as u32)
                .take_while(|&bits| bits != FLOAT_END)
                .map(f32::from_bits),
        );
        if self.kind == FLOAT { Ok(()) } else { Err("a dosage that is not of the type Float") }
    }
}
