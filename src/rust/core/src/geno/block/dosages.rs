//! Dosages as runs of samples that share a value: four bytes for each that is not zero.

use super::{Block, Run};
use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::vectorised;

/// Files hold dosages to three decimals or eight bits, so each value gets a bucket of its own.
const BUCKETS: usize = 4096;

/// The sum of the dosages, how many are missing, and whether the others vary.
pub fn survey(dosages: &[f64]) -> (f64, usize, bool) {
    let first = dosages.iter().copied().find(|x| !x.is_nan()).unwrap_or(0.0);
    let (eights, rest) = dosages.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| rest.get(lane).map_or(f64::NAN, |&x| x));
    let [total, called, spread] = vectorised(
        #[inline(always)]
        || {
            let [mut total, mut called, mut spread] = [Lanes::default(); 3];
            for eight in eights.iter().chain([&last]) {
                let if_called =
                    |lane: usize, value: f64| if eight[lane].is_nan() { 0.0 } else { value };
                total += Lanes::from_fn(|lane| if_called(lane, eight[lane]));
                called += Lanes::from_fn(|lane| if_called(lane, 1.0));
                spread += Lanes::from_fn(|lane| if_called(lane, (eight[lane] - first).abs()));
            }
            [total.sum(), called.sum(), spread.sum()]
        },
    );
    (total, dosages.len() - called as usize, spread > 0.0)
}

/// Appends the minor allele's dosages, largest first, with `mean` in the gaps.
pub fn append(dosages: &mut [f64], flipped: bool, mean: f64, block: &mut Block) {
    let (mut carriers, mut count) = (vec![0; dosages.len() + 1], 0);
    for (row, dosage) in (0..).zip(&mut *dosages) {
        if dosage.is_nan() {
            block.gaps.push(row);
            *dosage = mean;
        } else if flipped {
            *dosage = 2.0 - *dosage;
        }
        carriers[count] = row;
        count += usize::from(*dosage > 0.0);
    }
    let (carriers, value) = (&carriers[..count], |row: &u32| dosages[*row as usize]);
    let buckets = BUCKETS.min(4 * count);
    let bucket =
        |row: &u32| (((2.0 - value(row)) * (buckets / 2) as f64) as u32 as usize).min(buckets - 1);
    let (start, mut ends) = (block.rows.len(), vec![0_u32; buckets + 1]);
    carriers.iter().for_each(|row| ends[bucket(row) + 1] += 1);
    (1..=buckets).for_each(|at| ends[at] += ends[at - 1]);
    block.rows.resize(start + count, 0);
    let (rows, mut from) = (&mut block.rows[start..], 0);
    for row in carriers {
        let end = &mut ends[bucket(row)];
        rows[*end as usize] = *row;
        *end += 1;
    }
    for &end in &ends[..buckets] {
        let own = &mut rows[std::mem::replace(&mut from, end as usize)..end as usize];
        if own.iter().any(|row| value(row) != value(&own[0])) {
            own.sort_by(|a, b| value(b).total_cmp(&value(a)));
            let runs = own.chunk_by(|a, b| value(a) == value(b));
            block
                .runs
                .extend(runs.map(|same| Run { len: same.len() as u32, value: value(&same[0]) }));
        } else if let Some(first) = own.first() {
            block.runs.push(Run { len: own.len() as u32, value: value(first) });
        }
    }
}
