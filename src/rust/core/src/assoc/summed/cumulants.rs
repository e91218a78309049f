//! How far each variant's score `Σ a_i e_i` is from normal.

use crate::geno::block::{Column, Weighted};
use crate::null::{Group, Law, Nulls};

/// A group's size is only estimated, and bounds its score. With this margin, carriers who are all
/// cases are still well within the bound.
const SIZE_MARGIN: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cumulants {
    pub third: f64,
    pub fourth: f64,
    /// How many people the score rests on: for a rare variant, its carriers.
    pub people: f64,
    /// `Σ a²` times each person's [shortfall](Nulls::shortfalls).
    pub shortfall: f64,
}

impl Cumulants {
    /// A normal score has no bound, as if it were of very many people.
    pub const NORMAL: Self = Self { third: 0.0, fourth: 0.0, people: 1e4, shortfall: 0.0 };

    /// Adds those of an independent score, times `factor`.
    pub fn add(&mut self, other: Self, factor: f64) {
        self.third += factor.powi(3) * other.third;
        self.fourth += factor.powi(4) * other.fourth;
        self.people += other.people;
        self.shortfall += factor.powi(2) * other.shortfall;
    }

    /// As many of a score's people as have `part` of its `variance`, and at least one.
    pub fn group(self, variance: f64, part: f64) -> Group {
        let own = variance / self.people.max(1.0) / SIZE_MARGIN;
        Group {
            size: (part / own).max(SIZE_MARGIN),
            skewness: self.third / variance / own.sqrt(),
            kurtosis: self.fourth / variance / own,
        }
    }
}

/// For each person one, and the variance, third and fourth cumulants and shortfall of their term.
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
            [1.0, v, v * v.sqrt() * law.skewness[i], v * v * law.kurtosis[i], v * shortfall]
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
        let mean = runs.iter().map(|(value, sums)| value * sums[1]).sum::<f64>() / self.totals[1];
        runs.push((0.0, std::array::from_fn(|j| self.totals[j] - carriers[j])));
        let sum = |j: usize, power| {
            runs.iter().map(|(value, sums)| (value - mean).powi(power) * sums[j]).sum::<f64>()
        };
        let share = variance / sum(1, 2).max(f64::MIN_POSITIVE);
        Cumulants {
            third: share * sum(2, 3),
            fourth: share * sum(3, 4),
            people: share * sum(0, 2).powi(2) / sum(0, 4).max(f64::MIN_POSITIVE),
            shortfall: share * sum(4, 2),
        }
    }
}
