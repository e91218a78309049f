//! The p-value of a likelihood ratio, by simulation from its exact null.
//!
//! The statistic reaches `t` when `b_λ'v ≥ 0` for some `λ`, where `b_λ = exp(-t/m) - f_λ` (see
//! `null`). If that is rare, draws come from a mixture of the laws tilted to the saddlepoint of
//! each `b_λ'v`, and are weighted back. The relative error then barely depends on the p-value.

use faer::Mat;
use rand::RngExt;
use rayon::prelude::*;

use super::null::{BLOCK, Draws, NullDistribution};
use crate::linalg::series::exp;
use crate::linalg::vectorised;
use crate::runtime::Monitor;
use crate::runtime::random::{self, Stream};
use crate::{Result, optim};

/// A form whose Chernoff bound is this far below the highest, in logs, changes no digit of note.
const IRRELEVANT: f64 = 15.0;
/// Above this Chernoff bound, plain draws reach the statistic often enough.
const COMMON: f64 = 0.5;
/// Neighbouring forms are so alike that every third serves as a component of the mixture.
const THINNING: usize = 3;

#[derive(Clone, Copy)]
pub struct Effort {
    pub draws: usize,
    pub max_draws: usize,
    /// Drawing goes on until the error is at most this share of the p-value.
    pub precision: f64,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    pub p: f64,
    /// The Monte Carlo standard error.
    pub error: f64,
    pub draws: usize,
}

pub fn upper_tail(
    null: &NullDistribution,
    statistic: f64,
    effort: Effort,
    monitor: &Monitor,
) -> Result<Tail> {
    if statistic <= 0.0 {
        return Ok(Tail { p: 1.0, error: 0.0, draws: 0 });
    }
    let Some(event) = Event::new(null, statistic) else {
        return Ok(Tail { p: f64::MIN_POSITIVE, error: 0.0, draws: 0 });
    };
    let most = effort.max_draws.div_ceil(BLOCK);
    let (mut blocks, mut sums) = (0..effort.draws.div_ceil(BLOCK), [0.0; 2]);
    loop {
        monitor.plan(blocks.len() * BLOCK);
        let weigh = |block: &mut Draws, unit: usize| {
            monitor.advance(BLOCK)?;
            Ok(event.weigh(block, &mut random::stream(effort.seed, unit as u64)))
        };
        let workspace = || Draws::new(&null.df, event.forms.as_ref());
        let parts: Vec<[f64; 2]> =
            blocks.clone().into_par_iter().map_init(workspace, weigh).collect::<Result<_>>()?;
        sums = parts.iter().fold(sums, |sums, part| [sums[0] + part[0], sums[1] + part[1]]);
        let (tail, relative_error) = event.estimate(sums, blocks.end * BLOCK);
        if relative_error <= effort.precision || blocks.end >= most {
            return Ok(tail);
        }
        let growth = (1.1 * (relative_error / effort.precision).powi(2)).clamp(1.5, 10.0);
        blocks = blocks.end..most.min((blocks.end as f64 * growth).ceil() as usize);
    }
}

/// A form scaled so that tilting by `exp(b'v)` centres `b'v` on zero, or left alone if its mean
/// is positive.
struct Tilted {
    b: Vec<f64>,
    /// `log E exp(b'v)` after scaling, which bounds `log P(b'v ≥ 0)`.
    log_bound: f64,
}

impl Tilted {
    /// `None` if the form cannot be positive.
    fn new(mut b: Vec<f64>, df: &[f64]) -> Option<Self> {
        let top = b.iter().copied().fold(0.0, f64::max);
        if top == 0.0 {
            return None;
        }
        b.iter_mut().for_each(|b| *b /= top);
        let mean_and_slope = |theta: f64| {
            b.iter().zip(df).fold((0.0, 0.0), |(mean, slope), (b, df)| {
                let tilted = b / (1.0 - theta * b);
                (mean + df * tilted, slope + df * tilted * tilted)
            })
        };
        if mean_and_slope(0.0).0 >= 0.0 {
            return Some(Self { b, log_bound: 0.0 });
        }
        let close = |_, slope: f64| 0.01 / slope.sqrt();
        let theta = optim::increasing_root(mean_and_slope, (0.0, 1.0), 0.5, close);
        b.iter_mut().for_each(|b| *b *= theta / 2.0);
        let log_bound = b.iter().zip(df).map(|(b, df)| -df / 2.0 * (-2.0 * b).ln_1p()).sum();
        Some(Self { b, log_bound })
    }
}

