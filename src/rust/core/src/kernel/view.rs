//! Chosen samples and variants of a source, counted by the alleles that a model expects.

use rayon::prelude::*;

use crate::Result;
use crate::geno::bed::DOSAGES;
use crate::geno::{Calls, Source, codes};
use crate::runtime::Monitor;

/// The bed code of a missing call, in all four places of a byte.
pub(super) const MISSING: u8 = 0b0101_0101;

#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    Additive,
    Dominant,
    Recessive,
}

/// A variant whose wanted allele count is `offset + slope * count`: `2 - count` if swapped.
#[derive(Clone, Copy)]
pub struct Pick {
    pub variant: usize,
    pub offset: f64,
    pub slope: f64,
}

impl Pick {
    fn value(&self, coding: Coding, count: f64) -> f64 {
        let count = self.offset + self.slope * count;
        // Unlike min and max, clamp keeps a NaN.
        match coding {
            Coding::Additive => count,
            Coding::Dominant => count.clamp(0.0, 1.0),
            Coding::Recessive => count.clamp(1.0, 2.0) - 1.0,
        }
    }
}

pub struct View<'a> {
    source: &'a dyn Source,
    rows: Vec<u32>,
    /// Whether `rows` counts up from zero, so that packed calls can be copied.
    leading: bool,
    /// `None` for a variant that the source lacks, whose calls are all missing.
    picks: &'a [Option<Pick>],
    coding: Coding,
}

/// Of one variant's observed values.
#[derive(Clone, Copy)]
pub struct Moments {
    /// NaN if there are none.
    pub mean: f64,
    /// The sum of squared deviations from the mean.
    pub squares: f64,
    /// Whether all are whole numbers.
    pub calls: bool,
}

impl<'a> View<'a> {
    pub fn new(
        source: &'a dyn Source,
        rows: Vec<u32>,
        picks: &'a [Option<Pick>],
        coding: Coding,
    ) -> Self {
        let leading = rows.iter().copied().eq(0..rows.len() as u32);
        Self { source, rows, leading, picks, coding }
    }

    pub fn n_samples(&self) -> usize {
        self.rows.len()
    }

    pub fn n_variants(&self) -> usize {
        self.picks.len()
    }

    pub fn subset(&self, rows: &[u32]) -> Self {
        let rows = rows.iter().map(|&row| self.rows[row as usize]).collect();
        Self::new(self.source, rows, self.picks, self.coding)
    }

    /// Writes a variant's values, NaN where missing.
    pub(super) fn dosages(&self, variant: usize, out: &mut [f64]) {
        let Some(pick) = self.picks[variant] else { return out.fill(f64::NAN) };
        self.source.calls(pick.variant).gather(&self.rows, out);
        out.iter_mut().for_each(|x| *x = pick.value(self.coding, *x));
    }

    /// Writes a variant in bed codes, padded with missing calls; false if it has dosages.
    pub(super) fn pack(&self, variant: usize, out: &mut [u8]) -> bool {
        let n = self.n_samples();
        out.fill(MISSING);
        let Some(pick) = self.picks[variant] else { return true };
        let out = &mut out[..n.div_ceil(4)];
        match self.source.calls(pick.variant) {
            Calls::Packed(bytes) if self.leading => out.copy_from_slice(&bytes[..out.len()]),
            Calls::Packed(bytes) => {
                let code = |row: &u32| bytes[*row as usize / 4] >> (2 * (row % 4)) & 3;
                for (out, rows) in out.iter_mut().zip(self.rows.chunks(4)) {
                    *out = rows.iter().rev().fold(0, |byte, row| byte << 2 | code(row));
                }
            }
            calls => {
                let whole = self.leading && n == self.source.n_samples();
                let packed = if whole {
                    codes::pack(calls, out)
                } else {
                    pack_counts(calls, &self.rows, out)
                };
                if !packed {
                    return false;
                }
            }
        }
        recode(out, DOSAGES.map(|count| codes::code(pick.value(self.coding, count))));
        if !n.is_multiple_of(4) {
            let padding = u8::MAX << (2 * (n % 4));
            out[n / 4] = out[n / 4] & !padding | MISSING & padding;
        }
        true
    }

    pub fn moments(&self, monitor: &Monitor) -> Result<Vec<Moments>> {
        let buffer = || vec![0; self.n_samples().div_ceil(32) * 8];
        let of_variant = |bytes: &mut Vec<u8>, variant| {
            monitor.check()?;
            if self.pack(variant, bytes) {
                return Ok(call_moments(bytes));
            }
            let mut values = vec![0.0; self.n_samples()];
            self.dosages(variant, &mut values);
            values.retain(|x| !x.is_nan());
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let squares = values.iter().map(|x| (x - mean).powi(2)).sum();
            Ok(Moments { mean, squares, calls: false })
        };
        (0..self.n_variants()).into_par_iter().map_init(buffer, of_variant).collect()
    }
}

fn pack_counts(calls: Calls<'_>, rows: &[u32], out: &mut [u8]) -> bool {
    rows.chunks(256).zip(out.chunks_mut(64)).all(|(rows, out)| {
        let counts = &mut [0.0; 256][..rows.len()];
        calls.gather(rows, counts);
        codes::pack(Calls::Doubles(counts), out)
    })
}

/// Replaces each two-bit code `c` with `map[c]`.
fn recode(bytes: &mut [u8], map: [u8; 4]) {
    if map == [0, 1, 2, 3] {
        return;
    }
    for byte in bytes {
        let (low, high) = (*byte, *byte >> 1);
        let places = [!low & !high, low & !high, !low & high, low & high];
        *byte = (0..4).map(|code| (places[code] & MISSING) * map[code]).sum();
    }
}

fn call_moments(bytes: &[u8]) -> Moments {
    const LOW: u64 = u64::from_ne_bytes([MISSING; 8]);
    let mut counts = [0; 3];
    crate::linalg::vectorised(
        #[inline(always)]
        || {
            for word in bytes.as_chunks::<8>().0 {
                let word = u64::from_le_bytes(*word);
                let (low, high) = (word & LOW, word >> 1 & LOW);
                counts[0] += u64::from((low & high).count_ones());
                counts[1] += u64::from((!low & high).count_ones());
                counts[2] += u64::from((!low & !high & LOW).count_ones());
            }
        },
    );
    let [none, one, two] = counts.map(|count| count as f64);
    let mean = (one + 2.0 * two) / (none + one + two);
    let squares = none * mean.powi(2) + one * (1.0 - mean).powi(2) + two * (2.0 - mean).powi(2);
    Moments { mean, squares, calls: true }
}
