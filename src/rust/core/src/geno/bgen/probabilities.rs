//! A BGEN record's probabilities, as the expected count of one allele. A haploid's is doubled.

use crate::geno::bytes::{Bits, Bytes, Parsed};
use crate::linalg::vectorised;

const MISSING_BIT: u8 = 0x80;
const IMPOSSIBLE: &str = "is corrupt: its probabilities add up to more than one.";

/// The most that a record of haploid and diploid samples can take.
pub fn most_bytes(n_samples: usize, n_alts: usize) -> usize {
    10 + n_samples * (1 + 4 * (n_alts + 1) * (n_alts + 2) / 2)
}

/// Layout 2.
pub struct Probabilities<'a> {
    ploidies: &'a [u8],
    phased: bool,
    n_alts: usize,
    bits: usize,
    all_diploid: bool,
    values: Bits<'a>,
}

impl<'a> Probabilities<'a> {
    pub fn new(bytes: &'a [u8], n_samples: usize, n_alts: usize) -> Parsed<Self> {
        let mut bytes = Bytes(bytes);
        let size = (bytes.number(4)?, bytes.number(2)?);
        let (_least_and_most, ploidies) = (bytes.take(2)?, bytes.take(n_samples)?);
        let (phased, bits) = (bytes.number(1)?, bytes.number(1)?);
        if size != (n_samples, n_alts + 1) || phased > 1 || !(1..=32).contains(&bits) {
            return Err("is corrupt: its sizes do not fit the file.".into());
        }
        let (least, most) = ploidies.iter().fold((2, 2), |(least, most): (u8, u8), &byte| {
            (least.min(byte & !MISSING_BIT), most.max(byte & !MISSING_BIT))
        });
        if most > 2 {
            return Err("has more than two alleles in a sample, which is not supported.".into());
        }
        let (phased, all_diploid) = (phased == 1, least == 2);
        let stored = |&byte: &u8| stored_values(byte & !MISSING_BIT, phased, n_alts);
        let count =
            if all_diploid { n_samples * stored(&2) } else { ploidies.iter().map(stored).sum() };
        Ok(Self { ploidies, phased, n_alts, bits, all_diploid, values: bytes.bits(count, bits)? })
    }

    pub fn haploid(&self) -> Vec<bool> {
        self.ploidies.iter().map(|byte| byte & !MISSING_BIT == 1).collect()
    }

    /// `allele` counts from the first, which is 0.
    pub fn dosages(&self, allele: usize, out: &mut [f32]) -> Parsed<()> {
        let valid = match (self.all_diploid && self.n_alts == 1, self.bits) {
            (true, 8) => self.of_pairs(
                self.values.bytes.as_chunks().0,
                |&[a, b]: &[u8; 2]| [a.into(), b.into()],
                out,
            ),
            (true, 16) => {
                let pair = |&[a, b, c, d]: &[u8; 4]| {
                    [[a, b], [c, d]].map(|two| u16::from_le_bytes(two).into())
                };
                self.of_pairs(self.values.bytes.as_chunks().0, pair, out)
            }
            _ => self.of_any(allele, out),
        };
        if valid { Ok(()) } else { Err(IMPOSSIBLE.into()) }
    }

    /// Two alleles in diploids, in whole bytes.
    fn of_pairs<T>(&self, stored: &[T], pair: impl Fn(&T) -> [i32; 2], out: &mut [f32]) -> bool {
        let (one, first_copies) = ((1 << self.bits) - 1, if self.phased { 1 } else { 2 });
        vectorised(
            #[inline(always)]
            || {
                let mut least = 0;
                for ((out, stored), ploidy) in out.iter_mut().zip(stored).zip(self.ploidies) {
                    let [a, b] = pair(stored);
                    let count = 2 * one - first_copies * a - b;
                    least = least.min(count);
                    *out = if ploidy & MISSING_BIT == 0 {
                        count as f32 / one as f32
                    } else {
                        f32::NAN
                    };
                }
                least == 0
            },
        )
    }