/// The tilted laws that draws come from.
struct Mixture {
    /// The form behind each component.
    forms: Vec<usize>,
    /// The factor on each coordinate of `v`, with a row for each component.
    stretch: Mat<f64>,
    /// The running sum of the components' weights.
    cumulative: Vec<f64>,
}

impl Mixture {
    fn total(&self) -> f64 {
        self.cumulative[self.cumulative.len() - 1]
    }

    /// Turns null draws into draws from the mixture.
    fn tilt(&self, squares: &mut Mat<f64>, stream: &mut Stream) {
        let chosen: [usize; BLOCK] = std::array::from_fn(|_| {
            let at = stream.random::<f64>() * self.total();
            self.cumulative.partition_point(|&sum| sum < at)
        });
        for k in 0..squares.ncols() {
            let factors = self.stretch.col_as_slice(k);
            squares
                .col_as_slice_mut(k)
                .iter_mut()
                .zip(&chosen)
                .for_each(|(v, &c)| *v *= factors[c]);
        }
    }

    /// Each draw's density under the mixture over that under the null, up to a constant.
    fn densities(&self, values: &Mat<f64>) -> [f64; BLOCK] {
        vectorised(
            #[inline(always)]
            || {
                let mut sums = [0.0; BLOCK];
                for &form in &self.forms {
                    for (sum, &value) in sums.iter_mut().zip(&values.col_as_slice(form)[..BLOCK]) {
                        *sum += exp(value, 700.0);
                    }
                }
                sums
            },
        )
    }
}

struct Event {
    forms: Mat<f64>,
    /// `None` for plain draws.
    mixture: Option<Mixture>,
    /// The log of the sum of the components' bounds, which multiplies every weight.
    log_scale: f64,
}

impl Event {
    fn new(null: &NullDistribution, statistic: f64) -> Option<Self> {
        let level = (-statistic / null.m).exp();
        let tilt = |g: usize| {
            let coordinates = null.forms.col_as_slice(g).iter().zip(&null.df);
            let b = coordinates.map(|(f, &df)| if df > 0.0 { level - f } else { 0.0 });
            Tilted::new(b.collect(), &null.df)
        };
        let mut tilted: Vec<Tilted> = (0..null.forms.ncols()).filter_map(tilt).collect();
        let highest = tilted.iter().map(|form| form.log_bound).reduce(f64::max)?;
        tilted.retain(|form| form.log_bound >= highest - IRRELEVANT);
        let forms = Mat::from_fn(null.df.len(), tilted.len(), |k, g| tilted[g].b[k]);
        if highest > COMMON.ln() {
            return Some(Self { forms, mixture: None, log_scale: 0.0 });
        }
        let best = tilted.iter().position(|form| form.log_bound == highest)?;
        let chosen: Vec<usize> = (best % THINNING..tilted.len()).step_by(THINNING).collect();
        let mut total = 0.0;
        let add = |&form: &usize| {
            total += (tilted[form].log_bound - highest).exp();
            total
        };
        let cumulative = chosen.iter().map(add).collect();
        let stretch = Mat::from_fn(chosen.len(), forms.nrows(), |c, k| {
            1.0 / (1.0 - 2.0 * forms[(k, chosen[c])])
        });
        let mixture = Some(Mixture { forms: chosen, stretch, cumulative });
        Some(Self { forms, mixture, log_scale: highest + total.ln() })
    }

    /// The sum of the weights of a block's draws that fall in the event, and of their squares.
    fn weigh(&self, block: &mut Draws, stream: &mut Stream) -> [f64; 2] {
        block.draw(stream);
        if let Some(mixture) = &self.mixture {
            mixture.tilt(&mut block.squares, stream);
        }
        let largest = block.evaluate();
        let densities = self.mixture.as_ref().map_or([1.0; BLOCK], |m| m.densities(&block.values));
        let weight = |i: usize| f64::from(largest[i] >= 0.0) / densities[i];
        (0..BLOCK).map(weight).fold([0.0; 2], |sums, w| [sums[0] + w, sums[1] + w * w])
    }

    /// The tail, and its relative error.
    fn estimate(&self, [sum, squares]: [f64; 2], draws: usize) -> (Tail, f64) {
        // Among plain draws the data count as one more; that also keeps an empty count off zero.
        let own = if self.mixture.is_none() || sum == 0.0 { 1.0 } else { 0.0 };
        let (sum, squares, count) = (sum + own, squares + own, draws as f64 + own);
        let relative_error = (squares / (sum * sum) - 1.0 / count).max(0.0).sqrt();
        let p = (self.log_scale + (sum / count).ln()).exp().clamp(f64::MIN_POSITIVE, 1.0);
        (Tail { p, error: p * relative_error, draws }, relative_error)
    }
}
