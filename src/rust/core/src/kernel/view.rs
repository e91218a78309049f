//! Chosen samples and variants of a source, counted by the alleles that a model expects.

use rayon::prelude::*;

use crate::geno::codes::{self, DOSAGES, LOW, MISSING};
use crate::geno::{Calls, Genotypes, RowReader, Rows, Source};
use crate::linalg::{add_scaled, dot, vectorised};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    Additive,
    Dominant,
    Recessive,
    /// Additive, with dosages taken to the nearest call.
    Rounded,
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
            Coding::Rounded => count.round(),
        }
    }
}

pub struct View<'a> {
    source: &'a dyn Source,
    rows: Rows,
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
        Self { source, rows: Rows::new(rows, source.n_samples()), picks, coding }
    }

    pub fn n_samples(&self) -> usize {
        self.rows.count()
    }

    pub fn n_variants(&self) -> usize {
        self.picks.len()
    }

    pub fn subset(&self, rows: &[u32]) -> Self {
        Self { rows: self.rows.subset(rows), ..*self }
    }

    pub fn reader(&self) -> ViewReader<'_> {
        ViewReader { view: self, reader: self.rows.reader(self.source), words: Vec::new() }
    }

    /// `G'x`, with `G` less its `means`. For many products, [`Markers`](super::Markers) is faster.
    pub fn scores(&self, means: &[f64], x: &[f64], monitor: &Monitor) -> Result<Vec<f64>> {
        let of_variant = |(reader, values): &mut (ViewReader, Vec<f64>), variant: usize| {
            monitor.check()?;
            reader.centred(variant, means[variant], values).map(|()| dot(values, x))
        };
        (0..self.n_variants())
            .into_par_iter()
            .map_init(|| (self.reader(), vec![0.0; x.len()]), of_variant)
            .collect()
    }

    /// `G b`, likewise.
    pub fn times(&self, means: &[f64], b: &[f64], monitor: &Monitor) -> Result<Vec<f64>> {
        let (mut reader, mut values) = (self.reader(), vec![0.0; self.n_samples()]);
        let mut sum = values.clone();
        for variant in (0..self.n_variants()).filter(|&variant| b[variant] != 0.0) {
            monitor.check()?;
            reader.centred(variant, means[variant], &mut values)?;
            add_scaled(&mut sum, b[variant], &values);
        }
        Ok(sum)
    }

    pub fn moments(&self, monitor: &Monitor) -> Result<Vec<Moments>> {
        let of_variant = |reader: &mut ViewReader, variant| {
            monitor.check()?;
            Ok(match reader.read(variant)? {
                Genotypes::Hard(words) => call_moments(codes::count(words, self.n_samples())),
                Genotypes::Dosages(values) => dosage_moments(values),
            })
        };
        (0..self.n_variants()).into_par_iter().map_init(|| self.reader(), of_variant).collect()
    }
}

pub struct ViewReader<'a> {
    view: &'a View<'a>,
    reader: RowReader<'a>,
    words: Vec<u64>,
}

impl ViewReader<'_> {
    pub fn read(&mut self, variant: usize) -> Result<Genotypes<'_>> {
        let (View { picks, coding, .. }, n) = (self.view, self.view.n_samples());
        let Some(pick) = picks[variant] else {
            self.words = vec![LOW * u64::from(MISSING); n.div_ceil(32)];
            codes::pad(&mut self.words, n, codes::NONE);
            return Ok(Genotypes::Hard(&mut self.words));
        };
        let mut genotypes = self.reader.read(pick.variant)?;
        match &mut genotypes {
            Genotypes::Hard(words) => {
                recode(words, DOSAGES.map(|count| codes::code(pick.value(*coding, count))));
                codes::pad(words, n, codes::NONE);
            }
            Genotypes::Dosages(values) => {
                values.iter_mut().for_each(|x| *x = pick.value(*coding, *x));
                self.words.resize(n.div_ceil(32), 0);
                if codes::pack(Calls::Doubles(values), bytemuck::cast_slice_mut(&mut self.words)) {
                    codes::pad(&mut self.words, n, codes::NONE);
                    return Ok(Genotypes::Hard(&mut self.words));
                }
            }
        }
        Ok(genotypes)
    }

    /// The words of a variant that must be hard calls.
    pub fn calls(&mut self, variant: usize) -> Result<&mut [u64]> {
        match self.read(variant)? {
            Genotypes::Hard(words) => Ok(words),
            Genotypes::Dosages(_) => Err(Error::new(Kind::Argument, "This job needs hard calls.")),
        }
    }

    /// Writes a variant less its `mean`, with zero in the gaps.
    pub fn centred(&mut self, variant: usize, mean: f64, out: &mut [f64]) -> Result<()> {
        self.read(variant)?.write(out);
        vectorised(
            #[inline(always)]
            || out.iter_mut().for_each(|x| *x = if x.is_nan() { 0.0 } else { *x - mean }),
        );
        Ok(())
    }

    /// Writes a variant in bed codes, as many as `out` holds; false if it has dosages.
    pub fn pack(&mut self, variant: usize, out: &mut [u8]) -> Result<bool> {
        let n = self.view.n_samples();
        let Genotypes::Hard(words) = self.read(variant)? else { return Ok(false) };
        codes::pad(words, n, codes::ONE);
        out.copy_from_slice(&bytemuck::cast_slice(words)[..out.len()]);
        Ok(true)
    }
}

/// Replaces each two-bit code `c` with `map[c]`.
fn recode(words: &mut [u64], map: [u8; 4]) {
    if map != [0, 1, 2, 3] {
        let recoded = |word, code| codes::having(word, code) * u64::from(map[usize::from(code)]);
        words.iter_mut().for_each(|word| *word = (0..4).map(|code| recoded(*word, code)).sum());
    }
}

fn call_moments(counts: [usize; 4]) -> Moments {
    let [two, _, one, none] = counts.map(|count| count as f64);
    let mean = (one + 2.0 * two) / (none + one + two);
    let squares = none * mean.powi(2) + one * (1.0 - mean).powi(2) + two * (2.0 - mean).powi(2);
    Moments { mean, squares, calls: true }
}

fn dosage_moments(values: &[f64]) -> Moments {
    let called = || values.iter().filter(|x| !x.is_nan());
    let mean = called().sum::<f64>() / called().count() as f64;
    Moments { mean, squares: called().map(|x| (x - mean).powi(2)).sum(), calls: false }
}
