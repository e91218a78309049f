//! The many small entries of a long diagonal, which a power series stands for.

use faer::c64;

use crate::linalg::lanes::{LANES, Lanes};
use crate::linalg::vectorised;

/// The series serves up to this many deviations of tilt, which cover a contour's first 16 nodes.
const REACH: f64 = 20.0;
/// There no `2sδ` in it exceeds this, so its terms leave under 1e-6 of the sum.
const LARGEST: f64 = 0.25;
const TERMS: usize = 10;

pub struct Bulk {
    /// The largest `|s|` that it serves.
    pub reach: f64,
    /// The entries that are left, and their leverages.
    pub diagonal: Vec<f64>,
    pub leverages: Vec<f64>,
    /// `Σ x^(k + 1)` and `Σ h x^k`, with `x = 2δ reach`.
    sums: [[f64; 2]; TERMS],
}

impl Bulk {
    /// `deviation` is that of the form.
    pub fn new(diagonal: &[f64], leverages: &[f64], deviation: f64) -> Self {
        let (reach, mut sums) = (REACH / deviation, [[Lanes::default(); 2]; TERMS]);
        let is_small = |delta: f64| (2.0 * delta * reach).abs() <= LARGEST;
        let (eights, own) = (diagonal.as_chunks::<LANES>().0, leverages.as_chunks::<LANES>().0);
        vectorised(
            #[inline(always)]
            || {
                for (&delta, &leverage) in eights.iter().zip(own) {
                    let mut power = Lanes::from_fn(|lane| f64::from(is_small(delta[lane])));
                    let x = Lanes::new(delta) * power * (2.0 * reach);
                    for [plain, weighted] in &mut sums {
                        *weighted += power * Lanes::new(leverage);
                        power = power * x;
                        *plain += power;
                    }
                }
            },
        );
        let left =
            (0..diagonal.len()).filter(|&i| i >= LANES * eights.len() || !is_small(diagonal[i]));
        let (diagonal, leverages) = left.map(|i| (diagonal[i], leverages[i])).unzip();
        Self { reach, diagonal, leverages, sums: sums.map(|pair| pair.map(Lanes::sum)) }
    }

    /// `Σ ln(1 - 2sδ)` and `Σ h / (1 - 2sδ)` over the small entries.
    pub fn at(&self, s: c64) -> [c64; 2] {
        let (t, mut sums) = (s / self.reach, [c64::default(); 2]);
        for (k, [plain, weighted]) in self.sums.iter().enumerate().rev() {
            sums = [(sums[0] - plain / (k + 1) as f64) * t, sums[1] * t + weighted];
        }
        sums
    }
}
