//! Times to an event, with martingale residuals from Cox's model.
//!
//! Time is cut into periods. In each, a person has the event, is censored or goes on, at hazards
//! from one Cox model of the event and another of censoring. That gives everyone their own law,
//! which one empirical law for all would not where the covariates matter.

use faer::{Col, ColRef, Mat, MatRef};

use super::law::{LEAST_CHANCE, Outcomes};
use super::newton::{self, Estimate, Likelihood};
use crate::Result;
use crate::linalg::thin::add_cross_products;
use crate::runtime::{Monitor, memory};

/// Periods of equally many events. Eight keep 98% of the information if nobody is censored.
const PERIODS: usize = 8;
/// Rounds of matching each period's expected exits to the observed ones.
const ROUNDS: usize = 20;

/// Breslow's partial likelihood.
struct Cox<'a> {
    /// The people who share each time, latest first.
    ties: &'a [&'a [usize]],
    exits: &'a dyn Fn(usize) -> bool,
    x: MatRef<'a, f64>,
    offset: &'a [f64],
}

impl Cox<'_> {
    fn hazards(&self, slopes: &[f64]) -> Vec<f64> {
        let linear = self.x * ColRef::from_slice(slopes);
        (0..linear.nrows())
            .map(|i| (linear[i] + self.offset.get(i).unwrap_or(&0.0)).exp())
            .collect()
    }

    fn count_exits(&self, people: &[usize]) -> f64 {
        people.iter().filter(|&&i| (self.exits)(i)).count() as f64
    }

    fn fit(&self, shrink: bool, monitor: &Monitor) -> Result<Estimate> {
        let (p, exits) =
            (self.x.ncols(), self.ties.iter().map(|tied| self.count_exits(tied)).sum());
        let all = 0..p;
        newton::estimate(
            self,
            (vec![0.0; p], vec![0.0; p]),
            &[all],
            shrink.then_some(exits),
            monitor,
        )
    }
}

impl Likelihood for Cox<'_> {
    fn loss(&self, slopes: &[f64]) -> f64 {
        let (hazards, mut at_risk, mut loss) = (self.hazards(slopes), 0.0, 0.0);
        for tied in self.ties {
            at_risk += tied.iter().map(|&i| hazards[i]).sum::<f64>();
            loss += tied
                .iter()
                .filter(|&&i| (self.exits)(i))
                .map(|&i| (at_risk / hazards[i]).ln())
                .sum::<f64>();
        }
        loss
    }

    fn slope(&self, slopes: &[f64]) -> (Col<f64>, Mat<f64>) {
        let (hazards, (n, p)) = (self.hazards(slopes), self.x.shape());
        let (mut at_risk, mut total, mut jumps) = (0.0, Col::<f64>::zeros(p), Vec::new());
        let mut means = Mat::zeros(self.ties.len(), p);
        for (time, tied) in self.ties.iter().enumerate() {
            for &i in *tied {
                at_risk += hazards[i];
                (0..p).for_each(|j| total[j] += hazards[i] * self.x[(i, j)]);
            }
            let exits = self.count_exits(tied);
            (0..p).for_each(|j| means[(time, j)] = exits.sqrt() * total[j] / at_risk);
            jumps.push(exits / at_risk);
        }
        let (mut expected, mut cumulative) = (vec![0.0; n], 0.0);
        for (tied, jump) in self.ties.iter().zip(jumps).rev() {
            cumulative += jump;
            tied.iter().for_each(|&i| expected[i] = hazards[i] * cumulative);
        }
        let (mut squares, mut centre) = (Mat::zeros(p, p), Mat::zeros(p, p));
        add_cross_products(
            &mut squares,
            (Col::from_fn(n, |i| expected[i].sqrt()).as_diagonal() * self.x).as_ref(),
        );
        add_cross_products(&mut centre, means.as_ref());
        let martingale = Col::from_fn(n, |i| f64::from((self.exits)(i)) - expected[i]);
        (self.x.transpose() * martingale, squares - centre)
    }
}

