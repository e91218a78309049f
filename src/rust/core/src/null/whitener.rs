//! `W = R diag(√v)`: each person's standard deviation, and then the inverse root `R` of each
//! family's correlations. `R` is symmetric, which keeps each value with its own person.

use std::borrow::Cow;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::Result;
use crate::geno::block::{Column, Weighted, sum_at};
use crate::linalg::lanes::{LANES, Lanes, Value};
use crate::linalg::vectorised;
use crate::runtime::Monitor;

/// From this size a family's product is worth a library call.
const LARGE_FAMILY: usize = 24;
const ALONE: u32 = u32::MAX;

/// One family after another. Whoever is in none is unrelated.
#[derive(Clone, Default)]
pub struct Families<'a> {
    pub rows: Vec<u32>,
    pub sizes: Vec<usize>,
    /// Each family's block of `R`.
    pub roots: Cow<'a, [f64]>,
    /// Each family's block of `W'W`.
    pub precisions: Cow<'a, [f64]>,
}

#[derive(Clone, Default)]
pub struct Whitener<'a> {
    /// `√v`; empty if it is one throughout.
    pub deviation: Cow<'a, [f64]>,
    pub families: Families<'a>,
    /// Where each family starts among the rows and among the blocks' entries.
    starts: Vec<(usize, usize)>,
    family_of: Vec<u32>,
    places: Vec<Place>,
    /// That of `W'W`; empty if it is one throughout.
    diagonal: Vec<f64>,
}

/// Where a person's row of `W'W` starts, and how many of their family come before them.
#[derive(Clone, Copy, Default)]
struct Place {
    first_row: u32,
    earlier: u32,
    first_entry: usize,
}

impl<'a> Whitener<'a> {
    pub fn new(deviation: Cow<'a, [f64]>, families: Families<'a>, n: usize) -> Self {
        let mut family_of = vec![ALONE; if families.rows.is_empty() { 0 } else { n }];
        let (mut starts, mut places) = (vec![(0, 0)], vec![Place::default(); family_of.len()]);
        let mut diagonal: Vec<f64> = deviation.iter().map(|root| root * root).collect();
        diagonal.resize(deviation.len().max(family_of.len()), 1.0);
        for (family, &size) in families.sizes.iter().enumerate() {
            let (row, entry) = starts[family];
            for (earlier, i) in families.rows[row..][..size].iter().map(|&i| i as usize).enumerate()
            {
                let first_entry = entry + earlier * size;
                places[i] = Place { first_row: row as u32, earlier: earlier as u32, first_entry };
                (family_of[i], diagonal[i]) =
                    (family as u32, families.precisions[first_entry + earlier]);
            }
            starts.push((row + size, entry + size * size));
        }
        Self { deviation, families, starts, family_of, places, diagonal }
    }

    pub fn has_families(&self) -> bool {
        !self.family_of.is_empty()
    }

    /// `v`
    #[inline(always)]
    pub fn variance(&self, row: usize) -> f64 {
        self.deviation.get(row).map_or(1.0, |deviation| deviation * deviation)
    }

    /// `x` becomes `W x`.
    pub fn apply<V: Value>(&self, x: &mut [V]) {
        self.scale(x);
        self.decorrelate(x);
    }

    /// `x` becomes `W'x`.
    pub fn apply_transposed<V: Value>(&self, x: &mut [V]) {
        self.decorrelate(x);
        self.scale(x);
    }

    /// `x` becomes `R x`.
    pub fn decorrelate<V: Value>(&self, x: &mut [V]) {
        self.multiply(&self.families.roots, 0..self.families.sizes.len(), x);
    }

    fn scale<V: Value>(&self, x: &mut [V]) {
        x.iter_mut().zip(&*self.deviation).for_each(|(x, &deviation)| *x = *x * deviation);
    }

