//! The copy of its training genotypes that a fit keeps.

use std::ops::Range;

use rayon::prelude::*;

use super::view::{View, ViewReader};
use crate::Result;
use crate::runtime::{Monitor, memory};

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
        let pack = |reader: &mut ViewReader, (variant, out)| {
            monitor.check().and_then(|()| reader.pack(variant, out))
        };
        let packed =
            bytes.par_chunks_mut(n.div_ceil(4)).enumerate().map_init(|| view.reader(), pack);
        if packed.find_any(|packed| *packed != Ok(true)).unwrap_or(Ok(true))? {
            return Ok(Self::Packed(bytes));
        }
        drop(bytes);
        let job = format!("Storing the dosages of {n} samples at {m} variants");
        memory::check(
            8.0 * n as f64 * m as f64,
            budget,
            &job,
            "Use hard calls or fewer variants.",
        )?;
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
    let read = |reader: &mut ViewReader, (out, variant)| {
        reader.read(variant)?.write(out);
        monitor.check()
    };
    columns.try_for_each_init(|| view.reader(), read)?;
    Ok(values)
}
