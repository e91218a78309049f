//! Chi-squares of one degree of freedom, in vector instructions. Drawn one at a time, they cost
//! more than all else in the null simulation. The library's `log`, `exp` and `sin` do not
//! vectorise, so series stand in for them.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E};

use rand::Rng;

use crate::linalg::vectorised;
use crate::runtime::random::Stream;

/// Fills a slice of even length by Box and Muller's pairs, `-2 log(u) · (sin², cos²)`.
pub fn squared_normals(out: &mut [f64], stream: &mut Stream) {
    let (first, second) = out.split_at_mut(out.len() / 2);
    // Random bits wait in the output: 42 will make a radius, and 22 an angle.
    first.fill_with(|| f64::from_bits(stream.next_u64()));
    vectorised(
        #[inline(always)]
        || {
            for (a, b) in first.iter_mut().zip(second) {
                let bits = a.to_bits();
                let radius = -2.0 * log(uniform(bits >> 22, 42));
                let share = sine(FRAC_PI_2 * uniform(bits & 0x3f_ffff, 22));
                *a = radius * share * share;
                *b = (radius - *a).abs();
            }
        },
    );
}

/// The middle of cell `bits` among `2^width` in (0, 1).
#[inline(always)]
fn uniform(bits: u64, width: u32) -> f64 {
    f64::from_bits(1.0_f64.to_bits() | (2 * bits + 1) << (51 - width)) - 1.0
}

/// For `x` in (0, 1): with `x = 2^e m`, `log m = 2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
fn log(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let m = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let t = (m - 1.0) / (m + 1.0);
    let series = (0..7).rev().fold(0.0, |sum, k| sum * (t * t) + 2.0 / f64::from(2 * k + 1));
    f64::from(exponent as i32) * LN_2 + t * series
}

/// `2^k exp(r)`, with `r` small. Never zero or infinite, because `x` is held within ±700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, which is left in the low bits.
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
    let x = x.clamp(-700.0, 700.0);
    let shifted = x * LOG2_E + ROUNDER;
    let r = x - (shifted - ROUNDER) * LN_2;
    let series = (1..10).rev().fold(1.0, |sum, k| 1.0 + sum * (r * (1.0 / f64::from(k))));
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// Taylor's series, for `x` up to a right angle.
#[inline(always)]
fn sine(x: f64) -> f64 {
    x * (1..8)
        .rev()
        .fold(1.0, |sum, k| 1.0 - sum * (x * x * (1.0 / f64::from(2 * k * (2 * k + 1)))))
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;
    use crate::runtime::random;

    #[test]
    fn the_series_match_the_library() {
        for i in 1..3000 {
            let (u, angle) = ((-0.01 * f64::from(i)).exp(), FRAC_PI_2 * f64::from(i) / 3000.0);
            assert!((log(u) / u.ln() - 1.0).abs() < 1e-11);
            let x = 0.4 * f64::from(i - 1500);
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-10);
            assert!((sine(angle) - angle.sin()).abs() < 1e-11);
        }
    }

    #[test]
    fn both_halves_are_independent_chi_squares() {
        let mut draws = vec![0.0; 2_000_000];
        squared_normals(&mut draws, &mut random::stream(1, 0));
        let (first, second) = draws.split_at(1_000_000);
        let law = ChiSquared::new(1.0).unwrap();
        for (s, t) in [(0.0, 0.001), (0.001, 0.0), (0.5, 0.5), (4.0, 1.0), (0.0, 12.0), (12.0, 0.0)]
        {
            let seen = first.iter().zip(second).filter(|&(&a, &b)| a > s && b > t).count() as f64;
            let p = law.sf(s) * law.sf(t);
            assert!((seen / 1e6 - p).abs() < 4e-3 * (p * (1.0 - p)).sqrt(), "at {s} and {t}");
        }
    }
}