    fn of_any(&self, allele: usize, out: &mut [f32]) -> bool {
        let (one, k) = ((1_i64 << self.bits) - 1, self.n_alts);
        let haplotype: Vec<i64> = (0..=k).map(|own| i64::from(own == allele)).collect();
        // Genotypes come in the order 00, 01, 11, 02, 12, 22.
        let genotype: Vec<i64> = (0..=k)
            .flat_map(|b| (0..=b).map(move |a| i64::from(a == allele) + i64::from(b == allele)))
            .collect();
        let (mut next, mut valid) = (0, true);
        for (out, byte) in out.iter_mut().zip(self.ploidies) {
            let ploidy = byte & !MISSING_BIT;
            let (copies, sets) =
                if ploidy == 2 && !self.phased { (&genotype, 1) } else { (&haplotype, ploidy) };
            let mut count = 0;
            for _ in 0..sets {
                // The last probability is what the others leave.
                let (last, stored) = copies.split_last().expect("there are alleles");
                let chances =
                    (next..).zip(stored).map(|(at, copies)| (self.values.get(at) as i64, copies));
                let (rest, sum) = chances.fold((one, 0), |(rest, sum), (chance, copies)| {
                    (rest - chance, sum + chance * copies)
                });
                (count, next, valid) =
                    (count + sum + rest * last, next + stored.len(), valid && rest >= 0);
            }
            let dosage = 2.0 * count as f64 / (one * i64::from(ploidy)) as f64;
            *out = if byte & MISSING_BIT == 0 { dosage as f32 } else { f32::NAN };
        }
        valid
    }
}

fn stored_values(ploidy: u8, phased: bool, n_alts: usize) -> usize {
    if ploidy == 2 && !phased {
        (n_alts + 1) * (n_alts + 2) / 2 - 1
    } else {
        usize::from(ploidy) * n_alts
    }
}

/// Layout 1 has all three genotypes' probabilities, which are zero for a missing call.
pub fn old_dosages(bytes: &[u8], out: &mut [f32]) -> Parsed<()> {
    let values = Bytes(bytes).bits(3 * out.len(), 16)?;
    for (sample, out) in out.iter_mut().enumerate() {
        let [none, one, two] = [0, 1, 2].map(|at| values.get(3 * sample + at) as f32);
        *out = (one + 2.0 * two) / (none + one + two);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dosages(
        ploidies: &[u8],
        [phased, bits]: [u8; 2],
        values: &[u8],
        n_alts: u8,
        allele: usize,
    ) -> Parsed<Vec<f32>> {
        let head = [ploidies.len() as u8, 0, 0, 0, n_alts + 1, 0, 1, 2];
        let (bytes, mut out) =
            ([&head, ploidies, &[phased, bits], values].concat(), vec![0.0; ploidies.len()]);
        Probabilities::new(&bytes, ploidies.len(), n_alts.into())?
            .dosages(allele, &mut out)
            .map(|()| out)
    }

    #[test]
    fn three_alleles_follow_the_order_of_the_specification() {
        // 01 or 22; then a haploid's allele 1 or 2.
        let values = [0, 51, 0, 0, 0, 0, 102];
        assert_eq!(dosages(&[2, 1], [0, 8], &values, 2, 1).unwrap(), [0.2, 0.8]);
        assert_eq!(dosages(&[2, 1], [0, 8], &values, 2, 2).unwrap(), [1.6, 1.2]);
        // Haplotypes 0 and 2, in one bit each.
        assert_eq!(dosages(&[2], [1, 1], &[0b0001], 2, 2).unwrap(), [1.0]);
        assert!(dosages(&[0x82], [0, 8], &[0, 0], 1, 1).unwrap()[0].is_nan());
        assert_eq!(dosages(&[2], [0, 8], &[255, 255], 1, 1).unwrap_err(), IMPOSSIBLE);
    }
}
