//! The tracks of one pgen record, decoded straight into a bed file's codes.

use crate::geno::bytes::{Bytes, Parsed};
use crate::geno::codes::{self, CODES, DOSAGES, LOW, MISSING, NONE, ONE, TWO, having};
use crate::geno::variants::Allele;

/// The code of each of pgen's categories: no ALT, one, two, and missing.
const CATEGORIES: [u8; 4] = [NONE, ONE, TWO, MISSING];
const MULTIALLELIC_BIT: u8 = 8;
const PHASE_BIT: u8 = 16;
pub const DOSAGE_BITS: u8 = 0x60;
/// A stored dosage of one allele.
const ONE_ALLELE: u16 = 1 << 14;
/// The samples in a group of a difflist.
const GROUP: usize = 64;

/// Whether a record lists only its differences from an earlier one.
pub fn is_relative(kind: u8) -> bool {
    matches!(kind & 7, 2 | 3)
}

pub struct Record<'a> {
    bytes: Bytes<'a>,
    kind: u8,
    n: usize,
}

fn corrupt<T>() -> Parsed<T> {
    Err("is corrupt.".into())
}

#[inline(always)]
fn set(codes: &mut [u64], sample: usize, code: u8) {
    let shift = 2 * (sample % 32);
    codes[sample / 32] = codes[sample / 32] & !(3 << shift) | u64::from(code) << shift;
}

impl<'a> Record<'a> {
    pub fn new(bytes: &'a [u8], kind: u8, n: usize) -> Self {
        Self { bytes: Bytes(bytes), kind, n }
    }

    /// The count of all ALT alleles together. For a relative record, `codes` hold its base.
    pub fn main_track(&mut self, codes: &mut Vec<u64>) -> Parsed<()> {
        codes.resize(self.n.div_ceil(32), 0);
        match self.kind & 7 {
            0 => self.plain(codes)?,
            1 => self.two_categories(codes)?,
            2 | 3 => {}
            5 => return corrupt(),
            kind => codes.fill(LOW * u64::from(CATEGORIES[usize::from(kind & 3)])),
        }
        if self.kind & 7 != 0 {
            self.difflist(2, |sample, category| set(codes, sample, CATEGORIES[category]))?;
        }
        if self.kind & 7 == 3 {
            // The two homozygotes' codes are those whose bits agree.
            codes.iter_mut().for_each(|word| *word ^= 3 * (!(*word ^ *word >> 1) & LOW));
        }
        codes::pad(codes, self.n, NONE);
        Ok(())
    }

    fn plain(&mut self, codes: &mut [u64]) -> Parsed<()> {
        let bytes = self.bytes.take(self.n.div_ceil(4))?;
        bytemuck::cast_slice_mut(codes)[..bytes.len()].copy_from_slice(bytes);
        codes.iter_mut().for_each(|word| *word = !(*word ^ (*word >> 1 & LOW)));
        Ok(())
    }

    /// A bit for each sample chooses between the two commonest categories.
    fn two_categories(&mut self, codes: &mut [u64]) -> Parsed<()> {
        let pair = self.bytes.number(1)?;
        let (Some(&low), Some(&high)) =
            (CATEGORIES.get(pair / 4), CATEGORIES.get(pair / 4 + pair % 4))
        else {
            return corrupt();
        };
        let (fours, rest) = self.bytes.take(self.n.div_ceil(8))?.as_chunks::<4>();
        let decode = |four: [u8; 4]| {
            (LOW * u64::from(low)) ^ (spread(u32::from_le_bytes(four)) * u64::from(low ^ high))
        };
        codes.iter_mut().zip(fours).for_each(|(word, &four)| *word = decode(four));
        if let Some(word) = codes.get_mut(fours.len()) {
            *word = decode(std::array::from_fn(|at| rest.get(at).map_or(0, |&byte| byte)));
        }
        Ok(())
    }

    #[inline(always)]
    fn varint(&mut self) -> Parsed<usize> {
        let mut number = 0;
        for shift in (0..35).step_by(7) {
            let Some(&byte) = self.bytes.0.split_off_first() else { break };
            number |= usize::from(byte & 127) << shift;
            if byte < 128 {
                return Ok(number);
            }
        }
        corrupt()
    }

    /// Gives `visit` each listed sample, with its value of `bits` bits.
    #[inline(always)]
    fn difflist(&mut self, bits: usize, mut visit: impl FnMut(usize, usize)) -> Parsed<()> {
        let (len, width) = (self.varint()?, self.n.max(1).ilog2() as usize / 8 + 1);
        let firsts = self.bytes.bits(len.div_ceil(GROUP), 8 * width)?;
        let _sizes = self.bytes.take(len.div_ceil(GROUP).saturating_sub(1))?;
        let (values, mut sample) = (self.bytes.bits(len, bits)?.bytes, 0);
        for at in 0..len {
            sample =
                if at % GROUP == 0 { firsts.get(at / GROUP) } else { sample + self.varint()? };
            if sample >= self.n {
                return corrupt();
            }
            visit(sample, if bits == 0 { 0 } else { codes::at(values, at).into() });
        }
        Ok(())
    }

    /// Makes `codes` count one ALT allele. True if the record has `dosages`, and they are wanted.
    pub fn other_tracks(
        &mut self,
        codes: &mut [u64],
        allele: Allele,
        dosages: Option<&mut Vec<f32>>,
    ) -> Parsed<bool> {
        if allele.n_alts > 1 {
            self.choose_allele(codes, allele)?;
        }
        let Some(dosages) = dosages.filter(|_| self.kind & DOSAGE_BITS != 0) else {
            let has_more = self.kind & (PHASE_BIT | DOSAGE_BITS) != 0;
            return if has_more || self.bytes.0.is_empty() { Ok(false) } else { corrupt() };
        };
        if allele.n_alts > 1 {
            return Err("has dosages of several ALT alleles, whose format is not yet settled. Set `field = \"GT\"`.".into());
        }
        if self.kind & PHASE_BIT != 0 {
            self.skip_phases(codes::count(codes, self.n)[usize::from(ONE)])?;
        }
        self.dosages(bytemuck::cast_slice(codes), dosages).map(|()| true)
    }

