//! Call rates, allele frequencies and Hardy-Weinberg equilibrium.

use rayon::prelude::*;

use super::{Genotypes, RowReader, Rows, Source, codes};
use crate::Result;
use crate::runtime::Monitor;

/// As in PLINK 2, a dosage this close to a whole number counts as that genotype. The slack is
/// for the rounding of floats.
const HARD_CALL: f64 = 0.1 + 1e-6;

pub struct Summary {
    pub called: usize,
    /// Copies of the counted allele.
    pub total: f64,
    pub hwe_p: f64,
}

pub fn summarise(source: &dyn Source, monitor: &Monitor) -> Result<Vec<Summary>> {
    let rows = Rows::all(source.n_samples());
    monitor.plan(source.n_variants());
    let summary = |reader: &mut RowReader, variant| {
        let (called, total, genotypes) = match reader.read(variant)? {
            Genotypes::Hard(words) => {
                let [two, missing, one, none] = codes::count(words, rows.count());
                (rows.count() - missing, (one + 2 * two) as f64, [none, one, two])
            }
            Genotypes::Dosages(values) => count_dosages(values),
        };
        monitor.advance(1)?;
        Ok(Summary { called, total, hwe_p: hardy_weinberg(genotypes) })
    };
    (0..source.n_variants()).into_par_iter().map_init(|| rows.reader(source), summary).collect()
}

fn count_dosages(values: &[f64]) -> (usize, f64, [usize; 3]) {
    let (mut called, mut total, mut genotypes) = (0, 0.0, [0; 3]);
    for &x in values.iter().filter(|x| !x.is_nan()) {
        let nearest = (x + 0.5) as usize;
        called += 1;
        total += x;
        genotypes[nearest] += usize::from((x - nearest as f64).abs() <= HARD_CALL);
    }
    (called, total, genotypes)
}

/// The exact test (Wigginton et al. 2005): the probability, given the allele counts, of a number
/// of heterozygotes no more likely than the one seen.
///
/// Neighbouring probabilities have a simple ratio, so the sum walks both ways from the observed
/// count until its terms vanish: O(√n) steps under equilibrium.
pub fn hardy_weinberg(genotypes: [usize; 3]) -> f64 {
    let (mut as_rare, mut likelier) = (1.0, 0.0);
    for step in [2.0, -2.0] {
        let [mut a, mut hets, mut b] = genotypes.map(|count| count as f64);
        let mut term: f64 = 1.0;
        while term > 1e-18 && term.is_finite() {
            term *= if step > 0.0 {
                4.0 * a * b / ((hets + 1.0) * (hets + 2.0))
            } else {
                hets * (hets - 1.0) / (4.0 * (a + 1.0) * (b + 1.0))
            };
            (a, hets, b) = (a - step / 2.0, hets + step, b - step / 2.0);
            *(if term <= 1.0 + 1e-9 { &mut as_rare } else { &mut likelier }) += term;
        }
    }
    as_rare / (as_rare + likelier)
}

/// Each sample's number of missing calls.
pub fn missing_by_sample(source: &dyn Source, monitor: &Monitor) -> Result<Vec<i32>> {
    let rows = Rows::all(source.n_samples());
    let (mut missing, mut reader) = (vec![0; rows.count()], rows.reader(source));
    monitor.plan(source.n_variants());
    for variant in 0..source.n_variants() {
        match reader.read(variant)? {
            Genotypes::Hard(words) => {
                for (counts, &word) in missing.chunks_mut(32).zip(&*words) {
                    let mut gaps = codes::having(word, codes::MISSING);
                    while gaps != 0 {
                        counts[gaps.trailing_zeros() as usize / 2] += 1;
                        gaps &= gaps - 1;
                    }
                }
            }
            Genotypes::Dosages(values) => {
                missing
                    .iter_mut()
                    .zip(values)
                    .for_each(|(count, x)| *count += i32::from(x.is_nan()));
            }
        }
        monitor.advance(1)?;
    }
    Ok(missing)
}
