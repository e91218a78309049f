//! Elementary functions as series without branches, because the library's do not vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// `e^x`, with `x` held within `±reach`. That is at most 700, so the result is a normal number.
#[inline(always)]
pub fn exp(x: f64, reach: f64) -> f64 {
    // Adding this rounds to an integer, and leaves the biased exponent in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0 + 1023.0;
    let x = x.clamp(-reach, reach);
    let rounded = x * LOG2_E + ROUND;
    let r = x - (rounded - ROUND) * LN_2;
    // Taylor's series to degree 11, in pairs of terms so that they are computed side by side.
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let low = (1.0 + r) + r2 * (1.0 / 2.0 + r * (1.0 / 6.0));
    let middle = (1.0 / 24.0 + r * (1.0 / 120.0)) + r2 * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let high = (1.0 / 40_320.0 + r * (1.0 / 362_880.0))
        + r2 * (1.0 / 3_628_800.0 + r * (1.0 / 39_916_800.0));
    (low + r4 * (middle + r4 * high)) * f64::from_bits(rounded.to_bits() << 52)
}

/// For `x` in (0, 1): with `x = 2^e m`, `log m = 2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
pub fn log(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let m = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let t = (m - 1.0) / (m + 1.0);
    let series = (0..7).rev().fold(0.0, |sum, k| sum * (t * t) + 2.0 / f64::from(2 * k + 1));
    f64::from(exponent as i32) * LN_2 + t * series
}

/// Taylor's series, for `x` up to a right angle.
#[inline(always)]
pub fn sine(x: f64) -> f64 {
    x * (1..8)
        .rev()
        .fold(1.0, |sum, k| 1.0 - sum * (x * x * (1.0 / f64::from(2 * k * (2 * k + 1)))))
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

    use super::*;

    #[test]
    fn the_series_match_the_library() {
        for i in 1..3000 {
            let (u, angle) = ((-0.01 * f64::from(i)).exp(), FRAC_PI_2 * f64::from(i) / 3000.0);
            assert!((log(u) / u.ln() - 1.0).abs() < 1e-11);
            let x = 0.4 * f64::from(i - 1500);
            assert!((exp(x, 700.0) / x.exp() - 1.0).abs() < 1e-12);
            assert!((sine(angle) - angle.sin()).abs() < 1e-11);
        }
    }
}
