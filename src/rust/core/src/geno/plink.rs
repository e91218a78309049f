//! The bim and fam files that describe a bed file.

use std::path::Path;

use super::bed::Bed;
use super::variants::{Contents, Variants};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::{Column, Separator, Strings, Text};

/// Reads the bim and fam files, and checks that the bed file fits them.
pub fn read(bed: &Path, bim: &Path, fam: &Path, monitor: &Monitor) -> Result<Contents> {
    let (families, samples) = read_fam(&Text::read(fam, monitor)?, monitor)?;
    let variants = read_bim(&Text::read(bim, monitor)?, monitor)?;
    Bed::open(bed, samples.count(), variants.pos.len())?.check_padding(fam)?;
    Ok(Contents { samples, families, variants, dosage: false })
}

fn read_bim(text: &Text, monitor: &Monitor) -> Result<Variants> {
    let layout = "a bim file has 6 (chromosome, ID, centimorgans, position and two alleles)";
    let pieces = text.parse_pieces(|piece| {
        let (mut variants, mut fields) = (Variants::default(), Vec::new());
        for line in piece.records(monitor) {
            let line = line?;
            line.expect(Separator::Blanks, 6..=6, layout, &mut fields)?;
            variants.push(
                fields[1],
                fields[0],
                line.position(fields[3])?,
                [fields[4], fields[5]],
            )?;
        }
        Ok(variants)
    })?;
    let mut variants = Variants::default();
    pieces.into_iter().try_for_each(|piece| variants.append(piece))?;
    if variants.pos.is_empty() {
        return Err(text.error("it is empty."));
    }
    Ok(variants)
}

fn read_fam(text: &Text, monitor: &Monitor) -> Result<(Strings, Strings)> {
    let layout = "a fam file has 6 (family, sample, father, mother, sex and trait)";
    let (mut families, mut samples) = (Strings::default(), Strings::default());
    let mut fields = Vec::new();
    // GEMMA keeps further traits in further columns.
    let mut count = 6..=usize::MAX;
    for line in text.records(monitor) {
        line?.expect(Separator::Blanks, count, layout, &mut fields)?;
        count = fields.len()..=fields.len();
        families.push(fields[0])?;
        samples.push(fields[1])?;
    }
    if samples.count() == 0 {
        return Err(text.error("it is empty."));
    }
    Ok((families, samples))
}
