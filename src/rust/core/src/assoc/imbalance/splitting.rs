//! Small tail probabilities by multilevel splitting (Au and Beck 2001): keep the top share of
//! the draws, walk from them above their level, and multiply the shares.

use super::walk::{Population, Walk};
use crate::Result;
use crate::quadform::Tail;
use crate::runtime::Monitor;
use crate::runtime::random::stream;

const KEPT_SHARE: f64 = 0.25;
/// The climb stops here, and the caller extrapolates.
const SMALLEST_P: f64 = 1e-15;

pub struct Reached {
    pub tail: Tail,
    /// The level that `tail` belongs to, if the climb stopped below the observed statistic.
    pub stopped_at: Option<f64>,
}

pub fn climb(population: &Population, monitor: &Monitor) -> Result<Reached> {
    let count = (2_000_000 / population.observed.len()).clamp(200, 1000);
    let (mut walk, mut stream) = (Walk::new(population), stream(population.seed, 0));
    walk.start_from(&population.observed);
    // Statistics can tie, and then differ only by rounding.
    let rounding = 1e-6 * walk.statistic();
    let target = walk.statistic() - rounding;
    let (mut floor, mut tail) = (f64::NEG_INFINITY, Tail::new(1.0));
    (0..20).for_each(|_| walk.sweep(floor, &mut stream));
    let mut parents = vec![walk.cases.clone()];
    for _ in 0..100 {
        let mut draws: Vec<(f64, Vec<u32>)> = Vec::with_capacity(count + parents.len());
        for parent in &parents {
            walk.start_from(parent);
            for _ in 0..count.div_ceil(parents.len()) {
                monitor.check()?;
                walk.sweep(floor, &mut stream);
                draws.push((walk.statistic(), walk.cases.clone()));
            }
        }
        draws.sort_by(|a, b| b.0.total_cmp(&a.0));
        let total = draws.len() as f64;
        let level = (draws[(KEPT_SHARE * total) as usize].0 + rounding).min(target);
        let above = draws.partition_point(|draw| draw.0 > level);
        // With none above a tie, walk on at the same floor.
        if above > 0 {
            draws.truncate(above);
            (floor, tail) = (level, tail.times(above as f64 / total));
        }
        if floor == target || tail.p() < SMALLEST_P {
            break;
        }
        parents = draws.into_iter().take(count).map(|draw| draw.1).collect();
    }
    Ok(Reached { tail, stopped_at: (floor < target).then_some(floor) })
}
