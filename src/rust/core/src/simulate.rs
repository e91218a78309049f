//! Simulated genotypes: each haplotype copies stretches of a panel (Li and Stephens 2003).

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rand::RngExt;
use rand_distr::Exp1;

use crate::runtime::random::{self, Stream};
use crate::runtime::{Monitor, memory};
use crate::{Error, Kind, Result};

/// R's raw vectors have no missing value, so a missing call is this count.
pub const MISSING: u8 = 3;

pub struct Mosaic<'a> {
    /// Alleles, 0 or 1, with each variant's haplotypes together.
    pub panel: &'a [u8],
    pub n_haplotypes: usize,
    /// The panel variant that each simulated variant copies.
    pub variants: &'a [u32],
    /// The expected changes of donor on the way to each variant; infinite starts afresh.
    pub switches: &'a [f64],
    pub n_samples: usize,
    pub missing_rate: f64,
    pub seed: u64,
}

impl Mosaic<'_> {
    /// Allele counts, with each variant's samples together.
    pub fn counts(&self, monitor: &Monitor) -> Result<Vec<u8>> {
        let mut all = memory::filled(self.n_samples * self.variants.len(), 0)?;
        let mut columns = all.chunks_exact_mut(self.n_samples);
        self.for_each_variant(monitor, |counts| {
            columns.next().expect("a column for each variant").copy_from_slice(counts);
            Ok(())
        })?;
        Ok(all)
    }

    /// Writes the same counts as a bed file, holding one variant at a time.
    pub fn write_bed(&self, path: &Path, monitor: &Monitor) -> Result<()> {
        const VARIANT_MAJOR: [u8; 3] = [0x6c, 0x1b, 0x01];
        const CODES: [u8; 4] = [0b11, 0b10, 0b00, 0b01];
        let failed = |problem: io::Error| {
            Error::new(Kind::File, format!("Cannot write '{}': {problem}", path.display()))
        };
        let mut file = BufWriter::new(File::create(path).map_err(failed)?);
        file.write_all(&VARIANT_MAJOR).map_err(failed)?;
        let mut packed = memory::filled(self.n_samples.div_ceil(4), 0)?;
        self.for_each_variant(monitor, |counts| {
            for (byte, four) in packed.iter_mut().zip(counts.chunks(4)) {
                *byte = four.iter().rfold(0, |byte, &count| byte << 2 | CODES[count as usize & 3]);
            }
            file.write_all(&packed).map_err(failed)
        })?;
        file.flush().map_err(failed)
    }

    fn for_each_variant(
        &self,
        monitor: &Monitor,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        // Two streams, so that missing calls hide genotypes without changing the others.
        let (mut copying, mut hiding) =
            (random::stream(self.seed, 0), random::stream(self.seed, 1));
        let mut donors = memory::filled(2 * self.n_samples, 0_u32)?;
        let mut counts = memory::filled(self.n_samples, 0)?;
        let hiding_rate = -(-self.missing_rate).ln_1p();
        monitor.plan(self.variants.len());
        for (&variant, &switches) in self.variants.iter().zip(self.switches) {
            for_random_subset(&mut donors, switches, &mut copying, |donor, stream| {
                *donor = stream.random_range(0..self.n_haplotypes as u32);
            });
            let alleles = &self.panel[variant as usize * self.n_haplotypes..][..self.n_haplotypes];
            for (count, pair) in counts.iter_mut().zip(donors.as_chunks::<2>().0) {
                *count = alleles[pair[0] as usize] + alleles[pair[1] as usize];
            }
            for_random_subset(&mut counts, hiding_rate, &mut hiding, |count, _| *count = MISSING);
            take(&counts)?;
            monitor.advance(1)?;
        }
        Ok(())
    }
}

/// Visits each item with probability `1 - exp(-rate)`, jumping over the others.
fn for_random_subset<T>(
    items: &mut [T],
    rate: f64,
    stream: &mut Stream,
    mut visit: impl FnMut(&mut T, &mut Stream),
) {
    if rate <= 0.0 {
        return;
    }
    let mut rest = items.iter_mut();
    while let Some(item) = rest.nth((stream.sample::<f64, _>(Exp1) / rate) as usize) {
        visit(item, stream);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_random_subset_has_the_stated_share() {
        for (rate, share) in [(0.0, 0.0), (0.3, 1.0 - (-0.3_f64).exp()), (f64::INFINITY, 1.0)] {
            let mut items = vec![0.0; 100_000];
            for_random_subset(&mut items, rate, &mut random::stream(1, 0), |item, _| *item += 1e-5);
            assert!((items.iter().sum::<f64>() - share).abs() < 0.005);
        }
    }
}
