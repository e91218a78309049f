//! Simulated genotypes: each haplotype copies stretches of a panel (Li and Stephens 2003), or
//! of a parent's two.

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

/// An ancestry drifts towards this many panel haplotypes of its own.
const FOUNDERS: u32 = 4;

pub struct Mosaic<'a> {
    /// Alleles, 0 or 1, with each variant's haplotypes together.
    pub panel: &'a [u8],
    pub n_haplotypes: usize,
    /// The panel variant that each simulated variant copies.
    pub variants: &'a [u32],
    /// The expected changes of donor on the way to each variant; infinite starts afresh.
    pub switches: &'a [f64],
    /// The same for the crossovers of a meiosis.
    pub morgans: &'a [f64],
    pub n_samples: usize,
    /// Each child, and then its two parents, who are nobody's children.
    pub trios: &'a [[u32; 3]],
    /// Each sample's ancestry, or nothing if all have the panel's.
    pub ancestries: &'a [u32],
    /// The variance of an ancestry's allele frequency, as a share of `p (1 - p)`.
    pub fst: f64,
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
        // A stream each, so that missing calls and children leave the other genotypes as they are.
        let [mut copying, mut hiding, mut crossing] =
            [0, 1, 2].map(|index| random::stream(self.seed, index));
        let mut donors = memory::filled(2 * self.n_samples, 0_u32)?;
        // Which of its parent's haplotypes each of a child's is on.
        let mut strands = memory::filled(2 * self.trios.len(), 0)?;
        let mut counts = memory::filled(self.n_samples, 0)?;
        let hiding_rate = -(-self.missing_rate).ln_1p();
        monitor.plan(self.variants.len());
        for (at, &variant) in self.variants.iter().enumerate() {
            for_random_subset(donors.len(), self.switches[at], &mut copying, |i, stream| {
                donors[i] = self.donor(i / 2, stream);
            });
            // Half of the fresh draws change the strand, which is Haldane's map function.
            for_random_subset(strands.len(), 2.0 * self.morgans[at], &mut crossing, |i, stream| {
                strands[i] = stream.random_range(0..2_u32);
            });
            for (&[child, father, mother], strands) in self.trios.iter().zip(strands.chunks(2)) {
                for (side, parent) in [father, mother].into_iter().enumerate() {
                    donors[2 * child as usize + side] =
                        donors[(2 * parent + strands[side]) as usize];
                }
            }
            let alleles = &self.panel[variant as usize * self.n_haplotypes..][..self.n_haplotypes];
            for (count, pair) in counts.iter_mut().zip(donors.as_chunks::<2>().0) {
                *count = alleles[pair[0] as usize] + alleles[pair[1] as usize];
            }
            for_random_subset(counts.len(), hiding_rate, &mut hiding, |i, _| counts[i] = MISSING);
            take(&counts)?;
            monitor.advance(1)?;
        }
        Ok(())
    }

    /// Copying k founders a share w of the time gives frequencies a variance of `w² p (1 - p) / k`.
    fn donor(&self, sample: usize, stream: &mut Stream) -> u32 {
        let panel = self.n_haplotypes as u32;
        match self.ancestries.get(sample) {
            Some(ancestry) if stream.random::<f64>() < (f64::from(FOUNDERS) * self.fst).sqrt() => {
                (FOUNDERS * ancestry + stream.random_range(0..FOUNDERS)) % panel
            }
            _ => stream.random_range(0..panel),
        }
    }
}

/// Visits each of `0..len` with probability `1 - exp(-rate)`, jumping over the others.
fn for_random_subset(
    len: usize,
    rate: f64,
    stream: &mut Stream,
    mut visit: impl FnMut(usize, &mut Stream),
) {
    if rate <= 0.0 {
        return;
    }
    let mut rest = 0..len;
    while let Some(at) = rest.nth((stream.sample::<f64, _>(Exp1) / rate) as usize) {
        visit(at, stream);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_random_subset_has_the_stated_share() {
        for (rate, share) in [(0.0, 0.0), (0.3, 1.0 - (-0.3_f64).exp()), (f64::INFINITY, 1.0)] {
            let mut visited = 0.0;
            for_random_subset(100_000, rate, &mut random::stream(1, 0), |_, _| visited += 1e-5);
            assert!((visited - share).abs() < 0.005);
        }
    }
}
