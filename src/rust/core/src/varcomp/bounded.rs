//! Solutions of small normal equations that may be singular.

use faer::{Col, ColRef, Mat, MatRef, Par};

use super::Equations;
use crate::Result;
use crate::linalg::eigen;

/// The share of a term that must be its own for it to count as distinct from the others.
const DISTINCT: f64 = 1e-12;

fn unit_scales(s: MatRef<'_, f64>) -> Vec<f64> {
    (0..s.nrows()).map(|i| if s[(i, i)] > 0.0 { s[(i, i)].sqrt().recip() } else { 0.0 }).collect()
}

/// The pseudo-inverse, taken after scaling the diagonal to one.
pub fn inverse(s: MatRef<'_, f64>) -> Result<Mat<f64>> {
    let (size, scales) = (s.nrows(), unit_scales(s));
    let scaled = Mat::from_fn(size, size, |i, j| s[(i, j)] * scales[i] * scales[j]);
    let parts = eigen(scaled.as_ref(), Par::Seq)?;
    let root = Mat::from_fn(size, size, |i, k| match parts.values[k] {
        value if value > DISTINCT => scales[i] * parts.vectors[(i, k)] / value.sqrt(),
        _ => 0.0,
    });
    Ok(&root * root.transpose())
}

/// Minimises `θ' S θ / 2 - q' θ` with every component at least zero, and the last at least
/// `floor`, by an active set (Lawson and Hanson). Duplicated terms share their total equally.
pub fn solve(equations: &Equations, floor: f64) -> Result<Vec<f64>> {
    let (size, scales) = (equations.q.len(), unit_scales(equations.s.as_ref()));
    let s = Mat::from_fn(size, size, |i, j| equations.s[(i, j)] * scales[i] * scales[j]);
    let q =
        Col::from_fn(size, |i| (equations.q[i] - equations.s[(i, size - 1)] * floor) * scales[i]);
    let mut x = Col::zeros(size);
    for _ in 0..10 * size {
        let slope = &q - &s * &x;
        let steepest = (0..size).filter(|&i| x[i] == 0.0).map(|i| slope[i]).fold(0.0, f64::max);
        if steepest <= 1e-11 * q.norm_max() {
            break;
        }
        // Ties enter together, so that rounding does not choose among duplicates.
        let enters = |i: usize| x[i] > 0.0 || slope[i] >= steepest * (1.0 - 1e-9);
        let free = (0..size).filter(|&i| enters(i)).collect();
        descend(s.as_ref(), q.as_ref(), free, &mut x)?;
    }
    let mut theta: Vec<f64> = x.iter().zip(scales).map(|(x, scale)| x * scale).collect();
    theta[size - 1] += floor;
    Ok(theta)
}

/// Moves `x` to the minimum over the `free` components, dropping any that reach zero.
fn descend(
    s: MatRef<'_, f64>,
    q: ColRef<'_, f64>,
    mut free: Vec<usize>,
    x: &mut Col<f64>,
) -> Result<()> {
    while !free.is_empty() {
        let block = Mat::from_fn(free.len(), free.len(), |i, j| s[(free[i], free[j])]);
        let target = inverse(block.as_ref())? * Col::from_fn(free.len(), |i| q[free[i]]);
        let moves = || free.iter().copied().zip(target.iter().copied());
        let blocked = moves().filter(|&(_, to)| to < 0.0).map(|(i, to)| (x[i] / (x[i] - to), i));
        let blocked = blocked.min_by(|a, b| a.0.total_cmp(&b.0));
        let share = blocked.map_or(1.0, |(share, _)| share);
        moves().for_each(|(i, to)| x[i] = (x[i] + share * (to - x[i])).max(0.0));
        let Some((_, stopped)) = blocked else { break };
        x[stopped] = 0.0;
        free.retain(|&i| i != stopped);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random;

    #[test]
    fn meets_the_conditions_for_a_minimum_with_duplicated_terms() {
        for seed in 0..300 {
            let mut rng = random::stream(seed, 0);
            let mut a = Mat::from_fn(9, 6, |_, _| rng.random::<f64>() - 0.3);
            (0..9).for_each(|i| a[(i, 1)] = 2.0 * a[(i, 0)]);
            let b = Col::from_fn(9, |_| rng.random::<f64>());
            let (s, q) = (a.transpose() * &a, a.transpose() * b);
            let equations = Equations { s: s.clone(), q: q.iter().copied().collect() };
            let theta = solve(&equations, 0.1).unwrap();
            let slope = q - s * ColRef::from_slice(&theta);
            for (i, floor) in [0.0, 0.0, 0.0, 0.0, 0.0, 0.1].into_iter().enumerate() {
                assert!(theta[i] >= floor && slope[i] < 1e-8);
                assert!(theta[i] == floor || slope[i] > -1e-8);
            }
        }
    }
}
