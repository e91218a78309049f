//! The tail of `Σ λ Y²` for independent standardised `Y` that are counts, not normal.
//!
//! A squared count has no moment generating function worth inverting, so the terms are convolved
//! on a grid. All sums are of positive numbers, which keeps the error relative.

use statrs::function::gamma::{gamma_ur, ln_gamma};

use super::{Method, Tail};
use crate::linalg::add_scaled;

/// Cells from zero to the statistic. Each term adds at most a quarter of a cell squared to the
/// variance, which for 32 terms is under 0.3% of the statistic.
const CELLS: usize = 1024;
/// A binomial of so many trials stands for a Poisson count, or for a normal variable.
const MOST_TRIALS: f64 = 2e4;
/// Real jumps differ between people. Each count is spread over these shares of its own size, or
/// a statistic just past a lump of the lattice would seem far rarer than one just short of it.
const SPREAD: [f64; 4] = [-0.09, -0.03, 0.03, 0.09];
/// Sums of chances lose their accuracy to underflow below this.
const SMALLEST_P: f64 = 1e-280;

#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// `λ`
    pub weight: f64,
    pub skewness: f64,
    /// In excess of the normal's.
    pub kurtosis: f64,
}

/// Some components, and a gamma variable that stands for all the others.
pub struct Lumpy {
    pub components: Vec<Component>,
    pub rest_mean: f64,
    pub rest_variance: f64,
    /// The events that the counts are among, whose number is fixed.
    pub total: f64,
}

impl Lumpy {
    pub fn upper_tail(&self, x: f64) -> Tail {
        let p = self.convolved(x, 0.0);
        if p > SMALLEST_P {
            return Tail::new(self.given_total(x, p)).by(Method::Saddlepoint);
        }
        // Counts have the heaviest tails that can occur: their ln p grows as the root of x.
        let reached = (1..200).map(|step| 0.8_f64.powi(step)).find_map(|share| {
            Some(self.convolved(share * x, 0.0))
                .filter(|&p| p > SMALLEST_P)
                .map(|p| p.ln() / share.sqrt())
        });
        Tail::from_ln(reached.unwrap_or(0.0)).by(Method::Extrapolated)
    }

    /// Counts that take `d` more than their share of the events leave the other people short,
    /// at a chance of `exp(-d² / 2 total)`. For any `t` that is under `exp(t² total / 2 - t d)`,
    /// which tilts each count alone. In a tail, `d` is about half of `-ln p`.
    fn given_total(&self, x: f64, p: f64) -> f64 {
        let tilt = -p.ln() / 2.0 / self.total;
        let cost = tilt * tilt * self.total / 2.0;
        // The cost is also about what can be gained, which is not worth a convolution under 3%.
        if cost > 0.03 { p.min(self.convolved(x, tilt).max(SMALLEST_P) * cost.exp()) } else { p }
    }

    fn convolved(&self, x: f64, tilt: f64) -> f64 {
        let (mut masses, mut beyond) = (vec![0.0; CELLS], 0.0);
        masses[0] = 1.0;
        // The last cell ends at x.
        let width = x / (CELLS as f64 - 0.5);
        for component in &self.components {
            let own = component.on_grid(width, tilt);
            let (mut next, mut above) = (vec![0.0; CELLS], own[CELLS]);
            for cell in (0..CELLS).rev() {
                beyond += masses[CELLS - 1 - cell] * above;
                above += own[cell];
                if own[cell] > 0.0 {
                    add_scaled(&mut next[cell..], own[cell], &masses[..CELLS - cell]);
                }
            }
            // Subnormal numbers are slow, and too small to matter.
            masses = next.into_iter().map(|mass| if mass < 1e-300 { 0.0 } else { mass }).collect();
        }
        let through_rest = masses.iter().enumerate().filter(|(_, mass)| **mass > 0.0);
        beyond
            + through_rest
                .map(|(cell, mass)| mass * self.rest_tail(x - cell as f64 * width))
                .sum::<f64>()
    }

    fn rest_tail(&self, x: f64) -> f64 {
        let scale = self.rest_variance / self.rest_mean;
        match self.rest_mean > 0.0 && scale > 0.0 {
            true => gamma_ur(self.rest_mean / scale, x / scale),
            false => f64::from(self.rest_mean >= x),
        }
    }
}

