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
    let (offset, slope) = if flipped { (2.0, -1.0) } else { (0.0, 1.0) };
    for (row, dosage) in (0..).zip(&mut *dosages) {
        *dosage = offset + slope * *dosage;
        if dosage.is_nan() {
            block.gaps.push(row);
            *dosage = mean;
        }
        carriers[count] = row;
        count += usize::from(*dosage > 0.0);
    }
    let (carriers, value) = (&carriers[..count], |row: &u32| dosages[*row as usize]);
    let mut buckets = vec![Run { len: 0, value: 0.0 }; BUCKETS.min(4 * count) + 1];
    let (scale, mut keys) = ((buckets.len() - 1) as f64 / 2.0, vec![0; count]);
    for (key, row) in keys.iter_mut().zip(carriers) {
        *key = ((2.0 - value(row)) * scale) as u16;
        let bucket = &mut buckets[usize::from(*key)];
        *bucket = Run { len: bucket.len + 1, value: value(row) };
    }
    let start = block.rows.len();
    block.rows.resize(start + count, 0);
    let (rows, mut mixed) = (&mut block.rows[start..], false);
    let first = |end: &mut u32, bucket: &Run| Some(std::mem::replace(end, *end + bucket.len));
    let mut ends: Vec<u32> = buckets.iter().scan(0, first).collect();
    for (key, row) in keys.into_iter().map(usize::from).zip(carriers) {
        rows[ends[key] as usize] = *row;
        ends[key] += 1;
        mixed |= buckets[key].value != value(row);
    }
    for (bucket, end) in buckets.into_iter().zip(ends).filter(|(bucket, _)| bucket.len > 0) {
        let own = &mut rows[(end - bucket.len) as usize..end as usize];
        if mixed && own.iter().any(|row| value(row) != bucket.value) {
            own.sort_by(|a, b| value(b).total_cmp(&value(a)));
            let runs = own.chunk_by(|a, b| value(a) == value(b));
            block
                .runs
                .extend(runs.map(|same| Run { len: same.len() as u32, value: value(&same[0]) }));
        } else {
            block.runs.push(bucket);
        }
    }
}
