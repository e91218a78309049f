//! A sum of complex logarithms for the price of a product.

use std::f64::consts::{LN_2, TAU};

use faer::c64;

use crate::linalg::lanes::{ComplexLanes, LANES, Lanes};

/// `Σ ln z` on the principal branch of each `z`: the running product, its turns round the
/// origin, and the powers of two taken out of it.
pub struct LogProduct {
    product: ComplexLanes,
    turns: Lanes,
    exponent: Lanes,
    factors: usize,
}

impl LogProduct {
    #[inline(always)]
    pub fn new() -> Self {
        let zero = Lanes::default();
        Self { product: ComplexLanes::real(1.0), turns: zero, exponent: zero, factors: 0 }
    }

    #[inline(always)]
    pub fn multiply(&mut self, factor: ComplexLanes) {
        let below = |im: Lanes| Lanes::from_fn(|lane| if im.0[lane] < 0.0 { 1.0 } else { 0.0 });
        let (before, clockwise) = (below(self.product.im), below(factor.im));
        self.product = self.product * factor;
        // 1 or -1 where the product crossed the real axis; it crossed the negative half
        // if that agrees with the way the factor turns.
        let crossing = below(self.product.im) - before;
        let direction = Lanes::splat(1.0) - clockwise * 2.0;
        self.turns += (crossing + crossing * crossing * direction) * 0.5;
        self.factors += 1;
        if self.factors.is_multiple_of(4) {
            self.rescale();
        }
    }

    #[inline(always)]
    fn rescale(&mut self) {
        let ComplexLanes { re, im } = self.product;
        let biased = |lane: usize| (re.0[lane].abs() + im.0[lane].abs()).to_bits() >> 52 & 0x7ff;
        let scale =
            Lanes::from_fn(|lane| f64::from_bits(2046_u64.wrapping_sub(biased(lane)) << 52));
        self.exponent += Lanes::from_fn(|lane| f64::from(biased(lane) as i32 - 1023));
        self.product = ComplexLanes { re: re * scale, im: im * scale };
    }

    pub fn ln(&self) -> [c64; LANES] {
        let product = self.product.to_array();
        std::array::from_fn(|lane| {
            // Adding zero turns -0 into 0, which is where `multiply` puts the axis.
            let principal = c64::new(product[lane].re, product[lane].im + 0.0).ln();
            principal + c64::new(LN_2 * self.exponent.0[lane], TAU * self.turns.0[lane])
        })
    }
}
