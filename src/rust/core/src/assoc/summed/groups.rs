//! Independent groups of carriers, which stand for the people that a file of scores lacks.
//!
//! The rarest variant's carriers are one group. The next variant's carriers, less those, are
//! another, and so on: that is Cholesky's factorisation `V = Z'Z`, rarest first. Where carriers
//! are nested or disjoint, as without recombination, the groups are the true haplotypes, and the
//! scores' joint law follows from each variant's own cumulants.

use super::sums::Sums;
use crate::linalg::dot;
use crate::linalg::lanes::Value;
use crate::null::Law;
use crate::runtime::Monitor;

/// A variant with less of its variance left has no carriers of its own, but for rounding.
const LEAST_SHARE: f64 = 1e-4;

pub struct Groups {
    /// The columns of `Z`, each without its last zeros.
    pub loadings: Vec<Vec<f64>>,
    pub law: Law,
    pub shortfalls: Vec<f64>,
}

impl Groups {
    /// O(m³) for m columns. A cancelled job gets only some of the groups.
    pub fn new(sums: &Sums, variances: &[f64], monitor: &Monitor) -> Self {
        let mut order: Vec<usize> = (0..variances.len()).filter(|&k| variances[k] > 0.0).collect();
        order.sort_by(|&k, &l| variances[k].total_cmp(&variances[l]));
        let mut loadings = vec![Vec::new(); variances.len()];
        let (mut pivots, mut groups, mut shortfalls) = (Vec::new(), Vec::new(), Vec::new());
        for k in order.into_iter().take_while(|_| monitor.check().is_ok()) {
            let (mut own, mut left) = (Vec::with_capacity(pivots.len() + 1), variances[k]);
            for (g, &pivot) in pivots.iter().enumerate() {
                let other: &Vec<f64> = &loadings[pivot];
                let loading = (sums.covariance[(pivot, k)] - dot(&other[..g], &own)) / other[g];
                // Without the largest pivots first, rounding could grow past the variance.
                let loading = loading.abs().min(left.sqrt()).copysign(loading);
                left = (left - loading * loading).max(0.0);
                own.push(loading);
            }
            if left > LEAST_SHARE * variances[k] {
                own.push(left.sqrt());
                pivots.push(k);
                groups.push(sums.cumulants[k].group(variances[k], left));
                shortfalls.push(sums.cumulants[k].shortfall / variances[k]);
            }
            loadings[k] = own;
        }
        Self { loadings, law: Law::of_groups(&groups, sums.model.events), shortfalls }
    }

    /// The sum of some columns of `Z`, each after `transform` and times its coefficient.
    pub fn combine<V: Value>(
        &self,
        columns: impl Iterator<Item = (usize, V)>,
        transform: impl Fn(f64) -> f64,
    ) -> Vec<V> {
        let mut sums = vec![V::default(); self.shortfalls.len()];
        for (k, coefficient) in columns {
            for (sum, &loading) in sums.iter_mut().zip(&self.loadings[k]) {
                *sum += coefficient * transform(loading);
            }
        }
        sums
    }
}
