//! Hard calls as words of 32 two-bit codes, in which samples are found by bits.

use crate::geno::codes::having;
use crate::linalg::vectorised;

/// With more samples than this to a word, going byte by byte beats going bit by bit.
const WORDS_FROM: usize = 3;

/// For a byte's four low bits, at its even places: where they are set, and how many are.
static PLACES: [([u32; 4], usize); 256] = {
    let (mut table, mut byte) = ([([0; 4], 0); 256], 0);
    while byte < 256 {
        let (mut place, (places, count)) = (0, &mut table[byte]);
        while place < 4 {
            places[*count] = place as u32;
            *count += byte >> (2 * place) & 1;
            place += 1;
        }
        byte += 1;
    }
    table
};

/// Appends, in order, the positions of the `count` samples that have `code`.
pub fn find(words: &[u64], code: u8, count: usize, out: &mut Vec<u32>) {
    let start = out.len();
    // Positions are written a few at a time, without a branch for each, so some spill over.
    out.resize(start + count + 4, 0);
    let found = &mut out[start..];
    if count > WORDS_FROM * words.len() {
        find_many(words, code, found);
        return out.truncate(start + count);
    }
    vectorised(
        #[inline(always)]
        || {
            let mut len = 0;
            for (chunk, words) in words.chunks(64).enumerate() {
                let mut occupied = 0_u64;
                for (at, &word) in words.iter().enumerate() {
                    occupied |= u64::from(having(word, code) != 0) << at;
                }
                while occupied != 0 {
                    let at = occupied.trailing_zeros() as usize;
                    occupied &= occupied - 1;
                    let first = 32 * (64 * chunk + at) as u32;
                    len += positions(having(words[at], code), first, &mut found[len..]);
                }
            }
        },
    );
    out.truncate(start + count);
}

fn find_many(words: &[u64], code: u8, found: &mut [u32]) {
    let mut len = 0;
    for (first, &word) in (0..).step_by(32).zip(words) {
        for (first, byte) in (first..).step_by(4).zip(having(word, code).to_le_bytes()) {
            let (places, count) = &PLACES[usize::from(byte)];
            found[len..len + 4].copy_from_slice(&places.map(|place| first + place));
            len += count;
        }
    }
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
