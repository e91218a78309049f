//! Calls of any storage as the two-bit codes of a bed file.

use super::Calls;
use crate::linalg::vectorised;

pub const TWO: u8 = 0;
pub const MISSING: u8 = 1;
pub const ONE: u8 = 2;
pub const NONE: u8 = 3;
/// Not a code: a count between the whole numbers.
const FRACTION: u8 = 4;

/// The code of each count of the first allele, and the count of each code.
pub const CODES: [u8; 3] = [NONE, ONE, TWO];
pub const DOSAGES: [f64; 4] = [2.0, f64::NAN, 1.0, 0.0];
/// Those of the four codes in each byte.
pub static FOUR_DOSAGES: [[f64; 4]; 256] = {
    let (mut table, mut at) = ([[0.0; 4]; 256], 0);
    while at < 1024 {
        table[at / 4][at % 4] = DOSAGES[(at / 4) >> (2 * (at % 4)) & 3];
        at += 1;
    }
    table
};
/// The low bit of every code in a word.
pub const LOW: u64 = 0x5555_5555_5555_5555;

#[inline(always)]
pub fn at(packed: &[u8], sample: usize) -> u8 {
    packed[sample / 4] >> (2 * (sample % 4)) & 3
}

/// Gives `code` to the places of the last word that lie past `n` samples.
#[inline]
pub fn pad(words: &mut [u64], n: usize, code: u8) {
    if let Some(word) = words.get_mut(n / 32) {
        let padding = u64::MAX << (2 * (n % 32));
        *word = *word & !padding | (LOW * u64::from(code)) & padding;
    }
}

/// The low bit of each sample that has `code`.
#[inline(always)]
pub fn having(word: u64, code: u8) -> u64 {
    let same = !(word ^ (LOW * u64::from(code)));
    same & same >> 1 & LOW
}

/// How many of `n` samples have each code. The padding must be `NONE`.
pub fn count(words: &[u64], n: usize) -> [usize; 4] {
    vectorised(
        #[inline(always)]
        || {
            let (mut two, mut missing, mut one) = (0, 0, 0);
            for &word in words {
                two += having(word, TWO).count_ones() as usize;
                missing += having(word, MISSING).count_ones() as usize;
                one += having(word, ONE).count_ones() as usize;
            }
            [two, missing, one, n - two - missing - one]
        },
    )
}

/// Packs all of `calls`, leaving any bits past them arbitrary. False if some are dosages.
pub fn pack(calls: Calls<'_>, bytes: &mut [u8]) -> bool {
    match calls {
        Calls::Packed(packed) => {
            bytes[..packed.len()].copy_from_slice(packed);
            true
        }
        Calls::Integers(values) => pack_dense(values, bytes),
        Calls::Floats(values) => pack_dense(values, bytes),
        Calls::Doubles(values) => pack_dense(values, bytes),
        Calls::Sparse { rows, values } => {
            bytes.fill(u8::MAX);
            rows.iter().zip(values).all(|(&row, &value)| {
                bytes[row as usize / 4] ^= ((code(value) ^ NONE) & 3) << (2 * (row % 4));
                code(value) != FRACTION
            })
        }
    }
}

#[inline(always)]
pub fn code(value: f64) -> u8 {
    let (none, one, two) = (value == 0.0, value == 1.0, value == 2.0);
    let missing = !(0.0..=2.0).contains(&value);
    let fraction = !(none | one | two | missing);
    u8::from(none) * NONE + u8::from(one) * ONE + u8::from(missing) + u8::from(fraction) * FRACTION
}

fn pack_dense<T: Copy + Into<f64>>(values: &[T], bytes: &mut [u8]) -> bool {
    const CHUNK: usize = 256;
    vectorised(
        #[inline(always)]
        || {
            let (mut codes, mut seen) = ([0_u8; CHUNK], 0);
            for (values, bytes) in values.chunks(CHUNK).zip(bytes.chunks_mut(CHUNK / 4)) {
                for (slot, &value) in codes.iter_mut().zip(values) {
                    *slot = code(value.into());
                    seen |= *slot;
                }
                if seen >= FRACTION {
                    return false;
                }
                for (byte, &four) in bytes.iter_mut().zip(codes.as_chunks::<4>().0) {
                    let four = u32::from_le_bytes(four);
                    *byte = (four | four >> 6 | four >> 12 | four >> 18) as u8;
                }
            }
            true
        },
    )
}
