//! Some of a source's samples, in any order, read in one of two forms whatever their storage.

use super::codes::{self, DOSAGES, FOUR_DOSAGES};
use super::{Calls, Reader, Source};
use crate::Result;

/// A mask is read whole, which pays if it keeps at least one sample in so many.
const MASK_FROM: usize = 16;

pub struct Rows {
    rows: Vec<u32>,
    n_source: usize,
    /// Both bits of each chosen sample's code. Empty unless the rows ascend and are many.
    mask: Vec<u64>,
}

impl Rows {
    pub fn new(rows: Vec<u32>, n_source: usize) -> Self {
        let mut mask = Vec::new();
        if rows.len() * MASK_FROM >= n_source && rows.is_sorted_by(|a, b| a < b) {
            mask.resize(n_source.div_ceil(32), 0);
            rows.iter().for_each(|&row| mask[row as usize / 32] |= 3 << (2 * (row % 32)));
        }
        Self { rows, n_source, mask }
    }

    pub fn all(n_source: usize) -> Self {
        Self::new((0..n_source as u32).collect(), n_source)
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// The rows at these places among the present ones.
    pub fn subset(&self, places: &[u32]) -> Self {
        Self::new(places.iter().map(|&at| self.rows[at as usize]).collect(), self.n_source)
    }

    pub fn reader<'a>(&'a self, source: &'a dyn Source) -> RowReader<'a> {
        let (whole, words, dosages) = Default::default();
        RowReader { reader: source.reader(), rows: self, whole, words, dosages }
    }

    fn is_all(&self) -> bool {
        self.count() == self.n_source && !self.mask.is_empty()
    }

    fn select(&self, whole: &[u8], words: &mut [u64]) {
        if !self.mask.is_empty() {
            return compress(whole, &self.mask, words);
        }
        let code = |row: &u32| u64::from(codes::at(whole, *row as usize));
        for (word, rows) in words.iter_mut().zip(self.rows.chunks(32)) {
            *word = rows.iter().rev().fold(0, |word, row| word << 2 | code(row));
        }
    }

    fn gather(&self, calls: Calls<'_>, out: &mut [f64]) {
        fn fill(rows: &[u32], out: &mut [f64], value: impl Fn(usize) -> f64) {
            for (out, &row) in out.iter_mut().zip(rows) {
                let value = value(row as usize);
                *out = if (0.0..=2.0).contains(&value) { value } else { f64::NAN };
            }
        }
        let rows = &self.rows;
        match calls {
            Calls::Packed(bytes) => fill(rows, out, |i| DOSAGES[usize::from(codes::at(bytes, i))]),
            Calls::Integers(values) => fill(rows, out, |i| values[i].into()),
            Calls::Floats(values) => fill(rows, out, |i| values[i].into()),
            Calls::Doubles(values) => fill(rows, out, |i| values[i]),
            Calls::Sparse { rows: stored, values } => {
                fill(rows, out, |i| stored.binary_search(&(i as i32)).map_or(0.0, |at| values[at]))
            }
        }
    }
}

/// One variant in the chosen samples. It is the reader's own buffer, and may be changed.
pub enum Genotypes<'a> {
    /// 32 codes a word, padded with `NONE`.
    Hard(&'a mut [u64]),
    /// NaN where missing. Some are not whole numbers.
    Dosages(&'a mut [f64]),
}

impl Genotypes<'_> {
    /// Writes each sample's count, NaN where missing.
    pub fn write(&self, out: &mut [f64]) {
        match self {
            Self::Dosages(dosages) => out.copy_from_slice(dosages),
            Self::Hard(words) => {
                let values = bytemuck::cast_slice(words)
                    .iter()
                    .map(|&byte: &u8| &FOUR_DOSAGES[usize::from(byte)]);
                let ((fours, rest), mut values) = (out.as_chunks_mut(), values);
                fours.iter_mut().zip(&mut values).for_each(|(four, values)| *four = *values);
                rest.iter_mut().zip(values.flatten()).for_each(|(out, &value)| *out = value);
            }
        }
    }
}

pub struct RowReader<'a> {
    reader: Box<dyn Reader + 'a>,
    rows: &'a Rows,
    whole: Vec<u8>,
    words: Vec<u64>,
    dosages: Vec<f64>,
}

