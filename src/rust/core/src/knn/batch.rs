//! Variance-component problems on batches of the samples.

use faer::MatRef;
use rayon::prelude::*;

use super::{Basis, Network};
use crate::Result;
use crate::runtime::Monitor;
use crate::varcomp::Problem;

/// Batches up to this size have too few tiles to share among threads.
const SMALL: usize = 600;

pub struct Batch<'a> {
    pub rows: Vec<u32>,
    /// `[X y]`, orthogonalised within the batch.
    pub data: MatRef<'a, f64>,
}

/// `work(position, problem)` for each batch, in order.
pub fn map<T: Send>(
    network: &Network<'_>,
    batches: &[Batch<'_>],
    monitor: &Monitor,
    work: impl Fn(usize, &Problem<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let run = |(at, batch): (usize, &Batch<'_>)| {
        network.with_sides(&[&batch.rows], |network| {
            let kernels = Basis::open(network, monitor)?.kernels()?;
            let value = work(at, &Problem::new(kernels.as_refs(), batch.data, monitor)?)?;
            monitor.advance(1).map(|()| value)
        })
    };
    if batches.iter().all(|batch| batch.rows.len() <= SMALL) {
        batches.par_iter().enumerate().map(run).collect()
    } else {
        batches.iter().enumerate().map(run).collect()
    }
}
