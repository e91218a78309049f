//! Unweighted sums over calls, by counting bits.
//!
//! Let `both` count the variants at which two samples are both homozygous, and `opposite`
//! those at which they are so for different alleles. Then `Σ (a - 1)(b - 1) = both - 2 opposite`,
//! and `Σ |a - b|` is the two samples' homozygotes less `2 (both - opposite)`. A missing call
//! counts as a heterozygote, and is put right afterwards.

use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};

use super::planes::{GENOTYPES, MISSING_CODE, Planes};
use super::{KernelType, Recipe};
use crate::linalg::tiled::{column_mut, pieces};
use crate::linalg::vectorised;

/// The samples on each side of the block that is counted in registers.
pub const ROWS: usize = 16;
pub const COLUMNS: usize = 4;

/// Both planes of one word of `N` samples.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Group<const N: usize>(pub [[u64; N]; 2]);

/// `both - (opposite << shift)` for each pair.
pub type Counts = [[f64; ROWS]; COLUMNS];
pub type Counter = fn(&[Group<ROWS>], &[Group<COLUMNS>], u32) -> Counts;

/// The planes of one side of a tile, and its samples.
pub type Side<'a> = (&'a Planes, Range<usize>);

pub(super) fn add(recipe: &Recipe<'_>, left: Side<'_>, right: Side<'_>, mut out: MatMut<'_, f64>) {
    add_counts(recipe, &left, &right, out.rb_mut());
    if right.0.missing.iter().any(|&word| word != 0) {
        correct_missing(recipe, &left, &right, true, out.rb_mut());
    }
    if left.0.missing.iter().any(|&word| word != 0) {
        let mut transposed = Mat::zeros(out.ncols(), out.nrows());
        correct_missing(recipe, &right, &left, false, transposed.as_mut());
        out += transposed.transpose();
    }
}

fn add_counts(recipe: &Recipe<'_>, left: &Side<'_>, right: &Side<'_>, mut out: MatMut<'_, f64>) {
    let (shift, scale) = if recipe.kernel_type == KernelType::Ibs { (0, -2.0) } else { (1, 1.0) };
    // The part of the sum that depends on one sample alone.
    let margin = |&[none, two]: &[u32; 2]| match recipe.kernel_type {
        KernelType::Ibs => f64::from(none + two),
        _ => f64::from(two) - f64::from(none) + recipe.means.len() as f64 / 2.0,
    };
    let row_margins: Vec<f64> = left.0.homozygotes[left.1.clone()].iter().map(margin).collect();
    let (count, words) = (counter(), left.0.n_words());
    let (mut a, mut b) = (Vec::new(), Vec::new());
    let mut counts = vec![[[0.0; ROWS]; COLUMNS]; out.nrows().div_ceil(ROWS)];
    regroup(left.0, left.1.clone(), &mut a);
    for samples in pieces(right.1.clone(), 16 * COLUMNS) {
        regroup(right.0, samples.clone(), &mut b);
        for (b, samples) in b.chunks(words).zip(pieces(samples, COLUMNS)) {
            counts.iter_mut().zip(a.chunks(words)).for_each(|(out, a)| *out = count(a, b, shift));
            for (at, j) in samples.enumerate() {
                let own = margin(&right.0.homozygotes[j]);
                let out = column_mut(out.rb_mut(), j - right.1.start).chunks_mut(ROWS);
                for ((out, margins), counts) in out.zip(row_margins.chunks(ROWS)).zip(&counts) {
                    for ((out, margin), count) in out.iter_mut().zip(margins).zip(&counts[at]) {
                        *out += scale * count + margin + own;
                    }
                }
            }
        }
    }
}

/// Lays out groups of `N` samples, each with its words together.
pub(super) fn regroup<const N: usize>(
    planes: &Planes,
    samples: Range<usize>,
    groups: &mut Vec<Group<N>>,
) {
    let padded = |bits: &[u64]| match bits.first_chunk() {
        Some(&whole) => whole,
        None => std::array::from_fn(|i| bits.get(i).copied().unwrap_or(0)),
    };
    groups.clear();
    for samples in pieces(samples, N) {
        let words = (0..planes.n_words()).map(|word| planes.word(word, samples.clone()));
        groups.extend(words.map(|word| Group([padded(word.homozygous), padded(word.sign)])));
    }
}

