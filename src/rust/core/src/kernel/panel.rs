//! Some variants of one side's samples, as bit planes or as dosages.

use std::ops::Range;

use rayon::prelude::*;

use super::planes::{GENOTYPES, Planes};
use super::recipe::{Recipe, Totals};
use super::stored::read_dosages;
use super::view::View;
use crate::Result;
use crate::linalg::vectorised;
use crate::runtime::Monitor;

pub(super) enum Panel {
    Calls(Planes),
    Dosages { values: Vec<f64>, n_samples: usize },
}

impl Panel {
    pub fn read(view: &View<'_>, variants: Range<usize>, monitor: &Monitor) -> Result<Self> {
        if let Some(planes) = Planes::read(view, variants.clone(), monitor)? {
            return Ok(Self::Calls(planes));
        }
        let values = read_dosages(view, variants, monitor)?;
        Ok(Self::Dosages { values, n_samples: view.n_samples() })
    }

    /// Writes `scale` times the recipe's values of one variant.
    pub fn values(
        &self,
        recipe: &Recipe<'_>,
        variant: usize,
        samples: Range<usize>,
        scale: f64,
        out: &mut [f64],
    ) {
        vectorised(
            #[inline(always)]
            || match self {
                Self::Calls(planes) => {
                    let table = GENOTYPES.map(|genotype| scale * recipe.value(variant, genotype));
                    out.fill(0.0);
                    planes.word(variant / 64, samples).add(variant % 64, table, out);
                }
                Self::Dosages { values, n_samples } => {
                    for (out, &x) in out.iter_mut().zip(&values[variant * n_samples..][samples]) {
                        *out = scale * recipe.value(variant, x);
                    }
                }
            },
        );
    }

    pub fn add_totals(&self, recipe: &Recipe<'_>, totals: &mut Totals) {
        const SIZE: usize = 512;
        let parts = totals.sums.par_chunks_mut(SIZE).zip(totals.squares.par_chunks_mut(SIZE));
        parts.enumerate().for_each(|(at, (sums, squares))| {
            let mut values = vec![0.0; sums.len()];
            for variant in 0..recipe.means.len() {
                self.values(recipe, variant, at * SIZE..at * SIZE + sums.len(), 1.0, &mut values);
                let weight = recipe.weight(variant);
                for ((sum, square), x) in sums.iter_mut().zip(&mut *squares).zip(&values) {
                    *sum += weight * x;
                    *square += weight * x * x;
                }
            }
        });
    }
}
