//! Searches and integrals in one dimension.

use crate::Result;

/// The point in `[low, high]` where a unimodal `f` is least, to within `tolerance`, and
/// its value there. Golden sections, with parabolic steps where they help (Brent 1973).
pub fn minimise(
    mut f: impl FnMut(f64) -> f64,
    mut low: f64,
    mut high: f64,
    tolerance: f64,
) -> (f64, f64) {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let start = low + GOLDEN * (high - low);
    let mut best = (start, f(start));
    let (mut second, mut third) = (best, best);
    let (mut step, mut earlier_step) = (0.0_f64, 0.0_f64);
    for _ in 0..200 {
        let x = best.0;
        let least_step = tolerance / 2.0 + 1e-15 * x.abs();
        if (x - low).max(high - x) <= 2.0 * least_step {
            break;
        }
        let far_side = if x - low < high - x { high - x } else { low - x };
        let to_vertex = parabola_step(best, second, third);
        let inside = (low + least_step..high - least_step).contains(&(x + to_vertex));
        (earlier_step, step) = if inside && to_vertex.abs() < earlier_step.abs() / 2.0 {
            (step, to_vertex)
        } else {
            (far_side, GOLDEN * far_side)
        };
        let at = x + if step.abs() < least_step { least_step.copysign(far_side) } else { step };
        let trial = (at, f(at));
        if trial.1 <= best.1 {
            *(if at < x { &mut high } else { &mut low }) = x;
            (third, second, best) = (second, best, trial);
        } else {
            *(if at < x { &mut low } else { &mut high }) = at;
            if trial.1 <= second.1 || second.0 == x {
                (third, second) = (second, trial);
            } else if trial.1 <= third.1 || third.0 == x || third.0 == second.0 {
                third = trial;
            }
        }
    }
    best
}

/// From `a` to the vertex of the parabola through three points; NaN if two coincide.
fn parabola_step(a: (f64, f64), b: (f64, f64), c: (f64, f64)) -> f64 {
    let (left, right) = ((a.0 - b.0) * (a.1 - c.1), (a.0 - c.0) * (a.1 - b.1));
    ((a.0 - c.0) * right - (a.0 - b.0) * left) / (2.0 * (left - right))
}

/// The root of an increasing function in `(low, high)`, by Newton steps that fall back on
/// bisection. `f` gives the value and the slope. Stops when a Newton step is within
/// `tolerance(x, slope)`.
pub fn increasing_root(
    mut f: impl FnMut(f64) -> (f64, f64),
    (mut low, mut high): (f64, f64),
    start: f64,
    tolerance: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut x = start;
    for _ in 0..300 {
        let (value, slope) = f(x);
        *(if value < 0.0 { &mut low } else { &mut high }) = x;
        let step = -value / slope;
        let inside = low < x + step && x + step < high;
        if step.abs() <= tolerance(x, slope) {
            return if inside { x + step } else { x };
        }
        let next = if inside { x + step } else { low.midpoint(high) };
        if next == low || next == high {
            break;
        }
        x = next;
    }
    x
}

/// The integral of a smooth, positive `f` to an absolute `tolerance`, by adaptive Simpson's rule.
/// It stops at any value that is known to be `enough`.
pub fn integrate(
    f: impl Fn(f64) -> Result<f64>,
    low: f64,
    high: f64,
    tolerance: f64,
    enough: f64,
) -> Result<f64> {
    let simpson =
        |width: f64, [left, middle, right]: [f64; 3]| width * (left + 4.0 * middle + right) / 6.0;
    let mut pieces = vec![(low, high - low, [f(low)?, f(low.midpoint(high))?, f(high)?], 0)];
    let mut total = 0.0;
    while let Some((start, width, values, depth)) = pieces.pop() {
        let left = [values[0], f(start + width / 4.0)?, values[1]];
        let right = [values[1], f(start + 3.0 * width / 4.0)?, values[2]];
        let halves = simpson(width / 2.0, left) + simpson(width / 2.0, right);
        let change = halves - simpson(width, values);
        if depth > 0 && total + halves - change.abs() > enough {
            return Ok(enough);
        } else if depth < 12 && (depth == 0 || change.abs() > tolerance) {
            pieces.push((start, width / 2.0, left, depth + 1));
            pieces.push((start + width / 2.0, width / 2.0, right, depth + 1));
        } else {
            total += halves + change / 15.0;
        }
    }
    Ok(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minimises_smooth_functions_in_few_steps() {
        let mut calls = 0;
        let counted = |x: f64| {
            calls += 1;
            x.exp() - 2.0 * x
        };
        let (x, _) = minimise(counted, -5.0, 5.0, 1e-7);
        assert!((x - 2.0_f64.ln()).abs() < 1e-6);
        assert!(calls < 25, "{calls} calls");
    }

    #[test]
    fn integrates_a_peak_at_one_end() {
        let integral = integrate(|x| Ok((-x * x / 2.0).exp()), 0.0, 30.0, 1e-8, 2.0).unwrap();
        assert_eq!(integrate(|x| Ok(x.exp()), 0.0, 30.0, 1e-8, 2.0).unwrap(), 2.0);
        assert!((integral - std::f64::consts::FRAC_PI_2.sqrt()).abs() < 1e-7);
    }

    #[test]
    fn finds_a_minimum_on_the_boundary() {
        assert!(minimise(|x| x, 0.0, 1.0, 1e-8).0 < 1e-7);
    }

    #[test]
    fn finds_a_root_where_newton_alone_diverges() {
        let f = |x: f64| (x.atan(), 1.0 / (1.0 + x * x));
        assert!(increasing_root(f, (-50.0, 90.0), 20.0, |_, _| 1e-12).abs() < 1e-12);
    }
}
