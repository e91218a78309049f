//! Calls as two planes of bits, with 64 variants of one sample in each word.

use std::ops::Range;

use rayon::prelude::*;

use super::view::{View, ViewReader};
use crate::Result;
use crate::runtime::{Monitor, memory};

/// The genotype of each code, `homozygous | sign << 1`.
pub const GENOTYPES: [f64; 4] = [1.0, 0.0, f64::NAN, 2.0];
pub const MISSING_CODE: usize = 2;

/// Variants past the last are heterozygous, so they set no bits.
pub struct Planes {
    n_samples: usize,
    /// For each word, the homozygous plane of all samples and then their sign plane.
    bits: Vec<u64>,
    /// For each word, the variants that have a missing call.
    pub missing: Vec<u64>,
    /// For each sample, its counts of no copies and of two copies.
    pub homozygotes: Vec<[u32; 2]>,
}

/// One word of some samples.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub homozygous: &'a [u64],
    pub sign: &'a [u64],
}

impl<'a> Word<'a> {
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = (u64, u64)> + 'a {
        self.homozygous.iter().copied().zip(self.sign.iter().copied())
    }

    /// Adds to each sample's `out` the entry of `table` for its code at one variant.
    #[inline(always)]
    pub fn add(self, bit: usize, table: [f64; 4], out: &mut [f64]) {
        let [a, b, c, d] = table.map(f64::to_bits);
        for (out, (homozygous, sign)) in out.iter_mut().zip(self.iter()) {
            // Masks, since the compiler turns branches here into a slow gather.
            let mask = |word: u64| ((word << (63 - bit)) as i64 >> 63) as u64;
            let choose = |mask: u64, unset: u64, set: u64| unset & !mask | set & mask;
            let (homozygous, sign) = (mask(homozygous), mask(sign));
            *out +=
                f64::from_bits(choose(sign, choose(homozygous, a, b), choose(homozygous, c, d)));
        }
    }
}

impl Planes {
    /// `None` if the variants hold dosages.
    pub fn read(
        view: &View<'_>,
        variants: Range<usize>,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let n = view.n_samples();
        let mut bits = memory::filled(2 * n * variants.len().div_ceil(64), 0)?;
        let read_word = |reader: &mut ViewReader, (word, out): (usize, &mut [u64])| {
            monitor.check()?;
            let start = variants.start + 64 * word;
            read_word(reader, start..variants.end.min(start + 64), out)
        };
        let words = bits.par_chunks_mut(2 * n).enumerate();
        let missing = words.map_init(|| view.reader(), read_word).collect::<Result<Option<_>>>()?;
        Ok(missing.map(|missing| {
            let mut planes = Self { n_samples: n, bits, missing, homozygotes: Vec::new() };
            planes.homozygotes = planes.count_homozygotes();
            planes
        }))
    }

    fn count_homozygotes(&self) -> Vec<[u32; 2]> {
        let mut counts = vec![[0; 2]; self.n_samples];
        counts.par_chunks_mut(512).enumerate().for_each(|(at, counts)| {
            crate::linalg::vectorised(
                #[inline(always)]
                || {
                    for word in 0..self.n_words() {
                        let word = self.word(word, 512 * at..512 * at + counts.len());
                        for (count, (homozygous, sign)) in counts.iter_mut().zip(word.iter()) {
                            count[0] += (homozygous & !sign).count_ones();
                            count[1] += (homozygous & sign).count_ones();
                        }
                    }
                },
            );
        });
        counts
    }

    pub fn n_words(&self) -> usize {
        self.missing.len()
    }

    #[inline(always)]
    pub fn word(&self, word: usize, samples: Range<usize>) -> Word<'_> {
        let (homozygous, sign) = self.bits[2 * word * self.n_samples..].split_at(self.n_samples);
        Word { homozygous: &homozygous[samples.clone()], sign: &sign[samples] }
    }
}

/// Fills one word of both planes, and returns its variants that have a missing call.
fn read_word(
    reader: &mut ViewReader,
    variants: Range<usize>,
    out: &mut [u64],
) -> Result<Option<u64>> {
    const HETEROZYGOUS: u8 = 0b1010_1010;
    let (homozygous, sign) = out.split_at_mut(out.len() / 2);
    let width = sign.len().div_ceil(32) * 8;
    let mut packed = vec![HETEROZYGOUS; 64 * width];
    for (variant, out) in variants.zip(packed.chunks_mut(width)) {
        if !reader.pack(variant, out)? {
            return Ok(None);
        }
    }
    let (packed, mut missing) = (packed.as_chunks::<8>().0, 0);
    for (at, (homozygous, sign)) in homozygous.chunks_mut(32).zip(sign.chunks_mut(32)).enumerate() {
        let mut square =
            std::array::from_fn(|row| u64::from_le_bytes(packed[row * width / 8 + at]));
        transpose(&mut square);
        for (i, &[low, high]) in square.as_chunks().0.iter().take(sign.len()).enumerate() {
            (homozygous[i], sign[i]) = (!(low ^ high), !high);
            missing |= low & !high;
        }
    }
    Ok(Some(missing))
}

/// Transposes 64 by 64 bits by swapping ever smaller blocks.
fn transpose(square: &mut [u64; 64]) {
    #[inline(always)]
    fn swap<const SIZE: usize>(square: &mut [u64; 64]) {
        let low_blocks = u64::MAX / ((1 << SIZE) + 1);
        for rows in square.chunks_exact_mut(2 * SIZE) {
            for i in 0..SIZE {
                let differ = (rows[i] >> SIZE ^ rows[i + SIZE]) & low_blocks;
                rows[i] ^= differ << SIZE;
                rows[i + SIZE] ^= differ;
            }
        }
    }
    crate::linalg::vectorised(
        #[inline(always)]
        || {
            swap::<32>(square);
            swap::<16>(square);
            swap::<8>(square);
            swap::<4>(square);
            swap::<2>(square);
            swap::<1>(square);
        },
    );
}