    #[inline(always)]
    fn family<'s>(&'s self, blocks: &'s [f64], family: usize) -> (&'s [u32], &'s [f64]) {
        let (first, last) = (self.starts[family], self.starts[family + 1]);
        (&self.families.rows[first.0..last.0], &blocks[first.1..last.1])
    }

    /// Multiplies some families' entries of `x` by their symmetric `blocks`.
    fn multiply<V: Value>(
        &self,
        blocks: &[f64],
        families: impl Iterator<Item = usize>,
        x: &mut [V],
    ) {
        let mut own = [V::default(); LARGE_FAMILY];
        vectorised(
            #[inline(always)]
            || {
                for family in families {
                    let (rows, block) = self.family(blocks, family);
                    if rows.len() > LARGE_FAMILY {
                        multiply_large(block, rows, x);
                        continue;
                    }
                    own.iter_mut().zip(rows).for_each(|(own, &row)| *own = x[row as usize]);
                    for (&row, column) in rows.iter().zip(block.chunks_exact(rows.len())) {
                        let terms = own.iter().zip(column);
                        x[row as usize] =
                            terms.fold(V::default(), |sum, (&x, &entry)| sum + x * entry);
                    }
                }
            },
        );
    }

    /// Adds `Z'W'WZ` to the lower triangle of `sum`, with `Z = G √ω`.
    pub fn add_gram(
        &self,
        set: &Weighted,
        mut sum: MatMut<'_, f64>,
        monitor: &Monitor,
    ) -> Result<()> {
        if !self.has_families() {
            return set.add_gram(|row| self.variance(row), sum, monitor);
        }
        let (mut spread, everyone) = (vec![Lanes::default(); set.n_samples], 0..set.n_samples);
        let mut touched = Touched::new(self);
        for (first, eight) in (0..).step_by(LANES).zip(set.columns.chunks(LANES)) {
            monitor.check()?;
            for (lane, column) in eight.iter().enumerate() {
                set.for_each_entry(column, &everyone, |row, value| {
                    spread[row][lane] =
                        if touched.visit(row) { value } else { value * self.variance(row) };
                });
            }
            self.multiply(&self.families.precisions, touched.families.iter().copied(), &mut spread);
            set.add_products(first, first, (&everyone, &spread), sum.as_mut());
            let relatives =
                touched.drain().flat_map(|family| self.family(&self.families.roots, family).0);
            for &row in relatives.chain(eight.iter().flat_map(|column| set.carriers(column))) {
                spread[row as usize] = Lanes::default();
            }
        }
        Ok(())
    }

    /// `Σ (W'W)_ij pair(g_i, g_j)` for each column `g`, where `pair` is zero if either is.
    pub fn pair_sums(&self, set: &Weighted, pair: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let plain = !self.has_families() && self.deviation.is_empty();
        let (mut counts, mut later) = (vec![0.0; self.places.len()], vec![0; self.places.len()]);
        let of_column = |column: &Column| {
            let own = |rows: &[u32]| {
                if plain { rows.len() as f64 } else { sum_at(&self.diagonal, rows, 0) }
            };
            let mut sum: f64 =
                set.runs(column).map(|(value, rows)| own(rows) * pair(value, value)).sum();
            if !self.has_families() {
                return sum;
            }
            let mut len = 0;
            for (value, rows) in set.runs(column) {
                for row in rows.iter().map(|&row| row as usize) {
                    // Without a branch, which would be guessed wrong too often.
                    (counts[row], later[len]) = (value, row);
                    len += usize::from(self.places[row].earlier > 0);
                }
            }
            for &i in &later[..len] {
                let Place { first_row, first_entry, earlier } = self.places[i];
                let rows = &self.families.rows[first_row as usize..][..earlier as usize];
                for (&j, entry) in rows.iter().zip(&self.families.precisions[first_entry..]) {
                    sum += 2.0 * entry * pair(counts[i], counts[j as usize]);
                }
            }
            set.carriers(column).iter().for_each(|&row| counts[row as usize] = 0.0);
            sum
        };
        set.columns.iter().map(of_column).collect()
    }
}

fn multiply_large<V: Value>(block: &[f64], rows: &[u32], x: &mut [V]) {
    let (size, width) = (rows.len(), size_of::<V>() / size_of::<f64>());
    let own: Vec<V> = rows.iter().map(|&row| x[row as usize]).collect();
    let mut product = vec![V::default(); size];
    let out =
        MatMut::from_column_major_slice_mut(bytemuck::cast_slice_mut(&mut product), width, size);
    let own = MatRef::<f64>::from_column_major_slice(bytemuck::cast_slice(&own), width, size);
    matmul(
        out,
        Accum::Replace,
        own,
        MatRef::from_column_major_slice(block, size, size),
        1.0,
        Par::Seq,
    );
    rows.iter().zip(product).for_each(|(&row, value)| x[row as usize] = value);
}

/// The families of the people visited, each once.
struct Touched<'a> {
    family_of: &'a [u32],
    seen: Vec<bool>,
    families: Vec<usize>,
}

impl<'a> Touched<'a> {
    fn new(whitener: &'a Whitener) -> Self {
        let seen = vec![false; whitener.families.sizes.len()];
        Self { family_of: &whitener.family_of, seen, families: Vec::new() }
    }

    /// Whether this person is in a family.
    #[inline(always)]
    fn visit(&mut self, row: usize) -> bool {
        let family = self.family_of.get(row).map_or(ALONE, |&family| family) as usize;
        let Some(seen) = self.seen.get_mut(family) else { return false };
        if !std::mem::replace(seen, true) {
            self.families.push(family);
        }
        true
    }

    fn drain(&mut self) -> impl Iterator<Item = usize> {
        self.families.drain(..).inspect(|&family| self.seen[family] = false)
    }
}