/// Replaces the heterozygote counted for each missing call of `right` with the variant's mean.
/// Pairs in which both calls are missing are corrected only if `shared`.
fn correct_missing(
    recipe: &Recipe<'_>,
    left: &Side<'_>,
    right: &Side<'_>,
    shared: bool,
    mut out: MatMut<'_, f64>,
) {
    let corrections = |variant: usize| {
        let mean = recipe.means[variant];
        let mut table = GENOTYPES.map(|x| recipe.term(x, mean) - recipe.term(x, 1.0));
        let both = recipe.term(mean, mean) - recipe.term(1.0, 1.0);
        table[MISSING_CODE] = if shared { both } else { 0.0 };
        table
    };
    vectorised(
        #[inline(always)]
        || {
            for word in (0..right.0.n_words()).filter(|&word| right.0.missing[word] != 0) {
                let rows = left.0.word(word, left.1.clone());
                for (j, (homozygous, sign)) in
                    right.0.word(word, right.1.clone()).iter().enumerate()
                {
                    let mut missing = sign & !homozygous;
                    while missing != 0 {
                        let bit = missing.trailing_zeros() as usize;
                        rows.add(bit, corrections(64 * word + bit), column_mut(out.rb_mut(), j));
                        missing &= missing - 1;
                    }
                }
            }
        },
    );
}

pub fn counter() -> Counter {
    counters()[0]
}

/// The counters that this processor can run, fastest first.
fn counters() -> Vec<Counter> {
    let mut counters: Vec<Counter> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512vpopcntdq") && is_x86_feature_detected!("avx512dq") {
            // SAFETY: the processor has the instructions.
            counters.push(|a, b, shift| unsafe { x86::count_avx512(a, b, shift) });
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the instructions.
            counters.push(|a, b, shift| unsafe { x86::count_avx2(a, b, shift) });
        }
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the processor has the instructions.
        counters.push(|a, b, shift| unsafe { arm::count_neon(a, b, shift) });
    }
    counters.push(count_portable);
    counters
}

fn count_portable(left: &[Group<ROWS>], right: &[Group<COLUMNS>], shift: u32) -> Counts {
    std::array::from_fn(|j| {
        let mut sums = [0_i32; ROWS];
        for (Group(a), Group(b)) in left.iter().zip(right) {
            for (i, sum) in sums.iter_mut().enumerate() {
                let both = a[0][i] & b[0][j];
                let opposite = both & (a[1][i] ^ b[1][j]);
                *sum += both.count_ones() as i32 - (opposite.count_ones() << shift) as i32;
            }
        }
        sums.map(f64::from)
    })
}

