//! Linkage disequilibrium between two variants, by counting bits.

use super::codes::{self, CODES, MISSING, NONE, TWO, having};
use crate::linalg::vectorised;

/// Each count less one, as two planes of bits. A gap takes the call nearest to the mean.
pub struct Centred {
    homozygous: Vec<u64>,
    sign: Vec<u64>,
    n: f64,
    sum: f64,
    squares: f64,
}

impl Centred {
    pub fn new(words: &mut [u64], n: usize) -> Self {
        let mut counts = codes::count(words, n);
        let [two, missing, one, _] = counts;
        let nearest = CODES[((2 * two + one) as f64 / (n - missing) as f64).round() as usize];
        counts[usize::from(nearest)] += missing;
        let fill = u64::from(MISSING ^ nearest);
        words.iter_mut().for_each(|word| *word ^= having(*word, MISSING) * fill);
        codes::pad(words, n, codes::ONE);
        // Two words' low bits fill one word.
        let plane = |of: fn(u64) -> u64| {
            words
                .chunks(2)
                .map(|pair| pair.iter().fold(0, |bits, &word| bits << 1 | of(word)))
                .collect()
        };
        let (homozygous, sign) =
            (plane(|word| having(word, TWO) | having(word, NONE)), plane(|word| having(word, TWO)));
        let [two, _, _, none] = counts.map(|count| count as f64);
        Self { homozygous, sign, n: n as f64, sum: two - none, squares: two + none }
    }

    /// The sum over samples of the two variants' products, about their means.
    pub fn product(&self, other: &Self) -> f64 {
        let words =
            self.homozygous.iter().zip(&other.homozygous).zip(self.sign.iter().zip(&other.sign));
        let product = |((a, b), (x, y)): ((&u64, &u64), (&u64, &u64))| {
            i64::from((a & b).count_ones()) - 2 * i64::from((a & b & (x ^ y)).count_ones())
        };
        let products = vectorised(
            #[inline(always)]
            || words.map(product).sum::<i64>(),
        );
        products as f64 - self.sum * other.sum / self.n
    }

    pub fn squared_correlation(&self, other: &Self) -> f64 {
        let spread = |one: &Self| one.squares - one.sum * one.sum / one.n;
        self.product(other).powi(2) / (spread(self) * spread(other))
    }
}
