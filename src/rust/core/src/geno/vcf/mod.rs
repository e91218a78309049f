//! VCF and BCF files, converted in one pass to a packed copy. No index is needed.

mod bcf;
mod calls;
mod header;
mod text;

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use self::calls::Batch;
use self::header::Header;
use super::store::{Destination, Writer};
use super::variants::{Contents, Pedigree, Variants};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::{Column, Stream};

/// The most that a header or one record may take.
const MAX_RECORD: usize = 1 << 30;

/// Reads dosages if `dosage` says so or, without it, if the header declares them.
pub fn convert(
    path: &Path,
    dosage: Option<bool>,
    destination: Destination,
    monitor: &Monitor,
) -> Result<Contents> {
    let (mut stream, mut buffer) = (Stream::open(path)?, Vec::new());
    let header = Header::read(&mut stream, &mut buffer, monitor)?;
    let reads_dosages = dosage.unwrap_or(header.declares_dosages);
    let mut writer = Writer::create(destination, reads_dosages)?;
    let (mut variants, mut saw_calls, mut saw_dosages) = (Variants::default(), false, false);
    let mut haploid = vec![false; header.samples.count()];
    let (mut done, mut searched, mut more) = (header.lines, 0, true);
    while more {
        more = stream.extend(&mut buffer, monitor)?;
        let records = match header.binary {
            true => bcf::records(&buffer, !more),
            false => text::records(&buffer, searched, !more),
        };
        for batch in parse(&header, reads_dosages, &buffer, &records) {
            let batch =
                batch.map_err(|(at, problem)| stream.error(header.locate(done + at, &problem)))?;
            writer.write(&batch.bytes)?;
            variants.append(batch.variants)?;
            (saw_calls, saw_dosages) =
                (saw_calls || batch.saw_calls, saw_dosages || batch.saw_dosages);
            haploid.iter_mut().zip(batch.haploid_on_x).for_each(|(all, own)| *all |= own);
        }
        done += records.len();
        buffer.drain(..records.last().map_or(0, |record| record.end));
        searched = buffer.len();
        if searched > MAX_RECORD {
            return Err(stream.error(header.locate(done, "exceeds the limit of 1 GB.")));
        }
    }
    if variants.pos.is_empty() {
        return Err(stream.error("it has no variants after its header."));
    }
    if !saw_dosages && (dosage == Some(true) || !saw_calls) {
        let wanted = if saw_calls { "DS, HDS or GP" } else { "GT, DS, HDS or GP" };
        return Err(stream.error(format!(
            "no record has a {wanted} field, up to {}",
            header.locate(done - 1, "at its end.")
        )));
    }
    writer.finish()?;
    let mut pedigree = Pedigree { samples: header.samples, ..Pedigree::default() };
    pedigree.learn_sexes(&haploid);
    Ok(Contents {
        pedigree,
        variants,
        dosage: reads_dosages,
        builds: header.builds,
        ..Contents::default()
    })
}

/// One batch for each thread, or the place among `records` of a bad one, and its fault.
fn parse(
    header: &Header,
    dosage: bool,
    buffer: &[u8],
    records: &[Range<usize>],
) -> Vec<std::result::Result<Batch, (usize, String)>> {
    let share = records.len().div_ceil(rayon::current_num_threads()).max(1);
    let parse_share = |(number, records): (usize, &[Range<usize>])| {
        let mut batch = Batch::new(header.samples.count(), dosage);
        for (at, record) in records.iter().enumerate() {
            let record = &buffer[record.clone()];
            let parsed = match header.binary {
                true => bcf::parse(record, header, &mut batch),
                false => text::parse(record, header, &mut batch),
            };
            parsed.map_err(|problem| (number * share + at, problem))?;
        }
        Ok(batch)
    };
    records.par_chunks(share).enumerate().map(parse_share).collect()
}
