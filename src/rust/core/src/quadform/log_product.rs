//! A sum of complex logarithms for the price of a product.

use std::f64::consts::{LN_2, TAU};

use faer::c64;

use crate::linalg::lanes::{ComplexLanes, LANES, Lanes};
use crate::linalg::vectorised;

/// How many factors can be multiplied without overflow before rescaling.
const FACTORS_IN_RANGE: usize = 4;

/// `Σ ln z` on the principal branch of each `z`: the running product, its turns round the
/// origin, and the powers of two taken out of it.
#[derive(Clone, Copy)]
pub struct LogProduct {
    product: ComplexLanes,
    turns: Lanes,
    exponent: Lanes,
}

impl LogProduct {
    #[inline(always)]
    pub fn new() -> Self {
        let zero = Lanes::default();
        Self { product: ComplexLanes::real(1.0), turns: zero, exponent: zero }
    }

    /// A loop of its own, which is what the compiler vectorises well.
    pub fn extend(&mut self, factors: &[ComplexLanes]) {
        vectorised(
            #[inline(always)]
            || {
                let mut running = *self;
                for few in factors.chunks(FACTORS_IN_RANGE) {
                    for &factor in few {
                        running.multiply(factor);
                    }
                    running.rescale();
                }
                *self = running;
            },
        );
    }

    #[inline(always)]
    fn multiply(&mut self, factor: ComplexLanes) {
        let before = sign(self.product.im);
        self.product = self.product * factor;
        // ±2 where the product crossed the real axis; it crossed the negative half if that
        // agrees with the way the factor turns.
        let crossing = before - sign(self.product.im);
        self.turns += (crossing * 2.0 + crossing * crossing * sign(factor.im)) * 0.125;
    }

    #[inline(always)]
    fn rescale(&mut self) {
        const EXPONENT: u64 = 0x7ff << 52;
        const TWO_TO_52: f64 = (1_u64 << 52) as f64;
        let ComplexLanes { re, im } = self.product;
        let size = re * sign(re) + im * sign(im);
        let scale = with_bits(size, |bits| (2046_u64 << 52).wrapping_sub(bits & EXPONENT));
        let shifted = with_bits(size, |bits| bits >> 52 | TWO_TO_52.to_bits());
        self.exponent += shifted - Lanes::splat(TWO_TO_52 + 1023.0);
        self.product = ComplexLanes { re: re * scale, im: im * scale };
    }

    pub fn ln(&self) -> [c64; LANES] {
        let product = self.product.to_array();
        let taken_out = |lane: usize| c64::new(LN_2 * self.exponent[lane], TAU * self.turns[lane]);
        std::array::from_fn(|lane| product[lane].ln() + taken_out(lane))
    }
}

#[inline(always)]
fn sign(x: Lanes) -> Lanes {
    with_bits(x, |bits| bits & 1 << 63 | 1.0_f64.to_bits())
}

#[inline(always)]
fn with_bits(x: Lanes, change: impl Fn(u64) -> u64) -> Lanes {
    Lanes::from_fn(|lane| f64::from_bits(change(x[lane].to_bits())))
}