impl RowReader<'_> {
    pub fn read(&mut self, variant: usize) -> Result<Genotypes<'_>> {
        let (rows, calls) = (self.rows, self.reader.read(variant)?);
        self.words.resize(rows.count().div_ceil(32), 0);
        let mut hard = if rows.is_all() {
            codes::pack(calls, bytemuck::cast_slice_mut(&mut self.words))
        } else if let Calls::Packed(bytes) = calls {
            rows.select(bytes, &mut self.words);
            true
        } else {
            self.whole.resize(rows.n_source.div_ceil(4), 0);
            let packed = !rows.mask.is_empty() && codes::pack(calls, &mut self.whole);
            packed.then(|| rows.select(&self.whole, &mut self.words)).is_some()
        };
        if !hard {
            self.dosages.resize(rows.count(), 0.0);
            rows.gather(calls, &mut self.dosages);
            let bytes = bytemuck::cast_slice_mut(&mut self.words);
            hard = codes::pack(Calls::Doubles(&self.dosages), bytes);
        }
        codes::pad(&mut self.words, rows.count(), codes::NONE);
        Ok(if hard {
            Genotypes::Hard(&mut self.words)
        } else {
            Genotypes::Dosages(&mut self.dosages)
        })
    }

    pub fn n_samples(&self) -> usize {
        self.rows.count()
    }
}

/// A source of some samples of another.
pub struct Subset<'a> {
    pub source: Box<dyn Source + 'a>,
    pub rows: Rows,
}

impl Source for Subset<'_> {
    fn n_samples(&self) -> usize {
        self.rows.count()
    }

    fn n_variants(&self) -> usize {
        self.source.n_variants()
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(self.rows.reader(&*self.source))
    }
}

impl Reader for RowReader<'_> {
    fn read(&mut self, variant: usize) -> Result<Calls<'_>> {
        let width = self.rows.count().div_ceil(4);
        Ok(match RowReader::read(self, variant)? {
            Genotypes::Hard(words) => Calls::Packed(&bytemuck::cast_slice(words)[..width]),
            Genotypes::Dosages(dosages) => Calls::Doubles(dosages),
        })
    }
}

/// Writes the bits of `whole` that are in `mask`, end to end.
fn compress(whole: &[u8], mask: &[u64], out: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "bmi2,popcnt")]
        fn with_pext(whole: &[u8], mask: &[u64], out: &mut [u64]) {
            compress_by(|word, mask| std::arch::x86_64::_pext_u64(word, mask), whole, mask, out);
        }
        // SAFETY: the processor has the instructions.
        return unsafe { with_pext(whole, mask, out) };
    }
    compress_by(extract_runs, whole, mask, out);
}

#[inline(always)]
fn compress_by(extract: impl Fn(u64, u64) -> u64, whole: &[u8], mask: &[u64], out: &mut [u64]) {
    let ((words, rest), mut last) = (whole.as_chunks::<8>(), [0; 8]);
    last[..rest.len()].copy_from_slice(rest);
    let (mut pending, mut bits, mut out) = (0_u128, 0, out.iter_mut());
    for (&word, &mask) in words.iter().chain([&last]).zip(mask) {
        pending |= u128::from(extract(u64::from_le_bytes(word), mask)) << bits;
        bits += mask.count_ones();
        if bits >= 64 {
            *out.next().expect("there is a word for every 64 bits") = pending as u64;
            (pending, bits) = (pending >> 64, bits - 64);
        }
    }
    out.for_each(|word| *word = pending as u64);
}

/// The bits of `word` in `mask`, moved down a run at a time.
#[inline(always)]
fn extract_runs(word: u64, mut mask: u64) -> u64 {
    let (mut extracted, mut len) = (0, 0);
    while mask != 0 {
        let start = mask.trailing_zeros();
        let run = mask & !mask.wrapping_add(1 << start);
        extracted |= (word & run) >> start << len;
        (mask, len) = (mask ^ run, len + run.count_ones());
    }
    extracted
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random;

    #[test]
    fn masks_and_lists_choose_the_same_codes_on_every_path() {
        let mut rng = random::stream(1, 0);
        for (n, share) in [(1, 1.0), (32, 1.0), (33, 0.9), (500, 0.5), (777, 0.99)] {
            let whole: Vec<u8> = (0..usize::div_ceil(n, 4)).map(|_| rng.random()).collect();
            let rows = Rows::new((0..n as u32).filter(|_| rng.random_bool(share)).collect(), n);
            let listed = Rows { mask: Vec::new(), rows: rows.rows.clone(), n_source: n };
            let [mut fastest, mut portable, mut expected] =
                [(); 3].map(|()| vec![0; rows.count().div_ceil(32)]);
            rows.select(&whole, &mut fastest);
            compress_by(extract_runs, &whole, &rows.mask, &mut portable);
            listed.select(&whole, &mut expected);
            assert_eq!([&fastest, &portable], [&expected; 2]);
        }
    }
}
