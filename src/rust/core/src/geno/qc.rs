//! Call rates, allele frequencies and Hardy-Weinberg equilibrium.

use rayon::prelude::*;

use super::ploidy::{Region, Sex, Sexes};
use super::{Genotypes, RowReader, Rows, Source, codes, equilibrium};
use crate::Result;
use crate::runtime::Monitor;

pub struct Checked<'a> {
    pub source: Box<dyn Source + 'a>,
    /// Of each variant and each sample; either may be empty.
    pub regions: Vec<Region>,
    pub sexes: Vec<Sex>,
}

pub struct Summary {
    pub call_rate: f64,
    pub maf: f64,
    /// The least over the groups; NaN if there is no test.
    pub hwe_p: f64,
}

impl Checked<'_> {
    fn region(&self, variant: usize) -> Region {
        self.regions.get(variant).copied().unwrap_or_default()
    }

    /// Frequencies are those of the `founders`. Equilibrium is tested within each of the `groups`,
    /// which are numbered from 1.
    pub fn summarise(
        &self,
        founders: &[u8],
        groups: &[i32],
        monitor: &Monitor,
    ) -> Result<Vec<Summary>> {
        let (n, rows) = (self.source.n_samples(), Rows::all(self.source.n_samples()));
        let among = |chosen: &dyn Fn(usize) -> bool| Sexes::new(n, &self.sexes, chosen);
        let (everyone, founders) =
            (among(&|_| true), founders.contains(&0).then(|| among(&|i| founders[i] != 0)));
        let count = groups.iter().copied().max().unwrap_or(0);
        let groups: Vec<Sexes> = (1..=count).map(|group| among(&|i| groups[i] == group)).collect();
        monitor.plan(self.source.n_variants());
        let summary = |reader: &mut RowReader, variant| {
            let (genotypes, region) = (reader.read(variant)?, self.region(variant));
            let all = everyone.alleles(region, &genotypes);
            let own =
                founders.as_ref().map_or(all, |founders| founders.alleles(region, &genotypes));
            let tests = groups.iter().map(|group| hardy_weinberg(group, region, &genotypes));
            monitor.advance(1).map(|()| Summary {
                call_rate: (all.samples - all.missing) as f64 / all.samples as f64,
                maf: own.total.min(own.called - own.total) / own.called.max(1.0),
                hwe_p: tests.fold(f64::NAN, f64::min),
            })
        };
        (0..self.source.n_variants())
            .into_par_iter()
            .map_init(|| rows.reader(&*self.source), summary)
            .collect()
    }

    /// The share of the variants that each sample has at which it is called.
    pub fn call_rates(&self, monitor: &Monitor) -> Result<Vec<f64>> {
        let (n, m) = (self.source.n_samples(), self.source.n_variants());
        let (rows, sexes) = (Rows::all(n), Sexes::new(n, &self.sexes, |_| true));
        let (mut missing, mut reader) = (vec![0; n], rows.reader(&*self.source));
        monitor.plan(m);
        for variant in 0..m {
            let mut genotypes = reader.read(variant)?;
            sexes.blank_absent(self.region(variant), &mut genotypes);
            add_gaps(&genotypes, &mut missing);
            monitor.advance(1)?;
        }
        let on_y = self.regions.iter().filter(|&&region| region == Region::Y).count();
        let rate = |i: usize| {
            (m - missing[i]) as f64 / (m - if sexes.with_y.has(i) { 0 } else { on_y }) as f64
        };
        Ok((0..n).map(rate).collect())
    }
}

fn hardy_weinberg(group: &Sexes, region: Region, genotypes: &Genotypes) -> f64 {
    match region {
        Region::Autosome => equilibrium::autosomal(group.everyone.count(genotypes).genotypes),
        Region::X => match [&group.women, &group.men].map(|mask| mask.count(genotypes)) {
            [women, men] if women.samples + men.samples > 0 => {
                equilibrium::on_x(women.genotypes, [men.genotypes[0], men.genotypes[2]])
            }
            _ => f64::NAN,
        },
        Region::Y | Region::Mitochondrion => f64::NAN,
    }
}

fn add_gaps(genotypes: &Genotypes, missing: &mut [usize]) {
    match genotypes {
        Genotypes::Hard(words) => {
            for (counts, &word) in missing.chunks_mut(32).zip(&**words) {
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
                .zip(&**values)
                .for_each(|(count, x)| *count += usize::from(x.is_nan()));
        }
    }
}
