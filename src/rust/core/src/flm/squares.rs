//! Chi-squares of one degree of freedom, in vector instructions. Drawn one at a time, they cost
//! more than all else in the null simulation.

use std::f64::consts::FRAC_PI_2;

use rand::Rng;

use crate::linalg::series::{log, sine};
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

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;
    use crate::runtime::random;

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
