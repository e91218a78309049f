//! Weighted sums over calls, by the "four Russians" method: for a few left samples and four
//! variants, tabulate the sum against every possible right sample. One vector addition then
//! does the work of four multiplications and additions, in full precision.

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::Recipe;
use super::planes::{GENOTYPES, Word};
use super::popcount::Side;
use crate::linalg::tiled::{column_mut, pieces};
use crate::linalg::vectorised;

const LANES: usize = 16;
/// The tables in use at once.
const TABLES: usize = 4;

/// One sum for each of the left samples.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sums([f64; LANES]);

const ZERO: Sums = Sums([0.0; LANES]);

impl Sums {
    #[inline(always)]
    fn plus(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a += b);
        self
    }
}

/// Indexed by four bits of the homozygous plane and then four of the sign plane. The spare
/// entries keep the tables out of each other's cache sets.
type Table = [Sums; 256 + 5];

pub fn add(recipe: &Recipe<'_>, left: Side<'_>, right: Side<'_>, mut out: MatMut<'_, f64>) {
    let mut tables = vec![[ZERO; _]; TABLES];
    let mut sums = vec![ZERO; out.ncols()];
    for rows in pieces(0..out.nrows(), LANES) {
        sums.fill(ZERO);
        for word in 0..left.0.n_words() {
            let lanes = left.0.word(word, left.1.start + rows.start..left.1.start + rows.end);
            let columns = right.0.word(word, right.1.clone());
            let in_word = (recipe.means.len() - 64 * word).min(64);
            for first in (0..in_word).step_by(4 * TABLES) {
                for (table, bit) in tables.iter_mut().zip((first..).step_by(4)) {
                    let gaps = right.0.missing[word] >> bit & 15;
                    tabulate(recipe, lanes, 64 * word + bit, gaps as usize, table);
                }
                look_up(tables.first_chunk().expect("it has them"), columns, first, &mut sums);
            }
        }
        for (j, sums) in sums.iter().enumerate() {
            let out = &mut column_mut(out.rb_mut(), j)[rows.clone()];
            out.iter_mut().zip(&sums.0).for_each(|(out, sum)| *out += sum);
        }
    }
}

/// The table of four variants from `first`. It covers missing calls only at those in `gaps`.
fn tabulate(recipe: &Recipe<'_>, lanes: Word<'_>, first: usize, gaps: usize, table: &mut Table) {
    let (mut homozygous, mut sign) = ([0; LANES], [0; LANES]);
    homozygous[..lanes.sign.len()].copy_from_slice(lanes.homozygous);
    sign[..lanes.sign.len()].copy_from_slice(lanes.sign);
    vectorised(
        #[inline(always)]
        || {
            let lanes = Word { homozygous: &homozygous, sign: &sign };
            let mut single = [[ZERO; 4]; 4];
            for (variant, single) in (first..recipe.means.len()).zip(&mut single) {
                let values = GENOTYPES.map(|genotype| recipe.value(variant, genotype));
                let mut own = ZERO;
                lanes.add(variant % 64, values, &mut own.0);
                for (sums, value) in single.iter_mut().zip(values) {
                    (0..LANES).for_each(|i| sums.0[i] = recipe.term(variant, own.0[i], value));
                }
            }
            // The entries of two variants: their part of the index, and their sums.
            let mut pairs = [[(0, ZERO); 16]; 2];
            let mut counts = [0; 2];
            for (half, pairs) in pairs.iter_mut().enumerate() {
                for (a, b) in (0..16).map(|codes| (codes & 3, codes >> 2)) {
                    let place = |code: usize| code & 1 | code >> 1 << 4;
                    let index = (place(a) | place(b) << 1) << (2 * half);
                    if index >> 4 & !index & !gaps == 0 {
                        let sums = single[2 * half][a].plus(&single[2 * half + 1][b]);
                        pairs[counts[half]] = (index as u8, sums);
                        counts[half] += 1;
                    }
                }
            }
            for (low, first) in &pairs[0][..counts[0]] {
                for (high, second) in &pairs[1][..counts[1]] {
                    table[usize::from(low | high)] = first.plus(second);
                }
            }
        },
    );
}

fn look_up(tables: &[Table; TABLES], columns: Word<'_>, first: usize, sums: &mut [Sums]) {
    vectorised(
        #[inline(always)]
        || {
            for (sums, (homozygous, sign)) in sums.iter_mut().zip(columns.iter()) {
                const LOW: u64 = u64::from_ne_bytes([15; 8]);
                let (homozygous, sign) = (homozygous >> first, sign >> first);
                let indices =
                    [homozygous & LOW | (sign & LOW) << 4, homozygous >> 4 & LOW | sign & !LOW];
                let mut total = *sums;
                for (at, table) in tables.iter().enumerate() {
                    total =
                        total.plus(&table[usize::from((indices[at % 2] >> (at / 2 * 8)) as u8)]);
                }
                *sums = total;
            }
        },
    );
}
