//! Choosing common variants across the genome, without reading all of it.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::geno::linkage::Centred;
use crate::geno::{Source, codes};
use crate::kernel::{Coding, Pick, View};
use crate::runtime::Monitor;

/// The variants are cut into so many stretches, and each gives its first good one. That is about
/// what an array holds of independent variants.
const STRETCHES: usize = 30_000;
/// In an exome one variant in a hundred is common, so a stretch is given up after so many.
const MOST_TRIED: usize = 200;
const LEAST_MAF: f64 = 0.05;
const LEAST_CALL_RATE: f64 = 0.9;
/// A marker is linked if its r² with one of the last few independent ones exceeds this.
const LINKED: f64 = 0.2;
const LOOK_BACK: usize = 16;

#[derive(Clone, Copy)]
pub struct Marker {
    pub variant: usize,
    /// Its heterozygotes over those expected.
    pub heterozygosity: f64,
    pub independent: bool,
}

/// Dosages are rounded to calls.
fn view<'a>(source: &'a dyn Source, rows: Vec<u32>, picks: &'a [Option<Pick>]) -> View<'a> {
    View::new(source, rows, picks, Coding::Rounded)
}

fn picks(variants: impl Iterator<Item = usize>) -> Vec<Option<Pick>> {
    variants.map(|variant| Some(Pick { variant, offset: 0.0, slope: 1.0 })).collect()
}

/// `chromosomes` are stretches of `variants`, each in the order of its positions.
pub fn choose(
    source: &dyn Source,
    variants: &[u32],
    chromosomes: &[Range<usize>],
    monitor: &Monitor,
) -> Result<Vec<Marker>> {
    let (n, stretch) = (source.n_samples(), variants.len().div_ceil(STRETCHES));
    let on_chromosome = |chromosome: &Range<usize>| {
        let (mut markers, mut recent) = (Vec::new(), VecDeque::<Centred>::new());
        let tried = variants[chromosome.clone()]
            .chunks(stretch)
            .map(|own| &own[..own.len().min(MOST_TRIED)]);
        let picks = picks(tried.clone().flatten().map(|&variant| variant as usize));
        let view = view(source, (0..n as u32).collect(), &picks);
        let (mut reader, mut first) = (view.reader(), 0);
        for own in tried {
            monitor.check()?;
            for (at, &variant) in (first..).zip(own) {
                let words = reader.calls(at)?;
                let Some(heterozygosity) = if_good(codes::count(words, n)) else {
                    continue;
                };
                let centred = Centred::new(words, n);
                let independent =
                    recent.iter().all(|other| centred.squared_correlation(other) <= LINKED);
                markers.push(Marker { variant: variant as usize, heterozygosity, independent });
                recent.extend(independent.then_some(centred));
                recent.drain(..recent.len().saturating_sub(LOOK_BACK));
                break;
            }
            first += own.len();
        }
        Ok(markers)
    };
    Ok(chromosomes.par_iter().map(on_chromosome).collect::<Result<Vec<_>>>()?.concat())
}

/// Its heterozygotes over those expected.
fn if_good(counts: [usize; 4]) -> Option<f64> {
    let [two, missing, one, none] = counts.map(|count| count as f64);
    let called = two + one + none;
    let frequency = (2.0 * two + one) / (2.0 * called);
    let good = frequency.min(1.0 - frequency) >= LEAST_MAF
        && called >= LEAST_CALL_RATE * (called + missing);
    good.then(|| one / called / (2.0 * frequency * (1.0 - frequency)))
}
