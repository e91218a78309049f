//! Weighted sums over calls, by the "four Russians" method: for a few left samples and a group of
//! variants, tabulate the sum against each pattern that the right samples have. One vector
//! addition then does the work of the whole group, in full precision.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::Recipe;
use super::patterns::{Bundle, GROUPS, MOST_PATTERNS, Variant};
use super::planes::{GENOTYPES, Word};
use super::popcount::{Group, Side, regroup};
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::tiled::{column_mut, pieces};
use crate::linalg::vectorised;

/// One sum for each of some left samples: enough to pay for a look-up, and few enough for a
/// bundle's tables to stay in the second cache.
type Sums = [Lanes; 2];
const ROWS: usize = 2 * LANES;
/// The spare entry keeps the tables out of each other's cache sets.
type Table = [Sums; MOST_PATTERNS + 1];

#[inline(always)]
fn plus([a, b]: Sums, [c, d]: Sums) -> Sums {
    [a + c, b + d]
}

pub fn add(
    recipe: &Recipe<'_>,
    (left, rows): Side<'_>,
    (right, columns): (&[Bundle], Range<usize>),
    mut out: MatMut<'_, f64>,
) {
    let mut tables = vec![[Sums::default(); _]; GROUPS];
    let tables: &mut [Table; GROUPS] = tables.first_chunk_mut().expect("it has that many");
    let mut words = Vec::new();
    for own in pieces(rows.clone(), ROWS) {
        regroup(left, own.clone(), &mut words);
        let (mut sums, mut usual) = (vec![Sums::default(); columns.len()], Sums::default());
        vectorised(
            #[inline(always)]
            || {
                for bundle in right {
                    for (group, table) in bundle.groups.iter().zip(&mut *tables) {
                        usual = plus(usual, tabulate(recipe, &words, group, table));
                    }
                    for (sums, patterns) in sums.iter_mut().zip(&bundle.patterns[columns.clone()]) {
                        let mut total = *sums;
                        for (table, &pattern) in tables.iter().zip(patterns) {
                            total = plus(total, table[usize::from(pattern)]);
                        }
                        *sums = total;
                    }
                }
            },
        );
        for (j, &sums) in sums.iter().enumerate() {
            let sums: [f64; ROWS] = bytemuck::cast(plus(sums, usual));
            let out = &mut column_mut(out.rb_mut(), j)[own.start - rows.start..][..own.len()];
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
        }
    }
}

/// Returns the sums against the group's usual codes, and tabulates what each pattern adds to them.
#[inline(always)]
fn tabulate(
    recipe: &Recipe<'_>,
    left: &[Group<ROWS>],
    group: &[Variant],
    table: &mut Table,
) -> Sums {
    let mut total = Sums::default();
    table[0] = total;
    for variant in group {
        let mut terms = terms(recipe, left, variant.index);
        let usual = terms[variant.usual];
        total = plus(total, usual);
        for terms in &mut terms {
            *terms = [terms[0] - usual[0], terms[1] - usual[1]];
        }
        for step in &variant.steps {
            table[usize::from(step.to)] =
                plus(table[usize::from(step.from)], terms[usize::from(step.code % 4)]);
        }
    }
    total
}

/// One variant's terms between the left samples and each code.
#[inline(always)]
fn terms(recipe: &Recipe<'_>, left: &[Group<ROWS>], variant: usize) -> [Sums; 4] {
    let (mut values, mut own, mut terms) = (GENOTYPES, [0.0; ROWS], [Sums::default(); 4]);
    for value in &mut values {
        *value = recipe.value(variant, *value);
    }
    let Group([homozygous, sign]) = &left[variant / 64];
    Word { homozygous, sign }.add(variant % 64, values, &mut own);
    let (own, weight): (Sums, _) = (bytemuck::cast(own), recipe.weight(variant));
    for (terms, value) in terms.iter_mut().zip(values) {
        for (terms, own) in terms.iter_mut().zip(own) {
            *terms = Lanes::from_fn(|lane| recipe.term(own[lane], value)) * weight;
        }
    }
    terms
}
