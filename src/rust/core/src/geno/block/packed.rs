//! Hard calls as words of 32 two-bit codes, in which samples are counted and found by bits.

use crate::geno::codes::{MISSING, ONE, TWO};
use crate::linalg::vectorised;

/// The low bit of every code.
const LOW: u64 = 0x5555_5555_5555_5555;

/// The low bit of each sample that has `code` and is in `mask`.
#[inline(always)]
fn having(word: u64, mask: u64, code: u8) -> u64 {
    let same = !(u64::from_le(word) ^ (LOW * u64::from(code)));
    same & same >> 1 & mask
}

/// How many of the samples in `mask` have each of the codes `TWO`, `MISSING` and `ONE`.
pub fn count(words: &[u64], mask: &[u64]) -> [usize; 3] {
    vectorised(
        #[inline(always)]
        || {
            let (mut two, mut missing, mut one) = (0, 0, 0);
            for (&word, &mask) in words.iter().zip(mask) {
                two += having(word, mask, TWO).count_ones() as usize;
                missing += having(word, mask, MISSING).count_ones() as usize;
                one += having(word, mask, ONE).count_ones() as usize;
            }
            [two, missing, one]
        },
    )
}

/// Sets in `marks` the low bit of each sample that has one of the `codes`.
pub fn mark(words: &[u64], codes: [u8; 2], marks: &mut [u64]) {
    vectorised(
        #[inline(always)]
        || {
            for (marks, &word) in marks.iter_mut().zip(words) {
                *marks |= having(word, LOW, codes[0]) | having(word, LOW, codes[1]);
            }
        },
    );
}

/// Appends, in order, the positions of the `count` samples in `mask` that have `code`.
pub fn find(words: &[u64], mask: &[u64], code: u8, count: usize, out: &mut Vec<u32>) {
    let start = out.len();
    // Positions are written a few at a time, without a branch for each, so some spill over.
    out.resize(start + count + 4, 0);
    let found = &mut out[start..];
    vectorised(
        #[inline(always)]
        || {
            let mut len = 0;
            for (chunk, (words, mask)) in words.chunks(64).zip(mask.chunks(64)).enumerate() {
                let mut occupied = 0_u64;
                for (at, (&word, &mask)) in words.iter().zip(mask).enumerate() {
                    occupied |= u64::from(having(word, mask, code) != 0) << at;
                }
                while occupied != 0 {
                    let at = occupied.trailing_zeros() as usize;
                    occupied &= occupied - 1;
                    let first = 32 * (64 * chunk + at) as u32;
                    len += positions(having(words[at], mask[at], code), first, &mut found[len..]);
                }
            }
        },
    );
    out.truncate(start + count);
}

#[inline(always)]
fn positions(mut bits: u64, first: u32, out: &mut [u32]) -> usize {
    let count = bits.count_ones() as usize;
    for four in out.as_chunks_mut::<4>().0 {
        for slot in four {
            *slot = first + bits.trailing_zeros() / 2;
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}
