//! Each person's null law: the values that their residual may take, and the chance of each.

use faer::{Mat, MatRef};

/// No chance is smaller, so that every residual has a variance to be divided by.
pub const LEAST_CHANCE: f64 = 1e-13;

/// What a model of a trait gives: a row for each person, and a column for each outcome.
pub struct Outcomes {
    pub values: Mat<f64>,
    pub chances: Mat<f64>,
    /// Each person's own outcome.
    pub observed: Vec<usize>,
}

impl Outcomes {
    /// Gives each law a mean of zero and a variance of one, and returns the old deviations.
    pub fn standardise(&mut self) -> Vec<f64> {
        let count = self.values.ncols();
        let of_person = |i: usize| {
            let chances = self.chances.row(i);
            let mean = chances * self.values.row(i).transpose() / chances.sum();
            let squares = (0..count).map(|k| chances[k] * (self.values[(i, k)] - mean).powi(2));
            let deviation = squares.sum::<f64>().max(LEAST_CHANCE).sqrt();
            self.values
                .row_mut(i)
                .iter_mut()
                .for_each(|value| *value = (*value - mean) / deviation);
            deviation
        };
        (0..self.observed.len()).map(of_person).collect()
    }

    pub fn residuals(&self) -> Vec<f64> {
        self.observed.iter().enumerate().map(|(i, &k)| self.values[(i, k)]).collect()
    }

    /// Those of the squared residuals, which had these deviations before they were standardised.
    pub fn squared(&self, deviation: &[f64]) -> Self {
        let square = |i: usize, k| (self.values[(i, k)] * deviation[i]).powi(2);
        let values = Mat::from_fn(self.values.nrows(), self.values.ncols(), square);
        Self { values, chances: self.chances.clone(), observed: self.observed.clone() }
    }
}

/// People who share a law, and whose residuals enter every score as one sum.
#[derive(Clone, Copy)]
pub struct Group {
    pub size: f64,
    /// One person's.
    pub skewness: f64,
    pub kurtosis: f64,
}

impl Group {
    /// The law on zero and two other values that has these moments. A case-control trait's
    /// leaves zero no chance.
    fn outcomes(self) -> [[f64; 2]; 3] {
        let spread = (self.kurtosis + 3.0 - self.skewness.powi(2)).max(1.0);
        let half = (spread + self.skewness.powi(2) / 4.0).sqrt();
        let outer = |x: f64| [x, (2.0 * half * x.abs()).recip()];
        let middle = self.skewness / 2.0;
        [outer(middle - half), [0.0, 1.0 - spread.recip()], outer(middle + half)]
    }
}

/// Standardised laws, laid out for the tails.
pub struct Law {
    /// Each person's values and chances together.
    outcomes: Vec<[f64; 2]>,
    count: usize,
    pub skewness: Vec<f64>,
    /// In excess of the normal's.
    pub kurtosis: Vec<f64>,
    /// The size of the largest value that has a chance worth counting.
    pub reach: Vec<f64>,
    /// For a case-control trait with few cases, this is their number.
    pub events: f64,
    /// The roots of the groups' sizes; empty if each stands for one person.
    roots: Vec<f64>,
}

impl Law {
    pub fn new(values: MatRef<'_, f64>, chances: MatRef<'_, f64>) -> Self {
        let (n, count) = values.shape();
        let entries =
            (0..n).flat_map(|i| (0..count).map(move |k| [values[(i, k)], chances[(i, k)]]));
        Self::of_outcomes(entries.collect(), count)
    }

    /// The laws of the groups' standardised sums.
    pub fn of_groups(groups: &[Group], events: f64) -> Self {
        let mut law = Self::of_outcomes(groups.iter().flat_map(|one| one.outcomes()).collect(), 3);
        law.roots = groups.iter().map(|group| group.size.sqrt()).collect();
        for (i, root) in law.roots.iter().enumerate() {
            law.skewness[i] /= root;
            law.kurtosis[i] /= root * root;
            law.reach[i] /= root;
        }
        Self { events, ..law }
    }

    fn of_outcomes(outcomes: Vec<[f64; 2]>, count: usize) -> Self {
        let each = |of: &dyn Fn(&[[f64; 2]]) -> f64| -> Vec<f64> {
            outcomes.chunks(count).map(of).collect()
        };
        let moment = |own: &[[f64; 2]], power| {
            own.iter().map(|[x, chance]| chance * x.powi(power)).sum::<f64>()
        };
        let sizes = |own: &[[f64; 2]]| {
            own.iter()
                .filter(|[x, chance]| chance * x * x > 1e-8)
                .fold(0.0, |most, [x, _]| x.abs().max(most))
        };
        let (skewness, kurtosis) = (each(&|own| moment(own, 3)), each(&|own| moment(own, 4) - 3.0));
        let events = skewness.iter().map(|skewness| skewness.powi(-2)).sum();
        Self { skewness, kurtosis, reach: each(&sizes), events, roots: Vec::new(), count, outcomes }
    }

    /// One residual's cumulant generating function at `t`, and its first three derivatives.
    pub fn cumulants(&self, at: usize, t: f64) -> [f64; 4] {
        let Some(root) = self.roots.get(at) else { return self.of_person(at, t) };
        let [value, first, second, third] = self.of_person(at, t / root);
        [value * root * root, first * root, second, third / root]
    }

    fn of_person(&self, person: usize, t: f64) -> [f64; 4] {
        let own = &self.outcomes[person * self.count..][..self.count];
        // Moments about the value that the tilt favours lose no digits when it takes over.
        let favoured = own.iter().map(|[x, _]| *x).reduce(|a, b| if t * a < t * b { b } else { a });
        let (favoured, mut sums) = (favoured.unwrap_or(0.0), [0.0; 4]);
        for [x, chance] in own {
            let gap = x - favoured;
            let weight = if gap == 0.0 { *chance } else { chance * (t * gap).exp() };
            sums = [
                sums[0] + weight,
                sums[1] + weight * gap,
                sums[2] + weight * gap * gap,
                sums[3] + weight * gap.powi(3),
            ];
        }
        let [mean, second, third] = [1, 2, 3].map(|power| sums[power] / sums[0]);
        let variance = (second - mean * mean).max(0.0);
        [
            t * favoured + sums[0].ln(),
            favoured + mean,
            variance,
            third - mean * (3.0 * variance + mean * mean),
        ]
    }
}