    /// The main track takes every ALT for the first, and two lists of patches put that right.
    fn choose_allele(
        &mut self,
        codes: &mut [u64],
        Allele { alt, n_alts, .. }: Allele,
    ) -> Parsed<()> {
        let formats =
            if self.kind & MULTIALLELIC_BIT == 0 { 0xff } else { self.bytes.number(1)? };
        let bits_for = |values: usize| {
            if values <= 1 {
                0
            } else {
                [1, 2, 4, 8, 16].into_iter().find(|bits| values <= 1 << bits).unwrap_or(24)
            }
        };
        let singles = self.patched(formats & 15, codes, ONE)?;
        let alleles = self.bytes.bits(singles.len(), bits_for(n_alts - 1))?;
        let mut counts: Vec<_> = singles
            .iter()
            .enumerate()
            .map(|(k, &i)| (i, usize::from(alleles.get(k) + 1 == alt)))
            .collect();
        let doubles = self.patched(formats >> 4, codes, TWO)?;
        // With two ALT alleles, the second of a pair is always the second ALT.
        let (each, bits) = if n_alts == 2 { (1, 1) } else { (2, bits_for(n_alts)) };
        let alleles = self.bytes.bits(each * doubles.len(), bits)?;
        let pair =
            |k: usize| [alleles.get(each * k), if each == 1 { 1 } else { alleles.get(2 * k + 1) }];
        counts.extend(
            doubles
                .iter()
                .enumerate()
                .map(|(k, &i)| (i, pair(k).iter().filter(|&&own| own == alt).count())),
        );
        if alt > 0 {
            codes.iter_mut().for_each(|word| *word = !(having(*word, MISSING) << 1));
        }
        counts.into_iter().for_each(|(sample, count)| set(codes, sample, CODES[count]));
        Ok(())
    }

    /// The samples with `code` that a patch is for.
    fn patched(&mut self, format: usize, codes: &[u64], code: u8) -> Parsed<Vec<usize>> {
        let mut samples = Vec::new();
        match format {
            0 => {
                let all: Vec<usize> = (0..self.n)
                    .filter(|&i| codes::at(bytemuck::cast_slice(codes), i) == code)
                    .collect();
                let marks = self.bytes.bits(all.len(), 1)?;
                samples.extend((0..all.len()).filter(|&k| marks.get(k) == 1).map(|k| all[k]));
            }
            1 => self.difflist(0, |sample, _| samples.push(sample))?,
            15 => {}
            _ => return corrupt(),
        }
        Ok(samples)
    }

    /// The first bit says whether the others mark the phased heterozygotes, or are their phases.
    fn skip_phases(&mut self, heterozygotes: usize) -> Parsed<()> {
        let first = self.bytes.bits(heterozygotes + 1, 1)?;
        let marked = first.bytes.iter().map(|byte| byte.count_ones() as usize).sum::<usize>();
        self.bytes.bits(if first.get(0) == 1 { marked - 1 } else { 0 }, 1).map(drop)
    }

    /// Where a sample has no dosage, its call stands in.
    fn dosages(&mut self, codes: &[u8], out: &mut Vec<f32>) -> Parsed<()> {
        let mut samples = Vec::new();
        match self.kind & DOSAGE_BITS {
            0x20 => self.difflist(0, |sample, _| samples.push(sample))?,
            0x40 => samples.extend(0..self.n),
            _ => {
                let marks = self.bytes.bits(self.n, 1)?.bytes;
                samples.extend((0..self.n).filter(|i| marks[i / 8] >> (i % 8) & 1 == 1));
            }
        }
        out.clear();
        out.extend(codes.iter().flat_map(|&byte| {
            [0, 2, 4, 6].map(|shift| DOSAGES[usize::from(byte >> shift & 3)] as f32)
        }));
        out.truncate(self.n);
        for (sample, &value) in
            samples.iter().zip(self.bytes.take(2 * samples.len())?.as_chunks().0)
        {
            out[*sample] = match u16::from_le_bytes(value) {
                u16::MAX => f32::NAN,
                value if value <= 2 * ONE_ALLELE => f32::from(value) / f32::from(ONE_ALLELE),
                _ => return corrupt(),
            };
        }
        Ok(())
    }
}

/// Each bit moves to twice its place.
#[inline(always)]
fn spread(bits: u32) -> u64 {
    let steps = [
        (16, 0x0000_ffff_0000_ffff),
        (8, 0x00ff_00ff_00ff_00ff),
        (4, 0x0f0f_0f0f_0f0f_0f0f),
        (2, 0x3333_3333_3333_3333),
        (1, LOW),
    ];
    steps.into_iter().fold(u64::from(bits), |word, (shift, mask)| (word | word << shift) & mask)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specifications_difflist_is_read() {
        let head = [0x4f, 0x88, 0x13, 0x00, 0x88, 0xf5, 0x04, 0x3f];
        let bytes = [&head[..], &[0b1110_0100; 20], &[0x88, 0x27].repeat(77)].concat();
        let (mut record, mut found) = (Record::new(&bytes, 4, 488_377), Vec::new());
        record.difflist(2, |sample, category| found.push((sample, category))).unwrap();
        assert_eq!(found, (0..79).map(|k| (5000 * (k + 1), k % 4)).collect::<Vec<_>>());
        assert!(record.bytes.0.is_empty());
    }
}
