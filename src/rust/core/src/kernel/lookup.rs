//! Weighted sums over calls, by the "four Russians" method: for a few left samples and four
//! variants, tabulate the sum against every possible right sample. One vector addition then
//! does the work of four multiplications and additions, in full precision.

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use pulp::{Simd, WithSimd};

use super::planes::{GENOTYPES, MISSING_CODE, Word};
use super::popcount::Side;
use super::{KernelType, Recipe};
use crate::linalg::tiled::{column_mut, pieces};

/// Left samples at a time: enough to pay for each look-up, and few enough for registers.
const LANES: usize = 32;
/// The groups of four variants in a word.
const TABLES: usize = 16;

/// One sum for each of the left samples.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sums([f64; LANES]);

const ZERO: Sums = Sums([0.0; LANES]);

impl Sums {
    /// Explicit vectors, because the compiler would vectorise across look-ups, with slow gathers.
    #[inline(always)]
    fn zip<S: Simd>(mut self, other: &Self, f: impl Fn(S::f64s, S::f64s) -> S::f64s) -> Self {
        let (ours, theirs) = (S::as_mut_simd_f64s(&mut self.0).0, S::as_simd_f64s(&other.0).0);
        ours.iter_mut().zip(theirs).for_each(|(a, &b)| *a = f(*a, b));
        self
    }

    #[inline(always)]
    fn plus<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.add_f64s(a, b),
        )
    }
}

/// Indexed by four bits of the homozygous plane and then four of the sign plane. The spare
/// entries keep the tables out of each other's cache sets.
type Table = [Sums; 256 + 5];

/// The sums between a few left samples and all the right samples, over one word of variants.
struct Pass<'a> {
    recipe: &'a Recipe<'a>,
    first_variant: usize,
    left: Word<'a>,
    right: Word<'a>,
    /// The variants at which a right sample may have a missing call.
    gaps: u64,
    tables: &'a mut [Table; TABLES],
    indices: &'a mut [[u8; TABLES]],
    sums: &'a mut [Sums],
}

pub fn add(recipe: &Recipe<'_>, left: Side<'_>, right: Side<'_>, mut out: MatMut<'_, f64>) {
    let mut tables = vec![[ZERO; _]; TABLES];
    let mut sums = vec![ZERO; out.ncols()];
    let mut indices = vec![[0; TABLES]; out.ncols()];
    for rows in pieces(0..out.nrows(), LANES) {
        sums.fill(ZERO);
        for word in 0..left.0.n_words() {
            let lanes = left.0.word(word, left.1.start + rows.start..left.1.start + rows.end);
            let (mut homozygous, mut sign) = ([0; LANES], [0; LANES]);
            homozygous[..rows.len()].copy_from_slice(lanes.homozygous);
            sign[..rows.len()].copy_from_slice(lanes.sign);
            pulp::Arch::new().dispatch(Pass {
                recipe,
                first_variant: 64 * word,
                left: Word { homozygous: &homozygous, sign: &sign },
                right: right.0.word(word, right.1.clone()),
                gaps: right.0.missing[word],
                tables: tables.first_chunk_mut().expect("it has that many"),
                indices: &mut indices,
                sums: &mut sums,
            });
        }
        for (j, sums) in sums.iter().enumerate() {
            let out = &mut column_mut(out.rb_mut(), j)[rows.clone()];
            out.iter_mut().zip(&sums.0).for_each(|(out, sum)| *out += sum);
        }
    }
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        const LOW: u64 = u64::from_ne_bytes([15; 8]);
        for table in 0..TABLES {
            self.tabulate(simd, table, table % 8 * 8 + table / 8 * 4);
        }
        for (indices, (homozygous, sign)) in self.indices.iter_mut().zip(self.right.iter()) {
            let even = homozygous & LOW | (sign & LOW) << 4;
            let odd = homozygous >> 4 & LOW | sign & !LOW;
            *indices = bytemuck::cast([even.to_le(), odd.to_le()]);
        }
        for (sums, indices) in self.sums.iter_mut().zip(&*self.indices) {
            let mut total = *sums;
            for (table, &index) in self.tables.iter().zip(indices) {
                total = total.plus(simd, &table[usize::from(index)]);
            }
            *sums = total;
        }
    }
}

impl Pass<'_> {
    /// Fills the table of the four variants from `first`. Entry zero has four heterozygotes,
    /// and each other entry adds one variant's change to an earlier one.
    #[inline(always)]
    fn tabulate<S: Simd>(&mut self, simd: S, table: usize, first: usize) {
        let mut changes = [[ZERO; 4]; 4];
        let mut base = ZERO;
        let in_word = self.recipe.means.len() - self.first_variant;
        for (bit, changes) in (first..in_word).zip(&mut changes) {
            self.terms(simd, bit, changes);
            base = base.plus(simd, &changes[0]);
        }
        let table = &mut self.tables[table];
        table[0] = base;
        let (mut indices, mut count) = ([0_u8; 256], 1);
        for (place, changes) in changes.iter().enumerate() {
            let (earlier, gap) = (count, self.gaps >> (first + place) & 1 != 0);
            for code in (1..4).filter(|&code| gap || code != MISSING_CODE) {
                let bits = ((code & 1 | code >> 1 << 4) << place) as u8;
                for at in 0..earlier {
                    let from = indices[at];
                    table[usize::from(from | bits)] =
                        table[usize::from(from)].plus(simd, &changes[code]);
                    indices[count + at] = from | bits;
                }
                count += earlier;
            }
        }
    }

    /// One variant's terms against a heterozygote, and their changes for the other codes.
    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, bit: usize, out: &mut [Sums; 4]) {
        let (recipe, variant) = (self.recipe, self.first_variant + bit);
        let values = GENOTYPES.map(|genotype| recipe.value(variant, genotype));
        let (mut own, weight) = (ZERO, simd.splat_f64s(recipe.weight(variant)));
        self.left.add(bit, values, &mut own.0);
        let mut heterozygous = ZERO;
        for (code, value) in values.into_iter().enumerate() {
            let value = simd.splat_f64s(value);
            out[code] = own.zip::<S>(
                &heterozygous,
                #[inline(always)]
                |own, less| {
                    let term = match recipe.kernel_type {
                        KernelType::Ibs => simd.abs_f64s(simd.sub_f64s(own, value)),
                        _ => simd.mul_f64s(own, value),
                    };
                    simd.sub_f64s(simd.mul_f64s(weight, term), less)
                },
            );
            heterozygous = out[0];
        }
    }
}
