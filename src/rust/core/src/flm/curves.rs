//! Curves on a common grid: gaps, quadrature and principal components.

use faer::{Mat, MatMut, MatRef};

use super::reduce::{Singular, side_by_side};
use crate::runtime::Monitor;
use crate::{Error, Kind, Result};

/// A row for each subject, NaN in the gaps, on an increasing grid.
#[derive(Clone, Copy)]
pub struct Sampled<'a> {
    pub values: MatRef<'a, f64>,
    pub grid: &'a [f64],
}

impl Sampled<'_> {
    /// Fills gaps linearly, and with a constant beyond a curve's ends. An empty curve stays NaN.
    pub fn filled(&self, monitor: &Monitor) -> Result<Mat<f64>> {
        let mut values = side_by_side(&[self.values])?;
        for i in 0..values.nrows() {
            monitor.check()?;
            fill_row(values.as_mut().subrows_mut(i, 1), self.grid);
        }
        Ok(values)
    }
}

fn fill_row(mut row: MatMut<'_, f64>, grid: &[f64]) {
    let (mut start, size) = (0, grid.len());
    while let Some(gap) = (start..size).find(|&j| row[(0, j)].is_nan()) {
        start = (gap..size).find(|&j| !row[(0, j)].is_nan()).unwrap_or(size);
        let (left, right) = match (gap > 0, start < size) {
            (true, true) => (gap - 1, start),
            (true, false) => (gap - 1, gap - 1),
            (false, true) => (start, start),
            (false, false) => return,
        };
        let (base, rise) = (row[(0, left)], row[(0, right)] - row[(0, left)]);
        let slope = if left == right { 0.0 } else { rise / (grid[right] - grid[left]) };
        for j in gap..start {
            row[(0, j)] = base + slope * (grid[j] - grid[left]);
        }
    }
}

/// How many principal components to keep. No rule looks at the trait, so the tests stay exact.
#[derive(Clone, Copy)]
pub enum Components {
    Count(usize),
    /// The fewest that hold this share of the variance.
    Share(f64),
    /// Those that stand above white noise (Gavish and Donoho 2014).
    AboveNoise,
}

impl Components {
    /// The leading directions among the rows of `curves`.
    pub(super) fn of(self, curves: MatRef<'_, f64>, monitor: &Monitor) -> Result<Mat<f64>> {
        let singular = Singular::new(curves.transpose(), 0.0, monitor)?;
        let d = &singular.values;
        let count = match self {
            Components::Count(count) => count,
            Components::Share(share) => {
                let mut wanted = share * d.iter().map(|d| d * d).sum::<f64>();
                let short = |d: &&f64| {
                    wanted -= d.powi(2);
                    wanted > 0.0
                };
                1 + d.iter().take_while(short).count()
            }
            Components::AboveNoise => {
                let aspect = d.len() as f64 / curves.nrows().max(curves.ncols()) as f64;
                let factor = ((0.56 * aspect - 0.95) * aspect + 1.82) * aspect + 1.43;
                d.partition_point(|&value| value > factor * d[d.len() / 2]).max(1)
            }
        };
        Ok(singular.vectors.subcols(0, count.min(singular.rank())).to_owned())
    }
}

/// Coordinates in which the dot product is the integral over `[0, 1]`: a curve `W` becomes
/// `(W - centre) · root_weights / scale`.
pub(super) struct Frame {
    pub centre: Vec<f64>,
    pub scale: f64,
    /// The grid, mapped to `[0, 1]`.
    pub points: Vec<f64>,
    /// Roots of the trapezoid weights: the constant function 1, in these coordinates.
    pub root_weights: Mat<f64>,
    /// The components that smoothing kept.
    pub smoother: Option<Mat<f64>>,
}

impl Frame {
    /// Also gives the curves in these coordinates; before smoothing they have unit norm.
    pub fn new(
        sampled: Sampled,
        smooth: Option<Components>,
        monitor: &Monitor,
    ) -> Result<(Self, Mat<f64>)> {
        let (grid, last) = (sampled.grid, sampled.grid.len() - 1);
        let points: Vec<f64> =
            grid.iter().map(|s| (s - grid[0]) / (grid[last] - grid[0])).collect();
        let weight = |j: usize| (points[last.min(j + 1)] - points[j.saturating_sub(1)]) / 2.0;
        let root_weights = Mat::from_fn(grid.len(), 1, |j, _| weight(j).sqrt());
        let mut values = sampled.filled(monitor)?;
        let centre =
            (0..=last).map(|j| centre(values.col_as_slice_mut(j), root_weights[(j, 0)])).collect();
        let scale = values.norm_l2();
        if !scale.is_normal() {
            let message = match scale {
                0.0 => "Every subject has the same curve.",
                _ => {
                    "The curves or their grid are too large or too small to compute with: rescale them."
                }
            };
            return Err(Error::new(Kind::Argument, message));
        }
        values /= scale;
        let smoother = smooth.map(|rule| rule.of(values.as_ref(), monitor)).transpose()?;
        if let Some(v) = &smoother {
            values = &values * v * v.transpose();
        }
        Ok((Self { centre, scale, points, root_weights, smoother }, values))
    }
}

/// Subtracts the mean, which it returns, and multiplies by `factor`. Equal values become zeros.
fn centre(values: &mut [f64], factor: f64) -> f64 {
    let first = values[0];
    let shift = values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value = (*value - first - shift) * factor);
    first + shift
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_follow_the_grid() {
        let values = faer::mat![[f64::NAN, 1.0, f64::NAN, 5.0, f64::NAN]];
        let sampled = Sampled { values: values.as_ref(), grid: &[0.0, 1.0, 2.0, 5.0, 6.0] };
        let filled = sampled.filled(&Monitor::default()).unwrap();
        assert_eq!(filled, faer::mat![[1.0, 1.0, 2.0, 5.0, 5.0]]);
    }
}
