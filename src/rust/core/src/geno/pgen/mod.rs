//! PLINK 2's pgen files, read in place, as `pgen_spec` in the plink-ng repository lays them out.

mod header;
mod record;

use std::path::Path;

use self::header::Header;
use self::record::{Record, is_relative};
use super::file::{Pinned, Window};
use super::variants::{Contents, Splits};
use super::{Calls, Reader, Source, plink};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::Column;

pub struct Pgen {
    file: Pinned,
    header: Header,
    splits: Splits,
    n_variants: usize,
    dosage: bool,
}

/// Reads dosages if `dosage` says so or, without it, if the file has any.
pub fn read(
    [pgen, pvar, psam]: [&Path; 3],
    dosage: Option<bool>,
    monitor: &Monitor,
) -> Result<Contents> {
    let mut contents = Contents {
        pedigree: plink::read_samples(psam, monitor)?,
        ..plink::read_variants(pvar, monitor)?
    };
    let size = (contents.pedigree.samples.count(), contents.variants.pos.len());
    let opened = Pgen::open(pgen, size, std::mem::take(&mut contents.splits), false)?;
    let has_dosages = opened.header.check_records(&opened.file, monitor)?;
    if dosage == Some(true) && !has_dosages {
        return Err(opened.file.error("it holds no dosages."));
    }
    Ok(Contents { dosage: dosage.unwrap_or(has_dosages), splits: opened.splits, ..contents })
}

impl Pgen {
    pub fn open(
        path: &Path,
        (n_samples, n_variants): (usize, usize),
        splits: Splits,
        dosage: bool,
    ) -> Result<Self> {
        let file = Pinned::open(path)?;
        let header = Header::read(&file, n_samples, splits.allele(n_variants).record)?;
        Ok(Self { file, header, splits, n_variants, dosage })
    }
}

impl Source for Pgen {
    fn n_samples(&self) -> usize {
        self.header.n_samples
    }

    fn n_variants(&self) -> usize {
        self.n_variants
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        let (base, codes, dosages) = Default::default();
        Box::new(PgenReader {
            pgen: self,
            window: self.file.window(),
            base_record: None,
            base,
            codes,
            dosages,
        })
    }
}

struct PgenReader<'a> {
    pgen: &'a Pgen,
    window: Window<'a>,
    /// The last record that stood alone, from which others give only their differences.
    base_record: Option<usize>,
    base: Vec<u64>,
    codes: Vec<u64>,
    dosages: Vec<f32>,
}

impl Reader for PgenReader<'_> {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>> {
        let Pgen { file, header, splits, dosage, .. } = self.pgen;
        let (allele, n) = (splits.allele(variant), header.n_samples);
        let fault =
            |record: usize| move |problem| file.error(format!("record {} {problem}", record + 1));
        let (kind, start, len) = header.locate(file, allele.record)?;
        if header.is_bed() {
            return self.window.bytes(start, len).map(Calls::Packed);
        }
        let base = header.base_of(file, allele.record)?;
        if base != allele.record && self.base_record != Some(base) {
            let (kind, start, len) = header.locate(file, base)?;
            self.base_record = None;
            Record::new(self.window.bytes(start, len)?, kind, n)
                .main_track(&mut self.base)
                .map_err(fault(base))?;
            self.base_record = Some(base);
        }
        let mut record = Record::new(self.window.bytes(start, len)?, kind, n);
        // Most records are decoded in the base's place, and serve as it without a copy.
        let codes = if is_relative(kind) || allele.n_alts > 1 {
            self.codes.clone_from(&self.base);
            &mut self.codes
        } else {
            self.base_record = None;
            &mut self.base
        };
        record.main_track(codes).map_err(fault(allele.record))?;
        self.base_record =
            self.base_record.or((allele.n_alts == 1 && !is_relative(kind)).then_some(base));
        let dosages = dosage.then_some(&mut self.dosages);
        Ok(match record.other_tracks(codes, allele, dosages).map_err(fault(allele.record))? {
            true => Calls::Floats(&self.dosages),
            false => Calls::Packed(&bytemuck::cast_slice(codes)[..n.div_ceil(4)]),
        })
    }
}
