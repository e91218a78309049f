//! Sums over hard calls by tables. A byte holds four calls, and picks their sum from a table of all
//! 81, so a product costs one addition for four calls, once enough variants share the tables.

use std::ops::Add;

use super::codes::{ONE, having};
use crate::linalg::vectorised;

pub const WORD: usize = 32;

/// Each byte is four calls, as a number in base three.
pub type Word = [u8; WORD / 4];

/// Two bits for each of a word's codes: its copies of the allele that is two in `homozygous`.
/// A missing call has none.
#[inline(always)]
pub fn counts(codes: u64, homozygous: u8) -> u64 {
    having(codes, ONE) | having(codes, homozygous) << 1
}

#[inline(always)]
pub fn base_three(counts: u64) -> Word {
    let digit = |at: u32| counts >> (2 * at) & 0x0303_0303_0303_0303;
    (digit(0) + 3 * digit(1) + 9 * digit(2) + 27 * digit(3)).to_le_bytes()
}

/// Adds to each of `out` its variant's counts times `x`. `words(k)` has each variant's word for
/// the `k`th 32 entries of `x`.
pub fn add_sums<'a, V>(words: impl Fn(usize) -> &'a [Word], x: &[V], out: &mut [V])
where
    V: Copy + Default + Add<Output = V>,
{
    // A word's eight tables at a time, or four, whichever fit any core's first cache.
    if size_of::<V>() > 32 {
        by_tables::<V, 4>(words, x, out)
    } else {
        by_tables::<V, 8>(words, x, out)
    }
}

fn by_tables<'a, V, const TABLES: usize>(
    words: impl Fn(usize) -> &'a [Word],
    x: &[V],
    out: &mut [V],
) where
    V: Copy + Default + Add<Output = V>,
{
    // The spare entries at the end let any byte be an index.
    let (mut tables, parts) = (vec![V::default(); 81 * (TABLES - 1) + 256], WORD / 4 / TABLES);
    vectorised(
        #[inline(always)]
        || {
            let tables = &mut tables[..81 * (TABLES - 1) + 256];
            for (k, x) in x.chunks(4 * TABLES).enumerate() {
                for (table, four) in tables.chunks_exact_mut(81).take(TABLES).zip(x.chunks(4)) {
                    let own = |at: usize| four.get(at).copied().unwrap_or_default();
                    let nine = |a: V, b: V| {
                        let (none, aa, bb) = (V::default(), a + a, b + b);
                        [none, a, aa, b, a + b, aa + b, bb, a + bb, aa + bb]
                    };
                    let (low, high) = (nine(own(0), own(1)), nine(own(2), own(3)));
                    for (entries, &high) in table.as_chunks_mut::<9>().0.iter_mut().zip(&high) {
                        entries.iter_mut().zip(&low).for_each(|(entry, &low)| *entry = low + high);
                    }
                }
                for (out, word) in out.iter_mut().zip(words(k / parts)) {
                    let part = &word.as_chunks::<TABLES>().0[k % parts];
                    let mut sums = [*out, tables[usize::from(part[0])]];
                    for at in 1..TABLES {
                        sums[(at + 1) % 2] =
                            sums[(at + 1) % 2] + tables[81 * at + usize::from(part[at])];
                    }
                    *out = sums[0] + sums[1];
                }
            }
        },
    );
}
