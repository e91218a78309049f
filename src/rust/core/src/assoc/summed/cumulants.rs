//! How far each variant's score `Σ a_i e_i` is from normal.

use crate::geno::block::{Column, Weighted};
use crate::null::{Group, Law, Nulls};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cumulants {
    pub third: f64,
    pub fourth: f64,
    /// `Σ a⁴`, which tells how many people the score rests on.
    pub spread: f64,
    /// `Σ a²` times each person's [shortfall](Nulls::shortfalls).
    pub shortfall: f64,
}

impl Cumulants {
    /// Adds those of an independent score, times `factor`.
    pub fn add(&mut self, other: Self, factor: f64) {
        self.third += factor.powi(3) * other.third;
        self.fourth += factor.powi(4) * other.fourth;
        self.spread += factor.powi(4) * other.spread;
        self.shortfall += factor.powi(2) * other.shortfall;
    }

    /// As many of a score's people as have `part` of its `variance`, and at least one.
    pub fn group(self, variance: f64, part: f64) -> Group {
        // So many people are as good as normal, and only a cohort without a law gives more.
        let own = (self.spread / variance).max(1e-9 * variance);
        Group {
            size: (part / own).max(1.0),
            skewness: self.third / variance / own.sqrt(),
            kurtosis: self.fourth / variance / own,
        }
    }
}

/// The power of the centred count in the variance, and in each of the [`Cumulants`].
const POWERS: [usize; 5] = [2, 3, 4, 4, 2];

/// Each person's factor in those five sums, and the factors' totals.
pub struct People {
    factors: Vec<[f64; 5]>,
    totals: [f64; 5],
}

fn total<'a>(factors: impl Iterator<Item = &'a [f64; 5]>) -> [f64; 5] {
    factors.fold([0.0; 5], |sum, own| std::array::from_fn(|j| sum[j] + own[j]))
}

impl People {
    pub fn new(nulls: &Nulls, law: &Law) -> Self {
        let of_person = |(i, shortfall): (usize, &f64)| {
            let v = nulls.whitener().variance(i);
            [v, v * v.sqrt() * law.skewness[i], v * v * law.kurtosis[i], v * v, v * shortfall]
        };
        let factors: Vec<_> = nulls.shortfalls(law).iter().enumerate().map(of_person).collect();
        Self { totals: total(factors.iter()), factors }
    }

    /// Only the mean is taken from the counts, which needs no pass over those who have none. The
    /// other covariates are taken to thin the carriers, down to the score's true `variance`.
    pub fn cumulants(&self, set: &Weighted, column: &Column, variance: f64) -> Cumulants {
        let of_run = |(value, rows): (f64, &[u32])| {
            (value, total(rows.iter().map(|&row| &self.factors[row as usize])))
        };
        let mut runs: Vec<_> = set.runs(column).map(of_run).collect();
        let carriers = total(runs.iter().map(|run| &run.1));
        let mean = runs.iter().map(|(value, sums)| value * sums[0]).sum::<f64>() / self.totals[0];
        runs.push((0.0, std::array::from_fn(|j| self.totals[j] - carriers[j])));
        let sum = |j: usize| {
            let terms = runs.iter().map(|run| (run.0 - mean).powi(POWERS[j] as i32) * run.1[j]);
            terms.sum::<f64>()
        };
        let share = variance / sum(0).max(f64::MIN_POSITIVE);
        let [third, fourth, spread, shortfall] = [1, 2, 3, 4].map(|j| share * sum(j));
        Cumulants { third, fourth, spread, shortfall }
    }
}