/// Outcome `2b` is the event in period `b`, and `2b + 1` is censoring in it. The last is to
/// outlast all the events.
pub fn fit(
    (times, events): (&[f64], &[f64]),
    (x, offset): (MatRef<'_, f64>, &[f64]),
    shrink: bool,
    monitor: &Monitor,
) -> Result<(Outcomes, Estimate)> {
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[b].total_cmp(&times[a]));
    let ties: Vec<&[usize]> = order.chunk_by(|&a, &b| times[a] == times[b]).collect();
    let (observed, n_periods) = periods(times, events);
    let event = Cox { ties: &ties, exits: &|i| events[i] > 0.0, x, offset };
    let censoring = Cox { exits: &|i| observed[i] % 2 == 1, offset: &[], ..event };
    let estimate = event.fit(shrink, monitor)?;
    let hazards = [
        event.hazards(&estimate.parameters),
        censoring.hazards(&censoring.fit(true, monitor)?.parameters),
    ];

    let (n, count) = (times.len(), 2 * n_periods + 1);
    let (mut values, mut chances) = (memory::zeros(n, count)?, memory::zeros(n, count)?);
    let (mut surviving, mut accrued) = (vec![1.0; n], 0.0);
    for period in 0..n_periods {
        monitor.check()?;
        let rates = period_rates(period, &observed, &hazards);
        for i in 0..n {
            let own = [0, 1].map(|kind| hazards[kind][i] * rates[kind]);
            let (exposure, moment) = exposure(own[0] + own[1]);
            for kind in 0..2 {
                chances[(i, 2 * period + kind)] =
                    (surviving[i] * own[kind] * exposure).max(LEAST_CHANCE);
                values[(i, 2 * period + kind)] =
                    f64::from(kind == 0) - hazards[0][i] * accrued - own[0] * moment;
            }
            surviving[i] *= (-own[0] - own[1]).exp();
        }
        accrued += rates[0];
    }
    for i in 0..n {
        (values[(i, count - 1)], chances[(i, count - 1)]) =
            (-hazards[0][i] * accrued, surviving[i].max(LEAST_CHANCE));
    }
    Ok((Outcomes { values, chances, observed }, estimate))
}

/// Each person's outcome, and the number of periods. Censoring follows events at the same time.
fn periods(times: &[f64], events: &[f64]) -> (Vec<usize>, usize) {
    let mut sorted: Vec<f64> =
        times.iter().zip(events).filter(|x| *x.1 > 0.0).map(|x| *x.0).collect();
    sorted.sort_by(f64::total_cmp);
    let mut ends: Vec<f64> =
        (1..=PERIODS).map(|b| sorted[(b * sorted.len()).div_ceil(PERIODS) - 1]).collect();
    ends.dedup();
    let outcome = |(&time, &event): (&f64, &f64)| match event > 0.0 {
        true => 2 * ends.partition_point(|&end| end < time),
        false => (2 * ends.partition_point(|&end| end <= time) + 1).min(2 * ends.len()),
    };
    (times.iter().zip(events).map(outcome).collect(), ends.len())
}

/// The baseline hazards of the event and of censoring, over one period.
fn period_rates(period: usize, observed: &[usize], hazards: &[Vec<f64>; 2]) -> [f64; 2] {
    let at_risk: Vec<usize> = (0..observed.len()).filter(|&i| observed[i] >= 2 * period).collect();
    let exits = [0, 1]
        .map(|kind| at_risk.iter().filter(|&&i| observed[i] == 2 * period + kind).count() as f64);
    (0..ROUNDS).fold([0.0; 2], |rates, _| {
        let mut exposed = [0.0; 2];
        for &i in &at_risk {
            let time = exposure(hazards[0][i] * rates[0] + hazards[1][i] * rates[1]).0;
            (0..2).for_each(|kind| exposed[kind] += hazards[kind][i] * time);
        }
        [0, 1].map(|kind| exits[kind] / exposed[kind])
    })
}

/// At a constant hazard: the expected share of a period that is lived, and that share given an
/// exit.
fn exposure(hazard: f64) -> (f64, f64) {
    // The differences below cancel, and the limits at zero are as good.
    if hazard < 1e-6 {
        return (1.0, 0.5);
    }
    let exit = -(-hazard).exp_m1();
    (exit / hazard, 1.0 / hazard - (1.0 - exit) / exit)
}
