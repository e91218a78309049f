//! A pseudo-random number for each sample, which depends on neither row order nor the seed.

use faer::MatRef;
use rayon::prelude::*;

use crate::runtime::random::mix;

/// Keys of 53 bits, so that R can hold them. They come from the IDs, or from the samples' own
/// data if there are none. They are mixed with the trait's ranks, so that tied traits do not
/// all share one order, and with it their chance findings.
pub fn keys(y: &[f64], x: MatRef<'_, f64>, ids: Option<&[String]>) -> Vec<u64> {
    let mut order: Vec<usize> = (0..y.len()).collect();
    let values = |i: usize| std::iter::once(&y[i]).chain(x.row(i).iter());
    order.par_sort_by(|&a, &b| values(a).partial_cmp(values(b)).expect("the data are finite"));
    let (mut own, mut salt, mut rank) = (vec![0; y.len()], 0_u64, 0);
    for (place, &i) in order.iter().enumerate() {
        rank += u64::from(y[i] != y[order[place.saturating_sub(1)]]);
        let hash = |id: &String| id.bytes().fold(0, |hash, byte| mix(hash ^ u64::from(byte)));
        own[i] = ids.map_or(mix(place as u64), |ids| hash(&ids[i]));
        salt = salt.wrapping_add(mix(own[i] ^ mix(!rank)));
    }
    own.into_iter().map(|own| mix(own ^ salt) >> 11).collect()
}
