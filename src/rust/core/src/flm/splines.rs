//! The basis in which a random walk on B-spline coefficients has independent steps.

use faer::Mat;

/// Column `k` is the sum of the cubic B-splines after the `k`th, of `size` with even knots on
/// `[0, 1]`. Each rises smoothly from 0 to 1.
pub fn steps(points: &[f64], size: usize) -> Mat<f64> {
    let mut steps = Mat::zeros(points.len(), size - 1);
    for (i, &s) in points.iter().enumerate() {
        let (first, values) = cubics_at(s, size - 3);
        for k in 0..first + 3 {
            steps[(i, k)] = values[(k + 1).saturating_sub(first)..].iter().sum();
        }
    }
    steps
}

/// The first of the four splines that are not zero at `s`, and their values (Cox-de Boor).
fn cubics_at(s: f64, intervals: usize) -> (usize, [f64; 4]) {
    let first = ((s * intervals as f64) as usize).min(intervals - 1);
    let knot = |j: usize| j.saturating_sub(3).min(intervals) as f64 / intervals as f64;
    let mut values = [1.0, 0.0, 0.0, 0.0];
    for degree in 1..=3 {
        for j in (0..degree).rev() {
            let (left, right) = (knot(first + 4 + j - degree), knot(first + 4 + j));
            let rising = values[j] * (s - left) / (right - left);
            values[j + 1] += rising;
            values[j] -= rising;
        }
    }
    (first, values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_interval_gives_the_bernstein_polynomials() {
        let expected = [27.0 / 64.0, 27.0 / 64.0, 9.0 / 64.0, 1.0 / 64.0];
        assert_eq!(cubics_at(0.25, 1), (0, expected));
    }
}
