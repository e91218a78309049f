//! The copy of its training genotypes that a fit keeps.

use std::ops::Range;

use rayon::prelude::*;

use super::View;
use crate::geno::{Calls, Source};
use crate::runtime::{Monitor, memory};
use crate::{Error, Kind, Result};

/// Variant by variant.
pub enum Stored {
    /// As in a bed file, without its header.
    Packed(Vec<u8>),
    Dosages(Vec<f64>),
}

impl Stored {
    /// Refuses dosages that would take more than `budget` bytes.
    pub fn read(view: &View<'_>, budget: f64, monitor: &Monitor) -> Result<Self> {
        let (n, m) = (view.n_samples(), view.n_variants());
        let mut bytes = memory::filled(n.div_ceil(4) * m, 0)?;
        let pack = |(variant, out)| monitor.check().is_ok() && view.pack(variant, out);
        if bytes.par_chunks_mut(n.div_ceil(4)).enumerate().all(pack) {
            return Ok(Self::Packed(bytes));
        }
        drop(bytes);
        let needed = 8.0 * n as f64 * m as f64;
        if needed > budget {
            let message = format!(
                "The dosages of {n} samples at {m} variants need {:.3} GB, which is too much for \
                 the memory budget. Use hard calls or fewer variants, or raise \
                 options(genokern.memory = bytes).",
                needed / 1e9
            );
            return Err(Error::new(Kind::Memory, message));
        }
        read_dosages(view, 0..m, monitor).map(Self::Dosages)
    }
}

pub(super) fn read_dosages(
    view: &View<'_>,
    variants: Range<usize>,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    monitor.check()?;
    let mut values = memory::filled(view.n_samples() * variants.len(), 0.0)?;
    let columns = values.par_chunks_mut(view.n_samples()).zip(variants);
    columns.try_for_each(|(out, variant)| monitor.check().map(|()| view.dosages(variant, out)))?;
    Ok(values)
}

/// [`Stored::Packed`] as a source.
pub struct Packed<'a> {
    pub bytes: &'a [u8],
    pub n_samples: usize,
}

impl Source for Packed<'_> {
    fn n_samples(&self) -> usize {
        self.n_samples
    }

    fn n_variants(&self) -> usize {
        self.bytes.len() / self.n_samples.div_ceil(4)
    }

    fn calls(&self, variant: usize) -> Calls<'_> {
        let width = self.n_samples.div_ceil(4);
        Calls::Packed(&self.bytes[variant * width..][..width])
    }
}