impl Component {
    /// The trials and the chance of the binomial with this kurtosis, and nearly this skewness.
    fn binomial(&self) -> (f64, f64) {
        let gap = (self.skewness.powi(2) - self.kurtosis).max(2.0 / MOST_TRIALS);
        let trials = (2.0 / gap - 1e-6).ceil().max(1.0);
        let variance = (trials * self.kurtosis + 6.0).max(4.0).recip();
        (trials, 2.0 * variance / (1.0 + (1.0 - 4.0 * variance).sqrt()))
    }

    /// Each standardised count that has a chance worth holding, with that chance.
    fn counts(&self) -> (Vec<(f64, f64)>, f64) {
        let (trials, chance) = self.binomial();
        let (mean, odds) = (trials * chance, chance / (1.0 - chance));
        let (mode, sd) = (mean.floor(), (mean * (1.0 - chance)).sqrt());
        let ways = ln_gamma(trials + 1.0) - ln_gamma(mode + 1.0) - ln_gamma(trials - mode + 1.0);
        let start = (mode, (ways + mode * odds.ln() + trials * (-chance).ln_1p()).exp());
        let up = |&(k, p): &(f64, f64)| Some((k + 1.0, p * odds * (trials - k) / (k + 1.0)));
        let down = |&(k, p): &(f64, f64)| Some((k - 1.0, p / odds * k / (trials - k + 1.0)));
        let held = |count: &(f64, f64)| count.1 > 1e-300;
        let above = std::iter::successors(Some(start), up).take_while(held);
        let below = std::iter::successors(down(&start), down).take_while(held);
        (above.chain(below).map(|(k, p)| ((k - mean) / sd, p)).collect(), sd.recip())
    }

    /// The chance of each cell, and last that of all beyond. A value is shared between the two
    /// nearest cells, which keeps the mean.
    fn on_grid(&self, width: f64, tilt: f64) -> Vec<f64> {
        let (counts, spacing) = self.counts();
        let spread = |&(y, p): &(f64, f64)| {
            // No further than fills the gap between two counts.
            let reach = y.abs().min(spacing / (SPREAD[1] - SPREAD[0]) / SPREAD.len() as f64);
            SPREAD.map(|share| ((y + share * reach).powi(2), p / SPREAD.len() as f64))
        };
        let squares = || counts.iter().flat_map(spread);
        let scale = self.weight / width / squares().map(|(square, p)| square * p).sum::<f64>();
        let mut grid = vec![0.0; CELLS + 1];
        // The events that a count takes from other people: all of a rare count's excess, and
        // only the second order of a common one's, which is centred.
        let taken = |square: f64| square / (2.0 + self.skewness * square.sqrt());
        let tilted = || squares().map(|(square, p)| (square, p * (-tilt * taken(square)).exp()));
        let total: f64 = tilted().map(|(_, p)| p).sum();
        for (square, p) in tilted().map(|(square, p)| (square, p / total)) {
            let place = (square * scale).min(CELLS as f64);
            let cell = (place as usize).min(CELLS - 1);
            grid[cell] += p * (1.0 - (place - cell as f64));
            grid[cell + 1] += p * (place - cell as f64);
        }
        grid
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::quadform::upper_tail;

    #[test]
    fn normal_components_give_the_normal_tail() {
        let weights = [5.0, 2.0, 2.0, 0.3];
        let components = weights.map(|weight| Component { weight, skewness: 0.0, kurtosis: 0.0 });
        let lumpy = Lumpy {
            components: components.to_vec(),
            rest_mean: 1.0,
            rest_variance: 0.2,
            total: f64::INFINITY,
        };
        for x in [5.0, 30.0, 120.0] {
            let expected = upper_tail(&[&weights[..], &[0.1; 10]].concat(), x).unwrap();
            assert!((lumpy.upper_tail(x).ln_p - expected.ln_p).abs() < 0.03);
        }
    }

    #[test]
    fn singletons_give_the_binomial_tail_of_their_cases() {
        let (chance, count): (f64, i32) = (0.01, 20);
        let variance = chance * (1.0 - chance);
        let (skewness, kurtosis) = ((1.0 - 2.0 * chance) / variance.sqrt(), 1.0 / variance - 6.0);
        let components = vec![Component { weight: variance, skewness, kurtosis }; count as usize];
        let lumpy = Lumpy { components, rest_mean: 0.0, rest_variance: 0.0, total: f64::INFINITY };
        let exactly_one = f64::from(count) * chance * (1.0 - chance).powi(count - 1);
        let two_or_more = 1.0 - (1.0 - chance).powi(count) - exactly_one;
        assert!((lumpy.upper_tail(1.4).p() / two_or_more - 1.0).abs() < 1e-3);
        assert_eq!(lumpy.upper_tail(100.0).method, Method::Extrapolated);
    }
}