/// The words whose counts a byte can hold.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const BYTE_RUN: usize = 31;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn add_run(counts: &mut [f64; ROWS], [both, opposite]: [[i64; ROWS]; 2], shift: u32) {
    (0..ROWS).for_each(|i| counts[i] += (both[i] - (opposite[i] << shift)) as f64);
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use pulp::cast;

    use super::{BYTE_RUN, COLUMNS, Counts, Group, ROWS};

    #[target_feature(enable = "avx512f,avx512dq,avx512vpopcntdq")]
    pub fn count_avx512(left: &[Group<ROWS>], right: &[Group<COLUMNS>], shift: u32) -> Counts {
        /// `a & (b ^ c)`.
        const AND_XOR: i32 = 0x60;
        let mut sums = [[[_mm512_setzero_si512(); 2]; 2]; COLUMNS];
        for (Group(a), Group(b)) in left.iter().zip(right) {
            let a: [[__m512i; 2]; 2] = cast(*a);
            for (j, sums) in sums.iter_mut().enumerate() {
                let (homozygous, sign) =
                    (_mm512_set1_epi64(b[0][j] as i64), _mm512_set1_epi64(b[1][j] as i64));
                for (i, sums) in sums.iter_mut().enumerate() {
                    let both = _mm512_and_si512(a[0][i], homozygous);
                    let opposite = _mm512_ternarylogic_epi64::<AND_XOR>(both, a[1][i], sign);
                    sums[0] = _mm512_add_epi64(sums[0], _mm512_popcnt_epi64(both));
                    sums[1] = _mm512_add_epi64(sums[1], _mm512_popcnt_epi64(opposite));
                }
            }
        }
        let mut counts = [[_mm512_setzero_pd(); 2]; COLUMNS];
        for (count, &[both, opposite]) in
            counts.as_flattened_mut().iter_mut().zip(sums.as_flattened())
        {
            let opposite = _mm512_sll_epi64(opposite, _mm_cvtsi32_si128(shift as i32));
            *count = _mm512_cvtepi64_pd(_mm512_sub_epi64(both, opposite));
        }
        cast(counts)
    }

    /// Counts bits by looking up each half of a byte.
    #[target_feature(enable = "avx2")]
    pub fn count_avx2(left: &[Group<ROWS>], right: &[Group<COLUMNS>], shift: u32) -> Counts {
        let table: __m256i = cast(std::array::from_fn::<_, 32, _>(|i| (i % 16).count_ones() as u8));
        let (zero, nibble) = (_mm256_setzero_si256(), _mm256_set1_epi8(15));
        let add_bits = |sum, x| {
            let low = _mm256_shuffle_epi8(table, _mm256_and_si256(x, nibble));
            let high =
                _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi64::<4>(x), nibble));
            _mm256_add_epi8(sum, _mm256_add_epi8(low, high))
        };
        let mut counts = [[0.0; ROWS]; COLUMNS];
        for (left, right) in left.chunks(BYTE_RUN).zip(right.chunks(BYTE_RUN)) {
            for (j, counts) in counts.iter_mut().enumerate() {
                let mut sums = [[zero; 4]; 2];
                for (Group(a), Group(b)) in left.iter().zip(right) {
                    let a: [[__m256i; 4]; 2] = cast(*a);
                    for i in 0..4 {
                        let both = _mm256_and_si256(a[0][i], _mm256_set1_epi64x(b[0][j] as i64));
                        let differ = _mm256_xor_si256(a[1][i], _mm256_set1_epi64x(b[1][j] as i64));
                        sums[0][i] = add_bits(sums[0][i], both);
                        sums[1][i] = add_bits(sums[1][i], _mm256_and_si256(both, differ));
                    }
                }
                let sums = sums.map(|sums| sums.map(|bytes| _mm256_sad_epu8(bytes, zero)));
                super::add_run(counts, cast(sums), shift);
            }
        }
        counts
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use pulp::cast;

    use super::{BYTE_RUN, COLUMNS, Counts, Group, ROWS};

    /// Counts the bits of each byte. The sixteen sums of one column fill half of the registers.
    #[target_feature(enable = "neon")]
    pub fn count_neon(left: &[Group<ROWS>], right: &[Group<COLUMNS>], shift: u32) -> Counts {
        let twice = |word| vreinterpretq_u8_u64(vdupq_n_u64(word));
        let by_word = |bytes| vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(bytes)));
        let mut counts = [[0.0; ROWS]; COLUMNS];
        for (left, right) in left.chunks(BYTE_RUN).zip(right.chunks(BYTE_RUN)) {
            for (j, counts) in counts.iter_mut().enumerate() {
                let mut sums = [[vdupq_n_u8(0); ROWS / 2]; 2];
                for (Group(a), Group(b)) in left.iter().zip(right) {
                    let a: [[uint8x16_t; ROWS / 2]; 2] = cast(*a);
                    let (homozygous, sign) = (twice(b[0][j]), twice(b[1][j]));
                    for i in 0..ROWS / 2 {
                        let both = vandq_u8(a[0][i], homozygous);
                        let opposite = vandq_u8(both, veorq_u8(a[1][i], sign));
                        sums[0][i] = vaddq_u8(sums[0][i], vcntq_u8(both));
                        sums[1][i] = vaddq_u8(sums[1][i], vcntq_u8(opposite));
                    }
                }
                super::add_run(counts, cast(sums.map(|sums| sums.map(by_word))), shift);
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random;

    #[test]
    fn every_instruction_set_counts_alike() {
        const WORDS: usize = 100;
        let mut rng = random::stream(1, 0);
        let mut left: Vec<_> = (0..WORDS).map(|_| Group(rng.random())).collect();
        let mut right: Vec<_> = (0..WORDS).map(|_| Group(rng.random())).collect();
        // One pair is opposite everywhere, which fills the narrowest counters.
        left.iter_mut().for_each(|Group(a)| (a[0][0], a[1][0]) = (u64::MAX, u64::MAX));
        right.iter_mut().for_each(|Group(b)| (b[0][0], b[1][0]) = (u64::MAX, 0));
        assert_eq!(count_portable(&left, &right, 1)[0][0], -64.0 * WORDS as f64);
        for count in counters() {
            for shift in [0, 1] {
                assert_eq!(count(&left, &right, shift), count_portable(&left, &right, shift));
            }
        }
    }
}
