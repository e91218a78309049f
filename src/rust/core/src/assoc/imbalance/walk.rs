//! A Markov chain over who the cases are, with their number fixed, that keeps `Q_ρ` up to date.

use rand::distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

use super::covariate_partners;
use crate::assoc::scores::Scores;
use crate::linalg::dot;
use crate::runtime::memory;
use crate::runtime::random::Stream;
use crate::{Error, Kind, Result};

/// The samples in the order of their keys, so that row order cannot change the draws.
/// "Cases" are the smaller group: swapping the labels only negates the scores.
pub struct Population {
    rho: f64,
    /// Each sample's non-zero `z_ik`, from `starts[i]`.
    starts: Vec<usize>,
    entries: Vec<(u32, f32)>,
    /// For each sample: its adjusted burden, `x_i` and `y_i`.
    dense: Vec<f64>,
    width: usize,
    odds: WeightedAliasIndex<f64>,
    pub observed: Vec<u32>,
    pub seed: u64,
    /// The sums with no cases, which are minus their expectations.
    empty: Sums,
}

#[derive(Clone)]
struct Sums {
    scores: Vec<f64>,
    squares: f64,
    dense: Vec<f64>,
}

impl Population {
    pub fn new(scores: &Scores, risks: &[f64], rho: f64, burden: &[f64]) -> Result<Self> {
        let (null, n) = (scores.null, risks.len());
        let mut order: Vec<usize> = (0..n).collect();
        order.sort_unstable_by_key(|&i| null.fit.keys[i]);
        let swapped = 2.0 * risks.iter().sum::<f64>() > n as f64;
        let risks: Vec<f64> =
            order.iter().map(|&i| if swapped { 1.0 - risks[i] } else { risks[i] }).collect();
        let is_case = |&at: &u32| (null.residuals[order[at as usize]] > 0.0) != swapped;
        let odds = WeightedAliasIndex::new(risks.iter().map(|risk| risk / (1.0 - risk)).collect())
            .map_err(|e| Error::new(Kind::Numerical, e.to_string()))?;
        let (starts, entries, explained) = by_sample(scores, &order)?;
        let partners = covariate_partners(scores, &explained);
        let (width, mut dense) = (1 + 2 * partners.ncols(), Vec::new());
        for &i in &order {
            dense.push(burden[i]);
            dense.extend(null.fit.basis.row(i).iter().map(|x| x / null.deviation[i]));
            dense.extend(partners.row(i).iter());
        }
        let mut sums =
            Sums { scores: vec![0.0; scores.u.len()], squares: 0.0, dense: vec![0.0; width] };
        let observed = (0..n as u32).filter(is_case).collect();
        let (seed, empty) = (null.fit.keys[order[0]], sums.clone());
        let mut population =
            Self { rho, starts, entries, dense, width, odds, observed, seed, empty };
        for (sample, risk) in (0..).zip(risks) {
            population.add(&mut sums, sample, -risk);
        }
        population.empty = sums;
        Ok(population)
    }

    #[inline(always)]
    fn add(&self, sums: &mut Sums, sample: u32, times: f64) {
        let sample = sample as usize;
        let mut change = 0.0;
        for &(column, value) in &self.entries[self.starts[sample]..self.starts[sample + 1]] {
            let (score, step) = (&mut sums.scores[column as usize], times * f64::from(value));
            change += step * (2.0 * *score + step);
            *score += step;
        }
        sums.squares += change;
        for (sum, x) in sums.dense.iter_mut().zip(&self.dense[sample * self.width..]) {
            *sum += times * x;
        }
    }

    #[inline(always)]
    fn statistic(&self, sums: &Sums) -> f64 {
        let (x, y) = sums.dense[1..].split_at(self.width / 2);
        let explained: f64 = x.iter().zip(y).map(|(x, y)| x * y).sum();
        (1.0 - self.rho) * (sums.squares - 2.0 * explained) + self.rho * sums.dense[0].powi(2)
    }
}

type BySample = (Vec<usize>, Vec<(u32, f32)>, faer::Mat<f64>);

/// `Z` by rows, and `A`, without the columns that are too light to matter. Those are mostly
/// common variants, which would take nearly all of the time.
fn by_sample(scores: &Scores, order: &[usize]) -> Result<BySample> {
    let block = scores.block;
    let sizes: Vec<f64> = block.columns.iter().map(|c| c.omega * block.power_sum(c, 2)).collect();
    let negligible = 1e-4 * dot(&sizes, &sizes).sqrt() / sizes.len() as f64;
    let kept = || (0_u32..).zip(&block.columns).filter(|(k, _)| sizes[*k as usize] > negligible);
    let mut next = vec![0; order.len()];
    kept().flat_map(|(_, column)| block.carriers(column)).for_each(|&row| next[row as usize] += 1);
    let mut starts = vec![0];
    for (at, &row) in order.iter().enumerate() {
        starts.push(starts[at] + std::mem::replace(&mut next[row], starts[at]));
    }
    let mut entries = memory::filled(starts[order.len()], (0, 0.0))?;
    for (k, column) in kept() {
        for (value, rows) in block.runs(column) {
            for &row in rows {
                entries[next[row as usize]] = (k, (value * column.omega.sqrt()) as f32);
                next[row as usize] += 1;
            }
        }
    }
    let (m, p) = scores.explained.shape();
    let explained = faer::Mat::from_fn(m, p, |k, j| {
        f64::from(sizes[k] > negligible) * scores.explained[(k, j)]
    });
    Ok((starts, entries, explained))
}

pub struct Walk<'a> {
    population: &'a Population,
    pub cases: Vec<u32>,
    is_case: Vec<bool>,
    sums: Sums,
}

impl<'a> Walk<'a> {
    pub fn new(population: &'a Population) -> Self {
        let is_case = vec![false; population.starts.len()];
        Self { population, cases: Vec::new(), is_case, sums: population.empty.clone() }
    }

    pub fn start_from(&mut self, cases: &[u32]) {
        self.cases.drain(..).for_each(|case| self.is_case[case as usize] = false);
        self.cases.extend(cases);
        self.sums.clone_from(&self.population.empty);
        for &case in cases {
            self.is_case[case as usize] = true;
            self.population.add(&mut self.sums, case, 1.0);
        }
    }

    pub fn statistic(&self) -> f64 {
        self.population.statistic(&self.sums)
    }

    /// Offers each case's place to a sample drawn by its odds, which leaves the null law of
    /// the cases as it is. A swap that takes the statistic to `floor` or below is undone.
    pub fn sweep(&mut self, floor: f64, stream: &mut Stream) {
        let population = self.population;
        for case in &mut self.cases {
            let drawn = population.odds.sample(stream) as u32;
            if self.is_case[drawn as usize] {
                continue;
            }
            population.add(&mut self.sums, *case, -1.0);
            population.add(&mut self.sums, drawn, 1.0);
            if population.statistic(&self.sums) > floor {
                (self.is_case[*case as usize], self.is_case[drawn as usize]) = (false, true);
                *case = drawn;
            } else {
                population.add(&mut self.sums, drawn, -1.0);
                population.add(&mut self.sums, *case, 1.0);
            }
        }
    }
}
