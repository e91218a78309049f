//! Whether a user's matrix can serve as a kernel.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use faer::MatRef;
use faer::reborrow::ReborrowMut;

use crate::Result;
use crate::linalg::cholesky;
use crate::linalg::tiled::{Part, column, column_mut, for_each_tile};
use crate::runtime::Monitor;
use crate::runtime::memory::Dense;

/// How far below zero an eigenvalue may lie, relative to the mean diagonal. GCTA and PLINK
/// divide each pair by its own count of calls, which lowers eigenvalues by the missing rate.
const SLACK: f32 = 0.05;
/// Enough for a kernel that was rounded on its way through a text file.
const ASYMMETRY: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Indefinite,
    Asymmetric,
    Incomplete,
}

/// What is wrong with the kernel of the samples in `rows`: n³/3 in single precision.
pub fn fault(kernel: MatRef<'_, f64>, rows: &[u32], monitor: &Monitor) -> Result<Option<Fault>> {
    let n = rows.len();
    let size = rows.iter().map(|&i| kernel[(i as usize, i as usize)].abs()).sum::<f64>() / n as f64;
    let scale = size.max(f64::MIN_POSITIVE).recip();
    let (mut work, worst) = (Dense::zeros(n, n)?, AtomicU8::new(0));
    let mut shifted = work.as_mut_of::<f32>();
    for_each_tile(shifted.rb_mut(), Part::Lower, (64, 4096), monitor, |down, across, mut tile| {
        let mirrored: Vec<_> =
            rows[down.clone()].iter().map(|&i| column(kernel, i as usize)).collect();
        let (mut finite, mut symmetric) = (true, true);
        for (at, &j) in rows[across].iter().enumerate() {
            let (values, out) = (column(kernel, j as usize), column_mut(tile.rb_mut(), at));
            for ((out, &i), mirrored) in out.iter_mut().zip(&rows[down.clone()]).zip(&mirrored) {
                let (value, other) = (values[i as usize], mirrored[j as usize]);
                finite &= (value - other).is_finite();
                symmetric &= (value - other).abs() * scale <= ASYMMETRY;
                *out = (value * scale) as f32;
            }
        }
        worst.fetch_max(u8::from(!finite) + u8::from(!symmetric), Relaxed);
        Ok(())
    })?;
    (0..n).for_each(|i| shifted[(i, i)] += SLACK);
    Ok(match worst.into_inner() {
        0 => (!cholesky::factorise(shifted, monitor)?).then_some(Fault::Indefinite),
        1 => Some(Fault::Asymmetric),
        _ => Some(Fault::Incomplete),
    })
}
