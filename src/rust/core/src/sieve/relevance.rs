//! Do some inputs matter, given the rest?

use faer::MatRef;

use super::Settings;
use super::linear::linear_tail;
use super::splits::splits_tail;
use crate::Result;
use crate::assoc::{LARGEST_OF_FEW, cauchy};
use crate::quadform::Tail;
use crate::runtime::Monitor;

pub struct Relevance {
    /// The Cauchy combination of the other two.
    pub combined: Tail,
    pub linear: Option<Tail>,
    pub splits: Tail,
}

/// Tests the first `tested` columns of `x`.
pub fn relevance(
    x: MatRef<'_, f64>,
    y: &[f64],
    tested: usize,
    splits: usize,
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Relevance> {
    monitor.plan(tested + 1 + 4 * splits);
    let (linear, splits) = rayon::join(
        || linear_tail(x, y, tested, settings, monitor),
        || splits_tail(x, y, tested, splits, settings, monitor),
    );
    let (linear, splits) = (linear?, splits?);
    let parts: Vec<_> = linear.into_iter().chain([splits]).map(|tail| (tail, 1.0)).collect();
    let combined = cauchy(&parts, LARGEST_OF_FEW).map_or(splits, |result| result.tail);
    Ok(Relevance { combined, linear, splits })
}
